"""The keyword index on PostgreSQL: a GIN index on `chunks`, which the server maintains."""

from collections.abc import Sequence

import numpy as np

from harkback.storage import Scope, Space, Sql, Transaction
from harkback.storage.tables.chunks import ChunkRow
from harkback.storage.tables.ranking import Column, integer_columns

# The same index as in the migration. Every search reads the pending list, so it is kept short.
_CREATE = """
SET LOCAL maintenance_work_mem = '256MB';
CREATE INDEX chunks_by_keyword ON chunks USING gin (keywords(space, terms))
    WITH (gin_pending_list_limit = 512);
ALTER INDEX chunks_by_keyword ALTER 1 SET STATISTICS 0
"""
_LISTED_CHUNKS = 5000
# Records and chunks both take keys, so this is about 250,000 chunks.
_SEARCHED_KEYS = 500_000
# GIN stores no term counts. Splitting `terms` is slow, so skip it if the substring occurs once.
_COUNT = (
    "CASE WHEN octet_length(terms) - octet_length(replace(terms, ?, '')) = ? THEN 1 "
    "ELSE cardinality(array_positions(string_to_array(terms, ' '), ?)) END"
)


def index_chunks(tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None:
    """Do nothing: inserting a chunk indexes it."""


def unindex_chunks(tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None:
    """Do nothing: deleting a chunk removes it from the index."""


def merge_segments(tx: Transaction) -> None:
    """Do nothing: VACUUM compacts the index."""


def clear(tx: Transaction) -> None:
    tx.run("DROP INDEX IF EXISTS chunks_by_keyword")


def rebuild(tx: Transaction) -> None:
    clear(tx)
    tx.run(_CREATE)


def matches_chunks(tx: Transaction) -> bool:
    select = "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('chunks_by_keyword')"
    return bool(tx.value(select))


def occurrences(tx: Transaction, space: Space, term: str) -> Column:
    matching = "chunks WHERE keywords(space, terms) @> ARRAY[?]"
    parameters = (term, len(term.encode()), term, f"{space.key}_{term}")
    chunks, counts = integer_columns(tx, ["chunk", _COUNT], Sql(matching, parameters))
    return np.repeat(chunks, counts)


def starting_with(tx: Transaction, space: Space, scope: Scope, prefix: str) -> list[str]:
    """Scan the newest chunks, since GIN cannot list its keys."""
    if len(prefix) > 1:
        # Few chunks have a longer prefix, so many can be searched, without reading their records.
        first = max(space.next_key - _SEARCHED_KEYS, 0)
        chunks = Sql(
            "SELECT terms FROM chunks WHERE chunk >= ? AND chunk < ? AND space + 0 = ? "
            "AND strpos(terms, ?) > 0 LIMIT ?",
            (first, space.next_key, space.key, prefix, _LISTED_CHUNKS),
        )
    else:
        where = scope.contains(space, leads=True)
        chunks = Sql(
            f"SELECT c.terms FROM (SELECT r.version FROM records r WHERE {where.text} "
            "ORDER BY r.version DESC LIMIT ?) AS r CROSS JOIN chunks c "
            "WHERE c.version = r.version LIMIT ?",
            (*where.parameters, _LISTED_CHUNKS, _LISTED_CHUNKS),
        )
    return tx.column(
        f"SELECT DISTINCT term FROM ({chunks.text}) AS newest, "
        "unnest(string_to_array(terms, ' ')) AS term WHERE starts_with(term, ?)",
        *(*chunks.parameters, prefix),
    )
