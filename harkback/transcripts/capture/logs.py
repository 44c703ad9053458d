"""Where each agent's log can be read from the middle, and which records need what came before."""

from collections.abc import Callable
from typing import NamedTuple

from harkback.memory.transfer.conversations import Turn
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats import claude_code, codex, copilot, gemini, gemini_records
from harkback.transcripts.formats.claude_code_records import shape_of
from harkback.transcripts.formats.copilot_events import agent_of
from harkback.transcripts.formats.fields import string


class Log(NamedTuple):
    can_start_at: Callable[[Json], bool]
    """Whether the reader needs nothing of the records before this one, other than the header."""
    stands_alone: Callable[[list[Json]], bool]
    """Whether an excerpt's records, after any header, refer only to each other."""
    has_header: bool = True


def _starts_claude_code(record: Json) -> bool:
    is_final_reply = obj(record.get("message")).get("stop_reason") == "end_turn"
    return not record.get("isSidechain") and (is_final_reply or shape_of(record) == "prompt")


def _claude_code_stands_alone(records: list[Json]) -> bool:
    """A rewind gives a record an earlier parent, and an old summary names an earlier leaf."""
    session, seen = records[0].get("sessionId"), {string(records[0].get("uuid"))}
    for record in records[1:]:
        if not (id := string(record.get("uuid"))):
            if record.get("type") in ("user", "assistant", "summary"):
                return False
            continue
        parent = string(record.get("parentUuid") or record.get("logicalParentUuid"))
        follows = parent in seen or "parentUuid" not in record
        if not follows or record.get("isSidechain") or record.get("sessionId", session) != session:
            return False
        seen.add(id)
    return True


def _starts_codex(record: Json) -> bool:
    """Without its task's id, an exchange is numbered from the start of the log."""
    payload = obj(record.get("payload"))
    return payload.get("type") in ("task_started", "turn_started") and bool(payload.get("turn_id"))


def _codex_stands_alone(records: list[Json]) -> bool:
    kinds = ((record.get("type"), obj(record.get("payload")).get("type")) for record in records)
    return not any(kind == "session_meta" or event == "thread_rolled_back" for kind, event in kinds)


def _starts_gemini(record: Json) -> bool:
    return record.get("type") == "user" and bool(gemini_records.record_turns(Turn(id=""), record))


def _gemini_stands_alone(records: list[Json]) -> bool:
    return not any(
        "$rewindTo" in record
        or "removeIds" in obj(record.get("$patch"))
        or "messages" in obj(record.get("$set", record))
        for record in records
    )


def _starts_copilot(event: Json) -> bool:
    return event.get("type") == "user.message" and not agent_of(event)


def _copilot_stands_alone(events: list[Json]) -> bool:
    """Its sub-agents are in the same log. One may have been started earlier, and so may a call."""
    started, requested = {""}, set[str]()
    for event in events:
        kind, data = string(event.get("type")), obj(event.get("data"))
        call = string(data.get("toolCallId"))
        requested.update(string(one.get("toolCallId")) for one in objects(data.get("toolRequests")))
        agent = agent_of(event) or (call if kind.startswith("subagent.") else "")
        if kind == "subagent.started":
            started.add(agent)
        is_reset = kind in ("session.start", "session.snapshot_rewind")
        is_unasked = kind == "tool.execution_start" and call not in requested
        if is_reset or is_unasked or agent not in started or not event.get("id"):
            return False
    return True


# Cursor's is missing: its turns have no ids, and are told apart by counting their repeats.
LOGS = {
    claude_code.SOURCE: Log(_starts_claude_code, _claude_code_stands_alone, has_header=False),
    codex.SOURCE: Log(_starts_codex, _codex_stands_alone),
    gemini.SOURCE: Log(_starts_gemini, _gemini_stands_alone),
    copilot.SOURCE: Log(_starts_copilot, _copilot_stands_alone),
}
