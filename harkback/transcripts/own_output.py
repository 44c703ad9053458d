"""Remove Harkback's own tool calls and context blocks from a transcript.

Otherwise each recall would store its hits again, where a later correction or forget would miss
them, and a `remember` would be stored both as a memory and as a tool call.
"""

import re
from collections.abc import Iterable, Iterator

from harkback.memory.transfer.conversations import Conversation, Part, Turn
from harkback.retrieval.context.render import CLOSING, OPENING
from harkback.transcripts.private import masked

# The prefixes that agents and their plugins give to Harkback's MCP tools.
_OWN_TOOL = re.compile(
    r"mcp__(?:plugin_\w+_)?harkback__|mcp_harkback_|mcp--harkback--|harkback(?:__|\.)"
    # After one such sign, the rest could be part of another server's name. Cline gives each server
    # a random id, so there the tool's name has to do.
    r"|(?:(?:mcp-)?harkback[_/-]|[\w-]+0mcp0)(?:re(?:call|ad|member)|profile|forget|update_memory"
    r"|list_(?:memories|sessions)|scratchpad_[a-z]+)$"
)
_ESCAPED = str.maketrans({"<": "&lt;", ">": "&gt;"})
# Gemini CLI escapes the angle brackets in what a hook adds, and wraps it.
_FORMS = [
    (OPENING, CLOSING),
    (OPENING.translate(_ESCAPED), CLOSING.translate(_ESCAPED)),
]
_EMPTIED_WRAPPER = re.compile(r"<hook_context>\s*</hook_context>")


def removed_from(parts: Iterable[Part]) -> Iterator[Part]:
    awaited: set[tuple[Conversation, str]] = set()
    for conversation, turns in parts:
        yield Part(conversation, [turn for turn in turns if _strip(turn, conversation, awaited)])


def _strip(turn: Turn, conversation: Conversation, awaited: set[tuple[Conversation, str]]) -> bool:
    """Remove Harkback's output from a turn, and return whether anything is left.

    `awaited` holds the calls of Harkback's tools whose results have not been seen yet.
    """
    if turn.kind != "message":
        return True
    if (answered := (conversation, turn.details.get("tool_call_id", ""))) in awaited:
        awaited.remove(answered)
        return False
    calls, text = turn.details.get("tool_calls", ()), without_blocks(turn.text)
    own = {call["id"] for call in calls if _OWN_TOOL.match(call["name"])}
    # In a format without ids, another tool's call may reuse the id of an unanswered call.
    awaited -= {(conversation, call["id"]) for call in calls}
    awaited |= {(conversation, id) for id in own}
    if not own and text == turn.text:
        return True
    turn.text = text.strip()
    if own:
        others = [call for call in calls if call["id"] not in own]
        turn.details = {"tool_calls": others} if others else {}
    return bool(turn.text or turn.details)


def without_blocks(text: str) -> str:
    """Remove the blocks that `Store.context` made. A block never contains its own tags."""
    rest = text
    for opening, closing in _FORMS:
        if opening in rest:
            rest = _without(rest, opening, closing)
    return text if rest == text else _EMPTIED_WRAPPER.sub("", rest)


def _without(text: str, opening: str, closing: str) -> str:
    kept, start, public = [], 0, masked(text)
    while (first := public.find(opening, start)) >= 0:
        if (last := public.find(closing, first)) < 0:
            break
        kept.append(text[start:first])
        start = last + len(closing)
    return "".join([*kept, text[start:]])
