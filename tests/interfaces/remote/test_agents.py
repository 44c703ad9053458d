"""Commands, `connect`, the hooks and `harkback mcp` on a server."""

import json
import re
import stat

import anyio
import pytest
from mcp import Client, StdioServerParameters

from harkback import AccessDeniedError, InvalidInputError, project_prefix
from harkback.interfaces.hooks import failures
from tests.support import connected, snapshot, texts
from tests.support.homes import data_home, set_variables
from tests.support.projects import (
    PATIENT,
    Chat,
    command,
    context_in,
    environment,
    home,
    project,
)
from tests.support.transcripts import in_every_format, jsonl

__all__ = ["home", "project"]

pytestmark = pytest.mark.slow

FACT = "The staging database listens on port 9077."
KEY = "sk-ant-api03-" + "aB3dE6" * 12


@pytest.fixture
def connect(service, project, monkeypatch):
    """A function that connects a client, with the token in the environment only meanwhile."""

    def run(token, *options, client="claude-code"):
        with monkeypatch.context() as patch:
            patch.setenv("HARKBACK_TOKEN", token)
            return command("connect", client, "--store", service.server.url, *options)

    return run


def send(project, chat, name, **fields):
    """Send an event to the hook that `connect` installed. Returns the finished process."""
    return connected.send("claude-code", project, chat.event(name, **fields))


def holding(token, folder):
    return [path for path, content in snapshot(folder).items() if token.encode() in content]


def test_commands_take_a_servers_url(service, token, library, monkeypatch, project, folder):
    monkeypatch.setenv("HARKBACK_STORE", service.server.url)
    with pytest.raises(AccessDeniedError, match=r"\$HARKBACK_TOKEN"):
        command("recall", "staging")
    monkeypatch.setenv("HARKBACK_TOKEN", token)
    command("remember", FACT)
    assert FACT in command("recall", "staging").stdout
    chat = Chat("today", project, folder)
    chat.log.exchange("Hello", "Hi")
    chat.event("Stop")
    reports = [command("import", chat.transcript, "--json").stdout for _ in range(2)]
    assert [json.loads(report)["added"] for report in reports] == [2, 0]
    assert sorted(texts(library.records())) == ["Hello", "Hi", FACT]
    wrong_space = ["forget", "--everything", "--space", "default"]
    for refused in (["token", "list"], ["serve", "--port", "0"], wrong_space):
        with pytest.raises(InvalidInputError):
            command(*refused)
    assert [path.name for path in project.iterdir()] == [".git"]


def test_a_bound_tokens_prefix_is_the_default_session(service, space, library, monkeypatch):
    monkeypatch.setenv("HARKBACK_STORE", service.server.url)
    monkeypatch.setenv("HARKBACK_TOKEN", service.token(space, prefix="ann"))
    command("remember", FACT)
    command("add", "Hello")
    command("files", "write", "plan.md", "Step one")
    assert "plan.md" in command("files", "ls").stdout
    assert [record.session for record in library.records()] == ["ann"] * 3
    with pytest.raises(AccessDeniedError):
        command("add", "Hello", "--session", "default")


@pytest.mark.parametrize("client", ["claude-code", "vscode", "codex", "opencode"])
def test_the_token_is_kept_in_one_private_file_outside_the_project(
    connect, token, tmp_path, client
):
    assert token not in connect(token, "--dry-run", client=client).output
    assert holding(token, tmp_path) == []
    assert token not in connect(token, client=client).output
    (file,) = holding(token, tmp_path)
    assert file.is_relative_to(tmp_path / "data")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    connect("", "--patience", "2", client=client)  # The saved token serves again.
    assert holding(token, tmp_path) == [file]
    command("disconnect", client)
    assert holding(token, tmp_path) == []


def test_a_token_stays_for_as_long_as_a_shared_file_names_it(connect, token, tmp_path):
    for client in ("claude-code", "copilot"):
        connect(token, client=client)
    command("disconnect", "copilot")
    assert len(holding(token, tmp_path)) == 2
    command("disconnect", "claude-code")
    assert holding(token, tmp_path) == []


