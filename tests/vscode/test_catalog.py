"""Finding the editors' folders, and listing and showing what they hold."""

import json
import sys

import pytest

from harkback.vscode import locations
from tests.vscode.storage import Storage, invoke, log, request, session


@pytest.mark.parametrize(
    ("platform", "parent"),
    [
        ("linux", ""),
        ("linux", ".var/app/com.vscodium.codium/config"),
        ("darwin", "Library/Application Support"),
        ("win32", ""),
    ],
)
def test_each_editor_is_found_on_each_system(tmp_path, monkeypatch, platform, parent):
    products = ("Code", "Code - Insiders", "VSCodium")
    folders = [tmp_path / "portable" / "user-data"]
    folders += [tmp_path / "home" / parent / product for product in products]
    for folder in folders:
        (folder / "User").mkdir(parents=True)
    monkeypatch.setenv("VSCODE_PORTABLE", str(tmp_path / "portable"))
    monkeypatch.setattr(sys, "platform", platform)
    assert locations.data_folders() == folders


@pytest.mark.parametrize(
    ("described", "project"),
    [
        ({"folder": "file:///home/me/caf%C3%A9"}, "/home/me/café"),
        ({"folder": "file:///c%3A/My%20Code"}, "c:/My Code"),
        ({"folder": "file://server/share"}, "//server/share"),
        ({"folder": "vscode-remote://wsl%2Bdebian/app"}, "vscode-remote://wsl+debian/app"),
        ({"workspace": "file:///all.code-workspace"}, "/all.code-workspace"),
        ([], None),
    ],
)
def test_a_workspaces_project(shop, described, project):
    (shop.home / "workspace.json").write_text(json.dumps(described), encoding="utf-8-sig")
    assert locations.project_of(shop.chats / "a.jsonl") == project


def test_without_a_data_dir_every_editor_is_repaired(tmp_path, monkeypatch):
    assert "--data-dir" in str(invoke("list").exception)
    monkeypatch.setenv("VSCODE_APPDATA", str(tmp_path))
    editors = [Storage(tmp_path / product) for product in ("Code", "VSCodium")]
    for editor in editors:
        editor.write("a.jsonl", log("a", [1]), listed=False)
    assert len(json.loads(invoke("repair", "--yes", "--json").stdout)["backups"]) == 2
    assert [list(editor.entries) for editor in editors] == [["a"], ["a"]]


def test_a_wrong_folder_or_workspace_names_the_remedy(shop):
    error = invoke("doctor", "--data-dir", shop.chats).exception
    assert f"such as {shop.data}." in str(error)
    for name in ("", "..", "/work/my", "a\0"):
        assert "vscode list" in shop.refusal("repair", "--yes", "--workspace", name)


def test_list_gives_each_sessions_format_and_version(shop):
    shop.write("log.jsonl", log("log", [1, 2, 3]))
    shop.write("log.json", session("log", [1]))
    shop.write("two.json", session("two", [2], version=2, computedTitle="Made up"), listed=False)
    shop.write("torn.jsonl", log("torn", [1]) + "{")
    early = {"requests": [{"message": "first line\nsecond"}], "responderUsername": ""}
    Storage(shop.data, "empty-window").write("one.json", early, listed=False)
    Storage(shop.data, "no-chats")
    assert shop.run("list").stdout.replace("2025-10-09T08:53:", "").splitlines() == [
        "4f2a\t/work/my shop\tlog\t23+00:00\tjsonl\t3\t3\tlisted\tAbout log",
        "4f2a\t/work/my shop\ttwo\t22+00:00\tjson\t2\t1\tunlisted\tMade up",
        "4f2a\t/work/my shop\ttorn\t21+00:00\tjsonl\t3\t1\tdamaged\tAbout torn",
        "empty-window\t\tone\t\tjson\t1\t1\tunlisted\tfirst line",
    ]
    [windows] = shop.json("list", "-w", "empty-window")["workspaces"]
    assert (windows["project"], windows["sessions"][0]["version"]) == (None, 1)


def test_show_prints_the_conversation(shop):
    response = [
        {"value": "See "},
        {"kind": "inlineReference", "inlineReference": {"scheme": "file", "path": "/src/pay.py"}},
        {"kind": "thinking", "value": "unsaid"},
        {"kind": "markdownContent", "content": {"value": " first."}},
    ]
    cancelled = request(1, response=response, modelState={"value": 2})
    shop.write("5d1c-77.json", session("5d1c-77", requests=[cancelled]))
    [turn] = shop.json("show", "5d1")["turns"]
    assert turn == {
        "at": "2025-10-09T08:53:21+00:00",
        "prompt": "question 1",
        "reply": "See `pay.py` first.",
        "state": "cancelled",
    }
    assert "assistant  cancelled\n    See `pay.py` first.\n" in shop.run("show", "5d1c-77").stdout
    assert "no session '5e'" in shop.refusal("show", "5e")


@pytest.mark.parametrize("terminal", [False, True])
def test_a_chats_text_cannot_control_the_terminal(shop, monkeypatch, terminal):
    for module in ("render", "tables", "commands.vscode.shared", "commands.vscode.read"):
        monkeypatch.setattr(f"harkback.interfaces.cli.{module}.at_terminal", lambda: terminal)
    asked = request(1, message="\x1b]0;title\x07 \ud83d\tend", timestamp=1e300)
    shop.write("a.json", session("a", requests=[asked]), listed=False)
    for *command, status in (("list", 0), ("show", "a", 0), ("doctor", 1), ("repair", "-y", 0)):
        output = shop.run(*command, status=status).stdout
        assert r"\x1b]0;title\x07 \ud83d" in output
        assert ("my shop  Code, workspace 4f2a" in output) == (terminal and "show" not in command)
