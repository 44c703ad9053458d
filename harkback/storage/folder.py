"""Open a store's folder, create it, or refuse it untouched."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import apsw

from harkback.errors import StoreError
from harkback.storage.database import WRITE_WAIT_SECONDS, Database, Transaction, explained
from harkback.storage.files import Connection, is_read_only, once_settled
from harkback.storage.migrations import format_version, migrate

DATABASE = "harkback.db"
_APPLICATION_ID = int.from_bytes(b"Hark")
_STAGING = "harkback.new"
# What an operating system or git leaves in a folder that its owner would call empty.
_CLUTTER = {".DS_Store", ".gitignore", ".gitkeep", "Thumbs.db", "desktop.ini", "lost+found"}


def open_database(folder: Path, initialise: Callable[[Transaction], None] | None) -> Database:
    """Open the store in `folder`. A missing one is created only if `initialise` is given."""
    path = folder / DATABASE
    try:
        if not _holds_store(folder):
            if initialise is None:
                raise StoreError(
                    f"There is no store in {folder}. Check the path, or run `harkback init`."
                )
            _create(folder, initialise)
        database = Database(path)
        with explained(path):
            found = once_settled(lambda: _stored_format(path))
    except OSError as error:
        raise StoreError(
            f"Cannot use {folder} as a store: {error.strerror}. Choose a folder that you can write."
        ) from error
    if found < format_version():
        _upgrade(database, found)
    return database


def _upgrade(database: Database, found: int) -> None:
    try:
        if database.read_only:
            raise StoreError(
                f"{database.path.parent} is read-only here, and has the older store format "
                f"{found}. Open it once with permission to write, or copy its folder."
            )
        with database.write() as tx:
            migrate(tx)
    except BaseException:
        database.close()
        raise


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
    """Build the database aside and rename it, so that an empty one always means damage."""
    from filelock import FileLock

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    staging = folder / f"{_STAGING}.db"
    with FileLock(folder / f"{_STAGING}.lock"), explained(folder):
        if (folder / DATABASE).exists():
            return
        for leftover in folder.glob(f"{staging.name}*"):
            leftover.unlink()
        with closing(apsw.Connection(str(staging))) as connection:
            tx = Transaction(connection)
            # Five 384-dimension vectors fill such a page; smaller pages waste a quarter.
            tx.run("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL")
            with connection:
                tx.run(f"PRAGMA application_id = {_APPLICATION_ID}")
                migrate(tx)
                initialise(tx)
            tx.run("PRAGMA journal_mode = WAL")
        staging.rename(folder / DATABASE)


def _stored_format(path: Path) -> int:
    has_log = path.with_name(f"{DATABASE}-wal").exists()
    with closing(Connection(path, read_only=is_read_only(path))) as connection:
        # Closing would otherwise fold the log into a database that may not be ours to change.
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(has_log))
        connection.set_busy_timeout(WRITE_WAIT_SECONDS * 1000)
        application, found = connection.pragma("application_id"), connection.pragma("user_version")
    if application != _APPLICATION_ID:
        raise StoreError(
            f"{path} is damaged, or is not a Harkback store. "
            "Restore it from a backup, or choose another folder."
        )
    if found > format_version():
        raise StoreError(
            f"{path.parent} has store format {found}, and this Harkback reads up to "
            f"{format_version()}. Upgrade Harkback to open it."
        )
    return int(found)
