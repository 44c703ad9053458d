"""Check a store's pages, records and indexes, and rebuild any derived data that is wrong."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from harkback.core.results import Result
from harkback.core.state import Core
from harkback.core.writer import Draft, Writer, analyse
from harkback.errors import StoreBusyError, StoreError
from harkback.indexes.columns.segment import LAYOUT
from harkback.indexes.columns.shelves import DamagedSegmentError, shelf_of
from harkback.indexes.indexer import Indexer
from harkback.indexes.vector.index import tables_of, verify_table
from harkback.indexes.vector.tables import VectorIndexError
from harkback.memory.deleting.scrubbing import scrub
from harkback.storage import Database, RecordRow, Transaction, consistency, read_space
from harkback.storage.database import Row
from harkback.storage.selection import facets
from harkback.storage.tables.audit import unfinished_erasures
from harkback.storage.tables.chunks import chunks_of
from harkback.storage.tables.records import checksum, load_versions
from harkback.storage.tables.segments import list_segments
from harkback.storage.tables.sources import source_ids, sources_of
from harkback.storage.tables.spaces import next_change, space_names
from harkback.storage.tables.statements import backlog_below, statements_of
from harkback.storage.tables.vectors import read_index_state

_T = TypeVar("_T")
_FROM_BACKUP = "Restore it from a backup, or erase it."


@dataclass(frozen=True, kw_only=True)
class Problem(Result):
    """One problem found by `Store.check`."""

    part: str
    """One of database, records, chunks, keywords, vectors, counters, vector_index or erasure."""
    message: str
    repairable: bool
    """True if only derived data is affected, which `check(repair=True)` can rebuild."""


@dataclass(frozen=True, kw_only=True)
class CheckReport(Result):
    """The result of `Store.check`. `problems` are those that remain after any repair."""

    ok: bool
    versions: int
    """The number of record versions that were read, across all spaces."""
    problems: list[Problem]
    repaired: list[Problem]


@dataclass
class _Findings:
    problems: list[Problem]
    versions_read: int
    misindexed: dict[str, list[int]]
    """For each space, the versions whose chunks or filter columns do not match their content."""


def check(core: Core, *, repair: bool) -> CheckReport:
    before = after = _examine(core.database)
    # Writing to a database whose own pages are damaged could spread the damage.
    unsafe = any(p.part == "database" and not p.repairable for p in before.problems)
    if repair and not unsafe and (parts := {p.part for p in before.problems if p.repairable}):
        if parts != {"erasure"}:
            _rebuild(core.database, before)
        scrub(core.database, wait=True)
        after = _examine(core.database)
    return CheckReport(
        ok=not after.problems,
        versions=after.versions_read,
        problems=after.problems,
        repaired=[p for p in before.problems if p.repairable and p not in after.problems],
    )


def _examine(database: Database) -> _Findings:
    with database.read():  # Raise now if the store is closed, or that would count as damage.
        findings = _Findings([], 0, {})
    for step in (_check_pages, _check_rows, _check_columns, _check_vector_indexes):
        # One transaction each, so that damage which aborts one step does not hide other problems.
        try:
            with database.read() as tx:
                findings.problems.extend(step(database, tx, findings))
        except StoreBusyError:  # An unreachable server does not mean that the store is damaged.
            raise
        except (StoreError, ValueError) as error:
            findings.problems.append(_problem("database", str(error), repairable=False))
    findings.problems = list(dict.fromkeys(findings.problems))
    return findings


def _check_pages(_: Database, tx: Transaction, __: _Findings) -> Iterator[Problem]:
    for error in consistency.integrity_errors(tx):
        derived = consistency.is_index_error(error)
        remedy = "" if derived else " Restore the store from a backup."
        yield _problem("database", f"SQLite reports: {error}.{remedy}", repairable=derived)


def _check_rows(_: Database, tx: Transaction, findings: _Findings) -> Iterator[Problem]:
    for name in space_names(tx):
        space = read_space(tx, name)
        backlog = backlog_below(tx, space)
        for batch in consistency.stored_versions(tx, space):
            findings.versions_read += len(batch)
            versions = [version for version, *_ in batch]
            rows, chunks = _undamaged(tx, _records, versions), _undamaged(tx, _chunks, versions)
            listed = _statements_and_sources(tx, versions)
            for version, id, stored_checksum, *derived in batch:
                row = rows.get(version)
                if row is None or checksum(row.text) != stored_checksum:
                    yield _problem("records", f"The record {id} is damaged. {_FROM_BACKUP}", False)
                elif version not in chunks or not (
                    _is_indexed(draft := analyse(row), chunks[version], *derived)
                    and (version < backlog or listed[version] == _expected(draft))
                ):
                    findings.misindexed.setdefault(name, []).append(version)
        if count := len(findings.misindexed.get(name, ())):
            yield _problem("chunks", f"Records that are not indexed as they read: {count:,}.")
        if consistency.counters_are_wrong(tx, space):
            yield _problem("counters", f"The counters of the space {name!r} are wrong.")
    for what, count in consistency.broken_records(tx).items():
        yield _problem("records", f"{what}: {count:,}. Restore the store from a backup.", False)
    for part, what, count in consistency.orphaned_rows(tx):
        yield _problem(part, f"{what}: {count:,}.")
    if count := len(unfinished_erasures(tx)):
        yield _problem("erasure", f"Erasures whose bytes may remain on disk: {count:,}.")


def _undamaged(
    tx: Transaction, read: Callable[[Transaction, list[int]], dict[int, _T]], versions: list[int]
) -> dict[int, _T]:
    """Read a batch in one query. If that fails, read one by one and omit the damaged versions."""
    try:
        return read(tx, versions)
    except (ValueError, TypeError):  # Invalid UTF-8 or JSON.
        singles = (_undamaged(tx, read, [each]) for each in versions) if len(versions) > 1 else ()
        return {version: value for single in singles for version, value in single.items()}


def _records(tx: Transaction, versions: list[int]) -> dict[int, RecordRow]:
    return load_versions(tx, versions)


def _chunks(tx: Transaction, versions: list[int]) -> dict[int, list[Row]]:
    chunks = chunks_of(tx, versions)
    states = consistency.vector_states(tx, [chunk.chunk for chunk in chunks])
    stored: dict[int, list[Row]] = {version: [] for version in versions}
    for each in chunks:
        stored[each.version].append((each.start, each.stop, each.terms, states[each.chunk]))
    return stored


def _statements_and_sources(tx: Transaction, versions: list[int]) -> dict[int, set[object]]:
    stored: dict[int, set[object]] = {version: set() for version in versions}
    for statement in statements_of(tx, versions):
        stored[statement.version].add(statement)
    for version, id in sources_of(tx, versions):
        stored[version].add(id)
    return stored


def _expected(draft: Draft) -> set[object]:
    return {*draft.statements, *source_ids(draft.row)}


def _is_indexed(draft: Draft, chunks: list[Row], length: int, stored_facets: str) -> bool:
    row = draft.row
    return (
        Counter(chunks) == Counter(draft.chunks)
        and length == len(row.text)
        and sorted(stored_facets.split()) == sorted(facets(row.tags, row.metadata).split())
    )


def _check_columns(database: Database, tx: Transaction, _: _Findings) -> Iterator[Problem]:
    shelf = shelf_of(database)
    for name in space_names(tx):
        for row in list_segments(tx, read_space(tx, name), LAYOUT):
            try:
                shelf.load(tx, row, verify=True)
            except DamagedSegmentError as error:
                with database.read() as now:  # Another process may have merged it away.
                    if row in list_segments(now, read_space(now, name), LAYOUT):
                        yield _problem("keywords", f"{error} It is part of an index.")


def _check_vector_indexes(database: Database, tx: Transaction, _: _Findings) -> Iterator[Problem]:
    tables = tables_of(database)
    for name in space_names(tx):
        state = read_index_state(tx, space := read_space(tx, name))
        try:
            if state.size and tables.are_usable:
                verify_table(tx, tables, space, state)
        except VectorIndexError as error:
            with database.read() as now:  # A concurrent erasure may have dropped the table.
                if read_index_state(now, read_space(now, name)) == state:
                    yield _problem("vector_index", str(error))


def _problem(part: str, message: str, repairable: bool = True) -> Problem:
    return Problem(part=part, message=message, repairable=repairable)


def _rebuild(database: Database, findings: _Findings) -> None:
    with database.write() as tx:
        consistency.rebuild_sql_indexes(tx)
        consistency.drop_orphaned_rows(tx)
        for name in space_names(tx):
            with next_change(tx, name) as space:
                consistency.advance_counters(tx, space)
                for version in findings.misindexed.get(name, ()):
                    for row in load_versions(tx, [version]).values():
                        consistency.clear_derived(tx, row)
                        Writer(tx, space).index([analyse(row)])
                consistency.recount(tx, space)
                space.epoch += 1
        names = space_names(tx)
    for name in names:
        Indexer(database, name).optimize()
