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
_MAX_LISTED_CHUNKS = 10_000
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
    """Scan the scope's newest chunks that have the prefix, since GIN cannot list its keys."""
    where = scope.contains(space, leads=True)
    return tx.column(
        "SELECT DISTINCT term FROM (SELECT c.terms FROM records r CROSS JOIN chunks c "
        f"WHERE c.version = r.version AND {where.text} AND strpos(' ' || c.terms, ?) > 0 "
        "ORDER BY r.version DESC LIMIT ?) AS newest, unnest(string_to_array(terms, ' ')) AS term "
        "WHERE starts_with(term, ?)",
        *(*where.parameters, f" {prefix}", _MAX_LISTED_CHUNKS, prefix),
    )
