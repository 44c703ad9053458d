"""The steps that an agent took, in order."""

import builtins
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from harkback.core import validation
from harkback.core.kinds import TraceStep, as_kind, checked_details
from harkback.core.validation import Moment
from harkback.memory.kinds.session_records import SessionRecords

_OUTCOMES = {"success": "succeeded", "error": "failed"}


class StepFields(TypedDict, total=False):
    status: str | None
    parameters: Any
    result: Any
    error: str | None
    memory_query: str | None
    memory_context: str | None
    feedback: str | None


class Traces:
    """The append-only log of an agent's steps: `session.traces`."""

    def __init__(self, records: SessionRecords) -> None:
        self._records = records

    def add(
        self,
        function: str,
        *,
        at: Moment | None = None,
        tags: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        defer: bool = False,
        **fields: Unpack[StepFields],
    ) -> TraceStep:
        """Append a step that called `function`. `parameters` and `result` are any JSON values.

        `status` is free text: by default `error` if there is an `error`, else `success`. `feedback`
        is your own summary, by default a sentence that says how the step ended.
        """
        if fields.get("status") is None:
            fields["status"] = "success" if fields.get("error") in (None, "") else "error"
        details = checked_details("trace", {"function": function, **fields})
        ending = _OUTCOMES.get(details["status"], f"ended with status {details['status']}")
        outcome = f"{details['function']} {ending}."
        details["feedback"] = details["feedback"] or outcome
        text = validation.text(_text(outcome, details), "The step")
        common = {"at": at, "tags": tags, "metadata": metadata}
        row = self._records.new_row(text, common, details=details)
        self._records.core.append([row], defer=defer)
        return as_kind(TraceStep, row)

    def get(self, id: str, *, as_of: Moment | None = None) -> TraceStep:
        """Return the step with this id."""
        return as_kind(TraceStep, self._records.at(as_of).get(id))

    def list(
        self, *, last: int | None = None, as_of: Moment | None = None
    ) -> builtins.list[TraceStep]:
        """Return the steps, or only the `last` few, oldest first."""
        return [as_kind(TraceStep, row) for row in self._records.at(as_of).list(last)]


def _text(outcome: str, details: dict[str, Any]) -> str:
    """Build the searchable text, outcome first. `memory_context` is already stored elsewhere."""
    lines = dict.fromkeys([outcome, details["feedback"]])
    for name in ("error", "memory_query", "parameters", "result"):
        if words := " ".join(_words(details[name])):
            lines[f"{name}: {words}"] = None
    return "\n".join(lines)


def _words(value: Any) -> Iterator[str]:
    """Flatten a value to words. JSON's newline escape would glue an `n` to the next word."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield f"{name} ="
            yield from _words(member)
    elif isinstance(value, list):
        for member in value:
            yield from _words(member)
    elif value is not None:
        yield str(value)