def test_doctor_checks_the_token(connect, remote):
    made = remote.tokens.create()
    connect(made.token, client="vscode")
    assert command("doctor").exit_code == 0
    remote.tokens.revoke(made.id)
    assert "revoked" in command("doctor").stdout


def test_nothing_is_written_for_a_wrong_token_or_one_that_would_land_in_the_project(
    connect, token, project, tmp_path, monkeypatch
):
    before = snapshot(tmp_path)
    with pytest.raises(AccessDeniedError):
        connect("hb_wrong")
    set_variables(monkeypatch, data_home(project / "data"))
    with pytest.raises(InvalidInputError, match="inside this project"):
        connect(token)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("prefix", [None, "ann"])
def test_what_one_chat_learned_reaches_the_next(
    connect, service, space, library, project, folder, prefix
):
    connect(service.token(space, prefix=prefix), *PATIENT)
    chat = Chat("today", project, folder)
    chat.log.exchange(f"{FACT} The key is {KEY}", "Noted.")
    for event in ("Stop", "PreCompact"):
        assert send(project, chat, event).stderr == b""
    name = "/".join(filter(None, [prefix, project_prefix(project), "claude-code/today"]))
    assert len(library.session(name).messages()) == 2
    assert len(library.session(name).snapshots.list()) == 1
    assert KEY not in " ".join(texts(library.records()))
    later = Chat("later", project, folder)
    assert FACT in context_in(send(project, later, "SessionStart", source="startup"))
    asked = send(
        project, later, "UserPromptSubmit", prompt="Which port is the staging database on?"
    )
    assert FACT in context_in(asked)


def test_a_hook_whose_token_is_revoked_logs_it_and_lets_the_agent_go_on(
    connect, remote, project, folder
):
    made = remote.tokens.create()
    connect(made.token, *PATIENT)
    remote.tokens.revoke(made.id)
    chat = Chat("today", project, folder)
    assert send(project, chat, "UserPromptSubmit", prompt="Which port is it on?").stdout == b""
    (failure,) = failures.recent(remote.location)
    assert "revoked" in failure.message


def mcp_client(project):
    server = json.loads((project / ".mcp.json").read_text())["mcpServers"]["harkback"]
    given = {"command": server["command"], "args": server["args"], "env": environment()}
    return Client(StdioServerParameters(**given))


def test_a_read_token_gets_only_the_tools_that_read(connect, service, space, project):
    assert "cannot write" in connect(service.token(space, rights="read")).stderr

    async def offered():
        async with mcp_client(project) as client:
            return {tool.name for tool in (await client.list_tools()).tools}

    assert anyio.run(offered) & {"recall", "remember"} == {"recall"}


def test_the_connected_mcp_server_works_within_a_bound_token(
    connect, service, space, library, project
):
    library.remember("Bob's staging database is on port 1234.", session="personal")
    assert "ann/personal" in connect(service.token(space, prefix="ann")).stderr

    async def use():
        async with mcp_client(project) as client:
            await client.call_tool("remember", {"text": f"{FACT} The key is {KEY}"})
            return (await client.call_tool("recall", {"query": "staging"})).content[0].text

    found = anyio.run(use)
    assert FACT in found
    assert "1234" not in found
    (saved,) = library.records(prefix=f"ann/{project_prefix(project)}")
    assert KEY not in saved.text


def test_advice_on_reach_works_under_a_tokens_prefix(
    connect, service, space, library, monkeypatch, tmp_path
):
    token, chats = service.token(space, prefix="ann"), tmp_path / "chats.json"
    chats.write_text(jsonl(in_every_format("Where?", "Here.")["chatgpt"]), encoding="utf-8")
    monkeypatch.setenv("HARKBACK_TOKEN", token)
    load = ["import", chats, "--no-embed", "--store", service.server.url]
    assert command(*load).stderr == ""
    connecting, advice = connect(token).stderr, command(*load).stderr
    assert advice in connecting
    (line,) = re.findall("`harkback (sessions move [^`]*)`", advice)
    assert command(*line.split()).exit_code == 0
    assert [info.name for info in library.sessions.list()] == ["ann/personal/chatgpt/c1"]
    assert command(*load).stderr == ""
