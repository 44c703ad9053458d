"""Queries for what ranking reads of records: everything but their text."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.storage.database import KEYS, Row, Transaction, key_list
from harkback.storage.selection import Sql
from harkback.storage.tables.spaces import Space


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
    tx: Transaction, versions: Iterable[int], *, with_terms: bool
) -> Iterator[tuple[RankingRow, list[Row]]]:
    """Yield each version with its chunks, as (key, start, stop, length, pending, terms)."""
    rows = tx.rows(
        "SELECT r.version, r.session, r.position, r.kind, r.role, r.author, r.at, r.expires_at, "
        "r.length, r.checksum, r.weight, "
        "CASE WHEN r.length <= 300 THEN r.text LIKE '%?' OR r.text LIKE '%？' ELSE FALSE END, "
        "c.chunk, c.start, c.stop, c.length, "
        # Not EXISTS, for which PostgreSQL may read the whole queue.
        "(SELECT 1 FROM pending_vectors p WHERE p.chunk = c.chunk) IS NOT NULL, "
        f"{'c.terms' if with_terms else 'NULL'} "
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
    return tx.column(
        f"SELECT r.version FROM {KEYS} CROSS JOIN records n CROSS JOIN records r "
        "WHERE n.version = k.value AND n.kind = 'message' AND r.space = n.space "
        "AND r.session = n.session AND r.kind = n.kind "
        f"AND r.position BETWEEN n.position - ? AND n.position + ? AND {where.text}",
        *(key_list(versions), *reach, *where.parameters),
    )


Column = NDArray[np.int64]
_CHUNK_COLUMNS = ("c.chunk", "c.version", "c.length", "r.at", "r.checksum")


class ChunkOutline(NamedTuple):
    """A row for each chunk, in the order of versions, and of chunks within one."""

    key: Column
    version: Column
    length: Column
    at: Column
    checksum: Column
    is_current: Column


def integer_columns(tx: Transaction, columns: Sequence[str], source: Sql) -> list[Column]:
    """Read integer columns, each joined into one text: several times quicker than by rows."""
    joined = ", ".join(map(tx.JOINED_INTEGERS.format, columns))
    (texts,) = tx.rows(f"SELECT {joined} FROM {source.text}", *source.parameters)
    return [np.fromstring(text or "", np.int64, sep=",") for text in texts]


def outline_chunks(tx: Transaction, where: Sql, current: Sql) -> ChunkOutline:
    columns = integer_columns(
        tx,
        [*_CHUNK_COLUMNS, f"CAST(({current.text}) AS INTEGER)"],
        Sql(
            f"records r CROSS JOIN chunks c WHERE c.version = r.version AND {where.text}",
            (*current.parameters, *where.parameters),
        ),
    )
    order = np.lexsort(columns[:2])
    return ChunkOutline(*(column[order] for column in columns))


def expiries(tx: Transaction, where: Sql) -> dict[int, int]:
    select = "SELECT r.version, r.expires_at FROM records r WHERE r.expires_at IS NOT NULL"
    return dict(tx.rows(f"{select} AND {where.text}", *where.parameters))


def authors(tx: Transaction, where: Sql) -> list[str]:
    select = "SELECT DISTINCT r.author FROM records r WHERE r.author IS NOT NULL"
    return tx.column(f"{select} AND {where.text}", *where.parameters)


def passing_versions(
    tx: Transaction, where: Sql, among: NDArray[np.integer] | None = None
) -> Column:
    source = Sql(f"records r WHERE ({where.text})", where.parameters)
    if among is not None:
        source = Sql(
            f"{KEYS} CROSS JOIN {source.text} AND r.version = k.value",
            (key_list(among.tolist()), *where.parameters),
        )
    return integer_columns(tx, ["r.version"], source)[0]


def pending_chunks(tx: Transaction, space: Space, first: int, last: int) -> Column:
    """Return the chunks that have no vector yet, among the keys from `first` to `last`."""
    source = "pending_vectors WHERE chunk BETWEEN ? AND ? AND space + 0 = ?"
    return integer_columns(tx, ["chunk"], Sql(source, (first, last, space.key)))[0]


def embedded_since(tx: Transaction, space: Space, change: int) -> Column:
    source = Sql("vectors WHERE space = ? AND change > ?", (space.key, change))
    return integer_columns(tx, ["chunk"], source)[0]
