"""The statements that a profile chooses from: spans of records, ranked when written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harkback.storage.database import KEYS, Transaction, key_list
from harkback.storage.selection import Scope
from harkback.storage.tables.spaces import Space


class StatementRow(NamedTuple):
    version: int
    start: int
    stop: int
    priority: int
    """Higher ones are considered first."""
    fingerprint: int
    """Equal for statements in the same words."""


_COLUMNS = ", ".join(StatementRow._fields)


def insert_statements(tx: Transaction, rows: Sequence[StatementRow]) -> None:
    tx.run_many(
        f"INSERT INTO statements (space, session, {_COLUMNS}) "
        "SELECT space, session, version, ?, ?, ?, ? FROM records WHERE version = ?",
        [(*row[1:], row.version) for row in rows],
    )


def best_statements(tx: Transaction, space: Space, scope: Scope, limit: int) -> list[StatementRow]:
    """Return the scope's statements of highest priority, even those of hidden records."""
    sessions = scope.session_keys(space)
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM statements WHERE space = ? AND session IN ({sessions.text}) "
        "ORDER BY priority DESC, version DESC, start DESC LIMIT ?",
        *(space.key, *sessions.parameters, limit),
    )
    return [StatementRow(*row) for row in rows]


def statements_of(tx: Transaction, versions: Iterable[int]) -> list[StatementRow]:
    select = f"SELECT {_COLUMNS} FROM {KEYS} CROSS JOIN statements WHERE version = k.value"
    return [StatementRow(*row) for row in tx.rows(select, key_list(versions))]


def embedded_chunks(tx: Transaction, statements: Sequence[StatementRow]) -> dict[StatementRow, int]:
    """Map each statement to the chunk in which it starts, if that has a vector."""
    rows = tx.rows(
        f"SELECT c.version, c.start, c.stop, c.chunk FROM {KEYS} CROSS JOIN chunks c "
        "CROSS JOIN vectors v WHERE c.version = k.value AND v.chunk = c.chunk",
        key_list({each.version for each in statements}),
    )
    chunks = defaultdict(list)
    for version, *chunk in sorted(rows):
        chunks[version].append(chunk)
    return {
        each: chunk
        for each in statements
        for start, stop, chunk in chunks[each.version]
        if start <= each.start < stop
    }


def delete_statements(tx: Transaction, versions: Iterable[int]) -> None:
    delete = f"DELETE FROM statements WHERE version IN (SELECT k.value FROM {KEYS})"
    tx.run(delete, key_list(versions))


def backlog_below(tx: Transaction, space: Space) -> int:
    """Return the key below which versions have no statements yet, or 0 if all have."""
    return int(tx.value("SELECT below FROM statement_backlog WHERE space = ?", space.key) or 0)


def take_from_backlog(tx: Transaction, space: Space, count: int) -> list[int]:
    """Return the newest versions that have no statements yet, and count them as done."""
    versions = tx.column(
        "SELECT version FROM records WHERE version >= ? AND version < ? "
        "ORDER BY version DESC LIMIT ?",
        *(space.first_key, backlog_below(tx, space), count),
    )
    tx.run("DELETE FROM statement_backlog WHERE space = ?", space.key)
    if len(versions) == count:
        tx.run("INSERT INTO statement_backlog VALUES (?, ?)", space.key, versions[-1])
    return versions
