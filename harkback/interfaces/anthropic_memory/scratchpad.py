"""A scratchpad as a tree of files. Each change is one transaction, so no edit is lost."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from harkback import Store
from harkback.core import validation
from harkback.errors import ConflictError, NotFoundError
from harkback.memory import listing
from harkback.memory.batch import Batch, batch, new_file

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
        new = new_file(self.session, path, text)
        with batch(self.store) as changes:
            self._require_free(changes, path)
            changes.claim_key(new)
            changes.add([new])

    def change(self, path: str, edit: Callable[[str], str]) -> tuple[str, str]:
        """Apply `edit` to a file. Return its old text, and its new text as stored."""
        with batch(self.store) as changes:
            if (old := changes.file(self.session, path)) is None:
                raise _missing(path, "file")
            text = validation.text(edit(old.text), "The edited file", blank=True)
            at = old.at if old.details["dated"] or text == old.text else datetime.now(UTC)
            return old.text, changes.update(old, text=text, at=at).text

    def move(self, path: str, to: str) -> None:
        """Move a file or a folder. Each file keeps its id and its history."""
        with batch(self.store) as changes:
            if not (files := changes.files_under(self.session, path)):
                raise _missing(path)
            self._require_free(changes, to)
            if to.startswith(f"{path}/"):
                raise ConflictError(f"{ROOT}/{path} cannot go inside itself. Choose another path.")
            for file in files:
                key = validation.file_path(to + str(file.key).removeprefix(path), "The new path")
                changes.update(file, key=key, title=key)

    def forget(self, path: str) -> None:
        if not self.store.session(self.session).files.forget(path or None).records and path:
            raise _missing(path)

    def _require_free(self, changes: Batch, path: str) -> None:
        if changes.files_under(self.session, path):
            raise ConflictError(
                f"{ROOT}/{path} already exists. Edit it, delete it first or choose another path."
            )
        while path := path.rpartition("/")[0]:
            if changes.file(self.session, path):
                raise ConflictError(f"{ROOT}/{path} is a file, not a folder. Choose another path.")


def _missing(path: str, what: str = "file or folder") -> NotFoundError:
    return NotFoundError(f"There is no {what} {ROOT}/{path}. View {ROOT} to see what there is.")
