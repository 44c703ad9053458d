"""Queries for what a space has already imported from other tools' transcripts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from harkback.storage.database import TEXT_KEYS, Row, Transaction, key_list
from harkback.storage.selection import in_session
from harkback.storage.tables.spaces import Space


class ImportedVersion(NamedTuple):
    """One version of an imported record, without its text."""

    version: int
    session: str
    position: int
    checksum: int
    details: str
    valid_from: int
    valid_to: int | None
    forgotten_at: int | None


def copies_of(
    tx: Transaction, space: Space, source_ids: Iterable[str]
) -> dict[str, list[ImportedVersion]]:
    """Map each source id to its imported versions, in any session, oldest first."""
    rows = tx.rows(
        "SELECT r.source_id, r.version, s.name, r.position, r.checksum, r.details, r.valid_from, "
        f"r.valid_to, r.forgotten_at FROM {TEXT_KEYS} CROSS JOIN records r CROSS JOIN sessions s "
        "WHERE r.space = ? AND r.source_id = k.value AND s.session = r.session "
        "ORDER BY r.valid_from, r.version",
        *(key_list(source_ids), space.key),
    )
    copies = defaultdict(list)
    for source_id, *copy in rows:
        copies[source_id].append(ImportedVersion(*copy))
    return copies


def open_turns(tx: Transaction, space: Space, session: str) -> list[Row]:
    """Return (version, source id, time) for each imported message that was not rewound."""
    where = in_session(space, session, "message")
    return tx.rows(
        f"SELECT r.version, r.source_id, r.at FROM records r WHERE {where.text} "
        "AND r.valid_to IS NULL AND r.source_id IS NOT NULL ORDER BY r.position",
        *where.parameters,
    )


def sessions_of_chat(tx: Transaction, space: Space, chat_id: str) -> list[str]:
    """Return the names of all sessions ever in the chat, even forgotten ones, oldest first."""
    return tx.column(
        "SELECT s.name FROM session_details r CROSS JOIN sessions s "
        "WHERE r.space = ? AND r.chat_id = ? AND s.session = r.session ORDER BY s.session",
        *(space.key, chat_id),
    )
