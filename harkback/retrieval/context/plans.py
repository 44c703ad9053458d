"""Read what is still open on the plan that Claude Code or Codex kept in a chat, with its tools."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from harkback.storage import RecordRow, Sql, Transaction, all_of
from harkback.storage.selection import any_of
from harkback.storage.tables.records import page_of_records
from harkback.textio import well_formed

# These tools write a whole plan at once. Each has the name of its list, and of an item's text.
_WHOLE_PLANS = {"TodoWrite": ("todos", "content"), "update_plan": ("plan", "step")}
_UPDATE = "TaskUpdate"
# Only its result tells the number of a new task.
_CREATED = re.compile(r"Task #(\d+) created successfully: (.+)")
_ABOUT_A_PLAN = any_of(
    Sql("r.role = 'tool' AND r.text LIKE ?", ("Task #% created successfully: %",)),
    *(Sql("r.details LIKE ?", (f'%"name":"{name}"%',)) for name in (*_WHOLE_PLANS, _UPDATE)),
)
_MESSAGES_READ = 100


def open_items(tx: Transaction, messages: Sql) -> tuple[RecordRow, list[str]] | None:
    """Return the last message that changed the plan, and the items that are not done."""
    rows = page_of_records(
        tx, all_of(messages, _ABOUT_A_PLAN), "r.position DESC", _MESSAGES_READ, 0
    )
    items = _replayed(reversed(rows))
    return (rows[0], items) if items else None


def _replayed(messages: Iterable[RecordRow]) -> list[str]:
    items: dict[object, str] = {}
    for message in messages:
        if created := _CREATED.match(message.text):
            items[created[1]] = created[2]
        for call in message.details.get("tool_calls", ()):
            arguments = _arguments(call)
            if call["name"] in _WHOLE_PLANS:
                items = dict(enumerate(_listed(arguments, *_WHOLE_PLANS[call["name"]])))
            elif call["name"] == _UPDATE and arguments.get("status") in ("completed", "deleted"):
                items.pop(str(arguments.get("taskId")), None)
    return list(items.values())


def _arguments(call: dict[str, Any]) -> dict[str, Any]:
    try:
        given = call["arguments"]
        parsed = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):  # A model's arguments need not be JSON.
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _listed(arguments: dict[str, Any], name: str, text: str) -> Iterator[str]:
    for item in items if isinstance(items := arguments.get(name), list) else ():
        if isinstance(item, dict) and item.get("status") in ("pending", "in_progress"):
            yield well_formed(str(item.get(text, "")))
