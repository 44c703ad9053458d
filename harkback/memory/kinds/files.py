"""A session's scratchpad. Paths are only record keys, so none can escape the session."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from harkback.core import validation
from harkback.core.kinds import typed_record
from harkback.core.results import Record
from harkback.core.validation import Moment
from harkback.core.writer import Writer
from harkback.errors import ConflictError, InvalidInputError, NotFoundError, shown
from harkback.memory.deleting.forgetting import forget
from harkback.memory.deleting.receipts import Receipt
from harkback.memory.deleting.targets import Target
from harkback.memory.kinds.session_records import SessionRecords
from harkback.retrieval.results import Hits
from harkback.storage import RecordRow, Space, Transaction, all_of
from harkback.storage.selection import key_under
from harkback.storage.tables.records import select_values
from harkback.storage.tables.spaces import wall_clock


class FilesView:
    """A read-only scratchpad, as returned by `session.files.as_of`."""

    def __init__(self, records: SessionRecords, recall: Callable[..., Hits]) -> None:
        self._records = records
        self._recall = recall

    def read(self, path: str) -> str:
        """Return a file's text, exactly as it was written."""
        return self.get(path).text

    def get(self, path: str) -> Record:
        """Return a file as a record, which has its date and the id that `Store.history` takes."""
        with self._records.core.reading() as (tx, space):
            return typed_record(self._require(tx, space, path))

    def ls(self, folder: str | None = None) -> list[str]:
        """Return the sorted paths of all files, or of those under `folder`."""
        is_root = folder in (None, "", "/")
        only = [] if is_root else [key_under(validation.file_path(folder, "folder"))]
        with self._records.core.reading() as (tx, space):
            where = all_of(self._records.visible(space), *only)
            return sorted({path for (path,) in select_values(tx, "r.key", where)})

    def grep(self, query: str, *, k: int = 10, mode: str = "hybrid", rerank: bool = False) -> Hits:
        """Search this session's files with `Store.recall`. Each hit's `key` is its path."""
        session, as_of = self._records.session, validation.optional_time(self._records.as_of)
        return self._recall(
            query, k=k, mode=mode, rerank=rerank, session=session, kind="file", as_of=as_of
        )

    def _require(self, tx: Transaction, space: Space, path: str) -> RecordRow:
        row = self._records.with_key(tx, space, validation.file_path(path))
        if row is None:
            raise NotFoundError(
                f"This session has no file {shown(path)}. `ls` lists those that it has."
            )
        return row


class Files(FilesView):
    """A session's scratchpad: `session.files`."""

    def write(
        self,
        path: str,
        text: str,
        *,
        at: Moment | None = None,
        tags: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        defer: bool = False,
    ) -> int:
        """Create or replace a file, and return the change counter. `at` dates its content."""
        path, text = validation.file_path(path), validation.text(text, blank=True)
        common = {"at": at, "tags": tags, "metadata": metadata}
        details = {"dated": at is not None}
        row = self._records.new_row(text, common, key=path, title=path, details=details)
        draft = self._records.core.draft(row)
        with self._records.core.writing(defer=defer) as writer:
            if (old := writer.claim_key(row)) is None:
                writer.append([draft])
            else:
                if at is None and row.text == old.text and not old.details["dated"]:
                    row.at = old.at
                writer.revise(old, draft)
        return writer.space.change

    def edit(self, path: str, old: str, new: str, *, defer: bool = False) -> int:
        """Replace `old`, which must occur exactly once, and return the change counter."""
        old, new = validation.text(old, "old", blank=True), validation.text(new, "new", blank=True)
        if not old:
            raise InvalidInputError(
                "old is empty. Quote the text to replace, or write the file anew."
            )

        def change(writer: Writer) -> int:
            before = self._require(writer.tx, writer.space, path)
            _require_once(before, old)
            text = validation.text(before.text.replace(old, new), "The edited file", blank=True)
            at = before.at if before.details["dated"] or old == new else wall_clock()
            writer.revise(before, writer.draft(replace(before, text=text, at=at)))
            return writer.space.change

        return self._records.core.write(change, defer=defer)

    def forget(self, path: str | None = None, *, dry_run: bool = False) -> Receipt:
        """Hide a file, a folder or, with no path, every file. `Store.restore` undoes it."""
        path = None if path is None else validation.file_path(path)
        target = Target(session=self._records.session, kind=("file",), path=path)
        return forget(self._records.core, target, dry_run=dry_run)

    def as_of(self, moment: Moment) -> FilesView:
        """Return a read-only view of the scratchpad as it was at this store time."""
        validation.moment(moment, "as_of")
        return FilesView(self._records.at(moment), self._recall)


def _require_once(file: RecordRow, old: str) -> None:
    where = f"{shown(old)} in {shown(file.key)}"
    first = file.text.find(old)
    if first < 0:
        raise ConflictError(f"There is no {where}. Read the file, and quote it exactly.")
    # Not `count`, which misses occurrences that overlap.
    if (second := file.text.find(old, first + 1)) >= 0:
        lines = [file.text.count("\n", 0, place) + 1 for place in (first, second)]
        raise ConflictError(
            f"There is more than one {where}, first on lines {lines[0]} and {lines[1]}. "
            "Quote more of the text around it."
        )
