"""Join two sessions, or two records, in place. `memory/sessions/moving.py` chooses them."""

from collections.abc import Sequence

from harkback.storage.database import Transaction
from harkback.storage.tables.records import RecordRow, next_position
from harkback.storage.tables.spaces import Space

_SESSION = "space = ? AND session = ?"


def kinds_in(tx: Transaction, space: Space, session: int) -> set[str]:
    """Return the kinds of a session's records, even of hidden ones."""
    return set(tx.column(f"SELECT DISTINCT kind FROM records WHERE {_SESSION}", space.key, session))


def has_imported(tx: Transaction, space: Space, session: int) -> bool:
    select = f"SELECT 1 FROM records WHERE {_SESSION} AND source_id IS NOT NULL LIMIT 1"
    return bool(tx.value(select, space.key, session))


def ids_by_key(tx: Transaction, space: Space, session: int) -> dict[tuple[str, str], str]:
    """Map each kind and key to the record that has it, even a forgotten one."""
    select = f"SELECT kind, key, id FROM records WHERE {_SESSION} AND key IS NOT NULL"
    rows = tx.rows(f"{select} AND valid_to IS NULL", space.key, session)
    return {(kind, key): id for kind, key, id in rows}


def empty_into(tx: Transaction, space: Space, session: int, other: int) -> None:
    """Put a session's records after another's, and delete the session. It must have no details."""
    for kind in kinds_in(tx, space, session):
        tx.run(
            "UPDATE records SET session = ?, position = position + ?, change = ? "
            f"WHERE {_SESSION} AND kind = ?",
            *(other, next_position(tx, space, other, kind), space.change, space.key, session, kind),
        )
    tx.run(f"UPDATE statements SET session = ? WHERE {_SESSION}", other, space.key, session)
    tx.run(f"DELETE FROM sessions WHERE {_SESSION}", space.key, session)


def save_places(tx: Transaction, space: Space, versions: Sequence[RecordRow]) -> None:
    """Save which record each version belongs to, and when it was current."""
    tx.run_many(
        "UPDATE records SET id = ?, position = ?, valid_from = ?, valid_to = ?, change = ? "
        "WHERE space = ? AND version = ?",
        [
            (
                row.id,
                row.position,
                row.valid_from,
                row.valid_to,
                space.change,
                space.key,
                row.version,
            )
            for row in versions
        ],
    )
