"""The messages on either side of one."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from harkback.core import validation
from harkback.core.kinds import typed_record
from harkback.core.results import Record, Result, Version
from harkback.core.state import Core
from harkback.memory import lookup
from harkback.memory.kinds.session_records import SessionRecords
from harkback.storage.database import Transaction
from harkback.storage.selection import Scope, Sql, all_of, covers
from harkback.storage.tables import listing
from harkback.storage.tables.records import page_of_records
from harkback.storage.tables.sessions import count_messages, count_sessions, list_sessions
from harkback.storage.tables.spaces import Space
from harkback.storage.tables.vectors import count_pending, read_embedder


def with_neighbours(
    core: Core, id: object, scope: Scope, reach: tuple[int, int]
) -> tuple[list[Record], Record, list[Record]]:
    """Those before it, the record, and those after, nearest first. Only a message has any."""
    with core.reading() as (tx, space):
        row = lookup.require(tx, id, scope.visible(space), "record")
        messages = SessionRecords(core, row.session, "message", scope.as_of).visible(space)

        def side(comparison: str, order: str, count: int) -> list[Record]:
            where = all_of(messages, Sql(f"r.position {comparison} ?", (row.position,)))
            rows = page_of_records(tx, where, f"r.position {order}", count, 0)
            return [typed_record(each) for each in rows]

        if row.kind != "message":
            return [], typed_record(row), []
        return side("<", "DESC", reach[0]), typed_record(row), side(">", "ASC", reach[1])


@dataclass(frozen=True, kw_only=True)
class Branch(Result):
    """A prefix in the session tree. Its counts cover all that is under it."""

    name: str
    is_session: bool
    """Whether a session has exactly this name. `title` and `updated_at` are that session's."""
    title: str | None
    updated_at: datetime | None
    children: int
    sessions: int
    messages: int
    memories: int
    records: int


class Stretch(NamedTuple):
    """Some of a session's records of one kind, in the order written."""

    records: list[Record]
    offset: int
    total: int


def branches(
    core: Core, scope: Scope, parent: str | None, page: tuple[int, int]
) -> tuple[list[Branch], int]:
    """A page of the prefixes one segment below `parent`, by name, and how many there are.

    The tree holds only the sessions in `scope`, which must be at or under `parent`.
    """
    (limit, offset), start = page, 0 if parent is None else len(parent) + 1
    with core.reading() as (tx, space):
        held: dict[str, list[str]] = defaultdict(list)
        for name in listing.session_names(tx, space, scope):
            if name != parent:
                held[_down_to_segment(name, start)].append(name)
        names = sorted(held, key=lambda name: (name.casefold(), name))[offset : offset + limit]
        return [_branch(tx, space, scope, name, held[name]) for name in names], len(held)


def _down_to_segment(name: str, start: int) -> str:
    return name[:stop] if (stop := name.find("/", start)) >= 0 else name


def _branch(tx: Transaction, space: Space, scope: Scope, name: str, held: list[str]) -> Branch:
    deeper = tuple(prefix for prefix in scope.prefixes if covers(name, prefix))
    kinds = listing.count_kinds(tx, space, replace(scope, prefixes=deeper or (name,)))
    own = list_sessions(tx, space, replace(scope, session=name)) if name in held else []
    return Branch(
        name=name,
        is_session=bool(own),
        title=own[0][1].title if own else None,
        updated_at=validation.from_stored_time(own[0][0].updated_at) if own else None,
        children=len({_down_to_segment(each, len(name) + 1) for each in held} - {name}),
        sessions=len(held),
        messages=kinds.get("message", 0),
        memories=kinds.get("memory", 0),
        records=sum(kinds.values()),
    )


def stretch(
    shelf: SessionRecords, limit: int, offset: int | None, around: str | None = None
) -> Stretch:
    """From `offset`; or with the record `around` in its middle; or, given neither, the last."""
    with shelf.core.reading() as (tx, space):
        visible = shelf.visible(space)
        total = listing.count_records(tx, visible)
        if around is not None:
            earlier = Sql("r.position < ?", (shelf.require(tx, space, around).position,))
            offset = max(listing.count_records(tx, all_of(visible, earlier)) - limit // 2, 0)
        elif offset is None:
            offset = max(total - limit, 0)
        rows = page_of_records(tx, visible, "r.position", limit, offset)
    return Stretch([typed_record(row) for row in rows], offset, total)


def versions(
    core: Core, id: object, scope: Scope, limit: int, offset: int | None
) -> tuple[list[Version], int, int]:
    """A record's versions from `offset`, or else the last; where they start; how many it has."""
    with core.reading() as (tx, space):
        where = lookup.every_version(id, replace(scope, as_of=None), space)
        if not (total := listing.count_records(tx, where)):
            raise lookup.missing("record", id)
        if scope.as_of is not None:
            where = all_of(where, Sql("r.valid_from <= ?", (scope.as_of,)))
            total = listing.count_records(tx, where)
        if offset is None:
            offset = max(total - limit, 0)
        rows = page_of_records(tx, where, "r.valid_from", limit, offset)
    return [lookup.as_version(row) for row in rows], offset, total


def counts_under(core: Core, prefix: str) -> dict[str, Any]:
    """Those fields of `Stats` that say nothing of what is outside `prefix`."""
    scope = lookup.scope_of(prefix)
    with core.reading() as (tx, space):
        kinds, embedder = listing.count_kinds(tx, space, scope), read_embedder(tx)
        return {
            "sessions": count_sessions(tx, space, scope),
            "messages": kinds.get("message", 0),
            "tokens": count_messages(tx, space, scope)[1],
            "memories": kinds.get("memory", 0),
            "files": kinds.get("file", 0),
            "records": sum(kinds.values()),
            "pending_vectors": count_pending(tx, space, scope.contains(space)),
            "embedder": embedder.name,
            "revision": embedder.revision,
            "dimensions": embedder.dimensions,
        }


def active_session(core: Core, scope: Scope, chat_id: object) -> str | None:
    """The name of the chat's active session, among those in scope."""
    with core.reading() as (tx, space):
        return listing.active_in_scope(tx, space, scope, validation.label(chat_id, "chat_id"))
