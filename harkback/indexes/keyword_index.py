"""The on-disk keyword index: FTS5 over analysed terms, written with the record itself."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from harkback.indexes.bm25 import Statistics
from harkback.storage.chunks import ChunkRow, joined_to_record
from harkback.storage.database import Transaction
from harkback.storage.selection import Sql
from harkback.storage.spaces import Space

# FTS5 scores every posting that it is asked for, and common terms hardly move the top.
_POSTINGS_BUDGET = 10_000
_BATCH = 2000


def index_chunks(tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None:
    tx.run_many(
        "INSERT INTO keywords (rowid, terms) VALUES (?, ?)",
        [(chunk.chunk, _in_space(space, chunk.terms)) for chunk in chunks],
    )


def unindex_chunks(tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None:
    """This only marks their terms as deleted. `merge_segments` drops them."""
    tx.run_many(
        "INSERT INTO keywords (keywords, rowid, terms) VALUES ('delete', ?, ?)",
        [(chunk.chunk, _in_space(space, chunk.terms)) for chunk in chunks],
    )


def clear(tx: Transaction) -> None:
    """This works on a damaged index too."""
    tx.run("INSERT INTO keywords (keywords) VALUES ('delete-all')")


def rebuild(tx: Transaction) -> None:
    """Index every space's chunks afresh."""
    clear(tx)
    for batch in tx.batches(_BATCH, "SELECT chunk, space, terms FROM chunks ORDER BY chunk"):
        tx.run_many(
            "INSERT INTO keywords (rowid, terms) VALUES (?, ?)",
            [(chunk, _in_space(Space(key), terms)) for chunk, key, terms in batch],
        )
    merge_segments(tx)


def matches_chunks(tx: Transaction) -> bool:
    """Whether the index holds every space's chunks and no others, each term as often as they do."""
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


def space_statistics(tx: Transaction, space: Space, terms: Sequence[str]) -> Statistics:
    select = "SELECT doc FROM keyword_counts WHERE term = ?"
    frequencies = [tx.value(select, _in_space(space, term)) or 0 for term in terms]
    return Statistics(space.chunks, space.terms / max(space.chunks, 1), np.array(frequencies, int))


def best_matches(
    tx: Transaction,
    space: Space,
    terms: Sequence[str],
    statistics: Statistics,
    where: Sql,
    limit: int,
) -> list[int]:
    """About `limit` of the best matching versions that pass `where`."""
    present = sorted(
        (int(n), term) for n, term in zip(statistics.frequencies, terms, strict=True) if n
    )
    by_rarity = [term for _, term in present]
    affordable = int((np.cumsum([n for n, _ in present]) <= _POSTINGS_BUDGET).sum())
    rarest = by_rarity[: max(affordable, 1)]
    found = _search(tx, space, rarest, where, limit)
    if len(set(found)) < limit and rarest != by_rarity:
        found += _search(tx, space, by_rarity, where, limit)
    return found


def _search(
    tx: Transaction, space: Space, terms: Sequence[str], where: Sql, limit: int
) -> list[int]:
    if not terms:
        return []
    # Analysis leaves no quotation mark in a term, so quoting makes it a literal.
    expression = " OR ".join(f'"{_in_space(space, term)}"' for term in terms)
    ranked = tx.batches(
        limit,
        f"SELECT c.version FROM keywords {joined_to_record('keywords.rowid')} "
        f"AND keywords MATCH ? AND {where.text} ORDER BY keywords.rank",
        *(expression, *where.parameters),
    )
    versions: dict[int, None] = {}
    for batch in ranked:
        versions.update((version, None) for (version,) in batch)
        if len(versions) >= limit:
            break
    ranked.close()
    return list(versions)


def _in_space(space: Space, terms: str) -> str:
    """Prefix each term with its space, so that postings and counts never cross spaces."""
    prefix = f"{space.key}_"
    return prefix + terms.replace(" ", f" {prefix}") if terms else ""
