"""Plan a change to a client's configuration file, and apply it.

Removing Harkback's entries does not always restore the original: the file, or an empty list in it,
may not have existed before. So connecting saves a receipt of that difference in the user's data
folder, and disconnecting applies it.
"""

import bisect
import difflib
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import takewhile
from pathlib import Path

from harkback.core.location import data_folder
from harkback.errors import ConflictError, InvalidInputError
from harkback.interfaces.connect.clients import ConfigFile
from harkback.interfaces.connect.launch import Launch
from harkback.storage import files
from harkback.textio import lossless_codec
from harkback.vscode import disk

# OpenCode adds `$schema` to its file, and a flat list of hooks needs a `version`.
_SAYS_NOTHING = re.compile(r'(?:[\s\ufeff{},]|"\$schema"\s*:\s*"[^"]*"|"version"\s*:\s*1)*+')


@dataclass(frozen=True)
class _Receipt:
    digest: str
    """A hash of the text without Harkback's entries. The receipt applies only while it matches."""
    start: int
    stop: int
    original: str | None
    """The original text between `start` and `stop`, or None if there was no file."""
    had_folder: bool
    new_folders: int = 1
    """How many folders above the file were made for it, unless it had its folder."""


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes | None
    after: bytes | None
    """The file's new content. Like `before`, it is None for a file that does not exist."""
    receipt: _Receipt | None
    is_disconnect: bool

    @property
    def action(self) -> str:
        if self.before == self.after:
            return "unchanged"
        return "created" if self.before is None else "deleted" if self.after is None else "updated"

    @property
    def diff(self) -> str:
        old, new = (_text(data).splitlines() for data in (self.before, self.after))
        name = str(self.path)
        # No context lines, since they may hold other servers' API keys.
        return "\n".join(difflib.unified_diff(old, new, name, name, n=0, lineterm=""))

    def apply(self) -> None:
        if self.before == self.after:
            return
        if _read(self.path) != self.before:
            raise ConflictError(f"Another program has just changed {self.path}. Try again.")
        if self.receipt and not self.is_disconnect:
            disk.write(_receipt_file(self.path), json.dumps(asdict(self.receipt)).encode())
        if self.after is not None:
            disk.write(self.path, self.after)
        else:
            files.delete(self.path.resolve())
            if self.receipt and not self.receipt.had_folder:
                made = self.path.parents[: self.receipt.new_folders]
                for folder in takewhile(lambda folder: not os.listdir(folder), made):
                    folder.rmdir()
        if self.is_disconnect:
            files.delete(_receipt_file(self.path))


def plan_connect(file: ConfigFile, launch: Launch) -> Change:
    before, receipt = _read(file.path), None
    with editing(file.path):
        old = _text(before)
        new = file.add(old, launch)
        if file.remove(old) == old:  # Otherwise the receipt of the first connection stands.
            receipt = _receipt(file.remove(new), None if before is None else old, file.path)
        return _require_writable(Change(file.path, before, _bytes(new, before), receipt, False))


def plan_disconnect(file: ConfigFile) -> Change:
    before, receipt = _read(file.path), _saved_receipt(file.path)
    with editing(file.path):
        new = file.remove(old := _text(before))
        after = before if new == old else _bytes(new, before)
        if new != old and receipt and receipt.digest == _digest(new):
            after = None
            if receipt.original is not None:
                after = _bytes(
                    new[: receipt.start] + receipt.original + new[receipt.stop :], before
                )
        elif new != old and _is_empty(new) and not file.path.is_symlink():
            after = None
        return _require_writable(Change(file.path, before, after, receipt, True))


def text_of(path: Path) -> str:
    return _text(_read(path))


def _is_empty(text: str) -> bool:
    return _SAYS_NOTHING.fullmatch(text) is not None


@contextmanager
def editing(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InvalidInputError(
            f"Cannot use {path}: {error}. Nothing was changed. Fix that, and try again."
        ) from None


def _require_writable(change: Change) -> Change:
    """Check permissions while planning, so that a client's files are not left half changed."""
    target = change.path.resolve()
    folder = next(parent for parent in target.parents if parent.exists())
    if change.before != change.after and not folder.is_dir():
        raise InvalidInputError(f"{folder} is not a folder")
    needed = [folder] if change.before is None else [folder, target]
    if change.before != change.after and not all(os.access(one, os.W_OK) for one in needed):
        raise InvalidInputError("it or its folder is read-only")
    return change


def _receipt(undone: str, original: str | None, path: Path) -> _Receipt:
    if original is None:
        missing = [folder for folder in path.parents if not folder.exists()]
        return _Receipt(_digest(undone), 0, 0, None, not missing, len(missing))
    start = _common_prefix_length(undone, original)
    same_end = _common_prefix_length(undone[start:][::-1], original[start:][::-1])
    between = original[start : len(original) - same_end]
    return _Receipt(_digest(undone), start, len(undone) - same_end, between, True)


def _common_prefix_length(first: str, second: str) -> int:
    """Return the length of the common prefix, by binary search."""
    places = range(min(len(first), len(second)))
    return bisect.bisect_left(places, True, key=lambda n: first[: n + 1] != second[: n + 1])


def _saved_receipt(path: Path) -> _Receipt | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return _Receipt(**json.loads(_receipt_file(path).read_bytes()))
    return None


def _receipt_file(path: Path) -> Path:
    name = _digest(str(path.resolve()))
    return data_folder() / "connections" / f"{name}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _text(data: bytes | None) -> str:
    data = data or b""
    return data.decode(*lossless_codec(data))


def _bytes(text: str, like: bytes | None) -> bytes:
    return text.encode(*lossless_codec(like or b""))
