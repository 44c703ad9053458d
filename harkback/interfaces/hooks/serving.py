"""The hook core: the briefing, recall for a prompt and capture, for any agent."""

import io
import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harkback import Store
from harkback.core.location import data_folder, is_server
from harkback.errors import InvalidInputError
from harkback.interfaces.connect import token_files
from harkback.interfaces.connect.stores import PERSONAL, file_name, open_store, store_name
from harkback.interfaces.hooks import captures
from harkback.interfaces.hooks.agents import Agent, Step
from harkback.interfaces.hooks.running import Run
from harkback.memory import hooks
from harkback.models.lazy import StillLoadingError
from harkback.textio import well_formed
from harkback.textio.json_values import Json, objects
from harkback.transcripts.exclusions import Exclusions
from harkback.transcripts.formats.fields import safe_id, string
from harkback.transcripts.projects import recorded_prefix, superproject_prefixes
from harkback.transcripts.recent import last_messages, searchable

if TYPE_CHECKING:
    from harkback.transcripts.api import ImportReport
    from harkback.transcripts.capture.chat import Capture

# The prompt hook has one second. What the search leaves is for ranking and for exiting.
_SECONDS_TO_SEARCH = 0.8
_SECONDS_TO_RANK = 0.15
_SECONDS_TO_OPEN = 1.5
_SECONDS_FOR_THE_LAST_REPLY = 0.5
_SECONDS_TO_EMBED, _SECONDS_TO_EMBED_WHILE_AWAITED = 5.0, 0.5
_ERRORS_LOGGED = 3
MORE_PATIENCE = "If that is common, give `harkback connect` more --patience."
_NO_JUDGE = "Relevance was judged without the second model"
_RESUMES = "The next capture goes on from there, and so does `harkback import --discover`."


@dataclass(frozen=True)
class Call:
    """One run of the hook."""

    run: Run
    agent: Agent
    event: Json
    location: str | Path
    space: str | None
    token_file: Path | None
    given_prefixes: Sequence[str]
    redact: bool

    @cached_property
    def project(self) -> str:
        """Of several folders, the one that the hook was connected in."""
        folders = self.agent.folders(self.event)
        return next((f for f in folders if recorded_prefix(f) in self.given_prefixes), folders[0])

    @cached_property
    def prefix(self) -> str:
        return recorded_prefix(self.project)

    def chat_id(self, store: Store) -> str:
        return hooks.within_reach(store, self.agent.chat_id(self.event))

    def prefixes(self, store: Store) -> list[str]:
        around = superproject_prefixes(Path(self.project))
        prefixes = [self.prefix, *around, *(self.given_prefixes or [PERSONAL])]
        return list(dict.fromkeys(hooks.within_reach(store, prefix) for prefix in prefixes))

    def text(self, field: str) -> str:
        if not isinstance(value := self.event.get(field), str):
            title = self.agent.title
            raise InvalidInputError(f"Its input has no {field}. Check the version of {title}.")
        return well_formed(value)

    def transcript(self, field: str | None = None) -> Path | Json | None:
        """Return the transcript's path, the chat itself, or None if the agent keeps none."""
        agent, field = self.agent, field or self.agent.transcript_field
        if field not in self.event and agent.usual_transcript:
            return agent.usual_transcript(safe_id(self.event.get(agent.chat_field)))
        if isinstance(given := self.event.get(field, ""), dict | None):
            return given
        return Path(os.path.expanduser(self.text(field)))

    def open(self, *, create: bool = False) -> Store:
        file = self.token_file
        token = token_files.read(file) if file else token_files.from_environment()
        return open_store(self.location, self.space, token, create=create)

    def add_context(self, text: str) -> None:
        if text:
            self.run.output = json.dumps(self.agent.answer(self.run.event, text)) + "\n"


def serve(call: Call) -> None:
    call.run.store, call.run.prefix = store_name(call.location), call.prefix
    if step := call.agent.events.get(call.run.event):
        call.run.allow(step.seconds, f"It ran out of time. {MORE_PATIENCE}")
        if not any(map(Exclusions.saved().covers, call.agent.folders(call.event))):
            _STEPS[step](call)


def _brief(call: Call) -> None:
    is_resumed = call.event.get("source") in ("resume", "fork")
    if not (is_resumed and call.agent.resumes_with_briefing):
        with call.open() as store:
            call.add_context(hooks.briefing(store, call.prefixes(store), call.chat_id(store)))


def _recall(call: Call) -> None:
    prompt = searchable(call.text("prompt"))
    if prompt.startswith("/") and "/" not in prompt.split()[0][1:]:  # A command, and no path.
        prompt = "".join(prompt.split(None, 1)[1:])
    if not prompt:
        return
    run, is_late = call.run, call.run.started_late
    until = run.began + _SECONDS_TO_SEARCH * run.patience
    with call.open() as store:
        found = hooks.prompt_context(
            store,
            prompt,
            call.prefixes(store),
            call.chat_id(store),
            deadline=run.deadline - _SECONDS_TO_RANK if is_late else until,
            keywords_only=is_late,
            recent=_recent(call),
        )
        call.add_context(found.context)
        skipped_the_model = is_late and not is_server(call.location)
        if skipped_the_model or isinstance(found.model_failure, StillLoadingError):
            run.fail(f"Recall used keywords only: the model had no time to load. {MORE_PATIENCE}")
        elif found.model_failure:
            run.fail(f"Recall used keywords only. {found.model_failure}")
        elif isinstance(found.judge_failure, StillLoadingError):
            run.fail(f"{_NO_JUDGE}: it was too slow. {MORE_PATIENCE}")
        elif found.judge_failure:
            run.fail(f"{_NO_JUDGE}. {found.judge_failure}")


