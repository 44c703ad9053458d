"""Copy a store into a new folder, as it is at one moment."""

import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from harkback.errors import InvalidInputError, StoreError
from harkback.storage.database import Database, connect, explained
from harkback.storage.folder import DATABASE


def back_up(database: Database, folder: Path) -> None:
    """The copy is built aside and renamed, so that a folder holds a whole store or none."""
    if folder.resolve().is_relative_to(database.path.parent.resolve()):
        raise InvalidInputError(f"{folder} is inside the store. Choose a folder outside it.")
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidInputError(f"{folder} exists and is not empty. Choose a new folder.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix="backup-", dir=folder))
        try:
            _copy(database, staging / DATABASE)
            (staging / DATABASE).rename(folder / DATABASE)
        finally:
            shutil.rmtree(staging)
        _sync_folder(folder)
    except OSError as error:
        raise StoreError(
            f"Cannot back up to {folder}: {error.strerror}. Choose a folder that you can write."
        ) from error


def _copy(database: Database, path: Path) -> None:
    path.touch(mode=0o600)
    database.copy_to(path)
    with explained(path), closing(connect(path)) as copy:
        # LanceDB is left behind, as it is derived. And erased bytes are not copied.
        copy.execute("DELETE FROM vector_indexes; UPDATE audit SET steps_left = 0").fetchall()
        copy.execute("PRAGMA journal_mode = WAL").fetchall()


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
