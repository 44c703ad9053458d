"""Queries that front ends need beyond the public API: pages, counts and the session tree.

A RemoteStore registers its own version of those that the tools and the adapters use.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from functools import singledispatch
from typing import TYPE_CHECKING, Any

from harkback.core import validation
from harkback.core.filters import Selection, checked_scope, checked_selection
from harkback.core.kinds import typed_record
from harkback.core.results import Record, Result, Version
from harkback.core.validation import covers
from harkback.memory import lookup
from harkback.memory.kinds.session_records import SessionRecords
from harkback.memory.maintenance.optimize import scoped_stats
from harkback.memory.sessions.info import describe
from harkback.memory.store import Store, core_of
from harkback.storage import Scope, Space, Sql, Transaction, all_of
from harkback.storage.selection import key_under
from harkback.storage.tables import sessions as table
from harkback.storage.tables.records import (
    count_kinds,
    count_records,
    page_of_records,
    select_values,
)
from harkback.storage.tables.vectors import count_pending

if TYPE_CHECKING:
    from harkback.memory.learning.reading_list import ReadingList


@singledispatch
def with_neighbours(
    store: Store, id: object, prefix: object, before: int, after: int
) -> tuple[list[Record], Record, list[Record]]:
    """Return the messages before a record, the record, and the messages after it.

    Both lists are nearest first, and are empty unless the record is a message.
    """
    core, scope = core_of(store), checked_scope(prefix)
    with core.reading() as (tx, space):
        row = lookup.require(tx, id, scope.visible(space), "record")
        messages = SessionRecords(core, row.session, "message").visible(space)

        def side(comparison: str, order: str, count: int) -> list[Record]:
            where = all_of(messages, Sql(f"r.position {comparison} ?", (row.position,)))
            rows = page_of_records(tx, where, f"r.position {order}", count, 0)
            return [typed_record(each) for each in rows]

        if row.kind != "message":
            return [], typed_record(row), []
        return side("<", "DESC", before), typed_record(row), side(">", "ASC", after)


@dataclass(frozen=True, kw_only=True)
class Branch(Result):
    """A prefix in the session tree. Its counts cover all that is under it."""

    name: str
    is_session: bool
    """Whether a session has exactly this name. The next four fields are that session's."""
    title: str | None
    opening: str | None
    updated_at: datetime | None
    last_active_at: datetime | None
    children: int
    sessions: int
    messages: int
    memories: int
    records: int


def branches(
    store: Store, parent: str | None, *, prefix: object, as_of: object, limit: int, offset: int
) -> tuple[list[Branch], int]:
    """Return a page of the prefixes one segment below `parent`, sorted by name, and their total.

    The tree holds only the sessions under `prefix`, which must be at or under `parent`.
    """
    scope, start = checked_scope(prefix, as_of), 0 if parent is None else len(parent) + 1
    with core_of(store).reading() as (tx, space):
        sessions: dict[str, list[str]] = defaultdict(list)
        for name in table.session_names(tx, space, scope):
            if name != parent:
                sessions[_through_next_segment(name, start)].append(name)
        names = sorted(sessions, key=lambda name: (name.casefold(), name))[offset : offset + limit]
        return [_branch(tx, space, scope, name, sessions[name]) for name in names], len(sessions)


def _through_next_segment(name: str, start: int) -> str:
    return name[:stop] if (stop := name.find("/", start)) >= 0 else name


def _branch(tx: Transaction, space: Space, scope: Scope, name: str, sessions: list[str]) -> Branch:
    deeper = tuple(prefix for prefix in scope.prefixes if covers(name, prefix))
    kinds = count_kinds(tx, space, replace(scope, prefixes=deeper or (name,)))
    own = table.list_sessions(tx, space, replace(scope, session=name)) if name in sessions else []
    info = describe(tx, space, *own[0], scope.as_of) if own else None
    return Branch(
        name=name,
        is_session=bool(info),
        title=info.title if info else None,
        opening=info.opening if info else None,
        updated_at=info.updated_at if info else None,
        last_active_at=info.last_active_at if info else None,
        children=len({_through_next_segment(each, len(name) + 1) for each in sessions} - {name}),
        sessions=len(sessions),
        messages=kinds.get("message", 0),
        memories=kinds.get("memory", 0),
        records=sum(kinds.values()),
    )


