"""Choose a store's backend from its location: a `Path` is a folder, a `str` a PostgreSQL URL."""

from collections.abc import Callable
from pathlib import Path

from harkback.errors import StoreError, how_to_add
from harkback.storage.database import Database, Transaction
from harkback.storage.sqlite.folder import DATABASE, open_folder


def open_database(
    location: Path | str, initialise: Callable[[Transaction], None] | None
) -> Database:
    """Open the store. If it is missing and `initialise` is given, create it atomically."""
    if isinstance(location, Path):
        return open_folder(location, initialise)
    _require_driver()
    from harkback.storage.postgres.bootstrap import open_url

    return open_url(location, initialise)


def store_exists(location: Path | str) -> bool:
    if isinstance(location, Path):
        return (location / DATABASE).exists()
    _require_driver()
    from harkback.storage.postgres.bootstrap import holds_store

    return holds_store(location)


def _require_driver() -> None:
    try:
        import psycopg  # noqa: F401
    except ImportError as error:
        raise StoreError(
            f"A store in PostgreSQL needs the `postgres` extra: {how_to_add('postgres')}"
        ) from error
