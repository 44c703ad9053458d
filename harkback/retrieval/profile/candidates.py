"""Load a scope's best statements, with their records and vectors."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from harkback.core import facts
from harkback.core.statements import LONGEST_NOTE, Section, log_odds_in, section_of
from harkback.indexes.text.analysis import index_terms
from harkback.retrieval.derived import derived_versions
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction
from harkback.storage.tables.ranking import passing_versions
from harkback.storage.tables.records import load_versions
from harkback.storage.tables.statements import StatementRow, best_statements
from harkback.storage.tables.vectors import load_vectors

_WIDENING = 4


@dataclass(eq=False)
class Statement:
    record: RecordRow
    text: str
    section: Section
    log_odds: float
    """That it is lasting."""
    when: tuple[int, int, int]
    """A sort key that is larger for what was said later."""
    is_covered: bool
    """Whether a memory was made from it. That memory then speaks for it, even by its absence."""
    vector: NDArray[np.float32] | None
    """That of the chunk which holds it."""

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(index_terms(self.text[:LONGEST_NOTE]))


def shortlist(
    tx: Transaction, space: Space, scope: Scope, visible: Sql, count: int
) -> list[StatementRow]:
    """Return the best visible statements. Of several in the same words, only the latest stays."""
    best: dict[int, StatementRow] = {}
    checked, limit = 0, 2 * count
    while True:
        rows = best_statements(tx, space, scope, limit)[checked:]
        passing = set(passing_versions(tx, visible, np.unique([r.version for r in rows])).tolist())
        for row in rows:
            if row.version in passing:
                best.setdefault(row.fingerprint, row)
        if len(best) >= count or checked + len(rows) < limit:
            return list(best.values())[:count]
        checked, limit = limit, limit * _WIDENING


def load_statements(
    tx: Transaction,
    space: Space,
    scope: Scope,
    rows: Sequence[StatementRow],
    chunks: Mapping[StatementRow, int],
) -> list[Statement]:
    records = load_versions(tx, {row.version for row in rows}, scope.names(space))
    vectors = dict(zip(*load_vectors(tx, set(chunks.values())), strict=True))
    quotes = defaultdict(list)
    for memory in derived_versions(tx, space, scope, {record.id for record in records.values()}):
        for source in memory.details["sources"]:
            quotes[source["id"]].append(source["quote"])
    return [
        Statement(
            record,
            record.text[row.start : row.stop],
            section_of(record),
            log_odds_in(row.priority, record),
            (facts.said_at(record), row.version, row.start),
            any(_overlaps(record.text, quotes[record.id], row)),
            vectors.get(chunks.get(row, 0)),
        )
        for row in rows
        if (record := records.get(row.version))
    ]


def _overlaps(text: str, quotes: Sequence[str], row: StatementRow) -> Iterator[bool]:
    for quote in quotes:
        yield text.find(quote, max(row.start - len(quote) + 1, 0), row.stop + len(quote) - 1) >= 0
