"""Repair a session's state in place, leaving unknown fields unchanged."""

from harkback.textio.json_values import Json, obj, objects
from harkback.vscode import sessions
from harkback.vscode.problems import Problem, quantity

_RESPONDER = "GitHub Copilot"
_INPUT_FIELDS = ("attachments", "mode", "selectedModel", "inputText", "selections", "contrib")


def repair_state(state: Json, id: str, fallback_time: int) -> list[Problem]:
    """Repair the state and return its problems. `fallback_time` dates a session with no times."""
    problems = (
        _add_missing_fields(state, id, fallback_time),
        _repair_requests(state),
        _migrate_input_state(state),
        _cancel_pending_replies(state, fallback_time),
    )
    return [problem for problem in problems if problem]


def add_required(state: Json, id: str, fallback_time: int) -> list[str]:
    """Add any missing fields that the editor requires, and return their names."""
    times = [request.get("timestamp") for request in sessions.requests(state)]
    defaults = {
        "sessionId": id,
        "creationDate": sessions.first_time(*times, state.get("lastMessageDate")) or fallback_time,
        "responderUsername": _RESPONDER,
        "requests": [],
    }
    added = {name: defaults[name] for name in sessions.missing_fields(state)}
    if "version" not in state and "customTitle" in state:
        added["version"] = sessions.CURRENT_VERSION  # The editor drops the title of version 1.
    state |= added
    return list(added)


def _add_missing_fields(state: Json, id: str, fallback_time: int) -> Problem | None:
    is_early_form = state.keys().isdisjoint({"version", "sessionId", "creationDate", "customTitle"})
    if is_early_form and sessions.missing_fields(state) == ["sessionId", "creationDate"]:
        return None  # Exports and the oldest sessions have neither, and the editor supplies both.
    if added := add_required(state, id, fallback_time):
        found = f"The session has no valid {', '.join(added)}."
        return Problem("missing-fields", found, "Add what is missing.")
    return None


def _repair_requests(state: Json) -> Problem | None:
    kept = [request for request in sessions.requests(state) if request]
    broken = len(state["requests"]) - len(kept) + sum(map(_repair_request, kept))
    if not broken:
        return None
    state["requests"] = kept
    found = f"The editor cannot load {quantity(broken, 'request')}, and so shows an empty chat."
    return Problem("broken-requests", found, "Close the gaps, and mark each lost message.")


def _repair_request(request: Json) -> bool:
    repaired: Json = {}
    message, response = request.get("message"), request.get("response")
    match message:
        case str() | {"text": str(), "parts": list()}:
            pass
        case _:
            text = sessions.prompt(request) or sessions.LOST_MESSAGE
            parts = objects(obj(message).get("parts")) or [_text_part(text)]
            repaired["message"] = obj(message) | {"text": text, "parts": parts}
    if isinstance(response, list) and None in response:
        repaired["response"] = [part for part in response if part is not None]
    request |= repaired
    return bool(repaired)


def _text_part(text: str) -> Json:
    length = len(text.encode("utf-16-le", "surrogatepass")) // 2  # As JavaScript counts.
    place = {"startLineNumber": 1, "startColumn": 1, "endLineNumber": 1, "endColumn": length + 1}
    span = {"start": 0, "endExclusive": length}
    return {"kind": "text", "text": text, "range": span, "editorRange": place}


def _migrate_input_state(state: Json) -> Problem | None:
    nested = obj(state.get("inputState"))
    names = [name for name in _INPUT_FIELDS if name in state and name not in nested]
    if not names:
        return None
    blank: Json = {"attachments": [], "inputText": "", "selections": [], "contrib": {}}
    draft = blank | {"mode": "agent"} | nested | {name: state.pop(name) for name in names}
    if isinstance(draft["mode"], str):
        draft["mode"] = {"id": draft["mode"], "kind": draft["mode"]}
    state["inputState"] = draft
    found = f"The unsent draft ({', '.join(names)}) lies where the editor does not look."
    return Problem("old-input-state", found, "Move it into inputState.")


def _cancel_pending_replies(state: Json, fallback_time: int) -> Problem | None:
    unsettled = (sessions.PENDING, sessions.NEEDS_INPUT)
    stuck = [r for r in sessions.requests(state) if sessions.reply_state(r) in unsettled]
    if not stuck:
        return None
    for request in stuck:
        ended = sessions.first_time(request.get("timestamp")) or fallback_time
        # Cancelled, as the editor would mark it. Calling it complete would falsify the history.
        request["modelState"] |= {"value": sessions.CANCELLED, "completedAt": ended}
    found = f"Still marked as pending: {quantity(len(stuck), 'reply', 'replies')}."
    return Problem("pending-reply", found, "Mark as cancelled, and keep the text so far.")
