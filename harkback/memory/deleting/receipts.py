"""The results of forget, restore and erase, and the audit log's entries."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from harkback.core.results import Result
from harkback.core.state import Core
from harkback.core.validation import from_stored_time
from harkback.storage import Space, Transaction
from harkback.storage.tables.audit import DEFERRED, AuditRow, list_entries
from harkback.storage.tables.deletion import Picks
from harkback.storage.tables.sessions import load_sessions

_DEFERRED_NOTE = (
    "The records are deleted for good, but their bytes may remain on disk until the deferred "
    "rewrite. `harkback optimize` does it, as does a running server or an erasure that is not "
    "deferred."
)


@dataclass(frozen=True, kw_only=True)
class _Affected(Result):
    records: int
    versions: int
    kinds: dict[str, int]
    """The number of records of each kind."""
    ids: list[str] = field(repr=False)
    sessions: list[str]
    """The names of all affected sessions."""
    whole_sessions: list[str]
    """The sessions that are affected as a whole, including their titles and other details."""


@dataclass(frozen=True, kw_only=True)
class Receipt(_Affected):
    """What a forget or restore changed, or in a dry run would change."""

    id: str | None
    """The audit entry's id, which `Store.restore` takes as `receipt`. None if nothing changed."""
    action: str
    dry_run: bool
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class ErasePlan(_Affected):
    """What `Store.erase(token)` will remove. The token is valid while the same records match."""

    token: str


@dataclass(frozen=True, kw_only=True)
class AuditEntry(Result):
    """An audit log entry for a forget, restore or erasure. It holds no record content."""

    id: str
    action: str
    at: datetime
    criteria: list[str]
    """The names of the arguments that chose the records, without their values."""
    records: int
    versions: int
    sessions: int
    complete: bool
    """False while erased bytes may remain on disk. Reads no longer return them either way."""
    notes: list[str]


def affected(tx: Transaction, picks: Picks) -> dict[str, Any]:
    kinds = {version.id: version.kind for version in picks.versions}
    touched = {version.session for version in picks.versions}
    touched.update([session.key for session in picks.sessions], [key for key, _ in picks.details])
    return {
        "records": len(kinds),
        "versions": len(picks.versions),
        "kinds": dict(Counter(kinds.values())),
        "ids": list(kinds),
        "sessions": sorted(session.name for session in load_sessions(tx, touched)),
        "whole_sessions": [session.name for session in picks.sessions],
    }


def audit_row(id: str, action: str, space: Space, criteria: list[str], picks: Picks) -> AuditRow:
    records = len({version.id for version in picks.versions})
    counts = (records, len(picks.versions), len(picks.sessions))
    return AuditRow(id, action, space.clock, " ".join(criteria), *counts)


def audit_entry(row: AuditRow, *notes: str) -> AuditEntry:
    return AuditEntry(
        id=row.id,
        action=row.action,
        at=from_stored_time(row.at),
        criteria=row.criteria.split(),
        records=row.records,
        versions=row.versions,
        sessions=row.sessions,
        complete=not row.steps_left,
        notes=[_DEFERRED_NOTE, *notes] if row.steps_left == DEFERRED else list(notes),
    )


def audit_entries(core: Core, page: tuple[int, int]) -> list[AuditEntry]:
    with core.reading() as (tx, space):
        return [audit_entry(row) for row in list_entries(tx, space, *page)]
