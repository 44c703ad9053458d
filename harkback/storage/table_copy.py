"""Copy a store's tables from one database to another, and verify the copy."""

import itertools
from collections.abc import Callable, Generator
from contextlib import closing

from harkback.storage.database import Row, Transaction

_BATCH = 1000
# Each table's key columns, and its other columns. Indexes are not copied, but rebuilt.
TABLES = {
    "embedder": ("generation", "name revision dimensions loadable"),
    "spaces": ("space", "name change epoch moves clock next_key chunks terms"),
    "sessions": ("session", "space name id created_at updated_at forgotten_at"),
    "session_details": (
        "space session valid_from",
        "valid_to forgotten_at activated_at chat_id title model source project metadata",
    ),
    "records": (
        "version",
        "space session id kind position change valid_from valid_to forgotten_at expires_at at "
        "length weight checksum tokens key source_id role author type facets title tags metadata "
        "details text",
    ),
    "chunks": ("chunk", "space version start stop length terms"),
    "vectors": ("chunk", "space change vector"),
    "pending_vectors": ("chunk", "space at"),
    "statements": ("version start", "stop space session priority fingerprint"),
    "statement_backlog": ("space", "below"),
    "sources": ("version source", "space"),
    "read_messages": ("version", "space"),
    "audit": ("space id", "action at criteria records versions sessions steps_left"),
    "tombstones": ("space salt digest", ""),
    "access_tokens": ("id", "digest name space_name prefix rights created_at revoked_at"),
}


def count_rows(tx: Transaction) -> dict[str, int]:
    return {table: tx.value(f"SELECT count(*) FROM {table}") for table in TABLES}


def copy_tables(source: Transaction, target: Transaction, advance: Callable[[int], None]) -> None:
    for table, columns in TABLES.items():
        with closing(_batches(source, table)) as batches:
            for rows in batches:
                target.load(table, " ".join(columns).split(), rows)
                advance(len(rows))


def differing_table(
    source: Transaction, target: Transaction, advance: Callable[[int], None]
) -> str | None:
    """Compare every value of every row, and return the first table that differs, if any."""
    for table in TABLES:
        with closing(_batches(source, table)) as ours, closing(_batches(target, table)) as theirs:
            for rows, copied in itertools.zip_longest(ours, theirs):
                if rows != copied:
                    return table
                advance(len(rows))
    return None


def _batches(tx: Transaction, table: str) -> Generator[list[Row]]:
    key, rest = (columns.split() for columns in TABLES[table])
    select = f"SELECT {', '.join(key + rest)} FROM {table} ORDER BY {', '.join(key)}"
    return tx.batches(_BATCH, select)
