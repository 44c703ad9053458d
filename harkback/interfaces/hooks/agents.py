"""What each agent's hooks are called, what they are sent, and how they answer."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from harkback.textio.json_values import Json
from harkback.transcripts.formats.fields import safe_id, string
from harkback.transcripts.recent import tail


class Step(Enum):
    """What Harkback can do at an event."""

    BRIEF = auto()
    RECALL = auto()
    CAPTURE = auto()
    CAPTURE_SUB_AGENT = auto()
    COMPACT = auto()
    END = auto()

    @property
    def seconds(self) -> float:
        """The time limit, from the start of the process."""
        return {Step.BRIEF: 2, Step.RECALL: 0.95, Step.COMPACT: 10, Step.END: 3}.get(self, 30)


def _hook_specific_output(event: str, context: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}


def _has_last_reply(event: Json, transcript: Path) -> bool:
    reply = string(event.get("last_assistant_message") or event.get("prompt_response"))
    ending, written = reply.strip().rpartition("\n")[2][-40:], tail(transcript)
    return any(json.dumps(ending, ensure_ascii=plain)[1:-1] in written for plain in (False, True))


@dataclass(frozen=True, kw_only=True)
class Agent:
    name: str
    """Also the source of its imported chats."""
    title: str
    events: Mapping[str, Step]
    chat_field: str = "session_id"
    folder_field: str = "cwd"
    folder_variable: str = ""
    """Names the folder where the chat began, if the event's folder moves with the agent."""
    transcript_field: str = "transcript_path"
    """Holds the transcript's path, or the chat itself."""
    usual_transcript: Callable[[str], Path] | None = None
    """Finds a chat's transcript by its id, for events that lack the field."""
    is_written: Callable[[Json, Path], bool] = _has_last_reply
    """Tells whether the transcript has caught up with the event."""
    answer: Callable[[str, str], Json] = _hook_specific_output
    resumes_with_briefing: bool = True
    """Whether a resumed chat still holds the briefing from its start."""
    captures_in_background: bool = False
    is_foreign: Callable[[Json], bool] = lambda _: False
    """Tells an event from another program, which has loaded this agent's hooks as its own."""

    def chat_id(self, event: Json) -> str:
        return f"{self.name}:{safe_id(event.get(self.chat_field))}"

    def folders(self, event: Json) -> list[str]:
        """Return the chat's folder, or each folder of an editor's workspace."""
        given = os.environ.get(self.folder_variable) or event.get(self.folder_field)
        named = map(string, given if isinstance(given, list) and given else [given])
        # On Windows, Cursor puts a slash before the drive.
        return [os.path.abspath(re.sub("^/(?=[A-Za-z]:)", "", folder)) for folder in named]


def agent_home(variable: str, usual: str) -> Path:
    """Return an agent's own folder, which an environment variable may move."""
    chosen = os.environ.get(variable)
    return Path(chosen).expanduser().absolute() if chosen else Path.home() / usual


def _is_not_claude_code(event: Json) -> bool:
    # Cursor sends the first two. VS Code and Copilot CLI stamp their events, and it does not.
    theirs = ("cursor_version", "workspace_roots", "timestamp", "hookEventName")
    project = os.environ.get("CONTINUE_PROJECT_DIR")
    is_continue = project and project == os.environ.get("CLAUDE_PROJECT_DIR")
    return bool(is_continue) or not event.keys().isdisjoint(theirs)


def _copilot_transcript(id: str) -> Path:
    return agent_home("COPILOT_HOME", ".copilot") / "session-state" / id / "events.jsonl"


def _is_newer_than_event(event: Json, transcript: Path) -> bool:
    milliseconds = event.get("timestamp")
    return not isinstance(milliseconds, int) or transcript.stat().st_mtime * 1000 >= milliseconds


_CLAUDE_CODE_EVENTS = {
    "SessionStart": Step.BRIEF,
    "UserPromptSubmit": Step.RECALL,
    "Stop": Step.CAPTURE,
    "SubagentStop": Step.CAPTURE_SUB_AGENT,
    "PreCompact": Step.COMPACT,
    "SessionEnd": Step.END,
}

CLAUDE_CODE = Agent(
    name="claude-code",
    title="Claude Code",
    events=_CLAUDE_CODE_EVENTS,
    folder_variable="CLAUDE_PROJECT_DIR",
    captures_in_background=True,
    is_foreign=_is_not_claude_code,
)
# `codex exec` kills a background hook as it exits, and older versions skip one.
CODEX = Agent(name="codex", title="Codex", events=_CLAUDE_CODE_EVENTS)
GEMINI = Agent(
    name="gemini",
    title="Gemini CLI",
    # PreCompress is left out: it fires before every request, whether or not that compresses.
    events={
        "SessionStart": Step.BRIEF,
        "BeforeAgent": Step.RECALL,
        "AfterAgent": Step.CAPTURE,
        "SessionEnd": Step.END,
    },
    folder_variable="GEMINI_PROJECT_DIR",
    resumes_with_briefing=False,
)
# Its events come from our own plugin, `connect/opencode_plugin.js`.
OPENCODE = Agent(
    name="opencode",
    title="OpenCode",
    events={
        "session.started": Step.BRIEF,
        "chat.message": Step.RECALL,
        "session.idle": Step.CAPTURE,
        "session.compacting": Step.COMPACT,
    },
    transcript_field="chat",
    answer=lambda _, context: {"context": context},
    captures_in_background=True,
)
COPILOT = Agent(
    name="copilot",
    title="Copilot CLI",
    events={
        "sessionStart": Step.BRIEF,
        "userPromptSubmitted": Step.RECALL,
        "agentStop": Step.CAPTURE,
        "preCompact": Step.COMPACT,
        "sessionEnd": Step.END,
    },
    chat_field="sessionId",
    folder_variable="COPILOT_PROJECT_DIR",
    transcript_field="transcriptPath",
    usual_transcript=_copilot_transcript,
    is_written=_is_newer_than_event,
    answer=lambda _, context: {"additionalContext": context},
    resumes_with_briefing=False,
    # VS Code loads the same files, and names its events in the input.
    is_foreign=lambda event: "hook_event_name" in event or "hookEventName" in event,
)
CURSOR = Agent(
    name="cursor",
    title="Cursor",
    events={
        "sessionStart": Step.BRIEF,
        "beforeSubmitPrompt": Step.RECALL,
        "stop": Step.CAPTURE,
        "preCompact": Step.COMPACT,
        "sessionEnd": Step.END,
    },
    chat_field="conversation_id",
    folder_field="workspace_roots",
    answer=lambda _, context: {"continue": True, "additional_context": context},
)

AGENTS = {agent.name: agent for agent in (CLAUDE_CODE, CODEX, GEMINI, OPENCODE, COPILOT, CURSOR)}
