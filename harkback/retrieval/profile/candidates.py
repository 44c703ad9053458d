"""Load a scope's best statements, with their records and vectors."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from harkback.core import facts
from harkback.core.statements import LONGEST_NOTE, Section, log_odds_in, section_of
from harkback.indexes.text import lasting
from harkback.indexes.text.analysis import index_terms
from harkback.retrieval.derived import derived_versions
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction
from harkback.storage.tables.ranking import passing_versions
from harkback.storage.tables.records import load_versions
from harkback.storage.tables.statements import StatementRow, best_statements
from harkback.storage.tables.vectors import load_vectors

# One new statement leaves the rest of a shortlist as it was, so what is read from each is cached.
CACHED_TEXTS = 4096
_WIDENING = 4
_BETWEEN_STATEMENTS = re.compile(r"(?:[,;]|,? (?:and|but)) (?=(?:i|im|my|we|our)\b)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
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

    @property
    def terms(self) -> frozenset[str]:
        return _terms(self.text[:LONGEST_NOTE])


@lru_cache(CACHED_TEXTS)
def _terms(text: str) -> frozenset[str]:
    return frozenset(index_terms(text))


Vectors = Mapping[Statement, NDArray[np.float32]]
"""For each statement that has one, the vector of the chunk which holds it."""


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
) -> tuple[list[Statement], Vectors]:
    records = load_versions(tx, {row.version for row in rows}, scope.names(space))
    by_chunk = dict(zip(*load_vectors(tx, set(chunks.values())), strict=True))
    quotes = defaultdict(list)
    for memory in derived_versions(tx, space, scope, {record.id for record in records.values()}):
        for source in memory.details["sources"]:
            quotes[source["id"]].append(source["quote"])
    statements, vectors = [], {}
    for row in rows:
        if record := records.get(row.version):
            for statement in _statements(row, record, quotes[record.id]):
                statements.append(statement)
                if row in chunks:
                    vectors[statement] = by_chunk[chunks[row]]
    return statements, vectors


def _statements(row: StatementRow, record: RecordRow, quotes: Sequence[str]) -> Iterator[Statement]:
    """Yield the statement or, if a memory covers only some of its clauses, each of those."""

    def is_covered(start: int, stop: int) -> bool:
        around = ((q, max(start - len(q) + 1, 0), stop + len(q) - 1) for q in quotes)
        return any(record.text.find(*each) >= 0 for each in around)

    spans = [(row.start, row.stop)]
    if is_covered(*spans[0]):
        breaks = [*_BETWEEN_STATEMENTS.finditer(record.text, row.start, row.stop)]
        starts, stops = (
            [row.start, *(b.end() for b in breaks)],
            [*(b.start() for b in breaks), row.stop],
        )
        spans = [*zip(starts, stops, strict=True)]
    for start, stop in spans:
        text, log_odds = record.text[start:stop], log_odds_in(row.priority, record)
        if len(spans) > 1:
            log_odds = lasting.log_odds(lasting.words(text), is_memory=False)
        when = facts.said(record)[0], row.version, start
        yield Statement(record, text, section_of(record), log_odds, when, is_covered(start, stop))
