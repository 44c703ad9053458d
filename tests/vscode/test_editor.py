"""Refusing while the editor runs, and closing it. A small script stands in for the editor."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, wait_until
from tests.vscode.storage import Storage, lines, log, push, request, session

pytestmark = pytest.mark.linux  # Only there does a script's process take the script's name.

# Like the editor, it takes a lock, and saves its chat and its windows when it is asked to quit.
STAND_IN = """
import json, os, signal, subprocess, sys
from pathlib import Path

here = Path(__file__).parent
job = json.loads((here / "job.json").read_text())
if (here / "started").exists():
    (here / "arguments").write_text(json.dumps(sys.argv[1:]))
    (here / "arguments").rename(here / "reopened")
    sys.exit()

def quit(*_):
    for path, text in job["saves"].items():
        with open(path, "a") as file:
            file.write(text)
    sys.exit()

signal.signal(signal.SIGTERM, signal.SIG_IGN if job["stubborn"] else quit)
if job["lock"]:
    Path(job["lock"]).write_text(str(os.getpid()))
(here / "started").touch()
if job["terminal"]:
    sys.exit(subprocess.call(job["terminal"]))
sys.stdin.read()
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, name="code", lock=None, saves=None, stubborn=False, terminal=None):
        (folder := tmp_path / "editor").mkdir()
        (folder / name).write_text(f"#!{sys.executable} -S\n{STAND_IN}")
        (folder / name).chmod(0o755)
        job = {"lock": lock and str(lock / "code.lock"), "saves": saves or {}}
        (folder / "job.json").write_text(
            json.dumps(job | {"stubborn": stubborn, "terminal": terminal})
        )
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen([folder / name, *arguments], cwd=ROOT, **pipes))
        wait_until((folder / "started").exists)
        return started[0]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def orphaned(shop):
    shop.write("a.jsonl", log("a", [1, 2]), listed=False)
    return shop


def reopened_with(tmp_path):
    wait_until((record := tmp_path / "editor" / "reopened").exists)
    return json.loads(record.read_text())


def test_changes_are_refused_while_it_runs_and_looking_is_not(orphaned, start):
    orphaned.run("backup")
    orphaned.write("a.jsonl", log("a", [1, 2, 3]), listed=False)
    editor = start(lock=orphaned.data)
    add = ("add", orphaned.chats / "a.jsonl", "-w", "4f2a")
    for command in (
        ["repair"],
        ["compact"],
        ["trim", "--keep=1"],
        add,
        ["remove", "a"],
        ["restore"],
    ):
        error = orphaned.refusal(*command, "--yes")
        assert f"process {editor.pid}" in error
        assert "--close-editor" in error
    assert "editor is running" in orphaned.run("doctor", status=1).stderr
    orphaned.run("repair", "--dry-run", "--close-editor")
    assert "--yes" in orphaned.refusal("repair", "--close-editor", input="n\n")
    assert editor.poll() is None


def test_it_is_closed_and_reopened_and_its_last_save_is_kept(orphaned, start, tmp_path):
    (orphaned.data / "User" / "globalStorage").mkdir()
    shop = {"folder": "file:///work/my%20shop"}
    several = {"workspaceIdentifier": {"configURIPath": "file:///all.code-workspace"}}
    windows = {"windowsState": {"lastActiveWindow": shop, "openedWindows": [shop, several, {}]}}
    saves = {
        str(orphaned.chats / "a.jsonl"): lines(push(request(3))),
        str(orphaned.data / "User/globalStorage/storage.json"): json.dumps(windows),
    }
    editor = start(lock=orphaned.data, saves=saves)
    result = orphaned.run("compact", "--close-editor", input="y\ny\n")
    assert "changed the plan" in result.stderr
    assert (editor.wait(), orphaned.state("a.jsonl")) == (0, session("a", [1, 2, 3]))
    assert reopened_with(tmp_path) == [
        f"--user-data-dir={orphaned.data}",
        "--folder-uri=file:///work/my%20shop",
        "--file-uri=file:///all.code-workspace",
    ]


def test_it_is_reopened_even_if_the_new_plan_is_declined(orphaned, start, tmp_path):
    saves = {str(orphaned.chats / "a.jsonl"): lines(push(request(3)))}
    start("--user-data-dir", orphaned.data, tmp_path, saves=saves)
    orphaned.run("trim", "--keep=1", "--close-editor", input="y\nn\n", status=1)
    assert (orphaned.chats / "a.jsonl").read_text() == log("a", [1, 2, 3])
    assert reopened_with(tmp_path) == [f"--user-data-dir={orphaned.data}", str(tmp_path)]


def test_it_is_never_forced_to_quit(orphaned, start, monkeypatch):
    monkeypatch.setattr("harkback.vscode.editor.QUIT_SECONDS", 0.1)
    editor = start(lock=orphaned.data, stubborn=True)
    assert "did not quit" in orphaned.refusal("repair", "--yes", "--close-editor")
    assert editor.poll() is None


def test_an_unknown_program_with_the_lock_blocks_but_is_not_closed(orphaned, start):
    editor = start(lock=orphaned.data, name="other")
    assert "left alone" in orphaned.refusal("repair", "--yes", "--close-editor")
    assert editor.poll() is None


def test_it_is_not_closed_from_its_own_terminal(orphaned, start):
    arguments = ["vscode", "repair", "--yes", "--close-editor", "--data-dir", str(orphaned.data)]
    editor = start(lock=orphaned.data, terminal=[sys.executable, "-m", "harkback", *arguments])
    assert b"Use another terminal" in editor.communicate()[1]
    assert (editor.returncode, orphaned.entries) == (1, {})


def test_without_a_lock_it_is_known_by_name_in_its_default_folder(tmp_path, start, monkeypatch):
    monkeypatch.setenv("VSCODE_APPDATA", str(tmp_path))
    own = Storage(tmp_path / "VSCodium - Insiders")
    own.write("a.jsonl", log("a", [1]), listed=False)
    start(name="codium-insiders")
    assert "is running" in own.refusal("repair", "--yes")
    own.data = shutil.copytree(own.data, tmp_path / "copy" / own.data.name)
    assert own.json("repair", "--yes")["applied"]


@pytest.mark.parametrize("lock", ["reused", "ended", "", "junk", "-1", "9" * 30])
def test_a_stale_lock_or_an_editor_on_other_data_is_no_obstacle(orphaned, start, tmp_path, lock):
    editor = start(f"--user-data-dir={tmp_path}", name="other")
    path = orphaned.data / "code.lock"
    path.write_text(str(editor.pid) if lock in ("reused", "ended") else lock)
    if lock == "reused":
        os.utime(path, (1e9, 1e9))
    elif lock == "ended":
        editor.communicate()
    assert orphaned.json("repair", "--yes", "--close-editor")["applied"]
    assert (editor.poll() is None) == (lock != "ended")
