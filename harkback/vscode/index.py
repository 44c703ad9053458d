"""The index from which the editor lists a workspace's chats."""

from typing import Any

from harkback.textio.json_values import Json, obj
from harkback.vscode import sessions
from harkback.vscode.database import INDEX
from harkback.vscode.plan import Plan
from harkback.vscode.problems import Problem

PANEL = "panel"
# The editor lists only this many local sessions, the newest. The others' files stay on disk.
MAX_ENTRIES = 400
_REQUIRED = {"sessionId": (str,), "title": (str,), "lastMessageDate": (int, float)}


def entries(plan: Plan) -> Json:
    return obj(obj(plan.value(INDEX)).get("entries"))


def local(listed: Json) -> Json:
    return {id: entry for id, entry in listed.items() if not is_external(id, entry)}


def set_entries(plan: Plan, new: Json) -> None:
    if new or INDEX in plan.values:
        plan.set_value(INDEX, obj(plan.value(INDEX)) | {"version": 1, "entries": new})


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
    return ":/" in key or bool(obj(entry).get("isExternal"))


def invalid_fields(entry: Any) -> list[str]:
    """Name an entry's invalid fields. Even one makes the editor discard the whole index."""
    return [name for name, types in _REQUIRED.items() if type(obj(entry).get(name)) not in types]


def entry_for(id: str, state: Json, fallback_time: int) -> Json:
    last = next(reversed(sessions.requests(state)), {})
    when = sessions.last_message_time(state) or fallback_time
    timing: Json = {"created": sessions.first_time(state.get("creationDate")) or when}
    if last:
        ended = sessions.first_time(obj(last.get("modelState")).get("completedAt"), when)
        timing |= {"lastRequestStarted": when, "lastRequestEnded": ended}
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


def newest(listed: dict[str, Json]) -> set[str]:
    """Return the ids of the local sessions that the editor will keep in the index."""
    return set(sorted(local(listed), key=lambda id: -listed[id]["lastMessageDate"])[:MAX_ENTRIES])
