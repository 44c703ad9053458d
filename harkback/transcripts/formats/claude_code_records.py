"""Convert one record of a Claude Code transcript. Many user records were not typed by a person."""

import re
from dataclasses import replace

from harkback.memory.transfer.conversations import Turn
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats import tags, turns
from harkback.transcripts.formats.fields import first_of, label, safe_id, string
from harkback.transcripts.formats.trees import Shape
from harkback.transcripts.private import masked

_INJECTED = r"<(system-reminder|ide_[a-z_]+|user-prompt-submit-hook|session-start-hook)>"
_LEADING = re.compile(rf"\s*{_INJECTED}.*?</\1>\s*", re.DOTALL)
_REMINDER, _REMINDER_END = "<system-reminder>", "</system-reminder>"
_NOTICE = re.compile(
    r"\s*(?:<(?:command-(?:name|message|args)|local-command-[a-z]+|bash-(?:input|stdout|stderr)"
    r"|(?:task|bash|agent)-notification|(?:teammate|cross-session)-message|user-memory-input"
    r"|tick|post-tool-use-hook)[ >]"
    r"|\[Request interrupted by user|\[Image: (?:source|original)"
    r"|Operation stopped by hook|[A-Z]\w+(?::\w+)? (?:hook feedback:|operation blocked by hook)"
    r"|Caveat: The messages below were generated|Unknown (?:slash command|skill): "
    r"|This session is being continued from a previous conversation)"
)
_COMMAND = re.compile(r"\s*<(?:command-(?:name|message|args)|user-memory-input)>")
_NOT_TYPED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly")


def _content_of(record: Json) -> object:
    message = record.get("message")
    return message.get("content") if isinstance(message, dict) else message


def shape_of(record: Json) -> Shape:
    if record.get("type") != "user":
        return "reply" if _is_reply(record) else "other"
    if any(block.get("type") == "tool_result" for block in objects(_content_of(record))):
        return "result"
    # A command is a notice even with words after it, since it may be anywhere in the tree.
    texts = _users_texts(record, _content_of(record))
    return "prompt" if any(not _NOTICE.match(text) for text in texts) else "notice"


def lacks_content(record: Json) -> bool:
    is_message = record.get("type") in ("user", "assistant")
    return is_message and not isinstance(_content_of(record), str | list)


def record_turns(base: Turn, record: Json) -> list[Turn]:
    kind, content = record.get("type"), _content_of(record)
    if _is_reply(record):
        return turns.numbered(list(turns.block_turns(base, "assistant", content)))
    if kind == "user":
        results = [turn for turn in turns.block_turns(base, "user", content) if turn.role == "tool"]
        for turn in results:
            turn.text = _without_injected(turn.text)
        return turns.numbered(results + turns.message(base, "user", _typed_text(record, content)))
    if kind == "system" and record.get("subtype") == "local_command":
        return turns.message(base, "user", _command(string(record.get("content"))))
    queued = obj(record.get("attachment"))
    if queued.get("type") == "queued_command" and queued.get("commandMode") in (None, "prompt"):
        return turns.message(base, "user", _typed_text(queued, queued.get("prompt")))
    return []


def agent_name(agent_id: object) -> str:
    return f"agent-{safe_id(agent_id)}"


def delegated(base: Turn, session_id: str, record: Json, tool_input: Json) -> list[Turn]:
    """Return the delegation that a tool's result reports, if any."""
    outcome = obj(record.get("toolUseResult"))
    if not safe_id(outcome.get("agentId")):
        return []
    name = agent_name(outcome["agentId"])
    summary = turns.text_of(outcome.get("content")) or None
    status = {"completed": "completed", "async_launched": "running"}.get(
        string(outcome.get("status")) or "completed", "failed"
    )
    task = string(outcome.get("prompt")) or string(tool_input.get("prompt"))
    tier = label(outcome.get("agentType") or tool_input.get("subagent_type"))
    base = replace(base, id=f"{session_id}/{name}")
    return [turns.delegation(base, name, task, status, summary=summary, to_tier=tier)]


def _is_reply(record: Json) -> bool:
    is_notice = obj(record.get("message")).get("model") == "<synthetic>"
    return record.get("type") == "assistant" and not (is_notice or record.get("isApiErrorMessage"))


def _typed_text(record: Json, content: object) -> str:
    texts = _users_texts(record, content)
    if record.get("sourceToolUseID"):  # The model runs commands too, through a tool.
        texts = [text for text in texts if not _COMMAND.match(text)]
    typed = (_command(text) if _NOTICE.match(text) else text for text in texts)
    return "\n\n".join(filter(None, typed))


def _command(echo: str) -> str:
    """Return a command as it was typed, if any words came after it."""
    if not _COMMAND.match(echo):
        return ""
    holders = "command-args", "user-memory-input"
    found = dict(tags.split(echo, "command-name", *holders, wrappers=holders)[1])
    name, words = found.get("command-name", ""), first_of(found, *holders)
    return f"/{name.removeprefix('/')} {words}" if name and words else string(words)


def _users_texts(record: Json, content: object) -> list[str]:
    origin = obj(record.get("origin")).get("kind")
    if origin not in (None, "human") or any(map(record.get, _NOT_TYPED)):
        return []
    return list(filter(None, map(_without_injected, turns.text_blocks(content))))


def _without_injected(text: str) -> str:
    """Strip injected tags from both ends. A tag in the middle is someone writing about it."""
    start, public = 0, masked(text)
    while leading := _LEADING.match(public, start):
        start = leading.end()
    stop = len(text)
    while (end := public.rfind(_REMINDER_END, start, stop)) >= 0:
        opening = public.rfind(_REMINDER, start, end)
        if opening < 0 or text[end + len(_REMINDER_END) : stop].strip():
            break
        stop = opening
    return text[start:] if stop == len(text) else text[start:stop].rstrip()
