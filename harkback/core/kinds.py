"""The kinds of record: a class for each, and `KINDS`, the table of their rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from harkback.core import validation
from harkback.core.details import (
    Check,
    any_text,
    flags,
    ids,
    one_of,
    optional,
    segment,
    texts,
    tool_calls,
)
from harkback.core.results import Record, record_fields
from harkback.storage import RecordRow
from harkback.storage.tables.records import to_json

UNFINISHED_STATUSES = ("pending", "awaiting_confirmation", "running")
TOOL_STATUSES = (*UNFINISHED_STATUSES, "success", "error", "timeout", "cancelled", "denied")
DELEGATION_STATUSES = ("running", "completed", "failed")

_Value = TypeVar("_Value")
Kind = TypeVar("Kind", bound=Record)


class _Detail(Generic[_Value]):
    """An attribute that is read from the record's `details`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, record: Record | None, owner: type) -> _Value:
        value: Any = self if record is None else record.details.get(self._name)
        return value  # type: ignore[no-any-return]


class Message(Record):
    """One turn. With role `tool` and a `tool_call_id`, it is that call's result."""

    tool_call_id = _Detail[str | None]()
    status = _Detail[str | None]()
    duration_ms = _Detail[int | None]()

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        """The tool calls, each with `id`, `name` and `arguments`. `Session.tools` has more."""
        return list(self.details.get("tool_calls", ()))


@dataclass(frozen=True, kw_only=True, eq=False)
class Remembered(Record):
    """The memory that now holds the text, and what `remember` did to bring that about."""

    outcome: Literal["added", "superseded", "unchanged"]
    similar: list[Record]
    """The session's other memories that say nearly the same, closest first."""


class Answer(Record):
    """A question with its answer, what that was drawn from, and how it was received."""

    question = _Detail[str]()
    answer = _Detail[str]()
    context = _Detail[str | None]()
    feedback = _Detail[str | None]()
    score = _Detail[int | None]()
    node_ids = _Detail[list[str]]()
    edge_ids = _Detail[list[str]]()
    flags = _Detail[dict[str, bool]]()


class TraceStep(Record):
    """One step that an agent took."""

    function = _Detail[str]()
    status = _Detail[str]()
    memory_query = _Detail[str]()
    memory_context = _Detail[str]()
    parameters = _Detail[Any]()
    result = _Detail[Any]()
    error = _Detail[str]()
    feedback = _Detail[str]()


class Delegation(Record):
    """A task handed to another agent, which works in the session `child`."""

    task = _Detail[str]()
    from_tier = _Detail[str | None]()
    to_tier = _Detail[str | None]()
    max_turns = _Detail[int | None]()
    status = _Detail[Literal["running", "completed", "failed"]]()
    summary = _Detail[str | None]()

    @property
    def child(self) -> str:
        """The name of the session in which the other agent works."""
        return f"{self.session}/{self.details['name']}"

    @property
    def finished_at(self) -> datetime | None:
        return None if self.status == "running" else self.stored_at


class Snapshot(Record):
    """The messages that a session held at one moment. Its text is the summary, if it has one."""

    message_ids = _Detail[list[str]]()
    message_tokens = _Detail[int]()
    compacted = _Detail[int]()
    """How many of these messages, from the first, were compacted out of the window."""


@dataclass(frozen=True)
class KindSpec:
    """The rules for one kind of record."""

    cls: type[Record] = Record
    details: Mapping[str, Check] = field(default_factory=dict)
    """A validator for each field that only this kind has."""
    indexing: Literal["all", "bulk", "none"] = "all"
    """Bulk text is indexed by keyword, but only its first chunk is embedded."""
    may_be_blank: bool = False
    sparse: bool = False
    """Store only the details that are set, to save space where records are many."""


KINDS = {
    "message": KindSpec(
        Message,
        {
            "tool_calls": optional(tool_calls),
            "tool_call_id": validation.optional_label,
            "status": optional(one_of(TOOL_STATUSES)),
            "duration_ms": validation.optional_count,
            # What an adapter must give back and metadata has no room for. It is never indexed.
            "attachments": optional(texts),
        },
        sparse=True,
    ),
    "memory": KindSpec(),
    "file": KindSpec(details={"dated": optional(validation.flag, bool)}, may_be_blank=True),
    "qa": KindSpec(
        Answer,
        {
            "question": validation.text,
            "answer": any_text,
            "context": optional(any_text),
            "feedback": optional(any_text),
            "score": optional(lambda value, name: validation.whole_number(value, name, 1, 5)),
            "node_ids": optional(ids, list),
            "edge_ids": optional(ids, list),
            "flags": flags,
        },
    ),
    "trace": KindSpec(
        TraceStep,
        {
            "function": validation.label,
            "status": validation.label,
            "memory_query": optional(any_text, str),
            "memory_context": optional(any_text, str),
            "parameters": optional(validation.json_value, dict),
            "result": validation.json_value,
            "error": optional(any_text, str),
            "feedback": optional(any_text, str),
        },
        indexing="bulk",
    ),
    "delegation": KindSpec(
        Delegation,
        {
            "task": validation.text,
            "name": segment,
            "from_tier": validation.optional_label,
            "to_tier": validation.optional_label,
            "max_turns": lambda value, name: validation.optional_count(value, name) or None,
            "status": one_of(DELEGATION_STATUSES),
            "summary": optional(any_text),
        },
    ),
    "snapshot": KindSpec(
        Snapshot,
        {"message_ids": ids, "compacted": validation.count, "message_tokens": validation.count},
        may_be_blank=True,
    ),
    # A graph context is derived from stored records, so in recall it would only repeat them.
    "graph_context": KindSpec(indexing="none", may_be_blank=True),
}


def checked_details(kind: str, given: object) -> dict[str, Any]:
    """Validate a record's details, filling in defaults. Writes and imports both call this."""
    spec, what = KINDS[kind], f"A record of kind {kind}"
    known = validation.known_fields({} if given is None else given, what, spec.details)
    details = {name: check(known.get(name), name) for name, check in spec.details.items()}
    if spec.sparse:
        return {name: value for name, value in details.items() if value not in (None, [])}
    return details


def spec_of(row: RecordRow) -> KindSpec:
    """Return the rules for a stored row. An unknown kind reads as a plain record."""
    return KINDS.get(row.kind) or KindSpec()


def as_kind(kind: type[Kind], row: RecordRow) -> Kind:
    return kind(**record_fields(row))


def typed_record(row: RecordRow) -> Record:
    return as_kind(spec_of(row).cls, row)


def arguments_text(call: Mapping[str, Any]) -> str:
    arguments = call["arguments"]
    return arguments if isinstance(arguments, str) else to_json(arguments)
