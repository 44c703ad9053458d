"""`harkback hook claude-code` as Claude Code runs it: a process for each event."""

import io
import json
import os
import subprocess
import sys
import textwrap
from contextlib import closing

import apsw
import pytest

from harkback import Store, StoreError, import_transcripts, project_prefix
from harkback.core.embedding import Embedding
from harkback.indexes import indexer
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.hooks import agents, failures, running, serving
from harkback.memory.hooks import embed_newest
from tests.support import WordEmbedder, texts, wait_until
from tests.support.agent_transcripts import write
from tests.support.projects import (
    PATIENT,
    Chat,
    command,
    context_in,
    environment,
    finished,
    git,
    hook,
    repository,
    submodule,
)
from tests.support.transcripts import ClaudeLog

FACT = "The staging database listens on port 9077."


@pytest.fixture
def chat(project, folder):
    chat = Chat("today", project, folder)
    chat.log.exchange(FACT, "Noted.")
    return chat


def serve(event, folder):
    """Run a hook's work in this process, and return its output."""
    run = running.Run()
    run.event = event["hook_event_name"]
    serving.serve(serving.Call(run, agents.CLAUDE_CODE, event, folder, None, None, (), True))
    assert logged(folder) == []
    return run.output


def logged(folder):
    return [failure.message for failure in failures.recent(str(folder))]


def test_what_one_chat_learned_reaches_the_next_by_meaning(chat, project, folder):
    chat.log.exchange("My key is sk-ant-api03-" + "aB3dE6" * 12, "I will not repeat it.")
    chat.log.exchange("I'm allergic to peanuts.", "I will bear that in mind.")
    assert chat.send("Stop", last_assistant_message="I will bear that in mind.") == ""
    with Store(folder) as store:
        assert (store.stats().messages, store.stats().pending_vectors) == (6, 0)
        assert "aB3dE6" not in " ".join(texts(store.records()))
    later = Chat("later", project, folder)
    assert "peanuts" in later.send("UserPromptSubmit", prompt="Which foods must I avoid?")
    assert later.send("UserPromptSubmit", prompt="Center this div vertically with flexbox.") == ""


def test_stopping_saves_the_columns_of_a_large_store(chat, folder, monkeypatch):
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 1)
    monkeypatch.setattr(indexer, "BACKLOG", 2)
    with Store(folder, embedder=WordEmbedder()) as store:
        import_transcripts(store, io.StringIO(chat.log.text()), defer=True)
        assert store.stats().indexed_vectors == 0
        embed_newest(store, 60)
        assert store.stats().indexed_vectors == 2


def test_a_chat_is_reminded_of_its_own_words_only_after_compaction(chat, folder):
    chat.send("Stop")
    assert chat.send("UserPromptSubmit", prompt="Which port is staging on?") == ""
    chat.log.exchange("And production is on 5432.", "Noted too.")
    chat.send("PreCompact", trigger="auto")
    with Store(folder) as store:
        snapshots = store.session(store.sessions.list()[0].name).snapshots
        (snapshot,) = snapshots.list()
        assert len(snapshots.read(snapshot.id)) == 4
    assert FACT in chat.send("UserPromptSubmit", prompt="Which port is staging on?")


def test_worktrees_and_subfolders_share_memory_and_namesakes_do_not(project, folder, tmp_path):
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "worktree", "add", worktree := tmp_path / "fix")
    (below := project / "src").mkdir()
    chat = Chat("first", below, folder)
    chat.log.exchange(FACT, "Noted.")
    chat.send("SessionEnd", reason="other")
    assert FACT in Chat("second", worktree, folder).send("SessionStart", source="startup")
    namesake = repository(tmp_path / "elsewhere" / "app")
    assert Chat("third", namesake, folder).send("SessionStart", source="startup") == ""


def test_a_sub_agents_transcript_is_captured(chat, project, folder):
    agent = Chat("today", project, folder)
    agent.log.common |= {"isSidechain": True, "agentId": "a1"}
    agent.log.exchange("Find the port.", "It is in settings.py.")
    (path := folder.parent / "agent-a1.jsonl").write_text(agent.log.text())
    chat.send("SubagentStop", agent_transcript_path=str(path))
    with Store(folder) as store:
        session = store.session(f"{project_prefix(project)}/claude-code/today/agent-a1")
        assert texts(session.messages()) == ["It is in settings.py."]


@pytest.mark.parametrize("event", ["Stop", "PreCompact", "SessionEnd"])
def test_any_capture_makes_up_a_sub_agent_whose_hook_was_missed(chat, project, folder, event):
    agent = ClaudeLog("today", isSidechain=True, agentId="a1")
    agent.exchange("Find the port.", "It is in settings.py.")
    write(chat.transcript.with_suffix("") / "subagents" / "agent-a1.jsonl", agent.text())
    serve(chat.event(event), folder)
    with Store(folder) as store:
        session = store.session(f"{project_prefix(project)}/claude-code/today/agent-a1")
        assert texts(session.messages()) == ["It is in settings.py."]