def session_page(
    store: Store,
    session: str,
    kind: str,
    *,
    as_of: object,
    limit: int,
    offset: int | None,
    around: str | None,
) -> tuple[list[Record], int, int]:
    """Return a page of a session's records of one kind, the page's offset, and the total.

    The page is centred on the record `around`, or else starts at `offset`. With neither, it is the
    last page. Records are in the order written.
    """
    records = SessionRecords(core_of(store), session, kind, checked_scope(as_of=as_of).as_of)
    with records.core.reading() as (tx, space):
        visible = records.visible(space)
        total = count_records(tx, visible)
        if around is not None:
            earlier = Sql("r.position < ?", (records.require(tx, space, around).position,))
            offset = max(count_records(tx, all_of(visible, earlier)) - limit // 2, 0)
        elif offset is None:
            offset = max(total - limit, 0)
        rows = page_of_records(tx, visible, "r.position", limit, offset)
    return [typed_record(row) for row in rows], offset, total


def offset_of(store: Store, id: object, selection: Selection, *, expired: bool) -> int:
    """Return how many of the selected records come before this one, newest first."""
    scope, filters = checked_selection(selection)
    with core_of(store).reading() as (tx, space):
        listed = all_of(lookup.matching(tx, space, scope, filters), scope.current())
        if not expired:
            listed = all_of(listed, scope.unexpired(space))
        row = lookup.require(tx, id, listed, "record")
        newer = Sql("(r.at, r.version) > (?, ?)", (row.at, row.version))
        return count_records(tx, all_of(listed, newer))


def history_page(
    store: Store, id: object, *, prefix: object, as_of: object, limit: int, offset: int | None
) -> tuple[list[Version], int, int]:
    """Return a page of a record's versions (with no `offset`, the last), its offset and total."""
    scope = checked_scope(prefix, as_of)
    with core_of(store).reading() as (tx, space):
        where = lookup.every_version(id, replace(scope, as_of=None), space)
        if not (total := count_records(tx, where)):
            raise lookup.missing("record", id)
        if scope.as_of is not None:
            where = all_of(where, Sql("r.valid_from <= ?", (scope.as_of,)))
            total = count_records(tx, where)
        if offset is None:
            offset = max(total - limit, 0)
        rows = page_of_records(tx, where, "r.valid_from", limit, offset)
    return [lookup.as_version(row) for row in rows], offset, total


def reading_list(store: Store, prefix: str, reread: bool, dry_run: bool) -> "ReadingList":
    """Return the store's side of `learn`, for a server whose client asks the model."""
    return store._reading_list(prefix, reread, dry_run)


def counts_under(store: Store, prefix: str) -> dict[str, Any]:
    """Return the fields of `Stats` that reveal nothing about sessions outside `prefix`."""
    scope = checked_scope(prefix)
    with core_of(store).reading() as (tx, space):
        return scoped_stats(tx, space, scope, count_pending(tx, space, scope.contains(space)))


def active_session(store: Store, chat_id: object, *, prefix: object, as_of: object) -> str | None:
    """Return the name of the chat's active session, considering only those under `prefix`."""
    scope = checked_scope(prefix, as_of)
    with core_of(store).reading() as (tx, space):
        return table.active_session(tx, space, scope, validation.label(chat_id, "chat_id"))


@singledispatch
def sessions_with_memories(store: Store, prefix: object) -> list[str]:
    """Return the names of the sessions under `prefix` that hold an active memory."""
    scope = checked_scope(prefix)
    with core_of(store).reading() as (tx, space):
        where = all_of(scope.of_kinds(space, ["memory"]), scope.alive(space))
        keys = {key for (key,) in select_values(tx, "DISTINCT r.session", where)}
        return [session.name for session in table.load_sessions(tx, keys)]


@singledispatch
def file_texts(store: Store, session: str, path: str) -> dict[str, str]:
    """Return the text of each of a session's files at or under `path`. "" means every file."""
    files = SessionRecords(core_of(store), session, "file")
    with files.core.reading() as (tx, space):
        where = all_of(files.visible(space), *([key_under(path)] if path else []))
        return dict(select_values(tx, "r.key, r.text", where))
