import json
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from harkback import HarkbackError
from harkback.interfaces.cli import options, tables
from harkback.interfaces.cli.app import harkback
from harkback.memory.deleting import scrubbing
from tests.support import WordEmbedder, texts
from tests.support.stores import exported, fill, left_on_disk, long_read, reopen, sql


@pytest.fixture
def run(store, location, monkeypatch):
    """Run a command on `store`, with its tiny embedder, and return what it printed."""
    opened = options.Target.open
    monkeypatch.setattr(
        options.Target, "open", lambda *a, **given: opened(*a, embedder=WordEmbedder(), **given)
    )

    def run(*arguments, status=0, input=None):
        command = ["--store", str(location), *map(str, arguments)]
        result = CliRunner().invoke(harkback, command, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        run.result = result
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run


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


def test_forget_prints_how_to_undo_it(run, store):
    fill(store)
    assert run("forget", "-p", "alice", "--dry-run").startswith("Would forget 13 records")
    undo = run("forget", "-p", "alice").splitlines()[-1].partition("harkback ")[2]
    assert (run("list"), len(run("list", "--forgotten").splitlines())) == ("", 13)
    assert run(*undo.removeprefix("--store URL ").split()).startswith("Restored 13 records")
    for empty in ([], ["--prefix", ""], [""], ["-p", "alice", "--metadata", "{}"]):
        with pytest.raises(HarkbackError):
            run("forget", *empty)
    assert [entry["action"] for entry in run("audit", "--json")["entries"]] == ["restore", "forget"]


def test_erase_takes_two_steps_and_its_status_tells_of_a_delay(run, store, folder, monkeypatch):
    monkeypatch.setattr(scrubbing, "READER_WAIT_SECONDS", 0.02)
    fill(store)
    token = run("erase", "--prefix", "alice").split()[-1]
    run("erase", "--token", token, "--prefix", "bob", status=2)
    assert store.audit() == []
    with long_read(folder):
        assert run("erase", "--token", token, status=3).startswith(
            "Erased 18 versions of 13 records"
        )
        assert "A reader" in run.result.stderr
    assert run("audit").split("\t")[2:] == ["erase", "13", "yes", "prefix\n"]
    assert left_on_disk(folder, "lisbon") == []


def test_one_bad_file_does_not_stop_an_import(run, store, tmp_path):
    fill(store)
    (good := tmp_path / "good").write_text(run("export"))
    (bad := tmp_path / "bad").write_text(good.read_text()[:100])
    elsewhere = ("--store", tmp_path / "new")
    assert run("import", good, *elsewhere, "--dry-run", "--json")["added"] == 13
    assert not (tmp_path / "new").exists()
    assert (
        run("import", bad, tmp_path / "none", good, *elsewhere, "--json", status=1)["added"] == 13
    )
    assert f"error: {bad}, line 2:" in run.result.stderr
    assert run("stats", *elsewhere, "--json")["pending_vectors"] == 0


def test_check_exits_with_1_until_the_damage_is_repaired(run, store, location, tmp_path):
    fill(store)
    run("check", "--store", run("backup", tmp_path / "copy").strip())
    sql(location, "DELETE FROM vectors")
    assert run("check", status=1).startswith("damaged: chunks:")
    assert run("check", "--repair").startswith("repaired: chunks:")
    assert (run("check", "--json")["ok"], store.stats().pending_vectors) == (True, 0)


def test_export_pipes_into_import_between_real_processes(store, location, tmp_path):
    fill(store)
    reopen(tmp_path / "new").close()
    command = [sys.executable, "-m", "harkback", "--store"]
    with subprocess.Popen([*command, location, "export"], stdout=subprocess.PIPE) as export:
        subprocess.run(
            [*command, tmp_path / "new", "import", "-", "--no-embed"],
            stdin=export.stdout,
            check=True,
        )
    with reopen(tmp_path / "new") as new:
        assert exported(new) == exported(store)


@pytest.mark.parametrize(("verb", "left"), [("forget", ["kept"]), ("erase", [])])
def test_the_printed_command_reaches_the_same_store_and_space(run, tmp_path, verb, left):
    with reopen(tmp_path / "my store", space="it's") as other:
        other.session("a").add("kept")
        output = run(verb, "-p", "a", "--store", other.location, "--space", other.space)
        run(*shlex.split(output.splitlines()[-1].partition(": harkback ")[2]))
        assert texts(other.records()) == left