def test_capture_and_recall_agree_on_the_project(folder, tmp_path, monkeypatch):
    (moved_to := tmp_path / "notes" / "drafts").mkdir(parents=True)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(moved_to.parent))
    chat = Chat("first", moved_to, folder)
    chat.log.exchange(FACT, "Noted.")
    serve(chat.event("SessionEnd"), folder)
    assert FACT in serve(Chat("second", moved_to, folder).event("SessionStart"), folder)


def test_a_chat_in_a_submodule_reaches_both_projects(chat, project, folder):
    serve(chat.event("SessionEnd"), folder)
    inner = Chat("inner", submodule(project, "vendor/lib"), folder)
    inner.log.exchange("The library is built with Meson.", "Noted.")
    serve(inner.event("SessionEnd"), folder)
    briefing = serve(Chat("next", project / "vendor/lib", folder).event("SessionStart"), folder)
    assert (FACT in briefing, "Meson" in briefing) == (True, True)


def test_a_reply_that_reaches_the_transcript_late_is_waited_for(chat, folder):
    event = chat.event("Stop", last_assistant_message='It says "café".')
    line = [sys.executable, "-m", "harkback", "hook", "claude-code", "--store", folder, *PATIENT]
    with subprocess.Popen(line, stdin=subprocess.PIPE, env=environment()) as process:
        process.stdin.write(json.dumps(event).encode())
        process.stdin.close()
        wait_until((folder / "harkback.db").exists)
        chat.log.exchange("What does it say?", 'It says "café".')
        chat.transcript.write_text(chat.log.text())
    with Store(folder) as store:
        assert store.stats().messages == 4


def test_a_locked_store_holds_nobody_up_and_is_still_read(chat, project, folder):
    with Store(folder) as store:
        store.remember(FACT, session=project_prefix(project))
    with closing(apsw.Connection(str(folder / "harkback.db"))) as other:
        other.execute("BEGIN IMMEDIATE")
        # A writer would wait for 60 seconds, which is past the time limit of `hook`.
        assert hook(chat.event("Stop"), "claude-code", "--store", folder).stdout == b""
        assert FACT in chat.send("UserPromptSubmit", prompt="Which port is staging on?")
    assert "The store was busy" in command("check", "--store", folder).stdout
    report = json.loads(command("check", "--store", folder, "--json").stdout)
    assert [(each["event"], each["count"]) for each in report["hook_failures"]] == [("Stop", 1)]


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "PreCompact"])
def test_a_corrupt_store_is_logged_where_check_shows_it(chat, folder, event, capsys):
    folder.mkdir()
    (folder / "harkback.db").write_bytes(b"not a database" * 1000)
    done = hook(chat.event(event, prompt="Hello there"), "claude-code", "--store", folder, *PATIENT)
    assert done.stdout == b""
    with pytest.raises(StoreError):
        harkback.main(["check", "--store", str(folder)])
    assert f"hook failed: {event}" in capsys.readouterr().out
    assert logged(folder.parent / "another") == []


@pytest.mark.parametrize(
    ("given", "arguments", "says"),
    [
        (b"{}", ["claude-code", "--stor"], "Its command is wrong"),
        (b"{}", [], "Its command is wrong"),
        (b'\xff{"prompt": "my secret', ["claude-code"], "not a JSON object"),
        (b'{"hook_event_name": "UserPromptSubmit", "prompt": 7}', ["claude-code"], "no prompt"),
    ],
)
def test_bad_arguments_and_input_exit_with_0(folder, given, arguments, says):
    assert hook(given, *arguments, "--store", folder).stdout == b""
    (message,) = logged(folder)
    assert says in message
    assert "my secret" not in message


def test_input_that_never_ends_is_given_up_on(folder):
    line = [sys.executable, "-m", "harkback", "--store", folder, "hook", "claude-code"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, env=environment()) as process:
        assert process.wait(50) == 0
    assert logged(folder) == ["Its input did not end in time."]


