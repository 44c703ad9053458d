"""Open or create the store in a database. An unsuitable database is left untouched."""

from collections.abc import Callable
from contextlib import closing

import psycopg

from harkback.errors import StoreError
from harkback.storage.database import Transaction
from harkback.storage.migrations import migrate, require_readable, upgrade
from harkback.storage.postgres.database import PostgresDatabase
from harkback.storage.postgres.transaction import SCHEMA

_OLDEST_SERVER = 14
_OLDEST_PGVECTOR = (0, 8)  # For iterative scans.


def holds_store(url: str) -> bool:
    with closing(PostgresDatabase(url)) as database, database.read() as tx:
        return tx.stored_format() > 0


def open_url(url: str, initialise: Callable[[Transaction], None] | None) -> PostgresDatabase:
    database = PostgresDatabase(url)
    try:
        with database.read() as tx:
            found = tx.stored_format()
        if not found:
            if initialise is None:
                raise StoreError(
                    f"There is no store in {database.location}. "
                    "Check the URL, or run `harkback init`."
                )
            found = _create(database, initialise)
        require_readable(database.location, found)
        upgrade(database, found)
    except BaseException:
        database.close()
        raise
    return database


def _create(database: PostgresDatabase, initialise: Callable[[Transaction], None]) -> int:
    """Create the store atomically, unless another process just has, and return its format."""
    with database.write() as tx:
        if not tx.stored_format():
            _require_suitable(tx, database.location)
            _install_pgvector(tx, database.location)
            _create_schema(tx, database.location)
            migrate(tx)
            initialise(tx)
        return tx.stored_format()


def _require_suitable(tx: Transaction, location: str) -> None:
    ((version, encoding),) = tx.rows(
        "SELECT current_setting('server_version_num'), current_setting('server_encoding')"
    )
    if int(version) // 10_000 < _OLDEST_SERVER:
        raise StoreError(f"{location} is too old. Use PostgreSQL {_OLDEST_SERVER} or later.")
    if encoding != "UTF8":
        raise StoreError(
            f"{location} has the encoding {encoding}, which cannot hold all text. "
            "Use a database made with `createdb --encoding=UTF8 --template=template0`."
        )
    if table := tx.value("SELECT tablename::text FROM pg_tables WHERE schemaname = ?", SCHEMA):
        raise StoreError(
            f"{location} is not a Harkback store: its schema {SCHEMA} holds an unrelated table, "
            f"{table!r}. Choose another database."
        )


def _install_pgvector(tx: Transaction, location: str) -> None:
    rows = tx.rows(
        "SELECT installed_version, default_version FROM pg_available_extensions "
        "WHERE name = 'vector'"
    )
    installed, offered = rows[0] if rows else (None, None)
    version = installed or offered
    if not version or tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise StoreError(
            f"{location} has {f'pgvector {version}' if version else 'no pgvector'}. "
            "Install pgvector 0.8 or later on the server."
        )
    if not installed:
        try:
            tx.run("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        except psycopg.errors.InsufficientPrivilege as error:
            raise StoreError(
                f"This role may not add pgvector to {location}. "
                "Have a superuser run `CREATE EXTENSION vector` in that database."
            ) from error


def _create_schema(tx: Transaction, location: str) -> None:
    may_create_in = "SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = ?"
    if (is_allowed := tx.value(may_create_in, SCHEMA)) is None:
        is_allowed = tx.value("SELECT has_database_privilege(current_database(), 'CREATE')")
        if is_allowed:
            tx.run(f"CREATE SCHEMA {SCHEMA}")
    if not is_allowed:
        raise StoreError(
            f"This role may not create a store in {location}. Have an administrator make it the "
            f"owner of the database, or of an empty schema named {SCHEMA}."
        )
