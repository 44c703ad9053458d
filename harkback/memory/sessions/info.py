"""The result types that describe sessions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from harkback.core import validation
from harkback.core.results import Result
from harkback.errors import NotFoundError, shown
from harkback.indexes.text.passages import PLACEHOLDERS
from harkback.storage import Scope, Space, Transaction
from harkback.storage.tables.sessions import (
    DetailsRow,
    SessionRow,
    active_session,
    count_messages,
    first_prompts,
    list_sessions,
    own_dates,
)

_OPENING_LENGTH = 100
_PROMPTS_READ, _CHARACTERS_READ = 3, 1000


@dataclass(frozen=True, kw_only=True)
class SessionInfo(Result):
    """A session's details, with its size."""

    name: str
    title: str | None
    opening: str | None
    """If it has no title, the start of its first visible prompt, on one line."""
    model: str | None
    source: str | None
    project: str | None
    chat_id: str | None
    active: bool
    """True if this is the active session of its chat. False if it has no chat."""
    metadata: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    started_at: datetime
    """`created_at`, or the date of an imported chat's first message."""
    last_active_at: datetime
    """`updated_at`, or the date of an imported chat's last message. Listings are in this order."""
    deleted_at: datetime | None
    messages: int
    """The number of messages. For a deleted session, how many a restore would bring back."""
    tokens: int


@dataclass(frozen=True, kw_only=True)
class Counts(Result):
    """The number of sessions, messages and tokens in a scope."""

    sessions: int
    messages: int
    tokens: int


def require_session(tx: Transaction, space: Space, scope: Scope) -> tuple[SessionRow, DetailsRow]:
    if found := list_sessions(tx, space, scope):
        return found[0]
    raise NotFoundError(
        f"There is no session {shown(scope.session)}. Check the name, or restore it "
        "if it was deleted."
    )


def describe(
    tx: Transaction, space: Space, session: SessionRow, details: DetailsRow, as_of: int | None
) -> SessionInfo:
    scope = Scope(session=session.name, as_of=as_of)
    messages, tokens = count_messages(tx, space, scope, session.forgotten_at)
    active = details.chat_id and active_session(tx, space, Scope(as_of=as_of), details.chat_id)
    is_deleted = session.forgotten_at is not None
    started_at, last_active_at = own_dates(tx, space, scope, forgotten=is_deleted)
    return SessionInfo(
        name=session.name,
        title=details.title,
        opening=_opening(tx, space, scope) if messages and not details.title else None,
        model=details.model,
        source=details.source,
        project=details.project,
        chat_id=details.chat_id,
        active=active == session.name,
        metadata=details.metadata,
        created_at=validation.from_stored_time(session.created_at),
        updated_at=validation.from_stored_time(session.updated_at),
        started_at=validation.from_stored_time(started_at),
        last_active_at=validation.from_stored_time(last_active_at),
        deleted_at=validation.optional_time(session.forgotten_at),
        messages=messages,
        tokens=tokens,
    )


def _opening(tx: Transaction, space: Space, scope: Scope) -> str | None:
    for text in first_prompts(tx, space, scope, _PROMPTS_READ, _CHARACTERS_READ):
        if (line := " ".join(text.split())) and line not in PLACEHOLDERS:
            return line if len(line) <= _OPENING_LENGTH else f"{line[: _OPENING_LENGTH - 1]}…"
    return None
