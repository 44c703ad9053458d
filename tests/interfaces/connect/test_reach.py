"""What a connected agent can see after an import, and after its project's remote has changed."""

import json
import re
import shlex
from pathlib import Path

import pytest

from harkback import ConflictError, Store, project_prefix
from harkback.interfaces.connect import reach
from harkback.memory import hooks
from harkback.transcripts import formats
from tests.support.connected import send
from tests.support.projects import PATIENT, Chat, command, context_in, git
from tests.support.stores import erase
from tests.support.transcripts import ClaudeLog, in_every_format, jsonl, said

ANSWER = "The kayak is stored in the boathouse at Bergen."
FORMATS = in_every_format("Where is the kayak stored?", ANSWER)


@pytest.fixture
def connect(folder, project, monkeypatch):
    monkeypatch.setattr(hooks, "prepare", lambda _: [])
    return lambda *more: command("connect", "claude-code", "--store", folder, *PATIENT, *more)


@pytest.fixture
def load(folder, tmp_path):
    def load(text, *options, name="chat.json", store=folder):
        (path := tmp_path / name).write_text(text, encoding="utf-8")
        done = command("import", path, "--no-embed", "--store", store, *options)
        assert done.exit_code == 0, done.output
        return done.stderr

    return load


def follow(advice, verb="sessions move"):
    (line,) = re.findall(f"`harkback ({verb} [^`]*)`", advice)
    assert command(*shlex.split(line)).exit_code == 0


def sessions(folder):
    with Store(folder) as store:
        return sorted(info.name for info in store.sessions.list())


@pytest.mark.posix
@pytest.mark.parametrize(
    ("name", "text", "options", "moved"),
    [
        ("a.json", jsonl(FORMATS["claude-ai"]), [], "personal/claude-ai/"),
        ("a.json", jsonl(FORMATS["list"]), ["-p", "my old/one"], "personal/my old/one/messages/"),
        ("a.json", jsonl(FORMATS["claude-code"]), [], "personal/claude-code/"),
        ("a.md", "# Kayak\nIn Bergen", [], "personal/notes/"),
        ("a.json", '[{"id": "m", "memory": "Paddles", "user_id": "ana"}]', [], "personal/mem0/"),
    ],
    ids=["claude-ai", "prefixed", "no folder", "note", "mem0"],
)
def test_an_import_out_of_reach_says_how_to_move_it(
    connect, load, folder, project, tmp_path, monkeypatch, name, text, options, moved
):
    connect()
    monkeypatch.chdir(tmp_path)
    advice = load(text, *options, name=name)
    assert "out of your connected agents' reach: 1." in advice
    assert load(text, *options, name=name) == advice
    assert advice in load(text, *options, "--dry-run", name=name)
    assert (advice in connect("--project", project).stderr) == (not options)
    follow(advice)
    assert load(text, *shlex.split(re.findall("`(--prefix [^`]*)`", advice)[0]), name=name) == ""
    (session,) = sessions(folder)
    assert session.startswith(moved)
    assert "reach" not in connect("--project", project).stderr


@pytest.mark.posix
def test_connect_tells_of_an_earlier_import_even_one_that_was_made_twice(connect, load, folder):
    assert (
        load(jsonl(FORMATS["chatgpt"])) == load(jsonl(FORMATS["chatgpt"]), "-p", "personal") == ""
    )
    with Store(folder) as store:
        store.remember("Not imported", session="notes", defer=True)
    follow(connect().stderr)
    assert sessions(folder) == ["notes", "personal/chatgpt/c1", "personal/chatgpt/c1-2"]


def test_connect_knows_the_source_of_every_reader():
    code = "".join(file.read_text("utf-8") for file in Path(formats.__file__).parent.glob("*.py"))
    named = re.findall(r'(?:\bSOURCE = |\bsource=)"([\w-]+)"', code)
    assert {*named, "mem0", "roo"} == {*reach.SOURCES}


