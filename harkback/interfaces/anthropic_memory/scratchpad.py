"""A scratchpad as a tree of files. Each change is one transaction, so no edit is lost."""

from collections.abc import Callable
from dataclasses import replace

from harkback.core import validation
from harkback.core.rows import common_fields
from harkback.core.writer import Writer, analyse
from harkback.errors import ConflictError, NotFoundError
from harkback.memory.kinds.session_records import SessionRecords
from harkback.memory.store import Store, core_of
from harkback.storage.selection import all_of, key_under
from harkback.storage.tables.records import RecordRow, select_records, select_values
from harkback.storage.tables.spaces import wall_clock

ROOT = "/memories"


class Scratchpad:
    """Paths here are relative to the root, which is "". A folder exists while it holds a file."""

    def __init__(self, store: Store, session: str) -> None:
        self._core = core_of(store)
        self._shelf = SessionRecords(self._core, session, "file")
        self._files = store.session(session).files

    def texts(self, path: str) -> dict[str, str]:
        """The file at `path`, or those under it."""
        with self._core.reading() as (tx, space):
            where = all_of(self._shelf.visible(space), *([key_under(path)] if path else []))
            texts: dict[str, str] = dict(select_values(tx, "r.key, r.text", where))
        if path and not texts:
            raise _missing(path)
        return texts

    def create(self, path: str, text: str) -> None:
        row = RecordRow(
            session=self._shelf.session,
            kind="file",
            key=path,
            title=path,
            text=text,
            details={"dated": False},
            **common_fields({}),
        )
        draft = analyse(row)
        with self._core.writing() as writer:
            self._require_free(writer, path)
            writer.claim_key(row)
            writer.append([draft])

    def change(self, path: str, edit: Callable[[str], str]) -> tuple[str, str]:
        """The text before, and as it is now stored."""
        with self._core.writing() as writer:
            if (old := self._shelf.with_key(writer.tx, writer.space, path)) is None:
                raise _missing(path, "file")
            text = validation.text(edit(old.text), "The edited file", blank=True)
            at = old.at if old.details["dated"] or text == old.text else wall_clock()
            return old.text, writer.revise(old, analyse(replace(old, text=text, at=at))).text

    def move(self, path: str, to: str) -> None:
        """Each file keeps its id and its history."""
        with self._core.writing() as writer:
            where = all_of(self._shelf.visible(writer.space), key_under(path))
            if not (rows := select_records(writer.tx, where)):
                raise _missing(path)
            self._require_free(writer, to)
            if to.startswith(f"{path}/"):
                raise ConflictError(f"{ROOT}/{path} cannot go inside itself. Choose another path.")
            for old in rows:
                key = validation.file_path(to + str(old.key).removeprefix(path), "The new path")
                new = replace(old, key=key, title=key)
                writer.claim_key(new)
                writer.revise(old, analyse(new))

    def forget(self, path: str) -> None:
        if not self._files.forget(path or None).records and path:
            raise _missing(path)

    def _require_free(self, writer: Writer, path: str) -> None:
        where = all_of(self._shelf.visible(writer.space), key_under(path))
        if select_values(writer.tx, "r.key", where):
            raise ConflictError(
                f"{ROOT}/{path} already exists. Edit it, delete it first or choose another path."
            )
        while path := path.rpartition("/")[0]:
            if self._shelf.with_key(writer.tx, writer.space, path):
                raise ConflictError(f"{ROOT}/{path} is a file, not a folder. Choose another path.")


def _missing(path: str, what: str = "file or folder") -> NotFoundError:
    return NotFoundError(f"There is no {what} {ROOT}/{path}. View {ROOT} to see what there is.")
