"""A file system for SQLite that takes no locks and keeps every write in memory.

Even a read-only connection locks its file, creates `-shm` and `-wal` beside it, and cannot undo a
half-made transaction. An immutable one does none of that, but misses what is in the log.
"""

# ruff: noqa: N802, N815 (SQLite names the methods.)

import io
import secrets
from collections.abc import Callable
from typing import IO, Any

import apsw

NAME = "database"
"""The name to open. SQLite adds `-wal` or `-journal` to it."""


class Overlay(apsw.VFS):
    def __init__(self, open_part: Callable[[str], IO[bytes] | None]) -> None:
        """`open_part` takes "", "-wal" or "-journal", and returns None if there is no such file."""
        self.name = f"harkback-{secrets.token_hex(8)}"
        self._open_part = open_part
        super().__init__(self.name, "")

    def xFullPathname(self, name: str) -> str:
        return name

    def xAccess(self, pathname: str, flags: int) -> bool:
        if (stream := self._open_part(pathname.removeprefix(NAME))) is None:
            return False
        with stream:
            return bool(stream.read(1))

    def xOpen(self, name: str | apsw.URIFilename | None, flags: list[int]) -> Any:
        name = name.filename() if isinstance(name, apsw.URIFilename) else name
        flags[1] = flags[0]
        return _File((name and self._open_part(name.removeprefix(NAME))) or io.BytesIO())

    def xDelete(self, filename: str, syncdir: bool) -> None:
        pass


class _File:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._size = stream.seek(0, io.SEEK_END)
        self._pages: dict[int, bytes] = {}  # Those that a journal has restored, by offset.

    def xRead(self, amount: int, offset: int) -> bytes:
        if offset in self._pages:
            return self._pages[offset][:amount]
        self._stream.seek(offset)
        return self._stream.read(amount)

    def xWrite(self, data: bytes, offset: int) -> None:
        self._pages[offset] = bytes(data)

    def xTruncate(self, size: int) -> None:
        self._size = size

    def xFileSize(self) -> int:
        return self._size

    def xSectorSize(self) -> int:
        return 4096

    def xDeviceCharacteristics(self) -> int:
        return 0

    def xClose(self) -> None:
        self._stream.close()

    def _nothing(self, *_: int) -> bool:
        return False

    xLock = xUnlock = xSync = xCheckReservedLock = xFileControl = _nothing