def test_a_model_that_is_missing_is_not_fetched(chat, project, folder, tmp_path, monkeypatch):
    with Store(folder) as store:
        store.remember(FACT, session=project_prefix(project), defer=True)
    monkeypatch.setenv("HARKBACK_MODELS", str(tmp_path / "no-models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for event, told in (("UserPromptSubmit", True), ("Stop", False)):
        given = chat.event(event, prompt="Which port is staging on?")
        done = hook(given, "claude-code", "--store", folder, *PATIENT)
        assert (FACT in context_in(done), b"models fetch" in done.stderr) == (told, True)
    assert not (tmp_path / "no-models").exists()


def test_a_model_that_hangs_and_prints_costs_only_its_vectors(chat, project, folder):
    with Store(folder) as store:
        store.remember(FACT, session=project_prefix(project))
    program = """
        import os, threading
        from harkback.interfaces.cli import main
        from harkback.interfaces.hooks import serving
        from harkback.core import embedding

        def load(spec):
            os.write(1, b"loading")
            threading.Event().wait()

        embedding.load_embedder, serving._SECONDS_TO_SEARCH = load, 0.03
        main()
    """
    line = [sys.executable, "-c", textwrap.dedent(program), "hook", "claude-code", *PATIENT]
    event = chat.event("UserPromptSubmit", prompt="Which port is staging on?")
    assert FACT in context_in(finished([*line, "--store", folder], json.dumps(event).encode()))
    (message,) = logged(folder)
    assert "the model had no time to load" in message


@pytest.mark.parametrize(
    ("judge", "says"),
    [
        ("judge.MODEL = ModelSpec('absent/judge')", "models fetch --embedder absent/judge"),
        ("prompt_hook.load_embedder = hang", "too slow"),
        ("prompt_hook.load_embedder = lambda _: Judge(embed_documents=hang)", "too slow"),
        ("prompt_hook.load_embedder = lambda _: Judge(embed_documents=int)", "TypeError"),
    ],
    ids=["missing", "slow to load", "slow to read", "failing"],
)
def test_without_the_second_model_the_first_answers(chat, project, folder, judge, says):
    with Store(folder) as store:
        store.remember(FACT, session=project_prefix(project))
    program = f"""
        import functools, threading, types
        from harkback.interfaces.cli import main
        from harkback.models.spec import ModelSpec
        from harkback.retrieval.context import judge, prompt_hook

        def hang(_):
            threading.Event().wait()

        Judge = functools.partial(types.SimpleNamespace, name="judge", dimensions=384)
        {judge}
        # Only a model that hangs gets less time, so that a busy machine makes no other one late.
        wait, cut = prompt_hook.result_by, {46 if "hang" in judge else 0}
        prompt_hook.result_by = lambda outcome, deadline, late: wait(outcome, deadline - cut, late)
        main()
    """
    line = [sys.executable, "-c", textwrap.dedent(program), "hook", "claude-code", *PATIENT]
    event = chat.event("UserPromptSubmit", prompt="Which port is staging on?")
    assert FACT in context_in(finished([*line, "--store", folder], json.dumps(event).encode()))
    (message,) = logged(folder)
    assert message.startswith("Relevance was judged without the second model")
    assert says in message


def test_a_follow_up_is_understood_from_the_transcript(chat, project, folder):
    with Store(folder) as store:
        for fact in (FACT, "Releases are cut on Tuesdays.", "Invoices are stored in cents."):
            store.remember(fact, session=project_prefix(project))
    later, prompt = Chat("later", project, folder), "How do I reach it?"
    assert FACT not in later.send("UserPromptSubmit", prompt=prompt)
    later.log.exchange("I need to query the staging database.", "Which table?")
    assert FACT in later.send("UserPromptSubmit", prompt=prompt)


@pytest.mark.parametrize("path", [None, ".", "~nobody-at-all/missing.jsonl"])
def test_a_prompt_is_answered_without_its_transcript(chat, project, folder, path):
    with Store(folder) as store:
        store.remember(FACT, session=project_prefix(project))
    prompt = "Which port is staging on?"
    assert FACT in chat.send("UserPromptSubmit", prompt=prompt, transcript_path=path)


@pytest.mark.parametrize(
    ("start", "patience", "deadline"),
    [(0.3, 1, 0.95), (0.45, 1, 0.95), (0.6, 1, 1.2), (4, 1, 5), (0.6, 3, 2.85)],
)
def test_a_slow_start_buys_at_most_a_second(monkeypatch, start, patience, deadline):
    monkeypatch.setattr(running, "_age_of_process", lambda: start)
    run = running.Run()
    run.patience = patience
    run.allow(agents.Step.RECALL.seconds, "")
    assert run.deadline - run.began == pytest.approx(deadline)


def test_after_a_slow_start_a_prompt_is_answered_without_the_model(
    chat, project, folder, monkeypatch
):
    with Store(folder) as store:
        store.remember(FACT, session=project_prefix(project), defer=True)
    asked = []
    monkeypatch.setattr(running, "_age_of_process", lambda: 0.9)
    monkeypatch.setattr(Embedding, "prepared_model", lambda embedding: asked.append(embedding))
    run, event = running.Run(), chat.event("UserPromptSubmit", prompt="Which port is staging on?")
    run.event = "UserPromptSubmit"
    serving.serve(serving.Call(run, agents.CLAUDE_CODE, event, folder, "default", None, [], True))
    assert (FACT in run.output, asked) == (True, [])
    assert "--patience" in logged(folder)[0]


@pytest.mark.skipif(sys.platform == "win32", reason="It needs process groups.")
def test_a_hook_leaves_no_process_behind(chat, folder):
    line = [sys.executable, "-m", "harkback", "hook", "claude-code", "--store", folder, *PATIENT]
    options = {"stdin": subprocess.PIPE, "env": environment(), "start_new_session": True}
    with subprocess.Popen(line, **options) as process:
        process.communicate(json.dumps(chat.event("Stop")).encode())
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_the_log_stays_small_and_counts_repeats():
    for _ in range(1500):
        failures.record("store", "Stop", "x" * 500)
    assert sum(path.stat().st_size for path in failures.log_file().parent.iterdir()) < 500_000
    (failure,) = failures.recent("store")
    assert failure.count > 300
