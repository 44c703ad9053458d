"""`harkback connect` and `disconnect`, in a temporary home folder."""

import json
import os
import stat
import tomllib
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from harkback import InvalidInputError, ModelError, Store, project_prefix
from harkback.interfaces.connect.jsonc import Document
from harkback.interfaces.connect.stores import store_argument
from harkback.models.spec import JUDGE
from tests.support import WordEmbedder, connected, snapshot
from tests.support.projects import PATIENT, Chat, command, context_in, environment, git, submodule
from tests.support.secrets import BODY
from tests.support.stores import exported

FILES = {
    "claude-code": ".mcp.json",
    "vscode": ".vscode/mcp.json",
    "cursor": ".cursor/mcp.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "opencode": "opencode.json",
    "copilot": ".github/mcp.json",
}
SETTINGS = ".claude/settings.local.json"
POPULATED = """{
   // Mine.
   "permissions": {"allow": ["Bash(ls)"]},
   "hooks": {
      "Stop": [
         {"hooks": [{"type": "command", "command": "say 'harkback is fine'"}]}, /* loud */
      ],
      "SessionStart": [],
      "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}]
   },
}
"""


@pytest.fixture
def connect(folder, project):
    Store(folder, embedder=WordEmbedder()).close()  # So that no model is loaded.
    return lambda *arguments: command("connect", *arguments, "--store", folder)


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def server_in(path):
    if path.suffix == ".toml":
        return tomllib.loads(path.read_text("utf-8"))["mcp_servers"]["harkback"]
    if path.name == "opencode.json":
        program, *arguments = json.loads(path.read_bytes())["mcp"]["harkback"]["command"]
        return {"command": program, "args": arguments}
    key = "servers" if path.parent.name == ".vscode" else "mcpServers"
    return json.loads(path.read_bytes())[key]["harkback"]


def commands_in(path):
    hooks = Document(path.read_text("utf-8")).get(("hooks",), dict)
    return {
        event: [
            " ".join([handler["command"], *handler.get("args", ())])
            for group in groups
            for handler in group["hooks"]
        ]
        for event, groups in hooks.items()
    }


def send(project, event):
    return context_in(connected.send("claude-code", project, event))


@pytest.mark.parametrize("client", FILES)
def test_connect_writes_absolute_paths_and_both_prefixes(connect, project, folder, client):
    (below := project / "src").mkdir()
    before = sorted(project.rglob("*"))
    os.chdir(below)
    connect(client)
    server = server_in(project / FILES[client])
    assert Path(server["command"]).is_absolute()
    prefixes = ["--prefix", project_prefix(project), "--prefix", "personal"]
    assert server["args"][-8:] == ["mcp", "--redact", "--store", str(folder), *prefixes]
    command("disconnect", client)
    assert sorted(project.rglob("*")) == before
    assert "not connected" in command("disconnect", client).stderr


def test_installing_twice_and_uninstalling_keeps_every_other_entry(connect, project):
    settings = write(project / SETTINGS, POPULATED)
    theirs = commands_in(settings)
    connect("claude-code")
    once = settings.read_bytes()
    assert "unchanged" in connect("claude-code").stdout
    assert settings.read_bytes() == once
    connect("claude-code", "--personal", "ana")
    installed = commands_in(settings)
    (ours,) = installed["UserPromptSubmit"]
    assert ours.endswith(" personal/ana")
    assert installed["Stop"] == [*theirs["Stop"], ours]
    assert installed["PreToolUse"] == theirs["PreToolUse"]
    command("disconnect", "claude-code")
    assert settings.read_text() == POPULATED


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"{ }",
        b"// Nothing yet.",
        b'{"servers":{},"inputs":[]}',
        b'\xef\xbb\xbf{\r\n\t"servers": {\r\n\t\t"a": {"command": "a"}, // caf\xe9\r\n\t}\r\n}',
        '\ufeff{"servers": {\n}}\n'.encode("utf-16-le"),
        '\ufeff{"servers": {\n}}\n'.encode("utf-16-be"),
    ],
)
@pytest.mark.posix
def test_a_file_comes_back_with_its_bytes_its_link_and_its_mode(connect, project, home, content):
    real = write(home / "dotfiles" / "mcp.json", content)
    real.chmod(0o640)
    (project / ".vscode").mkdir()
    (link := project / FILES["vscode"]).symlink_to(real)
    connect("vscode")
    assert len(real.read_bytes()) > len(content)
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)
    command("disconnect", "vscode")
    assert (link.is_symlink(), real.read_bytes()) == (True, content)