def _recent(call: Call) -> list[dict[str, str]]:
    """Return the chat's last messages. The prompt is answered even if they cannot be had."""
    if call.agent.usual_transcript or string(call.event.get(call.agent.transcript_field)):
        transcript = call.transcript()
        return last_messages(transcript) if isinstance(transcript, Path) else []
    return [
        {"role": string(message.get("role")), "text": text}
        for message in objects(call.event.get("recent"))
        if (text := searchable(string(message.get("text"))))
    ]


def _after_reply(call: Call) -> None:
    if (transcript := call.transcript()) is not None:
        with _writable(call) as store:
            _wait_until_written(call, transcript)
            capture = _capture(call, store)
            _capture_chat(call, capture, transcript)
            _capture_the_rest(call, capture, transcript)
            _embed(call, store)


def _after_sub_agent(call: Call) -> None:
    # Claude Code keeps no transcript for the agents that it runs for itself.
    if isinstance(path := call.transcript("agent_transcript_path"), Path) and path.exists():
        with _writable(call) as store:
            _wait_until_written(call, path)
            _note(call, _capture(call, store).sub_agent(path))
            _embed(call, store)


def _before_compaction(call: Call) -> None:
    if (transcript := call.transcript()) is not None:
        with _writable(call) as store:
            capture = _capture(call, store)
            _capture_chat(call, capture, transcript)
            hooks.snapshot_chat(store, call.chat_id(store))
            _capture_the_rest(call, capture, transcript)


def _at_end(call: Call) -> None:
    # A conversation in which nothing was said has no transcript.
    if isinstance(transcript := call.transcript(), Path) and transcript.exists():
        with _writable(call) as store:
            capture = _capture(call, store)
            _capture_chat(call, capture, transcript)
            _capture_the_rest(call, capture, transcript)


def _writable(call: Call) -> Store:
    """Open the store for capture, giving up early if it is locked or unreachable."""
    run = call.run
    busy = f"The store was busy or out of reach, so nothing was captured. {_RESUMES}"
    run.allow(_SECONDS_TO_OPEN, busy, from_now=True)
    store = call.open(create=True)
    hooks.wait_until_writable(store)
    run.allow(call.agent.events[run.event].seconds, f"It ran out of time. {_RESUMES}")
    return store


def _capture(call: Call, store: Store) -> "Capture":
    from harkback.transcripts.capture.chat import Capture  # The prompt hook has no time for it.

    # When any of these changes, the chat is read from its start again.
    circumstances = (store_name(call.location), store.space, call.prefix, Exclusions.saved())
    name = file_name(call.agent.chat_id(call.event), *circumstances)
    return Capture(
        store=store,
        agent=call.agent.name,
        project=call.project,
        redact=call.redact,
        bookmark_file=data_folder() / "bookmarks" / name,
    )


def _capture_chat(call: Call, capture: "Capture", transcript: Path | Json) -> None:
    if not isinstance(transcript, Path):
        _note(call, capture.importer().run(io.StringIO(json.dumps(transcript))))
    elif transcript.is_file():
        _note(call, capture.chat(transcript))
    else:
        raise InvalidInputError(f"There is no transcript at {transcript}.")


def _capture_the_rest(call: Call, capture: "Capture", transcript: Path | Json) -> None:
    """A sub-agent's own hook may have been missed, and some agents have none."""
    if isinstance(transcript, Path):
        id = safe_id(call.event.get(call.agent.chat_field))
        for report in capture.the_rest(transcript, id):
            _note(call, report)


def _note(call: Call, report: "ImportReport") -> None:
    for error in report.errors[:_ERRORS_LOGGED]:
        call.run.fail(str(error))
    if report.files:
        captures.record(call.agent.name, store_name(call.location), call.prefix)


def _embed(call: Call, store: Store) -> None:
    """A backlog that other hooks left goes down a little after each reply."""
    unnoticed = call.agent.captures_in_background
    hooks.embed_newest(store, _SECONDS_TO_EMBED if unnoticed else _SECONDS_TO_EMBED_WHILE_AWAITED)


def _wait_until_written(call: Call, transcript: Path | Json) -> None:
    """Wait for the reply to reach the transcript, which alone gives it an id."""
    until = time.monotonic() + _SECONDS_FOR_THE_LAST_REPLY * call.run.patience
    while isinstance(transcript, Path) and time.monotonic() < until:
        if transcript.is_file() and call.agent.is_written(call.event, transcript):
            return
        time.sleep(0.05)


_STEPS: dict[Step, Callable[[Call], None]] = {
    Step.BRIEF: _brief,
    Step.RECALL: _recall,
    Step.CAPTURE: _after_reply,
    Step.CAPTURE_SUB_AGENT: _after_sub_agent,
    Step.COMPACT: _before_compaction,
    Step.END: _at_end,
}
