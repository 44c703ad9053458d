"""Open the database's files, read-only if need be, and notice when they are no longer there."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import apsw

from harkback.errors import StoreBusyError, StoreError

Identity = tuple[int, int]
"""What tells a file from another that has taken its name."""

# SQLite never writes the page at this offset, where its locks are.
_LOCK_PAGE_OFFSET = 2**30
_SETTLING_SECONDS = 2.0

_Result = TypeVar("_Result")


def is_read_only(path: Path) -> bool:
    """SQLite writes its log beside the database, so the folder counts too."""
    effective = os.access in os.supports_effective_ids
    places = (path, path.resolve().parent)
    return path.exists() and not all(os.access(p, os.W_OK, effective_ids=effective) for p in places)


def look_at(path: str) -> tuple[Identity | None, int]:
    """A file's identity and size, or None and 0 if there is no such file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None, 0
    return (status.st_dev, status.st_ino), status.st_size


def sync_folder(folder: Path) -> None:
    """So that a rename in it outlasts a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def once_settled(read: Callable[[], _Result]) -> _Result:
    """A reader who cannot write must wait while another process makes or removes the log."""
    deadline = time.monotonic() + _SETTLING_SECONDS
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
        # SQLite's readers share their locks through files beside the database. Where there are
        # none and none can be made, it is read with no lock, and watched for a writer instead.
        self._unlocked_at = self._version() if read_only and not self._has_shared_files() else None
        if self._unlocked_at:
            super().__init__(
                f"{Path(self._path).as_uri()}?immutable=1",
                flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI,
            )
        else:
            mode = apsw.SQLITE_OPEN_READONLY if read_only else apsw.SQLITE_OPEN_READWRITE
            super().__init__(self._path, flags=mode)

    def close(self, force: bool = False) -> None:
        self.is_closed = True
        super().close(force)

    def begin_reading(self) -> None:
        self.execute("BEGIN")
        if self._read_only:
            once_settled(lambda: self.pragma("user_version"))

    def hold_log(self) -> None:
        """After its first read, a connection keeps SQLite itself from removing the log."""
        self.pragma("user_version")
        self._log_identity = None if self._unlocked_at else look_at(self._log)[0]

    def has_lost_log(self) -> bool:
        return self._log_identity is not None and look_at(self._log)[0] != self._log_identity

    def is_cut_short(self) -> bool:
        """The file and its log together are too small for their pages.

        SQLite would read zeros, or answer from its cache and go on taking writes.
        """
        with self:  # While a transaction reads, no checkpoint can shrink what it needs.
            pages, page = once_settled(lambda: self.pragma("page_count")), self.pragma("page_size")
            needed = pages * page
            held = look_at(self._path)[1] + look_at(self._log)[1]
        return bool(held < needed - (page if needed > _LOCK_PAGE_OFFSET else 0))

    def is_outdated(self) -> bool:
        """It reads with no lock, and someone who may write has opened the store since."""
        return self._unlocked_at is not None and (
            self._version() != self._unlocked_at or self._has_shared_files()
        )

    def require_undisturbed(self) -> None:
        if self._unlocked_at and self._version() != self._unlocked_at:
            raise StoreBusyError(
                f"{self._path} is read-only here, and was written during this call. Try again."
            )

    def _version(self) -> tuple[int, int]:
        status = os.stat(self._path)
        return status.st_size, status.st_mtime_ns

    def _has_shared_files(self) -> bool:
        if not os.path.exists(self._log):
            return False
        shared = os.path.exists(f"{self._path}-shm")
        if not shared and look_at(self._log)[1]:
            raise StoreError(
                f"{self._path} is read-only, and its latest writes are in a log that cannot be "
                "read like that. Open it once with permission to write, or copy its folder."
            )
        return shared
