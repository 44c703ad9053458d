"""Read the fields of a session's state, trusting none of them to have the right type."""

from typing import Any

from harkback.textio.json_values import Json, objects

PENDING, COMPLETE, CANCELLED, FAILED, NEEDS_INPUT = range(5)
CURRENT_VERSION = 3
UNTITLED = "New Chat"
LOST_MESSAGE = "[This message was lost.]"  # Harkback's own placeholder, not the user's text.
REQUIRED: dict[str, tuple[type, ...]] = {
    "sessionId": (str,),
    "creationDate": (int, float),
    "responderUsername": (str,),
    "requests": (list,),
}
_TITLE_LENGTH = 200
_YEAR_3000 = 32_503_680_000_000


def requests(state: Json) -> list[Json]:
    return objects(state.get("requests"))


def request_ids(array: Any) -> list[str]:
    ids = (request.get("requestId") for request in objects(array))
    return [id for id in ids if isinstance(id, str)]


def missing_fields(state: Json) -> list[str]:
    missing = [name for name, types in REQUIRED.items() if type(state.get(name)) not in types]
    return ["sessionId", *missing] if state.get("sessionId") == "" else missing


def is_valid(state: Json) -> bool:
    return not missing_fields(state) and all(
        isinstance(request, dict) and "message" in request for request in state["requests"]
    )


def has_text(state: Json) -> bool:
    return any(map(prompt, requests(state)))


def prompt(request: Json) -> str:
    match request.get("message"):
        case str(text) | {"text": str(text)} if text:
            return "" if text == LOST_MESSAGE else text
        case {"parts": parts}:
            return "".join(p["text"] for p in objects(parts) if isinstance(p.get("text"), str))
    return ""


def reply(request: Json) -> str:
    """Return the response's Markdown, without its tool calls and edits."""
    response = request.get("response")
    return "".join(map(_markdown, response if isinstance(response, list) else [response]))


def reply_state(request: Json) -> int:
    match request.get("modelState"):
        case {"value": int(value)} if PENDING <= value <= NEEDS_INPUT:
            return value
    return CANCELLED if request.get("isCanceled") else COMPLETE


def version(state: Json) -> int | None:
    found = state.get("version", 1 if state else None)
    return found if isinstance(found, int) else None


def title(state: Json) -> str:
    named = [state.get("customTitle"), state.get("computedTitle")]
    opening = [prompt(first).split("\n")[0][:_TITLE_LENGTH] for first in requests(state)[:1]]
    return next((text for text in named + opening if text and isinstance(text, str)), UNTITLED)


def last_message_time(state: Json) -> int | None:
    times = [request.get("timestamp") for request in reversed(requests(state))]
    return first_time(*times, state.get("lastMessageDate"), state.get("creationDate"))


def first_time(*values: Any) -> int | None:
    """Return the first value that is a plausible time in epoch milliseconds."""
    return next((int(v) for v in values if type(v) in (int, float) and 0 < v < _YEAR_3000), None)


def _markdown(part: Any) -> str:
    match part:
        case {"kind": "markdownContent" | "markdownVuln", "content": {"value": str(text)}}:
            return text
        case {"kind": "inlineReference", "name": str(name)} | {
            "inlineReference": {"name": str(name)}
        }:
            return f"`{name}`"
        case {"inlineReference": {"path": str(path)} | {"uri": {"path": str(path)}}}:
            return f"`{path.rpartition('/')[2]}`"
        case {"kind": _}:
            return ""
        case str(text) | {"value": str(text)}:
            return text
    return ""
