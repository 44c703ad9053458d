"""Sessions: the handle that lists sessions, edits their details and tracks the active ones."""

import builtins
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, Unpack

from harkback.core import validation
from harkback.core.filters import checked_scope
from harkback.core.redaction import redacted_details
from harkback.core.state import Core
from harkback.core.validation import Moment, OneOrMore, covers
from harkback.errors import ConflictError, InvalidInputError, shown
from harkback.memory.deleting import forgetting
from harkback.memory.deleting.receipts import Receipt
from harkback.memory.deleting.targets import Target
from harkback.memory.sessions.info import Counts, SessionInfo, describe, require_session
from harkback.memory.sessions.moving import move_all
from harkback.memory.sessions.search import SessionHits, search_sessions
from harkback.retrieval.request import RecallOptions
from harkback.retrieval.results import Hits
from harkback.storage import Scope, Space, Transaction, equals
from harkback.storage.tables import sessions as table
from harkback.storage.tables.sessions import DetailsRow


class SessionDetails(TypedDict, total=False):
    title: str | None
    model: str | None
    source: str | None
    project: str | None
    chat_id: str | None
    metadata: Mapping[str, Any] | None


def checked_session_details(given: Mapping[str, object]) -> dict[str, Any]:
    validation.known_fields(given, "A session", SessionDetails.__annotations__)
    return {
        name: validation.json_object(value)
        if name == "metadata"
        else validation.optional_label(value, name)
        for name, value in given.items()
    }


