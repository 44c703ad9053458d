"""Mark rows as forgotten or restored, and delete them. `memory/deleting` chooses the rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harkback.storage.database import Transaction
from harkback.storage.selection import Sql, with_ids
from harkback.storage.tables.spaces import Space


class VersionInfo(NamedTuple):
    """A record's version, without its content."""

    version: int
    id: str
    kind: str
    session: int
    source_id: str | None
    valid_from: int
    valid_to: int | None
    forgotten_at: int | None


def versions_of_records(tx: Transaction, where: Sql) -> list[VersionInfo]:
    """Return all versions of the matching records. `where` may match only one per record."""
    rows = tx.rows(
        f"SELECT {', '.join(f'v.{name}' for name in VersionInfo._fields)} "
        "FROM records r CROSS JOIN records v "
        f"WHERE v.space = r.space AND v.id = r.id AND {where.text}",
        *where.parameters,
    )
    return sorted(VersionInfo(*row) for row in rows)


def existing_ids(tx: Transaction, space: Space, ids: Iterable[str]) -> set[str]:
    where = with_ids(space, ids)
    return set(tx.column(f"SELECT r.id FROM records r WHERE {where.text}", *where.parameters))


def count_versions(tx: Transaction, space: Space, session: int) -> int:
    select = "SELECT count(*) FROM records WHERE space = ? AND session = ?"
    return int(tx.value(select, space.key, session))


def mark_versions(
    tx: Transaction, space: Space, versions: Sequence[int], forgotten_at: int | None
) -> None:
    tx.run_many(
        "UPDATE records SET forgotten_at = ?, change = ? WHERE space = ? AND version = ?",
        [(forgotten_at, space.change, space.key, version) for version in versions],
    )


def mark_sessions(
    tx: Transaction, space: Space, sessions: Sequence[int], forgotten_at: int | None
) -> None:
    tx.run_many(
        "UPDATE sessions SET forgotten_at = ? WHERE space = ? AND session = ?",
        [(forgotten_at, space.key, session) for session in sessions],
    )


def mark_details(
    tx: Transaction, space: Space, details: Sequence[tuple[int, int]], forgotten_at: int | None
) -> None:
    """Set `forgotten_at` on versions of session details, given as (session, valid_from)."""
    tx.run_many(
        "UPDATE session_details SET forgotten_at = ? "
        "WHERE space = ? AND session = ? AND valid_from = ?",
        [(forgotten_at, space.key, *version) for version in details],
    )


def delete_versions(tx: Transaction, space: Space, versions: Sequence[int]) -> None:
    tx.run_many(
        "DELETE FROM records WHERE space = ? AND version = ?",
        [(space.key, version) for version in versions],
    )


def delete_details(tx: Transaction, space: Space, details: Sequence[tuple[int, int]]) -> None:
    tx.run_many(
        "DELETE FROM session_details WHERE space = ? AND session = ? AND valid_from = ?",
        [(space.key, *version) for version in details],
    )


def delete_sessions(tx: Transaction, space: Space, sessions: Sequence[int]) -> None:
    tx.run_many(
        "DELETE FROM sessions WHERE space = ? AND session = ?",
        [(space.key, session) for session in sessions],
    )
