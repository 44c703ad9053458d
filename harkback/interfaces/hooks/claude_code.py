"""Claude Code's hooks: one command, which reads the event from its standard input."""

import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harkback import Store
from harkback.core.location import is_server
from harkback.errors import InvalidInputError
from harkback.interfaces.connect import token_files
from harkback.interfaces.connect.stores import PERSONAL, open_store, store_name
from harkback.interfaces.hooks.running import Run
from harkback.memory import hooks
from harkback.models.lazy import StillLoadingError
from harkback.textio import decode, well_formed
from harkback.transcripts.api import import_transcripts
from harkback.transcripts.formats.fields import safe_id, string
from harkback.transcripts.projects import recorded_prefix
from harkback.transcripts.recent import last_messages, tail

# The prompt hook has one second. What the search leaves is for ranking and for exiting.
_SECONDS_TO_SEARCH = 0.8
_SECONDS_TO_RANK = 0.15
_SECONDS_TO_OPEN = 1.5
_SECONDS_FOR_THE_LAST_REPLY = 0.5
_SECONDS_TO_EMBED = 5.0
_ERRORS_LOGGED = 3
_MORE_PATIENCE = "If that is common, give `harkback connect` more --patience."
_NO_JUDGE = "Relevance was judged without the second model"
_RESUMES = "The next capture goes on from there, and so does `harkback import --discover`."


@dataclass(frozen=True)
class Call:
    """One run of the hook."""

    run: Run
    event: dict[str, Any]
    location: str | Path
    space: str | None
    token_file: Path | None
    given_prefixes: Sequence[str]
    redact: bool

    def chat_id(self, store: Store) -> str:
        return hooks.within_reach(store, f"claude-code:{safe_id(self.event.get('session_id'))}")

    def prefixes(self, store: Store) -> list[str]:
        prefixes = [recorded_prefix(project_of(self.event)), *(self.given_prefixes or [PERSONAL])]
        return list(dict.fromkeys(hooks.within_reach(store, prefix) for prefix in prefixes))

    def text(self, field: str) -> str:
        if not isinstance(value := self.event.get(field), str):
            raise InvalidInputError(f"Its input has no {field}. Check the version of Claude Code.")
        return well_formed(value)

    def open(self, *, create: bool = False) -> Store:
        file = self.token_file
        token = token_files.read(file) if file else token_files.from_environment()
        return open_store(self.location, self.space, token, create=create)

    def add_context(self, text: str) -> None:
        if text:
            added = {"hookEventName": self.run.event, "additionalContext": text}
            self.run.output = json.dumps({"hookSpecificOutput": added}) + "\n"


def read_event(data: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(decode(data)), dict) and "hook_event_name" in event:
            return event
    # The input is not quoted, since erasing a record would not reach the log.
    raise InvalidInputError("Its input is not a JSON object with a hook_event_name.")


def project_of(event: dict[str, Any]) -> str:
    """Return the folder where the conversation began. The event's `cwd` moves with the agent."""
    return os.path.abspath(os.environ.get("CLAUDE_PROJECT_DIR") or string(event.get("cwd")))


def serve(call: Call) -> None:
    call.run.store = store_name(call.location)
    if hook := HOOKS.get(call.run.event):
        call.run.allow(hook.seconds, f"It ran out of time. {_MORE_PATIENCE}")
        hook.serve(call)


def _at_start(call: Call) -> None:
    if call.event.get("source") not in ("resume", "fork"):  # These have had their briefing.
        with call.open() as store:
            call.add_context(hooks.briefing(store, call.prefixes(store), call.chat_id(store)))


