"""Memories."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from harkback import Record, Remembered
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group

remembering, memories = Group("memories", "/v1"), Group("memories")

Expiry = Annotated[
    str,
    Field(
        description="An ISO 8601 date or time, or a duration from now such as `12h` or `30d`.",
        examples=["30d", "2035-03-14T09:30:00Z"],
    ),
]


class MemoryFields(args.Arguments):
    at: args.Moment | None = None
    """When it happened. By default, now."""
    metadata: args.Object | None = None
    tags: args.OneOrMore = None
    title: str | None = None
    author: str | None = None
    expires_at: Expiry | None = None


class NewMemory(MemoryFields):
    text: str
    type: str = "note"
    """`fact`, `preference`, `note`, `task` or a name of your own."""
    session: args.Name | None = None
    """By default the token's prefix, or else `default`."""
    key: str | None = None
    """It supersedes the session's memory with the same key."""
    pinned: bool | None = None
    """Whether it comes first in the profile. By default, an existing pin stays."""
    if_newer: bool = False
    """If it is dated before the memory that has its `key`, it goes into that one's history."""


class Remember(NewMemory, args.Deferrable):
    pass


class RememberMany(args.Deferrable):
    memories: Annotated[args.ListOf[NewMemory], Field(max_length=args.MAX_BATCH)]
    session: args.Name | None = None
    """For the memories that name none. By default the token's prefix, or else `default`."""


class ChangeMemory(args.ById):
    if_stored_at: args.Moment | None = None
    """The `stored_at` of the version that you read. If there is a newer one, the answer is 409."""


class UpdateMemory(MemoryFields, args.Deferrable, ChangeMemory):
    """A field that is left out is kept, and null clears one."""

    text: str | None = None
    type: str | None = None


class Extract(args.ById):
    """`id` is that of a message."""

    quote: str
    """A passage of the message, exactly as written."""


class SelectMemories(args.Selection):
    status: Literal["active", "inactive", "all"] = "active"


class ListMemories(SelectMemories, args.Paged):
    key: str | None = None


class FindMemories(SelectMemories):
    title: str
    limit: int = Field(10, ge=1, le=args.MAX_PAGE)


@dataclass
class Memories:
    memories: list[Record]


@dataclass
class MemoryPage(Memories):
    next_offset: int | None


@dataclass
class RememberedMemories:
    memories: list[Remembered]


@remembering.operation("write")
def remember(call: Call, arguments: Remember) -> Remembered:
    """Keep a memory. `outcome` says what happened, and `similar` names near-duplicates."""
    session = _session(call, arguments.session)
    return call.store.remember(session=session, **arguments.given("session"))


@remembering.operation("write")
def remember_many(call: Call, arguments: RememberMany) -> RememberedMemories:
    """Keep all of these memories, or none. Near-duplicates are not looked for."""
    session = _session(call, arguments.session)
    given = [memory.given("session") for memory in arguments.memories]
    for index, memory in enumerate(arguments.memories):
        if memory.session is not None:
            field = f"memories[{index}].session"
            given[index]["session"] = call.access.session(memory.session, field)
    written = call.store.remember_many(given, session=session, defer=arguments.defer)
    return RememberedMemories(written)


@memories.operation("read", name="list")
def list_memories(call: Call, arguments: ListMemories) -> MemoryPage:
    """A page of memories, newest first.

    For the forgotten ones, call `/v1/records` with `kind` and `forgotten`.
    """
    return MemoryPage(*arguments.fetch(call.store.memories.list, call.scoped(arguments)))


@memories.operation("read")
def get(call: Call, arguments: args.ByIdAsOf) -> Record:
    """A memory, active or not."""
    return call.store.memories.get(**call.scoped(arguments))


@memories.operation("read")
def find(call: Call, arguments: FindMemories) -> Memories:
    """The memories whose title is like this one, closest first."""
    return Memories(call.store.memories.find(**call.scoped(arguments)))


@memories.operation("read")
def similar(call: Call, arguments: args.ById) -> Memories:
    """A memory's near-duplicates in every session in scope, closest first."""
    return Memories(call.store.memories.similar(**call.scoped(arguments)))


@memories.operation("write")
def update(call: Call, arguments: UpdateMemory) -> Record:
    """Write a memory's next version."""
    return call.store.memories.update(**call.scoped(arguments))


@memories.operation("write")
def deactivate(call: Call, arguments: args.ById) -> Record:
    """Make a memory expire now. Its past stays visible."""
    return call.store.memories.deactivate(**call.scoped(arguments))


@memories.operation("write")
def activate(call: Call, arguments: args.ById) -> Record:
    """Undo a deactivation, which brings back the earlier expiry. Any other expiry is cleared."""
    return call.store.memories.activate(**call.scoped(arguments))


@memories.operation("write")
def pin(call: Call, arguments: args.ById) -> Record:
    """Put a memory first in the profile."""
    return call.store.memories.pin(**call.scoped(arguments))


@memories.operation("write")
def unpin(call: Call, arguments: args.ById) -> Record:
    """Take a memory's pin away."""
    return call.store.memories.unpin(**call.scoped(arguments))


@memories.operation("write")
def revert(call: Call, arguments: ChangeMemory) -> Record:
    """Undo the last change to a memory's text, by writing the earlier version again."""
    return call.store.memories.revert(**call.scoped(arguments))


@memories.operation("write")
def extract(call: Call, arguments: Extract) -> Record:
    """Save a passage of a message as a fact, which takes its place in the profile."""
    return call.store.memories.extract(**call.scoped(arguments))


def _session(call: Call, name: str | None) -> str:
    return call.access.session((call.access.prefix or "default") if name is None else name)
