"""The kinds of record: a class for each, and `KINDS`, the table of their rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import Any, Generic, Literal, TypeVar

from harkback.core import details, validation
from harkback.core.details import any_text, one_of, optional
from harkback.core.results import Record, record_fields
from harkback.storage import RecordRow
from harkback.storage.tables.records import to_json

UNFINISHED_STATUSES = ("pending", "awaiting_confirmation", "running")
TOOL_STATUSES = (*UNFINISHED_STATUSES, "success", "error", "timeout", "cancelled", "denied")
DELEGATION_STATUSES = ("running", "completed", "failed")

_Value = TypeVar("_Value")
Kind = TypeVar("Kind", bound=Record)


class _Detail(Generic[_Value]):
    """A field that only one kind has. It is stored in `details`, and read as an attribute.

    Declared with a leading underscore, it is stored all the same but is not a public attribute.
    """

    def __init__(self, check: details.Check) -> None:
        self.check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name.removeprefix("_")

    def __get__(self, record: Record | None, owner: type) -> _Value:
        value: Any = self if record is None else record.details.get(self.name)
        return value  # type: ignore[no-any-return]


class Message(Record):
    """One turn. With role `tool` and a `tool_call_id`, it is that call's result."""

    _tool_calls = _Detail[Any](optional(details.tool_calls))
    tool_call_id = _Detail[str | None](validation.optional_label)
    status = _Detail[str | None](optional(one_of(TOOL_STATUSES)))
    duration_ms = _Detail[int | None](validation.optional_count)
    # What an adapter must give back and metadata has no room for. It is never indexed.
    _attachments = _Detail[Any](optional(details.attachments))

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        """The tool calls, each with `id`, `name` and `arguments`. `Session.tools` has more."""
        return list(self._tool_calls or ())


class Memory(Record):
    """A fact, preference, note or task."""

    _pinned = _Detail[Any](details.only_if_true)
    _sources = _Detail[Any](optional(details.sources))
    # When its source was said, as `facts.said` gives it. This orders replacements.
    _said = _Detail[Any](optional(details.order))
    # Whether a model wrote it and may replace it.
    _learned = _Detail[Any](details.only_if_true)
    # What the model gave as the attribute's value. It tells a repeat from a change.
    _value = _Detail[Any](validation.optional_label)

    @property
    def pinned(self) -> bool:
        """Whether it comes first in the profile."""
        return bool(self._pinned)

    @property
    def sources(self) -> list[dict[str, str]]:
        """The messages that this version was derived from, each with its `id` and a `quote`."""
        return list(self._sources or ())


Outcome = Literal["added", "superseded", "unchanged", "history"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Remembered(Memory):
    """The memory as it now stands, and what the write did to it."""

    outcome: Outcome
    """With `history`, the text became an earlier version, and the later memory still holds."""
    similar: list[Record]
    """The session's other memories that say nearly the same, closest first."""


class Answer(Record):
    """A question with its answer, what that was drawn from, and how it was received."""

    question = _Detail[str](validation.text)
    answer = _Detail[str](any_text)
    context = _Detail[str | None](optional(any_text))
    feedback = _Detail[str | None](optional(any_text))
    score = _Detail[int | None](optional(partial(validation.whole_number, lowest=1, highest=5)))
    node_ids = _Detail[list[str]](optional(details.ids, list))
    edge_ids = _Detail[list[str]](optional(details.ids, list))
    flags = _Detail[dict[str, bool]](details.flags)


class TraceStep(Record):
    """One step that an agent took."""

    function = _Detail[str](validation.label)
    status = _Detail[str](validation.label)
    memory_query = _Detail[str](optional(any_text, str))
    memory_context = _Detail[str](optional(any_text, str))
    parameters = _Detail[Any](optional(validation.json_value, dict))
    result = _Detail[Any](validation.json_value)
    error = _Detail[str](optional(any_text, str))
    feedback = _Detail[str](optional(any_text, str))


class Delegation(Record):
    """A task handed to another agent, which works in the session `child`."""

    task = _Detail[str](validation.text)
    _name = _Detail[str](details.segment)
    from_tier = _Detail[str | None](validation.optional_label)
    to_tier = _Detail[str | None](validation.optional_label)
    max_turns = _Detail[int | None](lambda *given: validation.optional_count(*given) or None)
    status = _Detail[Literal["running", "completed", "failed"]](one_of(DELEGATION_STATUSES))
    summary = _Detail[str | None](optional(any_text))

    @property
    def child(self) -> str:
        """The name of the session in which the other agent works."""
        return f"{self.session}/{self._name}"

    @property
    def finished_at(self) -> datetime | None:
        return None if self.status == "running" else self.stored_at


class Snapshot(Record):
    """The messages that a session held at one moment. Its text is the summary, if it has one."""

    message_ids = _Detail[list[str]](details.ids)
    compacted = _Detail[int](validation.count)
    """How many of these messages, from the first, were compacted out of the window."""
    message_tokens = _Detail[int](validation.count)


@dataclass(frozen=True)
class KindSpec:
    """The rules for one kind of record."""

    cls: type[Record] = Record
    extra_details: Mapping[str, details.Check] = field(default_factory=dict)
    """Validators for details that `cls` does not declare."""
    indexing: Literal["all", "bulk", "none"] = "all"
    """Bulk text is indexed by keyword, but only its first chunk is embedded."""
    may_be_blank: bool = False
    sparse: bool = False
    """Store only the details that are set, to save space where records are many."""

    @cached_property
    def validators(self) -> dict[str, details.Check]:
        declared = (each for each in vars(self.cls).values() if isinstance(each, _Detail))
        return {each.name: each.check for each in declared} | dict(self.extra_details)


KINDS = {
    "message": KindSpec(Message, sparse=True),
    "memory": KindSpec(Memory, sparse=True),
    "file": KindSpec(extra_details={"dated": optional(validation.flag, bool)}, may_be_blank=True),
    "qa": KindSpec(Answer),
    "trace": KindSpec(TraceStep, indexing="bulk"),
    "delegation": KindSpec(Delegation),
    "snapshot": KindSpec(Snapshot, may_be_blank=True),
    # A graph context is derived from stored records, so in recall it would only repeat them.
    "graph_context": KindSpec(indexing="none", may_be_blank=True),
}


def checked_details(kind: str, given: object) -> dict[str, Any]:
    """Validate a record's details, filling in defaults. Writes and imports both call this."""
    spec, what = KINDS[kind], f"A record of kind {kind}"
    known = validation.known_fields({} if given is None else given, what, spec.validators)
    checked = {name: check(known.get(name), name) for name, check in spec.validators.items()}
    if spec.sparse:
        return {name: value for name, value in checked.items() if value not in (None, [])}
    return checked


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
