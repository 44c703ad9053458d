"""A session's traces, delegations and snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from harkback import Record
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group
from harkback.interfaces.http.routes.messages import MessagePage, NewMessages

traces, delegations, snapshots = Group("traces"), Group("delegations"), Group("snapshots")


class AddStep(args.InSession, args.Tagged):
    function: str
    status: str | None = None
    """By default `error` if there is an `error`, else `success`."""
    parameters: Any = None
    result: Any = None
    error: str | None = None
    memory_query: str | None = None
    memory_context: str | None = None
    feedback: str | None = None


class Delegate(args.InSession, args.Dated):
    task: str
    from_tier: str | None = None
    to_tier: str | None = None
    max_turns: int | None = None
    name: str | None = None
    """The last segment of the child session's name. By default, a random one."""


class EndDelegation(args.InSessionById, args.Deferrable):
    summary: str | None = None


class ListDelegations(args.SessionPaged):
    status: Literal["running", "completed", "failed"] | None = None


class SaveSnapshot(args.InSession, args.Deferrable):
    messages: NewMessages | None = None
    """By default, those that the session holds now."""


class Compact(args.InSession, args.Deferrable):
    summary: str
    keep: int = 0


class ReadSnapshot(args.InSessionById, args.Paged):
    pass


@dataclass
class StepPage:
    steps: list[Record]
    offset: int
    total: int
    next_offset: int | None


@dataclass
class DelegationPage:
    delegations: Sequence[Record]
    next_offset: int | None


@dataclass
class SnapshotPage:
    snapshots: list[Record]
    offset: int
    total: int
    next_offset: int | None


@traces.operation("write")
def add(call: Call, arguments: AddStep) -> Record:
    """Append a step to a session's trace."""
    return call.session(arguments).traces.add(**arguments.given("session"))


@traces.operation("read", name="get")
def get_step(call: Call, arguments: args.InSessionByIdAsOf) -> Record:
    """A step of a trace."""
    return call.session(arguments).traces.get(**arguments.given("session"))


@traces.operation("read", name="list")
def list_steps(call: Call, arguments: args.ListInOrder) -> StepPage:
    """A page of a session's trace, oldest first."""
    return StepPage(*call.page(arguments, "trace"))


@delegations.operation("write")
def create(call: Call, arguments: Delegate) -> Record:
    """Start a delegation, and create its child session: `details.name`, under this one."""
    return call.session(arguments).delegations.create(**arguments.given("session"))


@delegations.operation("write")
def complete(call: Call, arguments: EndDelegation) -> Record:
    """Mark a delegation as completed."""
    return call.session(arguments).delegations.complete(**arguments.given("session"))


@delegations.operation("write")
def fail(call: Call, arguments: EndDelegation) -> Record:
    """Mark a delegation as failed."""
    return call.session(arguments).delegations.fail(**arguments.given("session"))


@delegations.operation("read", name="get")
def get_delegation(call: Call, arguments: args.InSessionByIdAsOf) -> Record:
    """A delegation."""
    return call.session(arguments).delegations.get(**arguments.given("session"))


@delegations.operation("read", name="list")
def list_delegations(call: Call, arguments: ListDelegations) -> DelegationPage:
    """A page of a session's delegations, oldest first."""
    made = call.session(arguments).delegations.list(status=arguments.status, as_of=arguments.as_of)
    return DelegationPage(*arguments.cut(made))


@snapshots.operation("write")
def save(call: Call, arguments: SaveSnapshot) -> Record:
    """Note which messages a session holds. Given messages that it lacks are appended to it."""
    given = None if arguments.messages is None else [each.given() for each in arguments.messages]
    return call.session(arguments).snapshots.save(given, defer=arguments.defer)


@snapshots.operation("write")
def compact(call: Call, arguments: Compact) -> Record:
    """Put a summary in place of all but the last `keep` messages of the window."""
    return call.session(arguments).snapshots.compact(**arguments.given("session"))


@snapshots.operation("read", name="get")
def get_snapshot(call: Call, arguments: args.InSessionById) -> Record:
    """A snapshot. Its text is its summary, if it has one."""
    return call.session(arguments).snapshots.get(arguments.id)


@snapshots.operation("read")
def read(call: Call, arguments: ReadSnapshot) -> MessagePage:
    """A page of a snapshot's messages, as they were then."""
    held: list[Record] = [*call.session(arguments).snapshots.read(arguments.id)]
    page, next_offset = arguments.cut(held)
    return MessagePage(page, arguments.offset, len(held), next_offset)


@snapshots.operation("read", name="list")
def list_snapshots(call: Call, arguments: args.ListInOrder) -> SnapshotPage:
    """A page of a session's snapshots, oldest first."""
    return SnapshotPage(*call.page(arguments, "snapshot"))
