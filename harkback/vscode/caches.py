"""Keep the sidebar's caches and the last-open session (the memento) consistent with the index.

The caches also hold the rows of other chat providers, which are never changed.
"""

import base64
import re
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote

from harkback.textio.json_values import Json, obj, objects
from harkback.vscode import index, sessions
from harkback.vscode.database import INDEX, MEMENTO, MODEL_CACHE, NAMES, STATE_CACHE
from harkback.vscode.locations import EMPTY_WINDOW
from harkback.vscode.plan import Plan
from harkback.vscode.problems import Problem, quantity

_SCHEME = "vscode-chat-session"
_LOCAL = re.compile(rf"{_SCHEME}://local/(.+)")
_ROW_FAILED, _ROW_COMPLETED = 0, 1


def local_id(uri: Any) -> str | None:
    """Return the session id in a URI (a string or an object), or None for another provider's."""
    if isinstance(uri, dict):
        uri = f"{uri.get('scheme')}://{uri.get('authority')}{uri.get('path')}"
    if not (match := _LOCAL.fullmatch(str(uri))):
        return None
    try:
        return base64.urlsafe_b64decode(f"{unquote(match[1])}==").decode()
    except ValueError:
        return match[1]


def row_id(row: Json) -> str | None:
    return local_id(row.get("resource"))


def sync(plan: Plan, wanted: Collection[str], gone: Collection[str]) -> list[Problem]:
    """Add cache rows for the `wanted` sessions, and remove all references to those `gone`."""
    entries = index.entries(plan)
    shown = {id: entry for id, entry in entries.items() if _is_shown(id, entry) and id not in gone}
    problems = (
        _rebuild_models(plan, {id: shown[id] for id in wanted if id in shown}, gone),
        _clean_states(plan, gone),
        _repoint_memento(plan, shown, gone),
    )
    return [problem for problem in problems if problem]


def referenced(plan: Plan) -> set[str]:
    """Return the ids of all local sessions that a cache or the memento refers to."""
    rows = [row for key in (MODEL_CACHE, STATE_CACHE) for row in objects(plan.value(key))]
    return {id for id in [*map(row_id, rows), *_last_open_ids(plan).values()] if id}


def _rebuild_models(plan: Plan, wanted: dict[str, Json], gone: Collection[str]) -> Problem | None:
    if MODEL_CACHE not in plan.values:
        # A missing cache is not a problem. Each empty window keeps its own, in its own database.
        if wanted and INDEX in plan.changed_values and plan.workspace.id != EMPTY_WINDOW:
            plan.set_value(MODEL_CACHE, [_model_row(*item) for item in wanted.items()])
        return None
    rows = plan.value(MODEL_CACHE)
    kept = _without(rows, gone)
    present = set(map(row_id, kept))
    added = [_model_row(id, entry) for id, entry in wanted.items() if id not in present]
    if kept + added == rows:
        return None
    plan.set_value(MODEL_CACHE, kept + added)
    found = _describe(NAMES[MODEL_CACHE], rows, kept, len(added))
    return Problem("model-cache", found, "Rebuild its local rows from the index.")


def _clean_states(plan: Plan, gone: Collection[str]) -> Problem | None:
    rows = plan.value(STATE_CACHE)
    if STATE_CACHE not in plan.values or (kept := _without(rows, gone)) == rows:
        return None
    plan.set_value(STATE_CACHE, kept)
    found = _describe(NAMES[STATE_CACHE], rows, kept, 0)
    return Problem("state-cache", found, "Keep the rows of sessions that exist.")


def _repoint_memento(plan: Plan, shown: dict[str, Json], gone: Collection[str]) -> Problem | None:
    dangling = [name for name, id in _last_open_ids(plan).items() if id in gone]
    if not dangling:
        return None
    memento = plan.value(MEMENTO)
    latest = max(shown, key=lambda id: shown[id]["lastMessageDate"], default=None)
    for name in dangling:
        if latest is None:
            del memento[name]
        elif name == "sessionId":
            memento[name] = latest
        else:
            path = f"/{_encoded(latest)}"
            memento[name] = {"$mid": 1, "scheme": _SCHEME, "authority": "local", "path": path}
    plan.set_value(MEMENTO, memento)
    action = "Start on a new chat." if latest is None else f"Start on the latest, {latest}."
    return Problem("last-session", "The chat that the editor would reopen does not exist.", action)


def _last_open_ids(plan: Plan) -> dict[str, str | None]:
    memento = obj(plan.value(MEMENTO))
    former = memento.get("sessionId")
    is_local = isinstance(former, str) and not index.is_external(former, None)
    return {
        "sessionId": former if is_local else None,
        "sessionResource": local_id(memento.get("sessionResource")),
    }


def _is_shown(id: str, entry: Any) -> bool:
    if index.is_external(id, entry) or index.invalid_fields(entry):
        return False
    return not entry.get("isEmpty") and entry.get("initialLocation", index.PANEL) == index.PANEL


def _model_row(id: str, entry: Json) -> Json:
    failed = entry.get("lastResponseState") == sessions.FAILED
    return {
        "providerType": "local",
        "providerLabel": "Local",
        "resource": f"{_SCHEME}://local/{_encoded(id)}",
        "icon": "vm",
        "label": entry["title"],
        "status": _ROW_FAILED if failed else _ROW_COMPLETED,
        "timing": entry.get("timing") or {"created": entry["lastMessageDate"]},
    }


def _without(rows: Any, gone: Collection[str]) -> list[Json]:
    return [row for row in objects(rows) if row_id(row) not in gone]


def _describe(name: str, rows: Any, kept: list[Json], lacking: int) -> str:
    if not isinstance(rows, list):
        return f"The {name} cannot be read."
    stale = len(rows) - len(kept)
    parts = [f"lacks {quantity(lacking, 'session')}"] if lacking else []
    parts += [f"has {quantity(stale, 'row')} for no session"] if stale else []
    return f"The {name} {' and '.join(parts)}."


def _encoded(id: str) -> str:
    return base64.urlsafe_b64encode(id.encode("utf-8", "replace")).decode().rstrip("=")
