"""Open or create the store in a folder. A folder that holds anything else is left untouched."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import apsw

from harkback.errors import StoreError
from harkback.storage import files
from harkback.storage.database import WRITE_WAIT_SECONDS, Database, Transaction
from harkback.storage.migrations import migrate, require_readable, upgrade
from harkback.storage.sqlite.connection import FULL_SYNC, Connection, is_read_only, with_retries
from harkback.storage.sqlite.database import SqliteDatabase, SqliteTransaction, translated_errors

DATABASE = "harkback.db"
_APPLICATION_ID = int.from_bytes(b"Hark")
_STAGING = "harkback.new"
# What an operating system or git leaves in a folder that its owner would call empty.
_CLUTTER = {".DS_Store", ".gitignore", ".gitkeep", "Thumbs.db", "desktop.ini", "lost+found"}


def open_folder(folder: Path, initialise: Callable[[Transaction], None] | None) -> Database:
    """Open the store in `folder`. A missing one is created only if `initialise` is given."""
    path = folder / DATABASE
    try:
        if not _holds_store(folder):
            if initialise is None:
                raise StoreError(
                    f"There is no store in {folder}. Check the path, or run `harkback init`."
                )
            _create(folder, initialise)
        database = SqliteDatabase(path)
        with translated_errors(path):
            found = with_retries(lambda: _stored_format(path))
    except OSError as error:
        raise StoreError(
            f"Cannot use {folder} as a store: {error.strerror}. Choose a folder that you can write."
        ) from error
    upgrade(database, found)
    return database


def keep_out_of_git(folder: Path) -> None:
    """Add a `.gitignore` unless there is one, even outside a repository: one may come later."""
    with suppress(FileExistsError), open(folder / ".gitignore", "x", encoding="utf-8") as file:
        file.write("# A Harkback store.\n*\n")


def _holds_store(folder: Path) -> bool:
    names = set(os.listdir(folder)) if folder.exists() else set()
    if DATABASE in names:
        return True
    foreign = sorted(name for name in names - _CLUTTER if not name.startswith(_STAGING))
    # A listing can miss the database that another process is just renaming into place.
    if foreign and not (folder / DATABASE).exists():
        raise StoreError(
            f"{folder} is not a Harkback store: it holds {foreign[0]!r} and no {DATABASE}. "
            "Choose a new or empty folder."
        )
    return False


def _create(folder: Path, initialise: Callable[[Transaction], None]) -> None:
    """Build the database under another name and rename it, so an empty one is always damage."""
    from filelock import FileLock

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    staging = folder / f"{_STAGING}.db"
    with FileLock(folder / f"{_STAGING}.lock"), translated_errors(folder):
        if (folder / DATABASE).exists():
            return
        for leftover in folder.glob(f"{staging.name}*"):
            files.delete(leftover)
        try:
            _build(staging, initialise)
            keep_out_of_git(folder)
            files.replace(staging, folder / DATABASE)
        finally:
            files.delete(staging)
        files.sync_folder(folder)


def _build(path: Path, initialise: Callable[[Transaction], None]) -> None:
    with closing(apsw.Connection(str(path))) as connection:
        tx = SqliteTransaction(connection)
        tx.run(FULL_SYNC)
        # Five 384-dimension vectors fill such a page; smaller pages waste a quarter.
        tx.run("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL")
        with connection:
            tx.run(f"PRAGMA application_id = {_APPLICATION_ID}")
            migrate(tx)
            initialise(tx)
        tx.run("PRAGMA journal_mode = WAL")


def _stored_format(path: Path) -> int:
    has_log = path.with_name(f"{DATABASE}-wal").exists()
    with closing(Connection(path, read_only=is_read_only(path))) as connection:
        # Closing would otherwise checkpoint the log into a database that may not be ours.
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(has_log))
        connection.set_busy_timeout(WRITE_WAIT_SECONDS * 1000)
        application, found = connection.pragma("application_id"), connection.pragma("user_version")
    if application != _APPLICATION_ID:
        raise StoreError(
            f"{path} is damaged, or is not a Harkback store. "
            "Restore it from a backup, or choose another folder."
        )
    require_readable(path.parent, found)
    return int(found)
