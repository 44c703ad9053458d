"""The table of sessions. A session exists from its first write."""

from harkback.storage.database import Transaction
from harkback.storage.spaces import Space


def touch_session(tx: Transaction, space: Space, name: str) -> int:
    """Mark the session as updated now, creating it if need be, and return its key."""
    key = tx.value(
        "UPDATE sessions SET updated_at = ? WHERE space = ? AND name = ? RETURNING session",
        *(space.clock, space.key, name),
    )
    if key is None:
        key = space.new_key()
        tx.run(
            "INSERT INTO sessions (session, space, name, created_at, updated_at) "
            "VALUES (?, ?, ?, ?, ?)",
            *(key, space.key, name, space.clock, space.clock),
        )
    return int(key)


def count_sessions(tx: Transaction, space: Space) -> int:
    return int(tx.value("SELECT count(*) FROM sessions WHERE space = ?", space.key))
