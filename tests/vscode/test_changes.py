"""Compact, trim, add, remove, backup and restore, and the care that every change takes."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from harkback import ConflictError
from harkback.vscode import applying
from harkback.vscode.locations import Workspace
from harkback.vscode.repair import plan_repair
from tests.support import snapshot
from tests.vscode.storage import (
    INDEX,
    MEMENTO,
    MODELS,
    STATES,
    Storage,
    log,
    request,
    session,
    uri,
)

CHANGES = {
    "repair": (),
    "compact": (),
    "trim": ("--keep", "1"),
    "add": ("export.json", "--workspace", "/work/my shop"),
    "remove": ("a",),
    "restore": (),
}


@pytest.fixture
def busy(shop, tmp_path, monkeypatch):
    """A workspace in which each of the changes has something to do."""
    monkeypatch.chdir(tmp_path)
    export = {"responderUsername": "Copilot", "requests": [request(8)]}
    Path("export.json").write_text(json.dumps(export), encoding="utf-16")
    shop.write("a.jsonl", log("a", [1]))
    shop.run("backup")
    shop.write("a.jsonl", log("a", [1, 2, 3], unknown=1))
    shop.write("b.json", session("b", [4], inputText="draft"), listed=False)
    return shop


@pytest.mark.parametrize("command", CHANGES)
def test_a_change_shows_its_plan_asks_and_can_be_undone(busy, command):
    arguments, before = (command, *CHANGES[command]), busy.contents()
    for answer in ("", "n\n", "\n"):
        assert "--yes" in busy.refusal(*arguments, input=answer)
    untouched = snapshot(busy.data)
    plan = busy.run(*arguments, "--dry-run").stdout
    assert plan.startswith("4f2a\t")
    assert snapshot(busy.data) == untouched

    done = busy.run(*arguments, input="y\n")
    assert done.stdout == plan
    assert busy.contents() != before
    busy.change("restore", done.stderr.split("harkback vscode restore ")[1].split()[0])
    assert busy.contents() == before


@pytest.mark.parametrize("command", [name for name in CHANGES if name != "remove"])
def test_a_change_is_made_once(busy, command):
    assert busy.change(command, *CHANGES[command])["applied"]


def test_asking_keeps_json_output_clean(busy):
    result = busy.run("compact", "--json", input="yes\n")
    assert json.loads(result.stdout)["applied"]
    assert "\tcompact\t" in result.stderr


def test_compact_keeps_the_state_and_the_files_permissions(busy):
    path = busy.chats / "a.jsonl"
    path.chmod(0o640)
    mode = path.stat().st_mode  # Windows keeps less of it.
    other = busy.write("c.jsonl", log("c", [1]))
    busy.change("compact", "a")
    assert busy.state("a.jsonl") == session("a", [1, 2, 3], unknown=1)
    assert (path.stat().st_mode, other.read_text()) == (mode, log("c", [1]))


def test_trim_keeps_the_last_requests_and_the_title(shop):
    shop.write("a.jsonl", log("a", [1, 2, 3]))
    shop.write("b.json", session("b", [1, 2, 3], customTitle="Mine"))
    short = shop.write("c.jsonl", log("c", [1, 2]))
    shop.change("trim", "--keep", "2")
    assert shop.state("a.jsonl") == session("a", [2, 3], customTitle="question 1")
    assert shop.state("b.json") == session("b", [2, 3], customTitle="Mine")
    assert short.read_text() == log("c", [1, 2])
    shop.write("a.jsonl", (shop.chats / "a.jsonl").read_text() + "{")
    assert shop.repair() == ["torn-tail"]
    shop.run("trim", "--keep", "0", "--yes", status=2)


@pytest.mark.parametrize("workspace", ["4f2a", "empty-window"])
def test_a_session_is_added_and_removed(tmp_path, workspace):
    shop, source = Storage(tmp_path / "Code", workspace), tmp_path / "any name.txt"
    source.write_text(log("a", [1, 2], unknown=1))
    foreign = {"resource": "cloud-agent:/17"}
    shop.set(MODELS, [foreign])
    shop.change("add", source, "-w", workspace)
    assert shop.state("a.jsonl") == session("a", [1, 2], unknown=1)
    assert (list(shop.entries), shop.get(MODELS)[1]["resource"]) == (["a"], uri("a"))
    assert shop.problems() == []

    source.write_text(log("a", [5]))
    assert "vscode remove a" in shop.refusal("add", source, "-w", workspace, "--yes")

    shop.write("a.json.bak", session("a", [1]))
    shop.write("ab.jsonl", log("ab", [1]))
    shop.set(STATES, [{"resource": uri("a")}])
    shop.set(MEMENTO, {"sessionId": "a"})
    shop.run("remove", "a", "--yes")
    assert (os.listdir(shop.chats), list(shop.entries)) == (["ab.jsonl"], ["ab"])
    assert (shop.get(MODELS), shop.get(STATES)) == ([foreign], [])
    assert shop.get(MEMENTO) == {"sessionId": "ab"}
    assert "no session 'a'" in shop.refusal("remove", "a", "--yes")


def test_an_id_never_becomes_a_path(shop, tmp_path):
    (source := tmp_path / "chat.json").write_text(json.dumps(session("../../out", [1])))
    id = shop.change("add", source, "-w", "4f2a")["steps"][0]["session"]
    assert os.listdir(shop.chats) == [f"{id}.json"]
    assert shop.state(f"{id}.json")["sessionId"] == id
    shop.register("../workspace")
    assert shop.repair() == ["stale-index-entry"]


@pytest.mark.parametrize("content", [None, "", "[1]", '{"requests": [1]}', '{"name": "package"}'])
def test_only_a_chat_can_be_added(shop, tmp_path, content):
    source = tmp_path / "source.json"
    if content is not None:
        source.write_text(content)
    assert "source.json" in shop.refusal("add", source, "-w", "4f2a", "--yes")


def test_a_session_in_two_workspaces_must_be_told_apart(shop):
    other = Storage(shop.data, "77c1", "file:///work/other")
    for one in (shop, other):
        one.write("a.jsonl", log("a", [1]))
    assert "--workspace" in shop.refusal("remove", "a", "--yes")
    shop.run("remove", "a", "--yes", "--workspace", "/work/other/")
    assert (list(shop.entries), other.entries) == (["a"], {})


def test_restore_brings_back_what_was_lost_and_keeps_what_is_new(shop):
    shop.write("a.json", session("a", [1, 2]))
    shop.write("b.jsonl", log("b", [1]))
    shop.set(MODELS, [{"resource": uri("a")}, {"resource": uri("b")}])
    files, [backup] = snapshot(shop.chats), shop.json("backup")["backups"]
    assert shop.json("backup")["backups"] == shop.json("backup", "--list")["backups"] == [backup]
    assert shop.json("backup", "--list", "-w", "empty-window")["backups"] == []

    shutil.rmtree(shop.chats)
    shop.chats.mkdir()
    shop.set(INDEX, {"version": 1, "entries": {}})
    shop.write("a.jsonl", log("a", []))
    new = shop.write("new.jsonl", log("new", [1]))
    shop.set(MODELS, rows := [{"resource": uri("new")}, {"resource": "cloud-agent:/17"}])
    shop.set("workbench.sidebar", "1")
    shop.change("restore", backup)
    assert snapshot(shop.chats) == files | {new: log("new", [1]).encode()}
    assert (sorted(shop.entries), shop.get(MODELS)[:2]) == (["a", "b", "new"], rows)
    assert (shop.get("workbench.sidebar"), shop.problems()) == (1, [])


def test_undoing_a_change_later_undoes_only_that(busy):
    busy.change("add", *CHANGES["add"])
    busy.write("new.jsonl", log("new", [1]))
    busy.register("a", title="Renamed since")
    busy.change("restore")
    assert {id: entry["title"] for id, entry in busy.entries.items()} == {
        "a": "Renamed since",
        "new": "About new",
    }
    assert sorted(os.listdir(busy.chats)) == ["a.jsonl", "b.json", "new.jsonl"]


def test_a_backup_can_be_restored_on_another_machine(busy, tmp_path):
    moved = shutil.copytree(busy.json("backup")["backups"][0], tmp_path / "carried")
    (tmp_path / "Other" / "User").mkdir(parents=True)
    busy.data = tmp_path / "Other"
    busy.change("restore", moved)
    [workspace] = busy.json("list")["workspaces"]
    assert [(s["id"], s["requests"], s["indexed"]) for s in workspace["sessions"]] == [
        ("b", 1, False),
        ("a", 3, True),
    ]


@pytest.mark.parametrize(
    "harm",
    [
        {"absent": ["User/settings.json"]},
        {"files": ["User/workspaceStorage/4f2a/chatSessions/../workspace.json"]},
        {"files": ["User/workspaceStorage/4f2a/chatSessions/missing.json"]},
        {"id": ".."},
        {"before": {"terminal.history": "[]"}},
        {"files": 7},
    ],
)
def test_a_backup_that_does_not_add_up_is_refused(busy, harm):
    path = Path(busy.json("backup")["backups"][0], "manifest.json")
    manifest = json.loads(path.read_text())
    manifest["workspaces"][0] |= harm
    path.write_text(json.dumps(manifest))
    assert "backup" in busy.refusal("restore", "--yes")


@pytest.mark.parametrize("failing", range(4))
def test_a_full_disk_leaves_whole_files_and_a_way_on(busy, monkeypatch, failing):
    """The writes are those of a file, the database and the manifest in the backup, then ours."""
    before, replace, calls = busy.contents(), os.replace, iter(range(99))

    def replace_or_fail(source, target):
        if Path(source).is_file() and next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_or_fail)
        error = str(busy.run("repair", "--yes", status=1).exception)
    assert "No space left" in error
    assert ("nothing was changed" if failing < 3 else "or restore") in error
    assert busy.contents() == before
    assert len(busy.json("backup", "--list")["backups"]) == 1 + (failing == 3)
    assert busy.repair() == ["old-input-state", "orphaned-session"]


@pytest.mark.parametrize("meanwhile", ["file", "index"])
def test_a_plan_that_was_overtaken_is_refused(busy, meanwhile):
    plan = plan_repair(Workspace(busy.data, "4f2a"))
    if meanwhile == "file":
        busy.write("b.json", session("b", [4, 5]), listed=False)
    else:
        busy.register("c")
    before = busy.contents()
    with pytest.raises(ConflictError, match="Run it again"):
        applying.apply([plan], "repair")
    assert busy.contents() == before
