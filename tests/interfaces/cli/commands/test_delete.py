"""`harkback forget`, `erase` and `audit`."""

import shlex

import pytest

from harkback import HarkbackError
from harkback.memory.deleting import scrubbing
from tests.support import texts
from tests.support.stores import fill, left_on_disk, long_read, reopen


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


@pytest.mark.parametrize(("verb", "left"), [("forget", ["kept"]), ("erase", [])])
def test_the_printed_command_reaches_the_same_store_and_space(run, tmp_path, verb, left):
    with reopen(tmp_path / "my store", space="it's") as other:
        other.session("a").add("kept")
        output = run(verb, "-p", "a", "--store", other.location, "--space", other.space)
        run(*shlex.split(output.splitlines()[-1].partition(": harkback ")[2]))
        assert texts(other.records()) == left


def test_a_deferral_that_was_asked_for_is_a_success(run, store):
    fill(store)
    run("erase", "--prefix", "alice", "--defer", status=2)
    token = run("erase", "--prefix", "alice").split()[-1]
    assert run("erase", "--token", token, "--defer").startswith("Deleted 18 versions")
    assert "harkback optimize" in run.result.stderr
    assert run("audit").split("\t")[4] == "no"
    assert run("erase", "--token", token).startswith("Erased 18 versions")
    assert run("audit").split("\t")[4] == "yes"


def test_records_are_picked_by_author_and_expiry(run, store):
    fill(store)
    assert run("forget", "--author", "Alice", "--author", "Bob").startswith("Forgot 1 record")
    assert run("restore", "--author", "Alice").startswith("Restored 1 record")
    token = run("erase", "--expired").split()[-1]
    run("erase", "--token", token, "--expired", status=2)
    assert run("erase", "--token", token).startswith("Erased 1 version of 1 record, and 0 sessions")
