"""Create, sync, replace and delete files, with the same promises on every system."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

# Windows' "access is denied" and "sharing violation". Either can mean that the file is open.
_IN_USE = (5, 32)
IN_USE_SECONDS = 2.0
# How a file system, such as a network share, says that it has no F_FULLFSYNC.
_UNSUPPORTED = (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL)


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("harkback", appauthor=False)


def create(path: Path, mode: int = 0o600) -> BinaryIO:
    """Open a new file, by default for its owner alone.

    Prefer this to `tempfile`, which on Windows can try for hours in a folder that it may not write.
    """
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))


@contextmanager
def synced(file: BinaryIO) -> Iterator[BinaryIO]:
    """Close the file after the block, once what the block wrote would survive a power cut."""
    with file:
        yield file
        file.flush()
        _sync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make the renames and deletions in a folder survive a power cut. Windows cannot open one."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def when_free(change: Callable[[], object]) -> None:
    """Rename, replace or delete something, waiting briefly if another program has it open.

    Only Windows refuses then, and a virus scanner opens every new file.
    """
    deadline = time.monotonic() + IN_USE_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


def replace(source: Path, target: Path) -> None:
    when_free(lambda: source.replace(target))


def delete(path: Path) -> None:
    when_free(lambda: path.unlink(missing_ok=True))


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # Its fsync leaves the data in the drive's cache.
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)
