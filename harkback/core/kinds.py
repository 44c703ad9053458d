"""Each kind of record, with its own fields as attributes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from harkback.core.results import Record, record_fields
from harkback.storage.tables.records import RecordRow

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
        """Each has an `id`, a `name` and `arguments`. `Session.tools` has their status."""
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
        return f"{self.session}/{self.details['name']}"

    @property
    def finished_at(self) -> datetime | None:
        return None if self.status == "running" else self.stored_at


class Snapshot(Record):
    """The messages that a session held at one moment. Its text is the summary, if it has one."""

    message_ids = _Detail[list[str]]()
    message_tokens = _Detail[int]()
    compacted = _Detail[int]()
    """How many of them, from the first, it took out of the window."""


_CLASSES: dict[str, type[Record]] = {
    "message": Message,
    "qa": Answer,
    "trace": TraceStep,
    "delegation": Delegation,
    "snapshot": Snapshot,
}


def as_kind(kind: type[Kind], row: RecordRow) -> Kind:
    return kind(**record_fields(row))


def typed_record(row: RecordRow) -> Record:
    return as_kind(_CLASSES.get(row.kind, Record), row)
