"""Copy or back up a consistent snapshot of a whole store, between folders and PostgreSQL."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harkback.core.embedding import Progress
from harkback.core.location import checked_location, shown_location
from harkback.core.results import Result
from harkback.errors import InvalidInputError, StoreError
from harkback.indexes.indexer import Indexer
from harkback.storage import Database, Transaction, table_copy
from harkback.storage.backends import open_database, store_exists
from harkback.storage.sqlite import backup
from harkback.storage.sqlite.database import SqliteDatabase
from harkback.storage.tables.spaces import space_names


@dataclass(frozen=True, kw_only=True)
class Copied(Result):
    source: str
    target: str
    rows: dict[str, int]
    """The number of rows copied and verified, by table."""


def copy_store(source: object, target: object, progress: Progress | None = None) -> Copied:
    """Copy a store to `target`, which must not hold one. The copy is verified, and atomic."""
    origin, destination = checked_location(source), checked_location(target)
    with closing(open_database(origin, None)) as database:
        rows = _copy(database, destination, progress)
    try:
        with closing(open_database(destination, None)) as copy:
            _build_indexes(copy)
    except StoreError as error:
        raise StoreError(
            f"The copy is complete, but large scopes are slow until `harkback optimize`. {error}"
        ) from error
    return Copied(source=shown_location(origin), target=shown_location(destination), rows=rows)


def back_up(database: Database, folder: object) -> Path:
    if not isinstance(path := checked_location(folder), Path):
        raise InvalidInputError("A backup goes to a folder. For a URL, use `harkback copy`.")
    if isinstance(database, SqliteDatabase):
        backup.back_up(database, path)
    else:
        backup.require_empty(path)
        _copy(database, path, None)
    return path


def _copy(database: Database, destination: Path | str, progress: Progress | None) -> dict[str, int]:
    rows: dict[str, int] = {}
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, 2 * sum(rows.values()))

    def fill(target: Transaction) -> None:
        with database.read() as source:
            rows.update(table_copy.count_rows(source))
            table_copy.copy_tables(source, target, advance)
            if table := table_copy.differing_table(source, target, advance):
                raise StoreError(
                    f"The copy of the table {table} differs from the original, so no store was "
                    "made. Run `harkback check` on the original."
                )
        target.run("UPDATE audit SET steps_left = 0")  # Erased bytes are not copied.

    if isinstance(database.location, Path) and isinstance(destination, Path):
        backup.require_outside(database.location, destination)
    if not store_exists(destination):
        open_database(destination, fill).close()
    if not rows:
        raise InvalidInputError(
            f"{shown_location(destination)} holds a store already. Choose a new folder or "
            "database; to merge two stores, use `harkback export` and `harkback import`."
        )
    return rows


def _build_indexes(database: Database) -> None:
    database.compact()
    with database.read() as tx:
        names = space_names(tx)
    for name in names:
        Indexer(database, name).optimize()
