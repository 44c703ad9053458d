"""Back up a consistent snapshot of a store into a new folder."""

import os
import secrets
import shutil
from contextlib import closing
from pathlib import Path

from harkback.errors import InvalidInputError, StoreError
from harkback.storage import files
from harkback.storage.sqlite.database import SqliteDatabase, connect, translated_errors
from harkback.storage.sqlite.folder import DATABASE, keep_out_of_git


def back_up(database: SqliteDatabase, folder: Path) -> None:
    """Build the copy in a staging folder and rename it, so that no partial backup is left."""
    require_outside(database.path.parent, folder)
    require_empty(folder)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        staging = folder / f"backup-{secrets.token_hex(4)}"
        staging.mkdir(mode=0o700)
        try:
            _copy(database, staging / DATABASE)
            keep_out_of_git(folder)
            files.replace(staging / DATABASE, folder / DATABASE)
        finally:
            files.when_free(lambda: shutil.rmtree(staging))
        files.sync_folder(folder)
    except OSError as error:
        raise _unwritable(folder, error) from error


def require_outside(store: Path, folder: Path) -> None:
    # By identity, since on macOS `resolve` keeps a name in the case that it was typed in.
    real = folder.resolve()
    if any(os.path.exists(each) and each.samefile(store) for each in (real, *real.parents)):
        raise InvalidInputError(f"{folder} is inside the store. Choose a folder outside it.")


def require_empty(folder: Path) -> None:
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidInputError(f"{folder} exists and is not empty. Choose a new folder.")
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(folder: Path, error: OSError) -> StoreError:
    return StoreError(
        f"Cannot back up to {folder}: {error.strerror}. Choose a folder that you can write."
    )


def _copy(database: SqliteDatabase, path: Path) -> None:
    path.touch(mode=0o600)
    database.copy_to(path)
    with translated_errors(path), closing(connect(path)) as copy:
        # The indexes are not copied, since they can be rebuilt. Nor are erased bytes, so every
        # erasure is complete in the copy.
        copy.execute("DELETE FROM vector_indexes; DELETE FROM segments").fetchall()
        copy.execute("UPDATE audit SET steps_left = 0").fetchall()
        copy.execute("PRAGMA journal_mode = WAL").fetchall()
