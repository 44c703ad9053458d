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
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_data_path

from harkback.errors import ConflictError, InvalidInputError
from harkback.interfaces.connect.clients import ConfigFile, Launch
from harkback.textio import lossless_codec
from harkback.vscode import disk


@dataclass(frozen=True)
class _Receipt:
    digest: str
    """A hash of the text without Harkback's entries. The receipt applies only while it matches."""
    start: int
    stop: int
    original: str | None
    """The original text between `start` and `stop`, or None if there was no file."""
    had_folder: bool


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
            self.path.resolve().unlink()
            if self.receipt and not self.receipt.had_folder and not os.listdir(self.path.parent):
                self.path.parent.rmdir()
        if self.is_disconnect:
            _receipt_file(self.path).unlink(missing_ok=True)


def plan_connect(file: ConfigFile, launch: Launch) -> Change:
    before, receipt = _read(file.path), None
    with _editing(file.path):
        old = _text(before)
        new = file.add(old, launch)
        if file.remove(old) == old:  # Otherwise the receipt of the first connection stands.
            receipt = _receipt(file.remove(new), None if before is None else old, file.path)
        return _require_writable(Change(file.path, before, _bytes(new, before), receipt, False))


def plan_disconnect(file: ConfigFile) -> Change:
    before, receipt = _read(file.path), _saved_receipt(file.path)
    with _editing(file.path):
        new = file.remove(old := _text(before))
        after = before if new == old else _bytes(new, before)
        if new != old and receipt and receipt.digest == _digest(new):
            after = None
            if receipt.original is not None:
                after = _bytes(
                    new[: receipt.start] + receipt.original + new[receipt.stop :], before
                )
        return _require_writable(Change(file.path, before, after, receipt, True))


@contextmanager
def _editing(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InvalidInputError(
            f"Cannot edit {path}: {error}. Nothing was changed. Fix that, and try again."
        ) from None


def _require_writable(change: Change) -> Change:
    """Check permissions while planning, so that a client's files are not left half changed."""
    target = change.path.resolve()
    folder = next(parent for parent in target.parents if parent.exists())
    needed = [folder] if change.before is None else [folder, target]
    if change.before != change.after and not all(os.access(one, os.W_OK) for one in needed):
        raise InvalidInputError("it or its folder is read-only")
    return change


def _receipt(undone: str, original: str | None, path: Path) -> _Receipt:
    if original is None:
        return _Receipt(_digest(undone), 0, 0, None, path.parent.exists())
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
    return user_data_path("harkback", appauthor=False) / "connections" / f"{name}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _text(data: bytes | None) -> str:
    data = data or b""
    return data.decode(*lossless_codec(data))


def _bytes(text: str, like: bytes | None) -> bytes:
    return text.encode(*lossless_codec(like or b""))
