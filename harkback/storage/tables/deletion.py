"""Mark rows as forgotten or restored, and delete them. `memory/deleting` chooses the rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from harkback.storage.database import KEYS, Transaction, key_list, placeholders
from harkback.storage.residual import select
from harkback.storage.selection import Sql, any_of, with_ids
from harkback.storage.tables.ranking import Column, integer_columns
from harkback.storage.tables.records import select_values
from harkback.storage.tables.sessions import SessionRow
from harkback.storage.tables.spaces import Space

_SESSION = "space = ? AND session = ?"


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


@dataclass(frozen=True)
class Picks:
    """The rows that an action changes."""

    versions: list[VersionInfo]
    sessions: list[SessionRow]
    details: list[tuple[int, int]]
    """Versions of session details, each as (session key, valid_from)."""


def versions_of_records(tx: Transaction, where: Sql) -> list[VersionInfo]:
    """Return the versions `v` of the matching records. `where` may match one `r` per record."""
    joined = "records r CROSS JOIN records v WHERE v.space = r.space AND v.id = r.id"
    columns = ", ".join(f"v.{name}" for name in VersionInfo._fields)
    rows = select(tx, columns, Sql(f"{joined} AND {where.text}", where.parameters))
    return sorted(VersionInfo(*row) for row in rows)


def written_by(authors: tuple[str, ...], *, whole_records: bool) -> Sql:
    """For `versions_of_records`: their versions, and perhaps all of a record that is theirs now."""
    listed = placeholders(len(authors))
    names = ("r", "v") if whole_records else ("v",)
    return any_of(*(Sql(f"{name}.author IN ({listed})", authors) for name in names))


def versions_of_ids(tx: Transaction, space: Space, ids: Iterable[str]) -> list[VersionInfo]:
    return _described(tx, with_ids(space, ids))


def describe_versions(tx: Transaction, versions: Iterable[int]) -> list[VersionInfo]:
    return _described(tx, Sql(f"r.version IN (SELECT k.value FROM {KEYS})", (key_list(versions),)))


def _described(tx: Transaction, where: Sql) -> list[VersionInfo]:
    columns = ", ".join(f"r.{name}" for name in VersionInfo._fields)
    return sorted(VersionInfo(*row) for row in select_values(tx, columns, where))


def existing_ids(tx: Transaction, space: Space, ids: Iterable[str]) -> set[str]:
    where = with_ids(space, ids)
    return set(tx.column(f"SELECT r.id FROM records r WHERE {where.text}", *where.parameters))


def count_versions(tx: Transaction, space: Space, session: int) -> int:
    return int(tx.value(f"SELECT count(*) FROM records WHERE {_SESSION}", space.key, session))


def set_forgotten(tx: Transaction, space: Space, picks: Picks, forgotten_at: int | None) -> None:
    tx.run_many(
        "UPDATE records SET forgotten_at = ?, change = ? WHERE space = ? AND version = ?",
        [(forgotten_at, space.change, space.key, each.version) for each in picks.versions],
    )
    tx.run_many(
        f"UPDATE sessions SET forgotten_at = ? WHERE {_SESSION}",
        [(forgotten_at, space.key, session.key) for session in picks.sessions],
    )
    tx.run_many(
        f"UPDATE session_details SET forgotten_at = ? WHERE {_SESSION} AND valid_from = ?",
        [(forgotten_at, space.key, *version) for version in picks.details],
    )


def delete_rows(tx: Transaction, space: Space, picks: Picks) -> None:
    """Delete the rows. The caller has deleted their chunks."""
    versions = key_list(each.version for each in picks.versions)
    for table in ("records", "statements", "sources", "read_messages"):
        tx.run(f"DELETE FROM {table} WHERE version IN (SELECT k.value FROM {KEYS})", versions)
    log = f"INSERT INTO erased_versions SELECT ?, ?, k.value FROM {KEYS}"
    tx.run(log, space.key, space.change, versions)
    details = [(space.key, *version) for version in picks.details]
    tx.run_many(f"DELETE FROM session_details WHERE {_SESSION} AND valid_from = ?", details)
    sessions = [(space.key, session.key) for session in picks.sessions]
    tx.run_many(f"DELETE FROM sessions WHERE {_SESSION}", sessions)


def count_erased(tx: Transaction, space: Space) -> int:
    return int(tx.value("SELECT count(*) FROM erased_versions WHERE space = ?", space.key))


def clear_erased(tx: Transaction, space: Space) -> None:
    """Empty the log of erased versions. No cache or index can then catch up, so all must go."""
    tx.run("DELETE FROM erased_versions WHERE space = ?", space.key)
    space.epoch += 1


def erased_since(tx: Transaction, space: Space, change: int) -> Column:
    source = Sql("erased_versions WHERE space = ? AND change > ?", (space.key, change))
    return integer_columns(tx, ["version"], source)[0]
