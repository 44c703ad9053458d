"""A scratchpad as a tree of files. Each change is one transaction, so no edit is lost."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from harkback import Store
from harkback.errors import ConflictError, NotFoundError
from harkback.memory import listing
from harkback.memory.batch import Batch, Lookup, NewRecord, atomically

ROOT = "/memories"


@dataclass(frozen=True)
class Scratchpad:
    """A session's files, by their paths from the root, which is "". Folders are implicit."""

    store: Store
    session: str

    def texts(self, path: str) -> dict[str, str]:
        """Return the text of the file at `path`, or of each file under it, by path."""
        texts = listing.file_texts(self.store, self.session, path)
        if path and not texts:
            raise _missing(path)
        return texts

    def create(self, path: str, text: str) -> None:
        new = NewRecord("file", self.session, {"path": path, "text": text})

        def write(batch: Batch) -> None:
            self._require_free(batch, path)
            batch.add([new])

        atomically(self.store, write)

    def change(self, path: str, edit: Callable[[str], str]) -> tuple[str, str]:
        """Apply `edit` to a file. Return its old text, and its new text as stored."""

        def write(batch: Batch) -> tuple[str, str]:
            if (old := batch.first(Lookup("file", self.session, "key", path))) is None:
                raise _missing(path, "file")
            text = edit(old.text)
            at = old.at if old.details["dated"] or text == old.text else datetime.now(UTC)
            return old.text, batch.update(old, {"text": text, "at": at}).text

        return atomically(self.store, write)

    def move(self, path: str, to: str) -> None:
        """Move a file or a folder. Each file keeps its id and its history."""

        def write(batch: Batch) -> None:
            if not (files := batch.find(Lookup("file", self.session, "folder", path))):
                raise _missing(path)
            self._require_free(batch, to)
            if to.startswith(f"{path}/"):
                raise ConflictError(f"{ROOT}/{path} cannot go inside itself. Choose another path.")
            for file in files:
                batch.update(file, {"path": to + str(file.key).removeprefix(path)})

        atomically(self.store, write)

    def forget(self, path: str) -> None:
        if not self.store.session(self.session).files.forget(path or None).records and path:
            raise _missing(path)

    def _require_free(self, batch: Batch, path: str) -> None:
        if batch.find(Lookup("file", self.session, "folder", path)):
            raise ConflictError(
                f"{ROOT}/{path} already exists. Edit it, delete it first or choose another path."
            )
        while path := path.rpartition("/")[0]:
            if batch.find(Lookup("file", self.session, "key", path)):
                raise ConflictError(f"{ROOT}/{path} is a file, not a folder. Choose another path.")


def _missing(path: str, what: str = "file or folder") -> NotFoundError:
    return NotFoundError(f"There is no {what} {ROOT}/{path}. View {ROOT} to see what there is.")
