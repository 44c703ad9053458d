"""A conditional write, by which a client does an atomic read-modify-write."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from harkback import Record
from harkback.core import validation
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group
from harkback.memory.batch import Batch, Lookup, NewKind, NewRecord, atomically

batching = Group("records", "/v1")


class Condition(args.InSession):
    """A lookup among a session's records, and what it must find. Expired ones are found too."""

    kind: NewKind
    by: Literal["id", "key", "folder"]
    """With `folder`, the file at a path or those under it."""
    value: str
    finds: dict[str, args.Moment]
    """The `stored_at` of each record, by its id."""


class Draft(args.InSession):
    kind: NewKind
    fields: args.Object
    """A message's are those of `messages/add`, and `attachments`. A memory's are those of
    `remember`, where `type` is needed. A file's are `path` and `text`."""


class Change(args.Arguments):
    """Give `record` to add one, `id` too to replace a memory, or `id` and `update`."""

    id: str | None = None
    """That of a record which a condition finds."""
    record: Draft | None = None
    update: args.Object | None = None
    """A file's `text`, `at` or `path`, or a memory's `expires_at`."""


class ConditionalWrite(args.Arguments):
    conditions: Annotated[args.ListOf[Condition], Field(max_length=2 * args.MAX_BATCH)]
    changes: Annotated[args.ListOf[Change], Field(max_length=args.MAX_BATCH)]


@dataclass
class Attempt:
    written: bool
    found: list[list[Record]]
    """If nothing was written, what each condition finds now."""
    now: datetime


@batching.operation("write")
def batch(call: Call, arguments: ConditionalWrite) -> Attempt:
    """Make all the changes in one transaction, provided that every condition holds."""
    lookups = [
        Lookup(each.kind, call.access.session(each.session), each.by, each.value)
        for each in arguments.conditions
    ]
    expected = [
        {id: validation.moment(time, "finds") for id, time in each.finds.items()}
        for each in arguments.conditions
    ]
    drafts = [_new_record(call, each.record) if each.record else None for each in arguments.changes]

    def attempt(batch: Batch) -> Attempt:
        found = [batch.find(lookup) for lookup in lookups]
        if expected != [{record.id: record.stored_at for record in each} for each in found]:
            return Attempt(False, found, batch.now)
        by_id = {record.id: record for each in found for record in each}
        for change, new in zip(arguments.changes, drafts, strict=True):
            _apply(batch, change, new, by_id)
        return Attempt(True, [], batch.now)

    return atomically(call.store, attempt)


def _new_record(call: Call, draft: Draft) -> NewRecord:
    return NewRecord(draft.kind, call.access.session(draft.session), draft.fields)


def _apply(batch: Batch, change: Change, new: NewRecord | None, found: dict[str, Record]) -> None:
    if change.id is not None and change.id not in found:
        raise InvalidInputError(f"No condition finds {shown(change.id)}. Add one that does.")
    match change.id, new, change.update:
        case None, NewRecord() as added, None:
            batch.add([added])
        case str(id), NewRecord() as replacement, None:
            batch.replace(found[id], replacement, replacement.metadata)
        case str(id), None, dict(update):
            batch.update(found[id], update)
        case _:
            raise InvalidInputError("Give a change a record, an id too, or an id and an update.")
