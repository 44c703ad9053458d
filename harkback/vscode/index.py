"""The index from which the editor lists a workspace's chats."""

from typing import Any

from harkback.vscode import sessions
from harkback.vscode.database import INDEX
from harkback.vscode.log import State
from harkback.vscode.plan import Plan
from harkback.vscode.problems import Problem

PANEL = "panel"
# The editor lists only this many local sessions, the newest. The others' files stay on disk.
MAX_ENTRIES = 400
_REQUIRED = {"sessionId": (str,), "title": (str,), "lastMessageDate": (int, float)}


def entries(plan: Plan) -> dict[str, Any]:
    match plan.value(INDEX):
        case {"entries": dict(found)}:
            return found
    return {}


def entry_in(listed: dict[str, Any], id: str) -> State:
    entry = listed.get(id)
    return entry if isinstance(entry, dict) else {}


def set_entries(plan: Plan, new: dict[str, Any]) -> None:
    index = plan.value(INDEX)
    if new or INDEX in plan.values:
        others = index if isinstance(index, dict) else {}
        plan.set_value(INDEX, others | {"version": 1, "entries": new})


def obstacle(plan: Plan) -> Problem | None:
    """Return the problem that prevents changing the index, if there is one."""
    if plan.database_error:
        advice = "If it is damaged, start the editor once, which replaces it. Then repair."
        return Problem("unreadable-database", str(plan.database_error), advice, automatic=False)
    match plan.value(INDEX):
        case {"version": int(version)} if version > 1:
            found = f"The index has version {version}, and Harkback knows version 1."
            return Problem("newer-index", found, "Upgrade Harkback.", automatic=False)
    return None


def is_well_formed(plan: Plan) -> bool:
    match plan.value(INDEX):
        case {"version": 1, "entries": dict()}:
            return True
    return INDEX not in plan.values


def is_external(key: str, entry: Any) -> bool:
    """Return True for another chat provider's session, which has no file here."""
    return ":/" in key or (isinstance(entry, dict) and bool(entry.get("isExternal")))


def invalid_fields(entry: Any) -> list[str]:
    """Name an entry's invalid fields. Even one makes the editor discard the whole index."""
    fields = entry if isinstance(entry, dict) else {}
    return [name for name, types in _REQUIRED.items() if type(fields.get(name)) not in types]


def entry_for(id: str, state: State, fallback_time: int) -> State:
    last = next(reversed(sessions.requests(state)), {})
    when = sessions.last_message_time(state) or fallback_time
    timing: State = {"created": sessions.first_time(state.get("creationDate")) or when}
    if last:
        ended = [one.get("completedAt") for one in sessions.objects([last.get("modelState")])]
        timing |= {
            "lastRequestStarted": when,
            "lastRequestEnded": sessions.first_time(*ended, when),
        }
    location = state.get("initialLocation")
    return {
        "sessionId": id,
        "title": sessions.title(state),
        "lastMessageDate": when,
        "timing": timing,
        "initialLocation": PANEL if location in (None, "editing-session") else location,
        "hasPendingEdits": False,
        "isEmpty": not sessions.requests(state),
        "isExternal": False,
        "lastResponseState": sessions.reply_state(last),
    }


def newest(listed: dict[str, State]) -> set[str]:
    """Return the ids of the local sessions that the editor will keep in the index."""
    local = [id for id, entry in listed.items() if not is_external(id, entry)]
    return set(sorted(local, key=lambda id: -listed[id]["lastMessageDate"])[:MAX_ENTRIES])
