"""What differs between clients, and what happens when several are connected."""

import json
import sys
import tomllib

import pytest

from harkback import InvalidInputError, Store
from harkback.interfaces.connect import launch
from harkback.interfaces.connect.clients import CLIENTS
from tests.support import WordEmbedder, connected, snapshot
from tests.support.projects import command, git


@pytest.fixture
def connect(folder, project):
    Store(folder, embedder=WordEmbedder()).close()  # So that no model is loaded.
    return lambda *arguments: command("connect", *arguments, "--store", folder)


@pytest.fixture
def installed(home, project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for name in (".codex", ".cursor"):
        (home / name).mkdir()


def read(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize("order", [1, -1])
def test_connecting_and_disconnecting_all_leaves_nothing(connect, project, order):
    before = sorted(project.rglob("*"))
    for client in CLIENTS:
        connect(client)
    for client in list(CLIENTS)[::order]:
        assert "not connected" not in command("disconnect", client).stderr
    assert sorted(project.rglob("*")) == before


@pytest.mark.parametrize("client", [name for name, one in CLIENTS.items() if one.for_user])
def test_the_users_own_connection_leaves_nothing(connect, home, client):
    connect(client, "--user")
    once = snapshot(home)
    assert all(b"harkback" in content for content in once.values())
    connect(client, "--user")
    assert snapshot(home) == once
    command("disconnect", client, "--user")
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("client", ["claude-code", "cursor", "gemini", "opencode", "copilot"])
@pytest.mark.parametrize("has_receipts", [True, False])
def test_no_empty_file_stays_after_the_client_has_saved_it_again(
    connect, project, tmp_path, monkeypatch, client, has_receipts
):
    before = snapshot(project)
    connect(client)
    for path in (path for path in snapshot(project).keys() - before if path.suffix == ".json"):
        path.write_text(json.dumps({"$schema": "https://example.com/a.json", **read(path)}))
    if not has_receipts:
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "other"))
    command("disconnect", client)
    assert snapshot(project) == before


def test_copilot_uses_the_file_that_it_reads_and_shares_it(connect, project):
    connect("copilot")
    assert not (project / ".mcp.json").exists()
    connect("claude-code")
    assert "Copilot CLI uses too" in command("disconnect", "claude-code").stderr
    assert "harkback" in read(project / ".mcp.json")["mcpServers"]
    command("disconnect", "copilot")
    assert [path.name for path in project.iterdir()] == [".git"]


def test_it_warns_before_it_hides_copilots_own_servers(connect, project):
    (project / ".github").mkdir()
    (project / ".github/mcp.json").write_text('{"mcpServers": {"mine": {"command": "mine"}}}')
    assert "no longer reads" not in connect("copilot").stderr
    assert ".github/mcp.json: mine." in connect("claude-code", "--dry-run").stderr


def test_codex_takes_a_worktrees_hooks_from_the_main_one(connect, project, tmp_path):
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "worktree", "add", worktree := tmp_path / "fix")
    git(project, "worktree", "add", sibling := tmp_path / "other")
    for other in (None, project, sibling):
        connect("codex", "--project", worktree)
        assert [path.name for path in (worktree / ".codex").iterdir()] == ["config.toml"]
        assert (project / ".codex/hooks.json").exists()
        if other:
            connect("codex", "--project", other)
        command("disconnect", "codex", "--project", worktree)
        assert (project / ".codex/hooks.json").exists() == bool(other)
        command("disconnect", "codex", "--project", other or project)
        assert not (project / ".codex/hooks.json").exists()


def test_a_variable_that_is_no_longer_set_is_no_longer_pinned(connect, project, monkeypatch):
    connect("cursor")
    monkeypatch.delenv("XDG_DATA_HOME")
    connect("cursor")
    assert not any(b"XDG_DATA_HOME" in content for content in snapshot(project).values())


def test_the_users_own_hooks_and_plugin_are_kept(connect, project):
    theirs = '{"version": 1, "hooks": {"stop": [{"command": "say harkback"}]}}'
    (project / ".cursor").mkdir()
    (path := project / ".cursor/hooks.json").write_text(theirs)
    connect("cursor")
    assert [len(hooks) for hooks in read(path)["hooks"].values()] == [2, 1, 1, 1, 1]
    command("disconnect", "cursor")
    assert path.read_text() == theirs
    (plugin := project / ".opencode/plugins/harkback.js").parent.mkdir(parents=True)
    plugin.write_text("// My own harkback plugin")
    with pytest.raises(InvalidInputError, match="not Harkback's plugin"):
        connect("opencode")
    command("disconnect", "opencode")
    assert plugin.read_text() == "// My own harkback plugin"


