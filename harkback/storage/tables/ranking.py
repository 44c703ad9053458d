"""Queries for what ranking reads of records: everything but their text."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.storage.database import KEYS, Row, Transaction, key_list
from harkback.storage.residual import has_residual, select
from harkback.storage.selection import Sql
from harkback.storage.tables.chunks import joined_to_record
from harkback.storage.tables.spaces import Space

Column = NDArray[np.int64]

_IS_QUESTION = "CASE WHEN r.length <= 300 THEN r.text LIKE '%?' OR r.text LIKE '%？' ELSE FALSE END"
# Not EXISTS, for which PostgreSQL may read the whole queue.
_IS_PENDING = "(SELECT 1 FROM pending_vectors p WHERE p.chunk = c.chunk) IS NOT NULL"
LONG_TEXT = 300_000
_IS_LONG_AND_PENDING = (
    "CASE WHEN r.length > ? THEN (SELECT 1 FROM chunks c "
    f"WHERE c.version = r.version AND {_IS_PENDING} LIMIT 1) IS NOT NULL ELSE FALSE END"
)


class RankingRow(NamedTuple):
    version: int
    session: int
    position: int
    kind: str
    role: str | None
    author: str | None
    at: int
    expires_at: int | None
    length: int
    checksum: int
    weight: float
    is_question: bool


def load_for_ranking(
    tx: Transaction, versions: Iterable[int]
) -> Iterator[tuple[RankingRow, list[Row]]]:
    """Yield each version with its chunks, as (key, start, stop, length, pending, terms)."""
    rows = tx.rows(
        "SELECT r.version, r.session, r.position, r.kind, r.role, r.author, r.at, r.expires_at, "
        f"r.length, r.checksum, r.weight, {_IS_QUESTION}, "
        f"c.chunk, c.start, c.stop, c.length, {_IS_PENDING}, c.terms "
        f"FROM {KEYS} CROSS JOIN records r CROSS JOIN chunks c "
        "WHERE r.version = k.value AND c.version = r.version",
        key_list(versions),
    )
    rows.sort(key=itemgetter(0))
    split = len(RankingRow._fields)
    for record, its_rows in itertools.groupby(rows, lambda row: row[:split]):
        yield RankingRow(*record), sorted(row[split:] for row in its_rows)


def neighbouring_versions(
    tx: Transaction, versions: Iterable[int], reach: tuple[int, int], where: Sql
) -> list[int]:
    """Return the messages that pass `where` within `reach` (before, after) of any of these."""
    source = Sql(
        f"{KEYS} CROSS JOIN records n CROSS JOIN records r "
        "WHERE n.version = k.value AND n.kind = 'message' AND r.space = n.space "
        "AND r.session = n.session AND r.kind = n.kind "
        f"AND r.position BETWEEN n.position - ? AND n.position + ? AND {where.text}",
        (key_list(versions), *reach, *where.parameters),
    )
    return [version for (version,) in select(tx, "r.version", source)]


class ChunkFacts(NamedTuple):
    """All that the columns hold of a chunk and its version."""

    key: int
    version: int
    session: int
    position: int
    at: int
    valid_from: int
    valid_to: int | None
    expires_at: int | None
    length: int
    checksum: int
    weight: float
    is_message: bool
    by_machine: bool
    is_tool_output: bool
    is_question: bool
    is_memory: bool
    kind: str
    role: str | None
    author: str | None
    type: str | None
    start: int
    stop: int
    term_count: int
    terms: str
    is_pending: bool
    embedded_at: int
    vector: bytes | None


def load_chunk_facts(tx: Transaction, versions: Iterable[int]) -> list[Row]:
    """Return the `ChunkFacts` of the versions that are not forgotten, in order, as plain tuples."""
    rows = tx.rows(
        "SELECT c.chunk, r.version, r.session, r.position, r.at, r.valid_from, r.valid_to, "
        "r.expires_at, r.length, r.checksum, r.weight, r.kind = 'message', "
        "coalesce(r.role <> 'user', FALSE), coalesce(r.role = 'tool', FALSE), "
        f"{_IS_QUESTION}, r.kind = 'memory', r.kind, r.role, r.author, r.type, "
        f"c.start, c.stop, c.length, c.terms, {_IS_PENDING}, coalesce(v.change, 0), v.vector "
        f"FROM {KEYS} CROSS JOIN records r CROSS JOIN chunks c "
        "LEFT JOIN vectors v ON v.chunk = c.chunk "
        "WHERE r.version = k.value AND c.version = r.version AND r.forgotten_at IS NULL",
        key_list(versions),
    )
    rows.sort(key=itemgetter(1, 0))
    return rows


def load_facets(tx: Transaction, versions: Iterable[int]) -> dict[int, str]:
    source = f"{KEYS} CROSS JOIN records r WHERE r.version = k.value AND r.facets <> ''"
    return dict(tx.rows(f"SELECT r.version, r.facets FROM {source}", key_list(versions)))


def changed_versions(tx: Transaction, space: Space, since: int) -> Column:
    """Return the versions written, closed, hidden, restored, embedded or erased after a change.

    A long one counts as embedded only once it has all its vectors. Otherwise each of their many
    batches would have it read again, whole.
    """
    # The upper bound only tells PostgreSQL's planner that few rows match.
    changed = "{0}.space = ? AND {0}.change > ? AND {0}.change <= ?".format
    sources = [
        f"SELECT r.version FROM records r WHERE {changed('r')}",
        # Even since 0, which is the watermark of all but the last segment of a first build.
        f"SELECT e.version FROM erased_versions e WHERE {changed('e')}",
    ]
    bounds = (space.key, since, space.change) * len(sources)
    if since:  # Otherwise the first has them all.
        sources.append(
            "SELECT r.version FROM (SELECT DISTINCT c.version FROM vectors v CROSS JOIN chunks c "
            f"WHERE c.chunk = v.chunk AND {changed('v')}) AS embedded CROSS JOIN records r "
            f"WHERE r.version = embedded.version AND NOT {_IS_LONG_AND_PENDING}"
        )
        bounds += (space.key, since, space.change, LONG_TEXT)
    union = Sql(f"({' UNION ALL '.join(sources)}) AS changed", bounds)
    (versions,) = integer_columns(tx, ["version"], union)
    versions.sort()
    return versions[np.diff(versions, prepend=0) > 0]


def long_pending_versions(tx: Transaction, space: Space) -> Column:
    """Return the versions whose latest vectors `changed_versions` may be holding back."""
    source = Sql(
        f"pending_vectors p {joined_to_record('p.chunk')} AND p.space = ? AND r.length > ?",
        (space.key, LONG_TEXT),
    )
    return np.unique(integer_columns(tx, ["r.version"], source)[0])


def count_unforgotten_chunks(tx: Transaction, versions: Column, limit: int) -> int:
    """Count the rows that `load_chunk_facts` would return, stopping at `limit`."""
    chunks = (
        f"SELECT 1 FROM {KEYS} CROSS JOIN records r CROSS JOIN chunks c "
        "WHERE r.version = k.value AND c.version = r.version AND r.forgotten_at IS NULL LIMIT ?"
    )
    keys = key_list(versions.tolist())
    return int(tx.value(f"SELECT count(*) FROM ({chunks}) AS counted", keys, limit))


def integer_columns(tx: Transaction, columns: Sequence[str], source: Sql) -> list[Column]:
    """Read integer columns, each joined into one text: several times quicker than by rows."""
    joined = ", ".join(map(tx.JOINED_INTEGERS.format, columns))
    (texts,) = tx.rows(f"SELECT {joined} FROM {source.text}", *source.parameters)
    return [np.fromstring(text or "", np.int64, sep=",") for text in texts]


def passing_versions(
    tx: Transaction, where: Sql, among: NDArray[np.integer] | None = None
) -> Column:
    source = Sql(f"records r WHERE ({where.text})", where.parameters)
    if among is not None:
        source = Sql(
            f"{KEYS} CROSS JOIN {source.text} AND r.version = k.value",
            (key_list(among.tolist()), *where.parameters),
        )
    if has_residual(source):
        return np.array([version for (version,) in select(tx, "r.version", source)], np.int64)
    return integer_columns(tx, ["r.version"], source)[0]


def embedded_since(tx: Transaction, space: Space, change: int) -> Column:
    source = Sql("vectors WHERE space = ? AND change > ?", (space.key, change))
    return integer_columns(tx, ["chunk"], source)[0]
