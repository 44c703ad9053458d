"""Verify a whole store: its pages, its records, and all that is derived from them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from harkback.errors import StoreError
from harkback.indexes.keyword_index import keyword_index
from harkback.indexes.vector_index import tables_of, verify_table
from harkback.indexes.vector_tables import VectorIndexError
from harkback.memory.results import Result
from harkback.memory.writing import analyse
from harkback.storage import consistency
from harkback.storage.audit import unfinished_erasures
from harkback.storage.chunks import chunks_of
from harkback.storage.database import Database, Transaction
from harkback.storage.index_state import read_index_state
from harkback.storage.records import RecordRow, checksum, load_versions
from harkback.storage.selection import all_of, facets
from harkback.storage.spaces import Space, read_space, space_names

_FROM_BACKUP = "Restore it from a backup, or erase it."


@dataclass(frozen=True, kw_only=True)
class Problem(Result):
    part: str
    """database, records, chunks, keywords, vectors, counters, vector_index or erasure."""
    message: str
    repairable: bool
    """Whether what is wrong is derived, so that `check(repair=True)` can rebuild it."""


@dataclass(frozen=True, kw_only=True)
class CheckReport(Result):
    ok: bool
    versions: int
    """How many were read, in every space."""
    problems: list[Problem]
    repaired: list[Problem]


@dataclass
class Findings:
    problems: list[Problem]
    versions_read: int
    misindexed: dict[str, list[int]]
    """By space, the versions whose chunks or filters do not follow from them."""


def examine(database: Database) -> Findings:
    with database.read():  # A closed store is an error, and not damage.
        findings = Findings([], 0, {})
    for step in (_pages, _rows, _keywords, _vector_indexes):
        # Each by itself, so that damage which stops one does not hide what the others find.
        try:
            with database.read() as tx:
                findings.problems.extend(step(database, tx, findings))
        except (StoreError, ValueError) as error:
            part = "keywords" if step is _keywords else "database"
            findings.problems.append(_problem(part, str(error), repairable=step is _keywords))
    findings.problems = list(dict.fromkeys(findings.problems))
    return findings


def _pages(_: Database, tx: Transaction, __: Findings) -> Iterator[Problem]:
    for fault in consistency.page_faults(tx):
        derived = consistency.is_about_an_index(fault)
        remedy = "" if derived else " Restore the store from a backup."
        yield _problem("database", f"SQLite reports: {fault}.{remedy}", repairable=derived)


def _rows(_: Database, tx: Transaction, findings: Findings) -> Iterator[Problem]:
    for name in space_names(tx):
        space = read_space(tx, name)
        for version, id, *derived in consistency.stored_versions(tx, space):
            findings.versions_read += 1
            row = _readable(tx, version)
            if row is None or checksum(row.text) != derived[0]:
                yield _problem("records", f"The record {id} is damaged. {_FROM_BACKUP}", False)
            elif not _follows(tx, row, *derived[1:]):
                findings.misindexed.setdefault(name, []).append(version)
        if count := len(findings.misindexed.get(name, ())):
            yield _problem("chunks", f"Records that are not indexed as they read: {count:,}.")
        if consistency.counters_are_wrong(tx, space):
            yield _problem("counters", f"The counters of the space {name!r} are wrong.")
    for what, count in consistency.broken_records(tx).items():
        yield _problem("records", f"{what}: {count:,}. Restore the store from a backup.", False)
    for part, what, count in consistency.stray_rows(tx):
        yield _problem(part, f"{what}: {count:,}.")
    if count := len(unfinished_erasures(tx)):
        yield _problem("erasure", f"Erasures whose bytes may remain on disk: {count:,}.")


def _readable(tx: Transaction, version: int) -> RecordRow | None:
    try:
        return load_versions(tx, [version], all_of()).get(version)
    except (ValueError, TypeError):  # Its text is not UTF-8, or its JSON is not JSON.
        return None


def _follows(tx: Transaction, row: RecordRow, length: int, stored_facets: str) -> bool:
    try:
        chunks = chunks_of(tx, [row.version])
    except UnicodeDecodeError:
        return False
    states = consistency.vector_states(tx, [chunk.chunk for chunk in chunks])
    stored = [(c.start, c.stop, c.terms, states[c.chunk]) for c in chunks]
    return (
        Counter(stored) == Counter(analyse(row).chunks)
        and length == len(row.text)
        and sorted(stored_facets.split()) == sorted(facets(row.tags, row.metadata).split())
    )


def _keywords(_: Database, tx: Transaction, __: Findings) -> Iterator[Problem]:
    if not keyword_index(tx).matches_chunks(tx):
        yield _problem("keywords", "The keyword index does not match the records.")


def _vector_indexes(database: Database, tx: Transaction, _: Findings) -> Iterator[Problem]:
    for name in space_names(tx):
        if fault := _index_fault(database, tx, space := read_space(tx, name)):
            with database.read() as now:  # An erasure may have just deleted it, as it should.
                if read_space(now, name).epoch == space.epoch:
                    yield _problem("vector_index", fault)


def _index_fault(database: Database, tx: Transaction, space: Space) -> str | None:
    try:
        if (state := read_index_state(tx, space)).size:
            verify_table(tx, tables_of(database), space, state)
    except VectorIndexError as error:
        return str(error)
    return None


def _problem(part: str, message: str, repairable: bool = True) -> Problem:
    return Problem(part=part, message=message, repairable=repairable)