class Sessions:
    """The sessions of a space: `store.sessions`. `store.session(name)` reads and writes one."""

    def __init__(self, core: Core, recall: Callable[..., Hits]) -> None:
        self._core = core
        self._recall = recall

    def set(self, name: str, **details: Unpack[SessionDetails]) -> SessionInfo:
        """Set a session's details, creating the session if necessary.

        They are `title`, `model`, `source`, `project`, `chat_id` and `metadata`. Omitted ones are
        kept, and None clears one. A new `chat_id` makes this the active session of that chat.
        """
        name, changes = validation.session_name(name), checked_session_details(details)
        changes = self._redacted(changes)
        with self._core.changing() as (tx, space):
            table.touch_session(tx, space, name)
            return _revise(tx, space, name, changes)

    def get(self, name: str, *, as_of: Moment | None = None) -> SessionInfo:
        """Return a session's details and counts. Raises NotFoundError if it does not exist."""
        scope = checked_scope(as_of=as_of, session=validation.session_name(name))
        with self._core.reading() as (tx, space):
            return describe(tx, space, *require_session(tx, space, scope), scope.as_of)

    def rename(self, name: str, title: str) -> SessionInfo:
        """Change a session's title. To change its name, use `move`."""
        return self._change(name, self._redacted({"title": validation.label(title, "title")}))

    def touch(self, name: str) -> SessionInfo:
        """Mark a session as updated now, which puts it first in `list`."""
        return self._change(name, {})

    def move(self, name: str, to: str, *, merge: bool = False) -> SessionInfo:
        """Move a session or a prefix, with all the sessions under it, in one transaction.

        A new name that is in use raises ConflictError. With `merge`, two sessions of only memories
        and files become one instead, which cannot be undone. Returns the session `to`, or if there
        is none, the last active one under it.
        """
        name, to = validation.session_name(name), validation.session_name(to, "to")
        if covers(name, to):
            raise InvalidInputError(f"to is {shown(to)}. Give a name outside the session.")
        with self._core.writing(defer=True) as writer:
            move_all(writer, name, to, merge=validation.flag(merge, "merge"))
            tx, space = writer.tx, writer.space
            own = table.list_sessions(tx, space, Scope(session=to))
            return describe(
                tx, space, *(own or table.list_sessions(tx, space, Scope((to,))))[0], None
            )

    def activate(self, name: str) -> SessionInfo:
        """Make a session the only active session of its chat."""
        with self._core.changing() as (tx, space):
            scope = Scope(session=validation.session_name(name))
            if require_session(tx, space, scope)[1].chat_id is None:
                raise ConflictError(
                    f"The session {shown(name)} belongs to no chat. Set its chat_id first."
                )
            table.touch_session(tx, space, name)
            return _revise(tx, space, name, {"activated_at": space.clock})

    def active(self, chat_id: str, *, as_of: Moment | None = None) -> SessionInfo | None:
        """Return the chat's active session, or None if the chat has no session."""
        scope = checked_scope(as_of=as_of)
        with self._core.reading() as (tx, space):
            name = table.active_session(tx, space, scope, validation.label(chat_id, "chat_id"))
            if name is None:
                return None
            found = require_session(tx, space, replace(scope, session=name))
            return describe(tx, space, *found, scope.as_of)

    def search(
        self,
        query: str,
        *,
        k: int = 10,
        min_confidence: float = 0.0,
        **options: Unpack[RecallOptions],
    ) -> SessionHits:
        """Return the `k` sessions that best match the query, each with its best hits.

        First come sessions whose title or last name segment is the query, then those whose title
        contains every query word, whatever `min_confidence` is. Last, and only without
        `min_confidence`, come those where the query's words only begin words of the title or that
        segment. The options are those of `recall`.
        """
        recall = partial(self._recall, min_confidence=min_confidence)
        return search_sessions(
            self._core, recall, query, k, options, allow_partial=not min_confidence
        )

    def count(self, *, prefix: OneOrMore = None, as_of: Moment | None = None) -> Counts:
        """Count the sessions under `prefix`, and their messages and tokens."""
        scope = checked_scope(prefix, as_of)
        with self._core.reading() as (tx, space):
            messages, tokens = table.count_messages(tx, space, scope)
            sessions = table.count_sessions(tx, space, scope)
        return Counts(sessions=sessions, messages=messages, tokens=tokens)

    def delete(self, name: str, *, dry_run: bool = False) -> Receipt:
        """Forget a session and all its records, but not the sessions under it."""
        self.get(name)
        return forgetting.forget(self._core, Target(session=name), dry_run=dry_run)

    def restore(self, name: str) -> Receipt:
        """Restore a deleted session, with the records that its deletion hid."""
        return forgetting.restore_session(self._core, validation.session_name(name))

    def list(
        self,
        *,
        prefix: OneOrMore = None,
        chat_id: str | None = None,
        source: str | None = None,
        project: str | None = None,
        deleted: bool = False,
        limit: int | None = 50,
        offset: int = 0,
        as_of: Moment | None = None,
    ) -> builtins.list[SessionInfo]:
        """Return a page of sessions, last active first. `deleted` lists deleted ones instead."""
        scope, page = checked_scope(prefix, as_of), validation.page(limit, offset)
        if validation.flag(deleted, "deleted") and as_of is not None:
            raise InvalidInputError("A deleted session is hidden at every as_of. Give only one.")
        wanted = checked_session_details({"chat_id": chat_id, "source": source, "project": project})
        conditions = [equals(name, value) for name, value in wanted.items() if value is not None]
        with self._core.reading() as (tx, space):
            if chat_id is not None and not deleted:  # Lets the query use the chat_id index.
                conditions.append(table.in_chat(space, scope, chat_id, "s.session"))
            found = table.list_sessions(tx, space, scope, conditions, page, forgotten=deleted)
            return [describe(tx, space, *session, scope.as_of) for session in found]

    def _redacted(self, details: dict[str, Any]) -> dict[str, Any]:
        return redacted_details(details) if self._core.redact else details

    def _change(self, name: str, changes: dict[str, Any]) -> SessionInfo:
        with self._core.changing() as (tx, space):
            require_session(tx, space, Scope(session=validation.session_name(name)))
            table.touch_session(tx, space, name)
            return _revise(tx, space, name, changes)


def _revise(tx: Transaction, space: Space, name: str, changes: dict[str, Any]) -> SessionInfo:
    session, old = require_session(tx, space, Scope(session=name))
    new: DetailsRow = replace(old, **changes)
    if new.chat_id != old.chat_id:
        new = replace(new, activated_at=None if new.chat_id is None else space.clock)
    if repr(new) != repr(old):  # Not `!=` on the rows, which treats 1 and True as equal.
        table.add_details(tx, space, session.key, replace(new, valid_from=space.clock))
    return describe(tx, space, session, new, None)
