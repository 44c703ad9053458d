"""The commands that write and show memories, sessions and files."""

import json
from datetime import timedelta

import pytest

from harkback import HarkbackError
from harkback.interfaces.cli import tables
from tests.support.learning import extractor
from tests.support.model_servers import chat_reply, serving
from tests.support.stores import fill


def test_remembering_correcting_and_looking_back(run):
    id = run("remember", "Works at Acme", "--key", "job", "--title", "Employer").strip()
    assert run("remember", "Works at Acme Corp", "--tag", "x") != id
    assert f"{id} is similar: Employer: Works at Acme" in run.result.stderr
    run("memories", "update", id, "-", "--clear", "title", "--tag", "cv", input="Works at Globex")
    first, second = (line.split("\t") for line in run("history", id).splitlines())
    assert (first[1], second[1:]) == (second[0], ["", "Works at Globex"])
    assert run("get", id, "--as-of", first[0]).endswith("\nWorks at Acme\n")
    assert run("memories", "find", "emploer", "--as-of", first[0]).startswith(id)
    run("memories", "deactivate", id)
    assert run("memories", "list", "--tag", "cv", "--json") == {"memories": []}
    assert run("memories", "activate", id, "--json")["expires_at"] is None
    run("memories", "update", id, status=2)


def test_an_expiry_may_be_a_duration(run, store):
    run("add", "Door code 4417", "--expires-at", "1d")
    run("remember", "On sale", "--expires-at", "1d")
    run("memories", "update", store.remember("In stock").id, "--expires-at", "1d")
    assert len(store.records(as_of=store.mark() + timedelta(hours=23))) == 3
    assert store.records(as_of=store.mark() + timedelta(hours=25)) == []


def test_sessions_and_their_messages(run, store):
    snapshot = fill(store).snapshots.list()[0]
    run("sessions", "set", "new", "--chat-id", "chat-lisbon", "--title", "Fresh", "--model", "m")
    assert run("sessions", "set", "new", "--clear", "model", "--json")["model"] is None
    run("sessions", "activate", "alice/trip")
    rows = [
        line.split("\t")
        for line in run("sessions", "list", "--chat-id", "chat-lisbon").splitlines()
    ]
    assert [(row[0], row[1], row[5]) for row in rows] == [
        ("alice/trip", "*", "Trip to lisbon"),
        ("new", "", "Fresh"),
    ]
    assert run("sessions", "search", "three hotels", "-k", 1).startswith("alice/trip/hotels\t")
    assert 'c1: search {"city":"lisbon"}' in run("messages", "alice/trip")
    assert len(run("messages", "alice/trip", "--snapshot", snapshot.id, "--json")["messages"]) == 4
    request = json.loads(run("messages", "alice/trip", "--format", "anthropic", "--last", 1))
    assert request == {
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Is lisbon warm?"}]}]
    }
    run("sessions", "move", "new", "newer")
    run("sessions", "rename", "newer", "Renamed")
    run("sessions", "delete", "newer")
    assert run("sessions", "count", "--json")["sessions"] == 2
    run("sessions", "restore", "newer")
    assert run("sessions", "get", "newer", "--json")["title"] == "Renamed"
    answer = run("list", "--kind", "qa").split("\t")[0]
    assert run("qa", "rate", answer, 5, "Good", "--json")["details"]["score"] == 5
    assert run("qa", "history", "-s", "alice/trip").startswith("lisbon -> city\n")
    with pytest.raises(HarkbackError, match="no session 'typo'"):
        run("messages", "typo")


def test_a_file_passes_through_the_shell_byte_for_byte(run):
    content = "\ufeffcafé\r\n\x1b[0m\0 no final newline".encode()
    first = int(run("files", "write", "notes/a.md", "-", input=content))
    run("files", "read", "notes/a.md")
    assert run.result.stdout_bytes == content
    assert run("files", "edit", "notes/a.md", "café", "tea", "--json")["change"] > first
    assert run("files", "ls") == "notes/a.md\n"
    assert run("files", "grep", "tea").startswith("notes/a.md\t")
    assert run("files", "forget", "notes").startswith("Forgot 1 record (file 1).")


@pytest.mark.parametrize("terminal", [False, True])
def test_stored_text_cannot_control_the_terminal(run, store, monkeypatch, terminal):
    monkeypatch.setattr(tables, "at_terminal", lambda: terminal)
    hostile = "a\x1b]0;x\x07\u202e\rb\tc\nd"
    id = store.session("s").add(hostile, metadata={"m": hostile}).id
    store.session("s").qa.add(hostile, hostile)
    for command in (
        ["list"],
        ["get", id],
        ["history", id],
        ["messages", "s"],
        ["qa", "history", "-s", "s"],
        ["sessions", "search", "b"],
        ["export"],
    ):
        output = run(*command)
        assert "]0;x" in output
        assert not set(output) & set("\x1b\x07\u202e\r"), command
    assert len(run("list").splitlines()) == 2 + terminal


def test_a_profile_and_its_pins(run):
    said = run("add", "I'm allergic to nuts.\x1b[2J", "-s", "alice").strip()
    home = ("-s", "alice", "--key", "home", "--if-newer", "--at")
    id = run("remember", "Lives in Denver", "--pinned", *home, "2025-06-01").strip()
    run("remember", "Lives in Chicago", *home, "2025-01-01")
    assert "history" in run.result.stderr
    printed = run("profile", "-p", "alice")
    assert ("> 2025-06-01 Lives in Denver" in printed, "\x1b" in printed) == (True, False)
    assert run("context", "thanks", "--profile") == run("context", "who am I?") == printed
    assert [row.split("\t")[0] for row in run("profile", "--ids").splitlines()] == [id, said]
    run("memories", "unpin", id)
    extracted = run("memories", "extract", said, "allergic to nuts", "--json")["id"]
    run("memories", "pin", extracted)
    assert run("profile", "--json")["ids"] == [extracted, id]
    assert run("memories", "revert", id, "--json")["text"] == "Lives in Chicago"


def test_learning(run, store):
    store.session("alice/chat").add_many([{"text": "I live in Oslo."}, {"text": "I live in Bern."}])
    run("learn", "-p", "alice", status=2)
    assert run("learn", "-p", "alice", "--dry-run", "--json")["messages"] == 2
    with serving(lambda body: chat_reply("no")) as server:
        run("learn", "-p", "alice", "--llm", f"openai:m@{server.url}", status=1)
        assert "malformed" in run.result.stderr
    with serving(lambda body: chat_reply(extractor(body["messages"]))) as server:
        rows = run("learn", "-p", "alice", "--llm", f"openai:m@{server.url}").splitlines()
    assert rows[-1].split("\t")[1:] == ["superseded", "user/home city", "Lives in Bern"]
    assert run("recall", "Oslo", "-k", 1).endswith("(outdated) I live in Oslo.\n")
