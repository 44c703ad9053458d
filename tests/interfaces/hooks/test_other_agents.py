"""The hooks of agents other than Claude Code. `tests/agents` runs those that it can for real."""

import json
import os
import subprocess
import sys

import pytest

from harkback import Store, project_prefix
from harkback.interfaces.hooks import failures, running, serving
from harkback.interfaces.hooks.agents import AGENTS, CLAUDE_CODE, COPILOT, CURSOR
from harkback.memory import hooks
from tests.support import connected, texts
from tests.support.projects import PATIENT, Chat, command, environment, finished, hook
from tests.support.transcripts import jsonl

FACT = "The staging database listens on port 9077."
QUESTION = "Which port is staging on?"
FROM_CURSOR = {"hook_event_name": "stop", "conversation_id": "c", "workspace_roots": ["/app"]}
FROM_VSCODE = {"hook_event_name": "Stop", "timestamp": "2026-01-01T00:00:00Z"}


def served(agent, folder, name, **event):
    """Serve an event in this process, with time to spare. Returns the answer."""
    run = running.Run()
    run.event, run.patience = name, 10**6
    serving.serve(serving.Call(run, AGENTS[agent], event, folder, None, None, [], redact=True))
    assert failures.recent(str(folder)) == []
    return json.loads(run.output or "{}")


@pytest.fixture
def asked(monkeypatch):
    """The prompts, and their recent messages, that are searched for."""
    calls = []

    def search(store, prompt, *_, recent, **__):
        calls.append((prompt, [message["text"] for message in recent]))
        return hooks.PromptContext("", None, None)

    monkeypatch.setattr(hooks, "prompt_context", search)
    return calls


def test_cursor_is_captured_and_reminded_with_the_models_that_connect_had(
    project, folder, home, monkeypatch
):
    command("connect", "cursor", "--store", folder, *PATIENT)
    monkeypatch.delenv("HARKBACK_MODELS")
    transcript = home / ".cursor/projects/unlike-any-folder/agent-transcripts/first/first.jsonl"
    transcript.parent.mkdir(parents=True)
    said = {"user": f"<user_query>\n{FACT}\n</user_query>", "assistant": "Noted."}
    blocks = {role: [{"type": "text", "text": text}] for role, text in said.items()}
    transcript.write_text(jsonl({"role": r, "message": {"content": b}} for r, b in blocks.items()))
    event = FROM_CURSOR | {"workspace_roots": [str(project)], "transcript_path": str(transcript)}
    assert connected.send("cursor", project, event).stderr == b""
    with Store(folder) as store:
        session = store.session(f"{project_prefix(project)}/cursor/first")
        assert texts(session.messages()) == [FACT, "Noted."]
    event |= {"hook_event_name": "beforeSubmitPrompt", "prompt": QUESTION, "transcript_path": None}
    done = connected.send("cursor", project, event)
    assert (FACT in json.loads(done.stdout)["additional_context"], done.stderr) == (True, b"")


def test_cursor_names_a_windows_folder_with_a_slash_before_its_drive():
    assert CURSOR.folders({"workspace_roots": ["/c:/work/app"]}) == [os.path.abspath("c:/work/app")]


def test_of_several_folders_the_connected_one_counts_and_an_excluded_one_stops_all(
    project, folder, tmp_path
):
    with Store(folder) as store:
        store.remember(FACT, session="personal", defer=True)
    event = {"workspace_roots": [str(tmp_path / "other"), str(project)]}
    call = serving.Call(None, CURSOR, event, folder, None, None, [project_prefix(project)], True)
    assert call.project == str(project)
    assert served("cursor", folder, "sessionStart", **event)
    command("exclude", project)
    assert served("cursor", folder, "sessionStart", **event) == {}


def test_events_of_programs_that_borrow_anothers_hooks_are_told_apart(monkeypatch, project, folder):
    own = Chat("today", project, folder).event("Stop")
    assert [CLAUDE_CODE.is_foreign(e) for e in (own, FROM_CURSOR, FROM_VSCODE)] == [
        False,
        True,
        True,
    ]
    assert [COPILOT.is_foreign(e) for e in ({"sessionId": "s"}, FROM_VSCODE)] == [False, True]
    monkeypatch.setenv("CONTINUE_PROJECT_DIR", str(project))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    assert CLAUDE_CODE.is_foreign(own)


def test_a_borrowed_hook_does_nothing_with_its_arguments_or_without(project, folder):
    event = Chat("today", project, folder).event("Stop") | FROM_VSCODE
    bare = finished([sys.executable, "-m", "harkback"], json.dumps(event).encode("utf-8-sig"))
    for done in (bare, hook(event, "claude-code", "--store", folder)):
        assert (done.stdout, done.stderr) == (b"", b"")
    assert (folder.exists(), failures.log_file().exists()) == (False, False)


def test_a_claude_code_too_old_for_args_is_logged(project, folder):
    event = Chat("today", project, folder).event("Stop")
    assert finished([sys.executable, "-m", "harkback"], json.dumps(event).encode()).stdout == b""
    assert "Update Claude Code" in failures.recent(str(folder))[0].message


def test_no_arguments_and_a_silent_pipe_still_give_the_help():
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "harkback"], env=environment(), **pipes
    ) as process:
        assert b"Usage: harkback" in process.stderr.read()


@pytest.mark.parametrize(("agent", "is_briefed"), [("codex", False), ("gemini", True)])
def test_a_resumed_chat_is_briefed_only_if_it_has_lost_its_briefing(folder, agent, is_briefed):
    with Store(folder) as store:
        store.remember(FACT, session="personal", defer=True)
    assert bool(served(agent, folder, "SessionStart", source="resume")) == is_briefed


def test_our_escaped_briefing_and_private_text_are_not_searched_for(project, folder, asked):
    with Store(folder) as store:
        store.remember(FACT, session="personal", defer=True)
    briefing = served("gemini", folder, "SessionStart")["hookSpecificOutput"]["additionalContext"]
    escaped = briefing.replace("<", "&lt;").replace(">", "&gt;")
    prompt = f"<hook_context>{escaped}</hook_context>\n\n{QUESTION} <private>Dana asks.</private>"
    served("gemini", folder, "BeforeAgent", prompt=prompt)
    chat = Chat("today", project, folder)
    chat.log.exchange(f"{'word ' * 300}<private>{'Dana ' * 900}</private> end", "Noted.")
    served("claude-code", folder, "UserPromptSubmit", **chat.event("", prompt=QUESTION))
    assert [prompt for prompt, _ in asked] == [QUESTION] * 2
    assert ("word" in str(asked), "Dana" in str(asked)) == (True, False)


@pytest.mark.parametrize("name", ["Stop", "PreCompact", "SessionEnd"])
def test_a_chat_that_keeps_no_transcript_is_no_failure(folder, name):
    served("codex", folder, name, transcript_path=None)
    assert not folder.exists()


def test_in_an_excluded_project_no_hook_does_anything(project, folder):
    with Store(folder) as store:
        store.remember(FACT, session="personal", defer=True)
    command("exclude")
    chat = Chat("today", project / "src", folder)
    chat.log.exchange("A trade secret.", "Noted.")
    for name in CLAUDE_CODE.events:
        assert served("claude-code", folder, name, **chat.event(name, prompt=QUESTION)) == {}
    with Store(folder) as store:
        assert texts(store.records()) == [FACT]