def test_edits_made_while_connected_are_kept(connect, project):
    connect("claude-code")
    servers, settings = project / ".mcp.json", project / SETTINGS
    data = json.loads(servers.read_text())
    data["mcpServers"]["harkback"]["env"]["MINE"] = "1"
    data["mcpServers"]["later"] = {"command": "later"}
    write(servers, json.dumps(data))
    data = json.loads(settings.read_text())
    data["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "beep"})
    write(settings, json.dumps(data))
    connect("claude-code", "--space", "work")
    assert server_in(servers)["env"]["MINE"] == "1"
    command("disconnect", "claude-code")
    assert json.loads(servers.read_text()) == {"mcpServers": {"later": {"command": "later"}}}
    assert commands_in(settings) == {"Stop": ["beep"]}


@pytest.mark.parametrize(
    ("client", "name", "content", "says"),
    [
        ("claude-code", SETTINGS, '{\n"hooks": {', "line 2"),
        ("claude-code", SETTINGS, '{"hooks": []}', "hooks is not an object"),
        ("codex", FILES["codex"], "model = ", "not TOML"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_untouched(
    connect, project, client, name, content, says
):
    write(project / name, content)
    before = snapshot(project)
    for attempt in (lambda: connect(client), lambda: command("disconnect", client)):
        with pytest.raises(InvalidInputError, match=says):
            attempt()
    assert snapshot(project) == before


def test_what_the_client_writes_while_the_model_is_fetched_is_kept(connect, home, monkeypatch):
    state = write(home / ".claude.json", '{"numStartups": 1}')

    def fetch(*_):
        write(state, '{"numStartups": 2}')
        return []

    monkeypatch.setattr("harkback.memory.hooks.prepare", fetch)
    connect("claude-code", "--user")
    assert "mcp" in server_in(state)["args"]
    command("disconnect", "claude-code", "--user")
    assert state.read_text() == '{"numStartups": 2}'


def test_the_second_model_is_fetched_only_for_the_default_embedder(connect, tmp_path, monkeypatch):
    asked = []

    def unreachable(spec):
        asked.append(spec.name)
        raise ModelError("There is no network.")

    monkeypatch.setattr("harkback.memory.hooks.load_embedder", unreachable)
    connect("claude-code")
    assert asked == []
    said = command("connect", "claude-code", "--store", tmp_path / "default").stderr
    assert asked == [JUDGE]
    assert "relevance is judged without it. There is no network." in said


def test_a_remote_server_of_the_same_name_is_not_ours(connect, project):
    theirs = '{"mcpServers": {"harkback": {"url": "http://127.0.0.1:1/mcp"}}}'
    path = write(project / FILES["cursor"], theirs)
    with pytest.raises(InvalidInputError, match="remote server"):
        connect("cursor")
    command("disconnect", "cursor")
    assert path.read_text() == theirs


def test_a_dry_run_shows_the_edits_and_writes_nothing(project, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    shown = command("connect", "claude-code", "--dry-run").stdout
    assert "UserPromptSubmit" in shown
    assert f"store: {tmp_path / 'data' / 'harkback' / 'store'}" in shown
    assert sorted(tmp_path.rglob("*")) == before


def test_the_users_own_files_serve_every_project(connect, project, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "codex"))
    for client, path in (("claude-code", ".claude.json"), ("codex", "codex/config.toml")):
        connect(client, "--user")
        arguments = server_in(home / path)["args"]
        assert ("--project" in arguments, arguments.count("--prefix")) == (True, 1)
    assert "UserPromptSubmit" in commands_in(home / ".claude" / "settings.json")
    assert "twice" in connect("claude-code").stderr
    with pytest.raises(InvalidInputError, match="connect each project"):
        connect("cursor", "--user")
    assert "no project" in connect("cursor", "--project", home).stderr


def test_a_store_inside_a_project_ignores_itself_in_git(project):
    Store(project / ".harkback", embedder=WordEmbedder()).close()
    assert "personal memories stay" in command("connect", "cursor").stderr
    assert git(project, "status", "--porcelain") == "?? .cursor/\n"
    assert str(project / ".harkback") in server_in(project / FILES["cursor"])["args"]


def test_so_does_a_store_that_any_other_command_creates(project):
    command("init")
    command("backup", "saved")
    command("copy", ".harkback", "copied")
    assert len(list(project.glob("*/harkback.db"))) == 3
    assert git(project, "status", "--porcelain") == ""


def test_a_gitignore_of_the_users_own_is_kept(project):
    ignore = write(project / "shared" / ".gitignore", "*.lock\n")
    command("init", "shared")
    assert ignore.read_text() == "*.lock\n"


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("postgresql://ana:p%40:s@db:5432/memory", "postgresql://ana@db:5432/memory"),
        ("postgres://db/m?password=x&sslmode=require", "postgres://db/m?sslmode=require"),
    ],
)
def test_a_urls_password_is_never_written(url, written):
    assert store_argument(url) == written


@pytest.mark.postgres
def test_hooks_work_on_a_store_in_postgresql(project, new_url, tmp_path):
    url = new_url()
    command("connect", "claude-code", "--store", url.replace("@", ":hunter22@", 1), *PATIENT)
    assert not any(b"hunter22" in content for content in snapshot(tmp_path).values())
    first, second = (Chat(name, project, tmp_path / "unused") for name in ("first", "second"))
    first.log.exchange("Staging runs on port 9077.", "Noted.")
    send(project, first.event("Stop"))
    send(project, first.event("PreCompact"))
    assert "9077" in send(project, second.event("UserPromptSubmit", prompt="Where is staging?"))
    assert "hook failed" not in command("check", "--store", url).stdout


def test_what_connect_wrote_starts_and_every_way_in_agrees(project, folder):
    command("connect", "claude-code", "--store", folder, *PATIENT)
    server, prefix = server_in(project / ".mcp.json"), project_prefix(project)

    first = Chat("first", project, folder)
    first.log.exchange("Staging runs on port 9077.", "Noted.")
    send(project, first.event("Stop"))

    async def use_the_tools():
        started = {"command": server["command"], "args": server["args"], "cwd": folder.parent}
        async with Client(StdioServerParameters(**started, env=environment())) as client:
            await client.call_tool("remember", {"text": "Deploys are frozen on Fridays."})
            await client.call_tool("remember", {"text": "Prefers tabs.", "session": "personal"})
            return (await client.call_tool("recall", {"query": "staging port"})).content[0].text

    assert "9077" in anyio.run(use_the_tools)
    told = send(project, Chat("second", project, folder).event("SessionStart", source="startup"))
    assert all(text in told for text in ("Fridays", "Prefers tabs", "9077"))
    report = json.loads(command("import", first.transcript, "--store", folder, "--json").stdout)
    assert (report["added"], report["present"]) == (0, 2)
    with Store(folder) as store:
        sessions = {record.session for record in store.records()}
    assert sessions == {prefix, "personal", f"{prefix}/claude-code/first"}


@pytest.mark.parametrize(("flags", "kept"), [([], False), (["--no-redact"], True)])
def test_tools_and_hooks_redact_unless_told_not_to(project, folder, flags, kept):
    command("connect", "claude-code", "--store", folder, *PATIENT, *flags)
    server, chat = server_in(project / ".mcp.json"), Chat("first", project, folder)
    chat.log.exchange("Use DB_PASSWORD=ab12&cd34ef", "Noted.")
    send(project, chat.event("SessionEnd"))

    async def remember():
        started = {"command": server["command"], "args": server["args"]}
        async with Client(StdioServerParameters(**started, env=environment())) as client:
            await client.call_tool("remember", {"text": f"STRIPE_SECRET_KEY=sk_live_{BODY}"})

    anyio.run(remember)
    with Store(folder) as store:
        stored = exported(store)
    assert all(name in stored for name in ("DB_PASSWORD=", "STRIPE_SECRET_KEY="))
    assert ("cd34ef" in stored, BODY in stored) == (kept, kept)


def test_a_submodule_is_connected_to_its_superproject_too(project):
    lib = submodule(project, "lib")
    done = command("connect", "vscode", "--project", lib, "--dry-run", "--json")
    expected = [project_prefix(lib), project_prefix(project), "personal"]
    assert json.loads(done.stdout)["prefixes"] == expected
