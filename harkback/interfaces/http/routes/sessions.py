"""Sessions: their listing, their tree and their details."""

from dataclasses import dataclass, replace

from harkback import Counts, Receipt, SessionHit, SessionInfo
from harkback.core import validation
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group
from harkback.interfaces.http.receipts import without_outside_names
from harkback.interfaces.http.routes.search import SearchForHits
from harkback.memory import listing
from harkback.memory.listing import Branch

sessions = Group("sessions")


class Named(args.Arguments):
    name: args.Name


class GetSession(Named, args.Past):
    pass


class SetSession(Named):
    """A detail that is left out is kept, and null clears one."""

    title: str | None = None
    model: str | None = None
    source: str | None = None
    project: str | None = None
    chat_id: str | None = None
    """For a token that is bound to a prefix, it must be under that prefix, as a session is."""
    metadata: args.Object | None = None


class RenameSession(Named):
    title: str


class MoveSession(Named):
    to: args.Name
    merge: bool = False
    """Where a new name is in use, merge the memories and files. This cannot be undone."""


class DeleteSession(Named, args.DryRun):
    pass


class OfChat(args.Past):
    chat_id: str


class CountSessions(args.Under, args.Past):
    pass


class ListSessions(args.Under, args.Past, args.Paged):
    chat_id: str | None = None
    source: str | None = None
    project: str | None = None
    deleted: bool = False
    """List the deleted ones instead."""


class ListNames(args.Under, args.Paged):
    pass


class Tree(args.Past, args.Paged):
    prefix: args.Name | None = None
    """The branch to open. By default, the top of the tree."""


class SearchSessions(SearchForHits):
    k: args.HitCount = 10


@dataclass
class SessionPage:
    sessions: list[SessionInfo]
    next_offset: int | None


@dataclass
class NamePage:
    names: list[str]
    next_offset: int | None


@dataclass
class BranchPage:
    children: list[Branch]
    total: int
    next_offset: int | None


@dataclass
class ActiveSession:
    session: SessionInfo | None


@dataclass
class FoundSessions:
    sessions: list[SessionHit]
    notes: list[str]


@sessions.operation("read", name="list")
def list_sessions(call: Call, arguments: ListSessions) -> SessionPage:
    """A page of sessions, the last active first."""
    found, next_offset = arguments.fetch(call.store.sessions.list, call.scoped(arguments))
    return SessionPage(
        [_as_seen_by_token(call, info, arguments.as_of) for info in found], next_offset
    )


@sessions.operation("read")
def tree(call: Call, arguments: Tree) -> BranchPage:
    """A page of the prefixes one segment below this one, by name, with what each holds."""
    prefix = call.access.prefixes(arguments.prefix)
    parent = next(iter(validation.prefixes(arguments.prefix)), None)
    children, total = listing.branches(
        call.store,
        parent,
        prefix=prefix,
        as_of=arguments.as_of,
        limit=arguments.limit,
        offset=arguments.offset,
    )
    return BranchPage(children, total, arguments.next_offset(total))


@sessions.operation("read")
def with_memories(call: Call, arguments: ListNames) -> NamePage:
    """A page of the names of the sessions that hold an active memory, sorted."""
    names = listing.sessions_with_memories(call.store, call.access.prefixes(arguments.prefix))
    return NamePage(*arguments.cut(sorted(names)))


@sessions.operation("read")
def get(call: Call, arguments: GetSession) -> SessionInfo:
    """A session's details and counts."""
    info = call.store.sessions.get(_name(call, arguments), as_of=arguments.as_of)
    return _as_seen_by_token(call, info, arguments.as_of)


@sessions.operation("read")
def count(call: Call, arguments: CountSessions) -> Counts:
    """How many sessions, messages and tokens there are."""
    return call.store.sessions.count(**call.scoped(arguments))


@sessions.operation("read")
def search(call: Call, arguments: SearchSessions) -> FoundSessions:
    """The sessions that best match a query, each with its best hits."""
    found = call.store.sessions.search(**call.scoped(arguments))
    seen = [
        replace(hit, session=_as_seen_by_token(call, hit.session, arguments.as_of)) for hit in found
    ]
    return FoundSessions(seen, found.notes)


@sessions.operation("read")
def active(call: Call, arguments: OfChat) -> ActiveSession:
    """A chat's active session, or null if it has none."""
    name = _active_name(call, arguments.chat_id, arguments.as_of)
    if name is None:
        return ActiveSession(None)
    return ActiveSession(replace(call.store.sessions.get(name, as_of=arguments.as_of), active=True))


@sessions.operation("write", name="set")
def set_details(call: Call, arguments: SetSession) -> SessionInfo:
    """Set a session's details, creating it if need be."""
    name = _name(call, arguments)
    call.access.require_own_chat(arguments.chat_id)
    return _as_seen_by_token(call, call.store.sessions.set(name, **arguments.given("name")))


@sessions.operation("write")
def rename(call: Call, arguments: RenameSession) -> SessionInfo:
    """Give a session a new title."""
    return _as_seen_by_token(
        call, call.store.sessions.rename(_name(call, arguments), arguments.title)
    )


@sessions.operation("write")
def touch(call: Call, arguments: Named) -> SessionInfo:
    """Mark a session as updated now."""
    return _as_seen_by_token(call, call.store.sessions.touch(_name(call, arguments)))


@sessions.operation("write")
def move(call: Call, arguments: MoveSession) -> SessionInfo:
    """Give a session or a prefix a new name, and take the sessions under it along."""
    name, to = _name(call, arguments), call.access.session(arguments.to, "to")
    return _as_seen_by_token(call, call.store.sessions.move(name, to, merge=arguments.merge))


@sessions.operation("write")
def activate(call: Call, arguments: Named) -> SessionInfo:
    """Make a session the active one of its chat."""
    name = _name(call, arguments)
    call.access.require_own_chat(call.store.sessions.get(name).chat_id)
    return _as_seen_by_token(call, call.store.sessions.activate(name))


@sessions.operation("write")
def delete(call: Call, arguments: DeleteSession) -> Receipt:
    """Forget a session and all that it holds. The sessions under it stay."""
    receipt = call.store.sessions.delete(_name(call, arguments), dry_run=arguments.dry_run)
    return without_outside_names(call, receipt)


@sessions.operation("write")
def restore(call: Call, arguments: Named) -> Receipt:
    """Undo a session's deletion."""
    return without_outside_names(call, call.store.sessions.restore(_name(call, arguments)))


def _name(call: Call, arguments: Named) -> str:
    return call.access.session(arguments.name, "name")


def _active_name(call: Call, chat_id: str, as_of: str | None) -> str | None:
    return listing.active_session(call.store, chat_id, prefix=call.access.prefix, as_of=as_of)


def _as_seen_by_token(call: Call, info: SessionInfo, as_of: str | None = None) -> SessionInfo:
    """Recompute `active` within the token's prefix, so that it reveals no session outside it."""
    if call.access.prefix is None or info.chat_id is None:
        return info
    return replace(info, active=_active_name(call, info.chat_id, as_of) == info.name)