@pytest.mark.posix
def test_a_move_names_the_connections_that_still_use_the_prefix(
    connect, folder, project, tmp_path, monkeypatch
):
    def move(*names):
        return command("sessions", "move", *names, "--store", folder, "--space", "work").stderr

    def configuration():
        files = project / ".mcp.json", *(project / ".claude").glob("*.json")
        return "".join(file.read_text("utf-8") for file in files)

    connect("--personal", "ana", "--space", "work", "--no-redact")
    old, before = project_prefix(project), configuration()
    git(project, "remote", "add", "origin", "https://example.com/ana/app.git")
    new = project_prefix(project)
    with Store(folder, space="work") as store:
        for session in (old, "personal/ana", "other"):
            store.remember("A fact", session=session, defer=True)
    monkeypatch.chdir(tmp_path)
    assert "still uses" not in move("other", "another")
    advice = move(old, new)
    assert f"Claude Code in {project} still uses the prefix {old}." in advice
    follow(advice, "connect")
    assert configuration() == before.replace(old, new)
    follow(move("personal/ana", "personal/bo"), "connect")
    assert configuration() == before.replace(old, new).replace("personal/ana", "personal/bo")
    assert f"would not give it archive/{new}." in move("projects", "archive/projects")


def test_it_speaks_only_of_what_an_agent_of_this_store_cannot_see(connect, load, project, tmp_path):
    def chat_in(folder):
        log = ClaudeLog(folder.name, cwd=str(folder))
        log.user("Hello")
        return log.text()

    chatgpt = jsonl(FORMATS["chatgpt"])
    assert "reach" not in load(chatgpt, "--dry-run")
    connect("--personal", "ana")
    assert "import with `--prefix personal/ana`" in load(chatgpt, "--dry-run")
    assert load(chatgpt, "--prefix", "personal/ana") == load(chat_in(project)) == ""
    assert load(chatgpt, store=tmp_path / "other") == load(chatgpt, "--space", "other") == ""
    assert "`harkback connect` in the folder" in load(chat_in(tmp_path / "second"))
    command("disconnect", "claude-code")
    assert load(jsonl(FORMATS["list"])) == ""
    connect("--user")
    assert load(chat_in(tmp_path / "third")) == ""
    (project / ".mcp.json").write_text("{harkback", encoding="utf-8")
    assert "Claude Code cannot be read" in load(chat_in(tmp_path / "fourth"))


@pytest.mark.slow
@pytest.mark.posix
def test_the_advice_brings_a_chat_to_the_prompt_hook(connect, load, folder, project):
    def asked(session):
        prompt = "Which boathouse is the kayak stored in?"
        event = Chat(session, project, folder).event("UserPromptSubmit", prompt=prompt)
        return context_in(send("claude-code", project, event))

    connect()
    advice = load(jsonl(FORMATS["chatgpt"]))
    assert ANSWER not in asked("before")
    follow(advice)
    assert ANSWER in asked("after")


@pytest.mark.slow
def test_a_project_is_moved_after_its_remote_has_changed(connect, folder, project):
    def turn(chat, prompt):
        chat.log.exchange(prompt, "Done")
        send("claude-code", project, chat.event("Stop"))

    first, second = Chat("first", project, folder), Chat("second", project, folder)
    connect()
    old = project_prefix(project)
    turn(first, "Regretted")
    git(project, "remote", "add", "origin", "https://example.com/ana/app.git")
    connect()
    new = project_prefix(project)
    turn(second, "Since")
    with Store(folder) as store:
        erase(store, id=store.session(f"{old}/claude-code/first").messages()[0].id)
        for prefix in (old, new):
            store.remember(prefix, session=prefix, key="home", defer=True)
    with pytest.raises(ConflictError, match="--merge"):
        command("sessions", "move", old, new, "--store", folder)
    moved = command("sessions", "move", old, new, "--store", folder, "--json", "--merge")
    assert f"Both sides had the memory home in {new}." in moved.stderr
    assert "still uses" not in moved.stderr
    assert json.loads(moved.stdout)["name"] == new
    turn(first, "Resumed")
    assert sessions(folder) == [new, f"{new}/claude-code/first", f"{new}/claude-code/second"]
    with Store(folder) as store:
        texts = [text for _, text in said(store, f"{new}/claude-code/first")]
        assert texts == ["Done", "Resumed", "Done"]
        assert [memory.text for memory in store.memories.list()] == [new]
