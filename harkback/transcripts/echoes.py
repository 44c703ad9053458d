"""Leave out of a transcript what Harkback itself put there.

Otherwise each recall would store its hits once more, out of the reach of a later correction or
forget, and a `remember` would be kept both as a memory and as a tool call.
"""

import re
from collections.abc import Iterable, Iterator

from harkback.memory.transfer.conversations import Conversation, Part, Turn
from harkback.retrieval.context.render import CLOSING, OPENING

# As Claude Code, its plugins, Codex and VS Code name the tools of a server called harkback.
_OWN_TOOL = re.compile(r"mcp__(?:plugin_\w+_)?harkback__|mcp_harkback_|harkback(?:__|\.)")


def removed_from(parts: Iterable[Part]) -> Iterator[Part]:
    awaited: set[tuple[Conversation, str]] = set()
    for conversation, turns in parts:
        yield Part(conversation, [turn for turn in turns if _strip(turn, conversation, awaited)])


def _strip(turn: Turn, conversation: Conversation, awaited: set[tuple[Conversation, str]]) -> bool:
    """False if nothing is left of it. `awaited` holds our calls that have no result yet."""
    if turn.kind != "message":
        return True
    if (answered := (conversation, turn.details.get("tool_call_id", ""))) in awaited:
        awaited.remove(answered)
        return False
    calls, text = turn.details.get("tool_calls", ()), _without_blocks(turn.text)
    own = {call["id"] for call in calls if _OWN_TOOL.match(call["name"])}
    # Where a format has no ids, another tool's call may take that of one which went unanswered.
    awaited -= {(conversation, call["id"]) for call in calls}
    awaited |= {(conversation, id) for id in own}
    if not own and text == turn.text:
        return True
    turn.text = text.strip()
    if own:
        others = [call for call in calls if call["id"] not in own]
        turn.details = {"tool_calls": others} if others else {}
    return bool(turn.text or turn.details)


def _without_blocks(text: str) -> str:
    """Those of `Store.context`, which cannot hold their own tags."""
    kept, start = [], 0
    while (opening := text.find(OPENING, start)) >= 0:
        if (closing := text.find(CLOSING, opening)) < 0:
            break
        kept.append(text[start:opening])
        start = closing + len(CLOSING)
    return "".join([*kept, text[start:]])
