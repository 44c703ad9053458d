"""Memories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from harkback import Record, Remembered
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group

remembering, memories = Group("memories", "/v1"), Group("memories")


class MemoryFields(args.Tagged):
    title: str | None = None
    author: str | None = None
    expires_at: args.Moment | None = None


class Remember(MemoryFields):
    text: str
    type: str = "note"
    """`fact`, `preference`, `note`, `task` or a name of your own."""
    session: args.Name | None = None
    """By default the token's prefix, or else `default`."""
    key: str | None = None
    """It supersedes the session's memory with the same key."""


class UpdateMemory(MemoryFields, args.ById):
    """A field that is left out is kept, and null clears one."""

    text: str | None = None
    type: str | None = None


class SelectMemories(args.Selection):
    status: Literal["active", "inactive", "all"] = "active"


class ListMemories(SelectMemories, args.Paged):
    key: str | None = None


class FindMemories(SelectMemories):
    title: str
    limit: int = Field(10, ge=1, le=args.MAX_PAGE)


@dataclass
class Memories:
    memories: Sequence[Record]


@dataclass
class MemoryPage(Memories):
    next_offset: int | None


@remembering.operation("write")
def remember(call: Call, arguments: Remember) -> Remembered:
    """Keep a memory. `outcome` says what happened, and `similar` names near-duplicates."""
    default = call.access.prefix or "default"
    session = call.access.session(default if arguments.session is None else arguments.session)
    return call.store.remember(session=session, **arguments.given("session"))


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
    """Clear a memory's expiry."""
    return call.store.memories.activate(**call.scoped(arguments))
