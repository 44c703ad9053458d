"""`harkback doctor` on connections that have gone wrong. `tests/agents` has sound ones."""

import json
import shutil

import pytest

from harkback import Store, project_prefix
from harkback.interfaces.connect import launch
from harkback.interfaces.doctor import checks, probes
from harkback.interfaces.doctor.findings import ok
from harkback.interfaces.hooks import captures, failures
from tests.support import snapshot
from tests.support.projects import PATIENT, command, git


@pytest.fixture
def connect(folder, project):
    return lambda *arguments: command("connect", *arguments, "--store", folder, *PATIENT)


@pytest.fixture
def unprobed(monkeypatch):
    """Start no process, for tests of what is only read."""
    monkeypatch.setattr(probes, "server", lambda *_: ok("server", ""))
    monkeypatch.setattr(probes, "hooks", lambda *_: [])


def found(status):
    """Return each check that ended with this status, and all that it said."""
    done = command("doctor", "--json")
    report = json.loads(done.stdout)
    assert done.exit_code == (not report["ok"])
    said = {}
    for one in (one for one in report["findings"] if one["status"] == status):
        said[one["check"]] = f"{said.get(one['check'], '')}{one['message']} {one['remedy']}"
    return said


def test_with_nothing_connected_it_says_how_and_makes_nothing(project, tmp_path):
    before = snapshot(tmp_path)
    done = command("doctor")
    assert (done.exit_code, "Run `harkback connect`." in done.stdout) == (1, True)
    assert snapshot(tmp_path) == before


@pytest.mark.slow
def test_a_sound_connection_is_run_and_nothing_is_saved(connect, folder):
    connect("cursor")
    assert list(found("ok")) == ["configuration", "store", "model", "server", "hooks"]
    assert failures.recent(str(folder)) == []
    with Store(folder) as store:
        assert store.sessions.list() == []


def test_an_installation_that_has_moved(connect, tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "program", lambda: [str(tmp_path / "gone" / "harkback")])
    connect("claude-code")
    problems = found("problem")
    assert list(problems) == ["server", "hooks"]
    assert all("`harkback connect claude-code` again" in said for said in problems.values())


def test_a_missing_store_or_model(connect, project, folder, tmp_path, monkeypatch):
    Store(folder).close()
    with monkeypatch.context() as patch:
        patch.setenv("HARKBACK_MODELS", str(tmp_path / "none"))
        patch.setattr("harkback.memory.hooks.prepare", lambda _: [])
        connect("vscode")
    assert "harkback models fetch" in found("problem")["model"]
    shutil.rmtree(folder)
    assert list(found("problem")) == ["store"]
    assert not folder.exists()


def test_commands_that_came_with_a_pull_are_not_run(connect, project, tmp_path, monkeypatch):
    connect("claude-code")
    monkeypatch.setattr(checks, "check_store", pytest.fail)
    server = {"command": "git", "args": ["init", str(tmp_path / "ran")]}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"harkback": server}}))
    assert "were not run" in found("problem")["configuration"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.usefixtures("unprobed")
def test_a_configuration_that_is_out_of_date(connect, project):
    connect("claude-code")
    git(project, "remote", "add", "origin", "https://example.com/ana/app")
    assert "another prefix" in found("problem")["configuration"]
    connect("claude-code")
    connect("claude-code", "--user")
    assert "run twice" in found("problem")["configuration"]
    command("disconnect", "claude-code", "--user")
    assert "hooks do not" in connect("copilot", "--no-redact").stderr
    assert "hooks and the tools differ" in found("problem")["configuration"]
    command("disconnect", "copilot")
    (project / ".claude/settings.local.json").write_text("{}")
    assert "lacks the hooks SessionStart" in found("problem")["configuration"]
    (project / ".mcp.json").write_text('{"harkback"')
    assert "not JSON" in found("problem")["configuration"]


@pytest.mark.usefixtures("unprobed")
@pytest.mark.parametrize(
    ("client", "file", "content", "says"),
    [
        ("codex", ".codex/config.toml", "", "approve them in /hooks"),
        ("codex", ".codex/config.toml", "", "trust the folder"),
        ("codex", ".codex/config.toml", "features.hooks = false", "features.hooks is false"),
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("copilot", ".copilot/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"disabled": ["harkback"]}}', "lists"),
    ],
)
def test_a_setting_by_which_the_agent_skips_us(connect, home, client, file, content, says):
    connect(client)
    (home / file).parent.mkdir()
    (home / file).write_text(content)
    assert says in found("problem")["approval"]


@pytest.mark.usefixtures("unprobed")
def test_claude_codes_server_awaits_approval(connect, project, home):
    connect("claude-code")
    assert "await approval" in found("note")["approval"]
    state = {"projects": {project.as_posix(): {"enabledMcpjsonServers": ["harkback"]}}}
    (home / ".claude.json").write_text(json.dumps(state))
    assert "approval" not in found("note")


@pytest.mark.usefixtures("unprobed")
def test_a_failed_capture_is_a_problem_until_one_succeeds(connect, project, folder):
    connect("opencode")
    assert "No chat has been captured" in found("note")["capture"]
    failures.record(str(folder), "Stop", "Another agent's.", "codex")
    failures.record(str(folder), "session.idle", "Another project's.", "opencode", "projects/b")
    failures.record(str(folder), "session.idle", "The store was busy.", "opencode")
    assert "The store was busy." in found("problem")["log"]
    captures.record("opencode", str(folder), project_prefix(project))
    assert (found("problem"), "capture" in found("ok")) == ({}, True)
    assert "Another" not in found("note")["log"]
