"""The keyword index on SQLite: FTS5, which stores only postings."""

import sys
from collections import Counter
from collections.abc import Sequence

from harkback.storage import Scope, Space, Sql, Transaction
from harkback.storage.tables.chunks import ChunkRow
from harkback.storage.tables.ranking import Column, integer_columns

_BATCH = 2000


def index_chunks(tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None:
    tx.run_many(
        "INSERT INTO keywords (rowid, terms) VALUES (?, ?)",
        [(chunk.chunk, _in_space(space, chunk.terms)) for chunk in chunks],
    )


def unindex_chunks(tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None:
    """Mark the chunks' terms as deleted. They stay on disk until `merge_segments`."""
    tx.run_many(
        "INSERT INTO keywords (keywords, rowid, terms) VALUES ('delete', ?, ?)",
        [(chunk.chunk, _in_space(space, chunk.terms)) for chunk in chunks],
    )


def clear(tx: Transaction) -> None:
    tx.run("INSERT INTO keywords (keywords) VALUES ('delete-all')")


def rebuild(tx: Transaction) -> None:
    clear(tx)
    for batch in tx.batches(_BATCH, "SELECT chunk, space, terms FROM chunks ORDER BY chunk"):
        tx.run_many(
            "INSERT INTO keywords (rowid, terms) VALUES (?, ?)",
            [(chunk, _in_space(Space(key), terms)) for chunk, key, terms in batch],
        )
    merge_segments(tx)


def matches_chunks(tx: Transaction) -> bool:
    expected: Counter[str] = Counter()
    chunks = 0
    for batch in tx.batches(_BATCH, "SELECT space, terms FROM chunks WHERE terms != ''"):
        chunks += len(batch)
        for key, terms in batch:
            expected.update(_in_space(Space(key), terms).split())
    indexed, known = tx.rows(
        "SELECT count(*), count(c.chunk) FROM (SELECT DISTINCT doc FROM keyword_postings) k "
        "LEFT JOIN chunks c ON c.chunk = k.doc"
    )[0]
    return indexed == known == chunks and dict(expected) == dict(
        tx.rows("SELECT term, cnt FROM keyword_counts")
    )


def merge_segments(tx: Transaction) -> None:
    tx.run("INSERT INTO keywords (keywords) VALUES ('optimize')")


def occurrences(tx: Transaction, space: Space, term: str) -> Column:
    source = Sql("keyword_postings WHERE term = ?", (_in_space(space, term),))
    return integer_columns(tx, ["doc"], source)[0]


def starting_with(tx: Transaction, space: Space, scope: Scope, prefix: str) -> list[str]:
    first = _in_space(space, prefix)
    select = "SELECT term FROM keyword_counts WHERE term >= ? AND term <= ?"
    terms = tx.column(select, first, first + chr(sys.maxunicode))
    return [term.partition("_")[2] for term in terms]


def _in_space(space: Space, terms: str) -> str:
    """Prefix each term with its space, so that postings and counts never cross spaces."""
    prefix = f"{space.key}_"
    return prefix + terms.replace(" ", f" {prefix}") if terms else ""
