"""Convert one event of Copilot CLI."""

from harkback.memory.transfer.conversations import Turn
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats import tags, turns
from harkback.transcripts.formats.fields import first_of, string

_TELLING = ("session.start", "user.message", "assistant.message", "tool.execution_complete")
_TYPED_BY = (None, "", "user")
_SENT_BY = ("agent-", "skill-", "system")


def recognises(record: Json) -> bool:
    return record.get("type") in _TELLING and isinstance(record.get("data"), dict)


def agent_of(event: Json) -> str:
    """Return the sub-agent that an event is from. Older versions name the call that began it."""
    return string(event.get("agentId") or obj(event.get("data")).get("parentToolCallId"))


def unknown_in(event: Json) -> str | None:
    """Describe an event that may hold words, in a form that `record_turns` does not read."""
    kind, data = string(event.get("type")), obj(event.get("data"))
    source = data.get("source")
    if kind not in ("user.message", "assistant.message"):
        return kind if kind.startswith("user.") else None
    if not (isinstance(data.get("content"), str | list) or data.get("toolRequests")):
        return f"{kind} without content"
    is_known = source in _TYPED_BY or string(source).startswith(_SENT_BY)
    return f"{kind} from {source}" if kind == "user.message" and not is_known else None


def record_turns(base: Turn, event: Json) -> list[Turn]:
    kind, data = event.get("type"), obj(event.get("data"))
    text = turns.text_of(data.get("content"))
    if kind == "user.message":
        is_typed = data.get("source") in _TYPED_BY and not data.get("isAutopilotContinuation")
        is_task = agent_of(event) and string(data.get("source")).startswith("agent-")
        text = tags.without(text, "system_reminder", "system_notification", "skill-context")
        return turns.message(base, "user", text if is_typed or is_task else "")
    if kind == "assistant.message":
        calls = [
            turns.call(call.get("toolCallId"), call.get("name"), call.get("arguments"))
            for call in objects(data.get("toolRequests"))
        ]
        return turns.message(base, "assistant", text, calls)
    if kind == "tool.execution_complete":
        outcome = first_of(data, "result", "error")
        if isinstance(outcome, dict):
            outcome = first_of(outcome, "content", "text_result_for_llm", "message")
        status = "error" if data.get("success") is False else "success"
        return [turns.result(base, data.get("toolCallId"), outcome, status)]
    return []
