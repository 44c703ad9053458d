"""Git projects, a temporary home folder and Claude Code chats, for the hooks and `connect`."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from harkback.interfaces.cli.app import harkback
from tests.support import ROOT
from tests.support.homes import data_home, move_home, set_variables
from tests.support.transcripts import ClaudeLog

# So that a busy machine does not make a test fail. The deadlines have tests of their own.
PATIENT = ("--patience", "60")


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def repository(folder):
    folder.mkdir(parents=True)
    git(folder, "init")
    return folder


def submodule(project, path):
    """Make a repository, and add it to a project."""
    origin = repository(project.parent / f"origin-{len(os.listdir(project.parent))}")
    git(origin, "commit", "--allow-empty", "--no-gpg-sign", "-m", "Start")
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", origin, path)
    return project / path


def command(*arguments):
    """Run a `harkback` command in this process, letting its errors propagate."""
    return CliRunner().invoke(harkback, list(map(str, arguments)), catch_exceptions=False)


def environment():
    paths = [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def hook(event, *arguments):
    """Run `harkback hook` as a process, which must exit with 0 whatever its input."""
    given = event if isinstance(event, bytes) else json.dumps(event).encode()
    line = [sys.executable, "-m", "harkback", "hook", *map(str, arguments)]
    return finished(line, given)


def finished(line, given, **options):
    done = subprocess.run(
        line, input=given, capture_output=True, env=environment(), timeout=50, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def context_in(done):
    if not done.stdout:
        return ""
    return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


class Chat:
    """A conversation of Claude Code: its transcript, and the events that it sends."""

    def __init__(self, session, folder, store):
        self.log = ClaudeLog(session, cwd=str(folder))
        self.transcript = store.parent / "transcripts" / f"{session}.jsonl"
        self.transcript.parent.mkdir(exist_ok=True)
        self._common = {"session_id": session, "cwd": str(folder)}
        self._store = store

    def event(self, name, **fields):
        self.transcript.write_bytes(self.log.text().encode())
        where = {"transcript_path": str(self.transcript)}
        return {"hook_event_name": name, **self._common, **where, **fields}

    def send(self, name, **fields):
        """Return the context that the hook injects. The hook must print no error."""
        done = hook(self.event(name, **fields), "claude-code", "--store", self._store, *PATIENT)
        assert done.stderr == b""
        return context_in(done)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A temporary home folder, which protects the configuration of whoever runs the tests."""
    (home := tmp_path / "home").mkdir()
    move_home(monkeypatch, home)
    set_variables(monkeypatch, data_home(tmp_path / "data"))
    agents = ("CLAUDE_", "CODEX_", "CONTINUE_", "COPILOT_", "GEMINI_", "OPENCODE_", "XDG_CONFIG_")
    for name in [name for name in os.environ if name.startswith(agents)]:
        monkeypatch.delenv(name)
    return home


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := repository(tmp_path / "Ana's café" / "app"))
    return folder
