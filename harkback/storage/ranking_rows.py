"""What ranking reads of records: everything but their text."""

import itertools
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

from harkback.storage.database import KEYS, Row, Transaction, key_list
from harkback.storage.selection import Sql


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
    """In order, the versions with chunks, and their (key, start, stop, length, pending, terms)."""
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
    """The messages that pass `where` within `reach` places before and after any of these."""
    return tx.column(
        f"SELECT r.version FROM {KEYS} CROSS JOIN records n CROSS JOIN records r "
        "WHERE n.version = k.value AND n.kind = 'message' AND r.space = n.space "
        "AND r.session = n.session AND r.kind = n.kind "
        f"AND r.position BETWEEN n.position - ? AND n.position + ? AND {where.text}",
        *(key_list(versions), *reach, *where.parameters),
    )
