"""An SQLite connection that works in a read-only folder, and notices when its files change."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import apsw

from harkback.errors import StoreBusyError, StoreError

Identity = tuple[int, int]
"""A file's device and inode, which tell it from another file that has taken its name."""

# On macOS, a plain fsync leaves a commit in the drive's cache. Other systems ignore these.
FULL_SYNC = "PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON"

# SQLite never writes the page at this offset, where its locks are.
_LOCK_PAGE_OFFSET = 2**30
_RETRY_SECONDS = 2.0

_Result = TypeVar("_Result")


def is_read_only(path: Path) -> bool:
    """Return whether the database, or the folder where SQLite puts its log, is unwritable."""
    effective = os.access in os.supports_effective_ids
    places = (path, path.resolve().parent)
    return path.exists() and not all(os.access(p, os.W_OK, effective_ids=effective) for p in places)


def stat_file(path: str) -> tuple[Identity | None, int]:
    """Return a file's identity and size, or None and 0 if there is no such file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None, 0
    return (status.st_dev, status.st_ino), status.st_size


def immutable_uri(path: str | Path) -> str:
    """Return the URI that opens a database without locks. SQLite refuses `as_uri` of a UNC path."""
    return f"file:{quote(os.fsencode(path), safe='')}?immutable=1"


def with_retries(read: Callable[[], _Result]) -> _Result:
    """Retry `read`, which fails on a read-only store while a writer creates or removes the log."""
    deadline = time.monotonic() + _RETRY_SECONDS
    while True:
        try:
            return read()
        except (apsw.ReadOnlyError, apsw.CantOpenError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


class Connection(apsw.Connection):
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self._path = os.path.realpath(path)
        self._log = f"{self._path}-wal"
        self._log_identity: Identity | None = None
        self._read_only = read_only
        self.is_closed = False
        # SQLite's readers lock through the -wal and -shm files. If those are missing and cannot be
        # created, read without a lock, and detect a writer by the file's size and mtime instead.
        self._unlocked_stat = self._stat() if read_only and not self._has_shared_files() else None
        if self._unlocked_stat:
            super().__init__(
                immutable_uri(self._path),
                flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI,
            )
        else:
            mode = apsw.SQLITE_OPEN_READONLY if read_only else apsw.SQLITE_OPEN_READWRITE
            super().__init__(self._path, flags=mode)
        self.execute(FULL_SYNC)

    def close(self, force: bool = False) -> None:
        self.is_closed = True
        super().close(force)

    def begin_reading(self) -> None:
        self.execute("BEGIN")
        if self._read_only:
            with_retries(lambda: self.pragma("user_version"))

    def pin_log(self) -> None:
        """Read once, which stops SQLite from removing the log, and note the log's identity."""
        self.pragma("user_version")
        self._log_identity = None if self._unlocked_stat else stat_file(self._log)[0]

    def has_lost_log(self) -> bool:
        return self._log_identity is not None and stat_file(self._log)[0] != self._log_identity

    def is_truncated(self) -> bool:
        """Return whether the file and its log together are too small to hold all the pages.

        SQLite would not notice: it would read zeros, or answer from its cache and accept writes.
        """
        with self:  # A read transaction keeps checkpoints from shrinking the files meanwhile.
            pages, page = with_retries(lambda: self.pragma("page_count")), self.pragma("page_size")
            needed = pages * page
            held = stat_file(self._path)[1] + stat_file(self._log)[1]
        return bool(held < needed - (page if needed > _LOCK_PAGE_OFFSET else 0))

    def is_outdated(self) -> bool:
        """Return whether this connection has no lock, and a writer has since opened the store."""
        return self._unlocked_stat is not None and (
            self._stat() != self._unlocked_stat or self._has_shared_files()
        )

    def require_unchanged(self) -> None:
        """Raise if this connection has no lock, and the file has changed since it was opened."""
        if self._unlocked_stat and self._stat() != self._unlocked_stat:
            raise StoreBusyError(
                f"{self._path} is read-only here, and was written during this call. Try again."
            )

    def _stat(self) -> tuple[int, int]:
        status = os.stat(self._path)
        return status.st_size, status.st_mtime_ns

    def _has_shared_files(self) -> bool:
        if not os.path.exists(self._log):
            return False
        shared = os.path.exists(f"{self._path}-shm")
        if not shared and stat_file(self._log)[1]:
            raise StoreError(
                f"{self._path} is read-only, and its latest writes are in a log that cannot be "
                "read like that. Open it once with permission to write, or copy its folder."
            )
        return shared
