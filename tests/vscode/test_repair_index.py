"""The index, the caches and the last-open session."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.vscode.storage import (
    INDEX,
    MEMENTO,
    MODELS,
    START,
    STATES,
    Storage,
    entry,
    log,
    session,
    uri,
)

FOREIGN = {"providerType": "cloud", "resource": "cloud-agent:/17", "label": "Theirs"}


def uri_object(id):
    path = "/" + uri(id).rpartition("/")[2]
    return {"$mid": 1, "scheme": "vscode-chat-session", "authority": "local", "path": path}


@pytest.mark.parametrize("workspace", ["4f2a", "empty-window"])
def test_orphans_are_registered_and_stale_entries_dropped(tmp_path, workspace):
    shop = Storage(tmp_path / "Code", workspace)
    shop.write("kept.jsonl", log("kept", [1]))
    shop.write("lost.jsonl", log("lost", [1, 2]), listed=False)
    others = {"kept": entry("kept", new=1), "cloud-agent:/17": entry("17", isExternal=True)}
    shop.set(INDEX, {"version": 1, "entries": others | {"gone": entry("gone")}, "unknown": 1})
    shop.set("workbench.sidebar", b"\xff untouched")
    files = shop.contents()[0]
    assert shop.repair() == ["stale-index-entry", "orphaned-session"]
    times = {"lastRequestStarted": START + 2000, "lastRequestEnded": START + 2500}
    registered = {
        "sessionId": "lost",
        "title": "question 1",
        "lastMessageDate": START + 2000,
        "timing": {"created": START} | times,
        "initialLocation": "panel",
        "hasPendingEdits": False,
        "isEmpty": False,
        "isExternal": False,
        "lastResponseState": 1,
    }
    assert shop.get(INDEX) == {"version": 1, "entries": others | {"lost": registered}, "unknown": 1}
    assert shop.contents()[0] == files
    assert ("workbench.sidebar", b"\xff untouched") in shop.contents()[1]


def test_the_former_folder_of_empty_windows_counts(tmp_path):
    windows = Storage(tmp_path / "Code", "empty-window")
    former = Storage(windows.data, "no-workspace", folder=None)
    former.write("old.json", session("old", [1]), listed=False)
    assert windows.repair() == ["orphaned-session"]
    assert (list(windows.entries), former.entries) == (["old"], {})


def test_an_empty_windows_own_caches_are_not_judged_by_its_lack_of_files(shop):
    window = Storage(shop.data, "1760000000000", folder=None)
    window.set(STATES, [{"resource": uri("a"), "archived": True}])
    assert shop.repair() == []


@pytest.mark.parametrize("broken", ['{"version":1,"entr', "[]", '{"entries":{}}', b"\xff"])
def test_an_unreadable_index_is_rebuilt(shop, broken):
    shop.write("a.jsonl", log("a", [1], customTitle="Half a pair \ud83d"))
    shop.set(INDEX, broken)
    assert shop.repair() == ["invalid-index", "orphaned-session"]
    assert (shop.get(INDEX)["version"], shop.entries["a"]["title"]) == (1, "Half a pair \ud83d")


def test_one_invalid_entry_is_completed(shop):
    shop.write("a.jsonl", log("a", [1]))
    shop.register("a", lastMessageDate="yesterday", new=1)
    shop.register("cloud-agent:/17", title=None, isExternal=True)
    assert shop.repair() == ["invalid-index"] * 2
    assert shop.entries["a"] == entry("a", lastMessageDate=START + 1000, new=1)
    assert shop.entries["cloud-agent:/17"]["title"] == "New Chat"


def test_a_chat_that_the_index_calls_empty_is_shown_again(shop):
    shop.write("a.jsonl", log("a", [1]))
    shop.register("a", isEmpty=True, title="New Chat")
    assert shop.repair() == ["hidden-session"]
    assert (shop.entries["a"]["isEmpty"], shop.entries["a"]["title"]) == (False, "question 1")


def test_chats_past_the_editors_limit_are_noted_and_no_problem(shop, monkeypatch):
    monkeypatch.setattr("harkback.vscode.index.MAX_ENTRIES", 2)
    for n in (1, 2, 3):
        shop.write(f"s{n}.jsonl", log(f"s{n}", [n]), listed=False)
    shop.repair()
    assert list(shop.entries) == ["s2", "s3"]
    assert "leaves out 1 session" in shop.run("doctor").stderr


def test_the_caches_follow_the_index_and_keep_other_providers_rows(shop):
    for id in ("a", "bÿÿ", "empty"):  # The second is spelt otherwise in standard base64.
        shop.write(f"{id}.jsonl", log(id, [1] if id != "empty" else []))
    shop.register("empty", isEmpty=True)
    own = {"resource": uri_object("a"), "label": "Mine", "new": 1}
    shop.set(MODELS, json.dumps([FOREIGN, own, {"resource": uri("gone")}]).encode())
    marks = [{"resource": "cloud-agent:/9", "read": 1}, {"resource": uri("a"), "archived": True}]
    shop.set(STATES, [*marks, {"resource": uri_object("gone")}])
    assert shop.repair() == ["model-cache", "state-cache"]
    added = {"providerType": "local", "providerLabel": "Local", "resource": uri("bÿÿ")}
    added |= {"icon": "vm", "label": "About bÿÿ", "status": 1, "timing": {"created": START}}
    assert (shop.get(MODELS), shop.get(STATES)) == ([FOREIGN, own, added], marks)


def test_unreadable_caches_are_rebuilt(shop):
    shop.write("a.jsonl", log("a", [1]))
    shop.set(MODELS, "[{")
    shop.set(STATES, "{}")
    assert shop.repair() == ["model-cache", "state-cache"]
    assert ([row["resource"] for row in shop.get(MODELS)], shop.get(STATES)) == ([uri("a")], [])


@pytest.mark.parametrize(("field", "form"), [("sessionId", str), ("sessionResource", uri_object)])
def test_the_last_open_chat_is_one_that_exists(shop, field, form):
    shop.set(MEMENTO, {field: form("gone"), "inputText": "draft"})
    assert shop.repair() == ["last-session"]
    assert shop.get(MEMENTO) == {"inputText": "draft"}
    for id, when in (("older", START), ("latest", START + 1)):
        shop.write(f"{id}.jsonl", log(id, [1]))
        shop.register(id, lastMessageDate=when)
    shop.set(MEMENTO, {field: form("gone"), "inputText": "draft"})
    assert shop.repair() == ["last-session"]
    assert shop.get(MEMENTO) == {field: form("latest"), "inputText": "draft"}


def test_another_providers_last_open_chat_is_no_problem(shop):
    shop.set(MEMENTO, {"sessionResource": {"scheme": "cloud-agent", "path": "/17"}})
    assert shop.repair() == []


def test_a_missing_database_is_made(shop):
    shop.write("a.jsonl", log("a", [1]))
    shop.database.unlink()
    assert shop.repair() == ["orphaned-session"]
    assert (list(shop.entries), shop.get(MODELS)[0]["resource"]) == (["a"], uri("a"))


def test_a_write_ahead_log_is_read_and_left_as_it_is(shop):
    shop.write("a.jsonl", log("a", [1]))
    with closing(sqlite3.connect(shop.database, isolation_level=None)) as holder:
        holder.executescript("PRAGMA journal_mode = WAL; DELETE FROM ItemTable")
        assert shop.problems() == ["orphaned-session"]
    assert shop.problems() == ["orphaned-session"]


@pytest.mark.parametrize("kind", ["unreadable-database", "newer-index"])
def test_a_database_that_we_do_not_understand_is_left_alone(shop, kind):
    path = shop.write("a.jsonl", log("a", [1]) + "{")
    if kind == "newer-index":
        shop.set(INDEX, {"version": 2, "chats": []})
    else:
        shop.database.write_bytes(b"not a database" * 100)
    before = shop.database.read_bytes()
    steps = shop.json("repair", "--yes", status=1)["steps"]
    assert [step["kind"] for step in steps] == ["torn-tail", kind]
    assert (shop.state(path.name), shop.database.read_bytes()) == (session("a", [1]), before)
    assert shop.refusal("remove", "a", "--yes")