def _before_prompt(call: Call) -> None:
    prompt = call.text("prompt").replace("\0", " ").strip()
    if prompt.startswith("/") and "/" not in prompt.split()[0][1:]:  # A command, and no path.
        prompt = "".join(prompt.split(None, 1)[1:])
    if not prompt:
        return
    run, is_late = call.run, call.run.started_late
    until = run.began + _SECONDS_TO_SEARCH * run.patience
    transcript = Path(os.path.expanduser(string(call.event.get("transcript_path"))))
    with call.open() as store:
        found = hooks.prompt_context(
            store,
            prompt,
            call.prefixes(store),
            call.chat_id(store),
            deadline=run.deadline - _SECONDS_TO_RANK if is_late else until,
            keywords_only=is_late,
            recent=last_messages(transcript),
        )
        call.add_context(found.context)
        skipped_the_model = is_late and not is_server(call.location)
        if skipped_the_model or isinstance(found.model_failure, StillLoadingError):
            run.fail(f"Recall used keywords only: the model had no time to load. {_MORE_PATIENCE}")
        elif found.model_failure:
            run.fail(f"Recall used keywords only. {found.model_failure}")
        elif isinstance(found.judge_failure, StillLoadingError):
            run.fail(f"{_NO_JUDGE}: it was too slow. {_MORE_PATIENCE}")
        elif found.judge_failure:
            run.fail(f"{_NO_JUDGE}. {found.judge_failure}")


def _after_reply(call: Call) -> None:
    field = "transcript_path" if call.run.event == "Stop" else "agent_transcript_path"
    transcript = Path(call.text(field)).expanduser()
    if not transcript.exists() and call.run.event == "SubagentStop":
        return  # Claude Code keeps none for the agents that it runs for itself.
    with _writable(call) as store:
        reply = string(call.event.get("last_assistant_message"))
        _wait_for(reply, transcript, _SECONDS_FOR_THE_LAST_REPLY * call.run.patience)
        _capture(call, store, transcript)
        # A backlog that other hooks left goes down a little after each reply.
        hooks.embed_newest(store, _SECONDS_TO_EMBED)


def _before_compaction(call: Call) -> None:
    with _writable(call) as store:
        _capture(call, store, Path(call.text("transcript_path")).expanduser())
        hooks.snapshot_chat(store, call.chat_id(store))


def _at_end(call: Call) -> None:
    # A conversation in which nothing was said has no transcript.
    if (transcript := Path(call.text("transcript_path")).expanduser()).exists():
        with _writable(call) as store:
            _capture(call, store, transcript)


def _writable(call: Call) -> Store:
    """Open the store for capture, giving up early if it is locked or unreachable."""
    run, seconds = call.run, HOOKS[call.run.event].seconds
    busy = f"The store was busy or out of reach, so nothing was captured. {_RESUMES}"
    run.allow(_SECONDS_TO_OPEN, busy, from_now=True)
    store = call.open(create=True)
    hooks.wait_until_writable(store)
    run.allow(seconds, f"It ran out of time. {_RESUMES}")
    return store


def _capture(call: Call, store: Store, transcript: Path) -> None:
    if not transcript.is_file():
        raise InvalidInputError(f"There is no transcript at {transcript}.")
    report = import_transcripts(store, transcript, redact=call.redact, defer=True)
    for error in report.errors[:_ERRORS_LOGGED]:
        call.run.fail(str(error))


def _wait_for(reply: str, transcript: Path, seconds: float) -> None:
    """Wait for the reply to reach the transcript, which alone gives it an id."""
    ending = reply.strip().rpartition("\n")[2][-40:]
    spellings = [json.dumps(ending, ensure_ascii=plain)[1:-1] for plain in (False, True)]
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        written = tail(transcript)
        if transcript.is_file() and any(spelling in written for spelling in spellings):
            return
        time.sleep(0.05)


class Hook(NamedTuple):
    serve: Callable[[Call], None]
    seconds: float
    """The time limit, from the start of the process."""
    in_background: bool = False


HOOKS = {
    "SessionStart": Hook(_at_start, 2),
    "UserPromptSubmit": Hook(_before_prompt, 0.95),
    "Stop": Hook(_after_reply, 30, in_background=True),
    "SubagentStop": Hook(_after_reply, 30, in_background=True),
    "PreCompact": Hook(_before_compaction, 10),
    "SessionEnd": Hook(_at_end, 3),
}
