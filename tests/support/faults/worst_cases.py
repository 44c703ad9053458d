"""Inputs on which a parser is easily made quadratic. Each grows with its argument."""

from collections.abc import Callable
from typing import Any

from tests.support import agent_transcripts as agents
from tests.support.agent_transcripts import antigravity_step as step
from tests.support.agent_transcripts import blocks
from tests.support.agent_transcripts import copilot_event as event
from tests.support.transcripts import ClaudeLog, Rollout, chatgpt, node, uid

_AIDER = "# aider chat started at 2025-03-14 09:00:00\n#### Why?  \n"
_TASK = blocks("user", "<task>\nWhy?\n</task>", agents.CLINE_DETAILS)


def _gemini(count: int, undo: Callable[[int], Any]) -> list[Any]:
    asked = [agents.gemini_message(n, "user", "Why?", n) for n in range(count)]
    return [agents.gemini_header(), *asked, *map(undo, range(count))]


def _removed_copies(count: int) -> list[Any]:
    """A compression keeps only the first half, whose copies then go one at a time."""
    asked = [agents.gemini_message(n, "user", f"Why {n}?", n) for n in range(2 * count)]
    summary = agents.gemini_message("s", "user", "<state_snapshot>a</state_snapshot>", 0)
    copies = [one | {"id": f"copy{n}"} for n, one in enumerate(asked[:count])]
    removals = [{"$patch": {"removeIds": [one["id"]]}} for one in [summary, *copies[::-1]]]
    return [agents.gemini_header(), *asked, {"$set": {"messages": [summary, *copies]}}, *removals]


def _lost_parents(count: int) -> list[Any]:
    """The chain goes to and fro between the file's halves, with a parent missing at each step."""
    log = ClaudeLog()
    for n in range(2 * count):
        log.user("Why?", uuid=f"u{n}", after=f"u{2 * count - n}" if n < count else "lost")
    log.user("Why?", after=f"u{count}")
    return log.records


def _one_reply(count: int) -> list[Any]:
    log = ClaudeLog()
    for _ in range(count):
        log.reply("word " * 100, id="m")
    return log.records


def _titled_sessions(count: int) -> list[Any]:
    log = ClaudeLog()
    for n in range(count):
        log.records.append({"type": "summary", "leafUuid": log.user("Why?", sessionId=f"s{n}")})
    return log.records


def _rollbacks(count: int) -> list[Any]:
    log = Rollout()
    for _ in range(count):
        log.add("event_msg", type="user_message", message="Why?")
        log.add("event_msg", type="thread_rolled_back", num_turns=1)
    return log.records


Cases = dict[str, tuple[str, Callable[[int], Any]]]
"""By its name, each case's parser and input."""

# A count of the lines that run shows these.
IN_PYTHON: Cases = {
    "rewinds": ("gemini", lambda n: _gemini(n, lambda i: {"$rewindTo": uid(n - 1 - i)})),
    "trims": ("gemini", lambda n: _gemini(n, lambda i: {"$patch": {"removeIds": [uid(i)]}})),
    "removed copies": ("gemini", _removed_copies),
    "edited steps": (
        "antigravity",
        lambda n: [step(i // 2, "USER_INPUT", "Why?", i) for i in range(2 * n)],
    ),
    "unasked results": (
        "cline-task",
        lambda n: [
            _TASK,
            blocks("assistant", "<read_file></read_file>" * n),
            blocks("user", *["[list_files] Result: a"] * n),
        ],
    ),
    "a long array": ("TOML", lambda n: "a = [\n" + "1,\n" * n + "]\n"),
}
IN_PATTERNS: Cases = {
    "a diff's name": ("shell", lambda n: "--- " + "a" * n),
    "a citation": (
        "chatgpt",
        lambda n: [chatgpt({"a": node("assistant", "\ue200" + "a" * n, "root", 0)}, "a")],
    ),
    "feedback": (
        "cline-task",
        lambda n: [_TASK, blocks("user", "[a] Result: The user " + "feedback" * (n // 4))],
    ),
    "an edit's name": ("aider", lambda n: f"{_AIDER}> Applied edit to a{' ' * n}b  \n"),
    "a dotted key": ("TOML", lambda n: "a." * n + "a = 1"),
}
IN_SCANS: Cases = {
    "trailing commas": ("JSONC", lambda n: '{"a": [' + "[1,], " * n + "]}"),
    "many dates": ("date phrases", lambda n: "today " * n),
    "a long folder": ("shell", lambda n: f"cd {'a/' * n}; cat {'b ' * n}"),
}
# The repeated step of these is so fast that it shows only in megabytes.
WHEN_LARGE: Cases = {
    "lost parents": ("claude-code", _lost_parents),
    "here-documents": ("shell", lambda n: "cat <<E " * n),
    "one reply": ("claude-code", _one_reply),
    "titled sessions": ("claude-code", _titled_sessions),
    "rollbacks": ("codex", _rollbacks),
    "snapshots": (
        "copilot",
        lambda n: [
            event(kind, i, content="Why?", upToEventId="lost")
            for i in range(n)
            for kind in ("user.message", "session.snapshot_rewind")
        ],
    ),
}
