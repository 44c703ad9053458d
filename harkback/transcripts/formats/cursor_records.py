"""Convert one line of a Cursor agent transcript."""

import re
from dataclasses import replace

from harkback.memory.transfer.conversations import Turn
from harkback.textio.json_values import Json, obj
from harkback.transcripts.formats import tags, turns

_INJECTED = (
    *("timestamp", "user_info", "system_reminder", "system_notification", "attached_files"),
    *("additional_data", "open_and_recently_viewed_files", "rules", "git_status", "project_layout"),
    *("agent_transcripts", "agent_skills", "manually_attached_skills", "cursor_commands"),
    *("image_files", "external_links", "hooks_context", "mcp_file_system"),
)
_PICTURES = re.compile(r"\A(?:\[Image\]\s*)+")
_THINKING = re.compile(r"^\[REDACTED\][ \t\r]*$|\[REDACTED\]\Z", re.MULTILINE)


def recognises(record: Json) -> bool:
    has_content = "content" in obj(record.get("message")) and "content" not in record
    return record.get("role") in ("user", "assistant") and has_content


def record_turns(base: Turn, record: Json) -> list[Turn]:
    """Return text and calls as separate turns, which is how the editor's database has them."""
    made = []
    role = "user" if record.get("role") == "user" else "assistant"
    for turn in turns.block_turns(base, role, obj(record.get("message")).get("content")):
        if turn.role == "tool":
            made.append(turn)
            continue
        text = _typed_text(turn.text) if role == "user" else _THINKING.sub("", turn.text).strip()
        made += turns.message(base, role, text)
        if turn.details:
            made.append(replace(turn, text=""))
    return made


def _typed_text(text: str) -> str:
    typed = tags.unwrapped(rest := _PICTURES.sub("", text).strip(), "user_query")
    if typed is None and rest.startswith("<") and rest.endswith("\n</user_query>"):
        typed = tags.inside(rest, "user_query")  # What Cursor put before it is not all in tags.
    return tags.without(text, *_INJECTED) if typed is None else typed