def test_a_hook_in_the_form_of_a_line_is_replaced(connect, project):
    old = {"type": "command", "command": "'/old place/harkback' hook claude-code --store x"}
    (project / ".claude").mkdir()
    settings = project / ".claude/settings.local.json"
    settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [old]}]}}))
    connect("claude-code")
    assert "old place" not in settings.read_text()
    command("disconnect", "claude-code")
    assert not settings.exists()


@pytest.mark.parametrize(
    ("program", "is_windows", "has_args"),
    [
        ("/bin/harkback", False, True),
        ("/Ana's/harkback", False, False),
        ("C:\\A B\\harkback.exe", True, True),
    ],
)
def test_claude_codes_hook_needs_no_shell_unless_its_program_would_break_one(
    connect, project, monkeypatch, program, is_windows, has_args
):
    monkeypatch.setattr(launch, "program", lambda: [program])
    monkeypatch.setattr(launch, "IS_WINDOWS", is_windows)
    connect("claude-code")
    handler = connected.handler("claude-code", project, "Stop").handler
    assert ("args" in handler, handler["command"] == program) == (has_args, has_args)


@pytest.mark.parametrize("client", ["codex", "gemini", "cursor", "copilot"])
def test_on_windows_a_line_is_for_powershell(connect, project, monkeypatch, client):
    monkeypatch.setattr(launch, "program", lambda: ["C:\\Ana’s $x\\harkback.exe"])
    monkeypatch.setattr(launch, "IS_WINDOWS", True)
    connect(client)
    event = next(iter(CLIENTS[client].hooks.agent.events))
    line = connected.handler(client, project, event).command
    assert line.startswith(f"& 'C:\\Ana’’s $x\\harkback.exe' hook {client} --")


def test_a_line_that_needs_no_quotes_has_none():
    words = ["C:\\bin\\harkback.exe", "hook", "codex", "--patience", "3", "--prefix", "a/b-1"]
    assert launch.powershell_line(words) == " ".join(words)


@pytest.mark.skipif(sys.platform == "win32", reason="XDG_CACHE_HOME means nothing there.")
def test_what_a_client_withholds_is_pinned_or_named(project, tmp_path, monkeypatch):
    monkeypatch.delenv("HARKBACK_MODELS")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PGPASSWORD", "hunter22")
    monkeypatch.setattr("harkback.interfaces.cli.commands.connect._prepare", lambda *_: [])
    for client in ("codex", "gemini"):
        command("connect", client, "--store", "postgresql://ana@127.0.0.1:1/memory")
    models = str(launch.models_folder())
    codex = tomllib.loads((project / ".codex/config.toml").read_text())["mcp_servers"]["harkback"]
    gemini = read(project / ".gemini/settings.json")["mcpServers"]["harkback"]
    assert ("PGPASSWORD" in codex["env_vars"], gemini["env"]["PGPASSWORD"]) == (True, "$PGPASSWORD")
    assert codex["env"]["HARKBACK_MODELS"] == gemini["env"]["HARKBACK_MODELS"] == models
    assert f"--env HARKBACK_MODELS={models}" in connected.handler("codex", project, "Stop").command
    assert not any(b"hunter22" in content for content in snapshot(tmp_path).values())


@pytest.mark.usefixtures("installed")
def test_with_no_name_and_no_terminal_it_only_offers(connect, project):
    before = snapshot(project)
    assert connect().stdout.splitlines() == [
        "found Cursor: harkback connect cursor",
        "found Codex: harkback connect codex",
    ]
    assert json.loads(connect("--user", "--json").stdout) == {"found": ["codex"]}
    assert "hooks.json" in connect("--dry-run").stdout
    assert snapshot(project) == before
    assert json.loads(connect("--yes", "--json").stdout)["clients"] == ["cursor", "codex"]
    assert sorted(path.name for path in project.iterdir()) == [".codex", ".cursor", ".git"]


@pytest.mark.usefixtures("installed")
def test_at_a_terminal_it_asks_for_each(connect, project, monkeypatch):
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True)
    monkeypatch.setattr("click.confirm", lambda question, *_, **__: "Codex" in question)
    connect()
    assert sorted(path.name for path in project.iterdir()) == [".codex", ".git"]


def test_with_no_agent_it_lists_the_names(connect, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InvalidInputError, match="Name one: claude-code, "):
        connect()
