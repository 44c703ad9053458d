"""The audit log of forgets, restores and erasures, which also tracks unfinished erasures."""

from typing import NamedTuple

from harkback.storage.database import Transaction, placeholders
from harkback.storage.tables.spaces import Space

# The steps that an erasure can have left. Before the rewrite, a deferred one waits to be asked for.
PURGE, REWRITE, DEFERRED = 1, 2, 3


class AuditRow(NamedTuple):
    id: str
    action: str
    at: int
    criteria: str
    records: int
    versions: int
    sessions: int
    steps_left: int = 0


_COLUMNS = ", ".join(AuditRow._fields)


def add_entry(tx: Transaction, space: Space, entry: AuditRow) -> None:
    tx.run(
        f"INSERT INTO audit (space, {_COLUMNS}) VALUES (?, {placeholders(len(entry))}) "
        "ON CONFLICT DO NOTHING",
        *(space.key, *entry),
    )


def find_entry(tx: Transaction, space: Space, id: str) -> AuditRow | None:
    rows = tx.rows(f"SELECT {_COLUMNS} FROM audit WHERE space = ? AND id = ?", space.key, id)
    return AuditRow(*rows[0]) if rows else None


def list_entries(tx: Transaction, space: Space, limit: int, offset: int) -> list[AuditRow]:
    """Return a page of entries, newest first."""
    select = f"SELECT {_COLUMNS} FROM audit WHERE space = ? ORDER BY at DESC, id LIMIT ? OFFSET ?"
    return [AuditRow(*row) for row in tx.rows(select, space.key, limit, offset)]


def unfinished_erasures(tx: Transaction) -> dict[tuple[int, str], int]:
    """Map (space key, erasure id) to the steps left, for all spaces, since they share files."""
    rows = tx.rows("SELECT space, id, steps_left FROM audit WHERE steps_left > 0")
    return {(space, id): steps_left for space, id, steps_left in rows}


def oldest_unfinished(tx: Transaction) -> int | None:
    """Return when the oldest unfinished erasure of any space was committed."""
    return min(tx.column("SELECT at FROM audit WHERE steps_left > 0"), default=None)


def set_steps_left(tx: Transaction, erasures: list[tuple[int, str]], steps_left: int) -> None:
    tx.run_many(
        "UPDATE audit SET steps_left = ? WHERE space = ? AND id = ?",
        [(steps_left, *erasure) for erasure in erasures],
    )
