"""Tool calls and their results. A call's status is stored only on its result message."""

import builtins
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from harkback.core import validation
from harkback.core.kinds import TOOL_STATUSES, UNFINISHED_STATUSES
from harkback.core.results import Result
from harkback.core.rows import message_row
from harkback.core.validation import Moment
from harkback.core.writer import Writer
from harkback.errors import NotFoundError, shown
from harkback.memory.kinds.session_records import SessionRecords
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, in_session
from harkback.storage.selection import any_of
from harkback.storage.tables.records import stream_records


@dataclass(frozen=True, kw_only=True)
class ToolCall(Result):
    """A tool call together with its result."""

    id: str
    name: str
    arguments: dict[str, Any] | str
    server: str | None
    requires_confirmation: bool
    status: str
    """`pending` until the call has a result or `set_status` is called."""
    output: str | None
    """Empty once the result has expired."""
    duration_ms: int | None
    message_id: str
    """The id of the message that made the call. `result_id` is that of its result."""
    result_id: str | None


class Exchange(NamedTuple):
    """A message and the results of its tool calls, keyed by call id."""

    message: RecordRow
    results: dict[str, RecordRow]

    @property
    def calls(self) -> list[dict[str, Any]]:
        return list(self.message.details.get("tool_calls", ()))

    @property
    def answered(self) -> list[dict[str, Any]]:
        """The calls that have finished, successfully or not."""
        statuses = {id: result.details["status"] for id, result in self.results.items()}
        return [
            c for c in self.calls if statuses.get(c["id"], "pending") not in UNFINISHED_STATUSES
        ]


def exchanges(newest_first: Iterable[RecordRow]) -> Iterator[Exchange]:
    """Pair each result with the nearest earlier call of its id, since some models reuse ids."""
    unmatched: dict[str, RecordRow] = {}
    for row in newest_first:
        if row.role != "tool":
            ids = [call["id"] for call in row.details.get("tool_calls", ())]
            yield Exchange(row, {id: unmatched.pop(id) for id in ids if id in unmatched})
        elif "tool_call_id" in row.details:
            unmatched.setdefault(row.details["tool_call_id"], row)


class Tools:
    """A session's tool calls: `session.tools`. Make one with `session.add(tool_calls=...)`."""

    def __init__(self, messages: SessionRecords) -> None:
        self._messages = messages

    def get(self, id: str, *, as_of: Moment | None = None) -> ToolCall:
        """Return the latest tool call with this id, together with its result."""
        with self._messages.core.reading() as (tx, space):
            exchange, call = _find(self._messages.at(as_of), tx, space, id)
        return _tool_call(exchange, call)

    def finish(
        self,
        id: str,
        output: str,
        *,
        status: str = "success",
        duration_ms: int | None = None,
        defer: bool = False,
    ) -> ToolCall:
        """Record or replace a call's result. `status` may also be error or timeout."""
        fields = {"text": validation.text(output, "output", blank=True), "duration_ms": duration_ms}
        return self._record(id, status, fields, defer)

    def set_status(self, id: str, status: str) -> ToolCall:
        """Mark a call as awaiting_confirmation, running, cancelled or denied. Output is kept."""
        return self._record(id, status, {}, defer=False)

    def list(
        self, *, status: str | None = None, as_of: Moment | None = None
    ) -> builtins.list[ToolCall]:
        """Return the tool calls, or only those with this `status`, in the order made."""
        if status is not None:
            validation.choice(status, "status", TOOL_STATUSES)
        with self._messages.core.reading() as (tx, space):
            rows = [*_calls_and_results(self._messages.at(as_of), tx, space)]
        made = [_tool_call(e, call) for e in reversed([*exchanges(rows)]) for call in e.calls]
        return [call for call in made if status in (None, call.status)]

    def _record(self, id: str, status: str, fields: dict[str, Any], defer: bool) -> ToolCall:
        status = validation.choice(status, "status", TOOL_STATUSES)
        given = {"role": "tool", "tool_call_id": validation.label(id, "id"), "status": status}
        row = message_row(self._messages.session, given | fields)

        def record(writer: Writer) -> ToolCall:
            exchange, call = _find(self._messages, writer.tx, writer.space, id)
            old = exchange.results.get(id)
            if old is None or old.has_expired(writer.space.now()):
                result = replace(row, expires_at=exchange.message.expires_at)
                writer.append([writer.draft(result)])
            else:
                new = replace(old, details=old.details | row.details)
                if fields:
                    new.text, new.tokens = row.text, row.tokens
                result = writer.revise(old, writer.draft(new))
            return _tool_call(Exchange(exchange.message, {id: result}), call)

        return self._messages.core.write(record, defer=defer)


def _calls_and_results(
    messages: SessionRecords, tx: Transaction, space: Space
) -> Generator[RecordRow]:
    """Newest first. An expired result keeps its status, or an agent might run the call again."""
    scope = Scope(as_of=messages.as_of)
    where = all_of(
        in_session(space, messages.session, "message"),
        scope.current(),
        any_of(Sql("r.role = 'tool'"), scope.unexpired(space)),
        Sql("r.details <> '{}'"),
    )
    with closing(stream_records(tx, where, "r.position DESC")) as rows:
        for row in rows:
            is_gone = row.role == "tool" and row.has_expired(scope.moment(space))
            yield replace(row, text="") if is_gone else row


def _find(
    messages: SessionRecords, tx: Transaction, space: Space, id: str
) -> tuple[Exchange, dict[str, Any]]:
    id = validation.label(id, "id")
    with closing(_calls_and_results(messages, tx, space)) as rows:
        for exchange in exchanges(rows):
            for call in exchange.calls:
                if call["id"] == id:
                    return exchange, call
    raise NotFoundError(
        f"No message in this session made the tool call {shown(id)}. "
        "Check the id, or add the assistant's message with its tool_calls first."
    )


def _tool_call(exchange: Exchange, call: dict[str, Any]) -> ToolCall:
    result = exchange.results.get(call["id"])
    return ToolCall(
        id=call["id"],
        name=call["name"],
        arguments=call["arguments"],
        server=call.get("server"),
        requires_confirmation=call.get("requires_confirmation", False),
        status=result.details["status"] if result else "pending",
        output=result.text if result else None,
        duration_ms=result.details.get("duration_ms") if result else None,
        message_id=exchange.message.id,
        result_id=result.id if result else None,
    )
