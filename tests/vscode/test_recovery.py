"""Copies give back what a session lost, and never take away or undo anything."""

import pytest

from tests.vscode.storage import initial, lines, log, push, request, session


@pytest.mark.parametrize("copy", ["a.json.bak", "a.json", "a.jsonl.bak", "a.backup"])
@pytest.mark.parametrize(
    ("left", "expected"),
    [([], [1, 2, 3]), ([1], [1, 2, 3]), ([3], [1, 2, 3]), ([1, 9], [1, 2, 3, 9])],
)
def test_a_fuller_copy_is_merged_in(shop, copy, left, expected):
    shop.write("a.jsonl", log("a", left))
    shop.write(copy, session("a", [1, 2, 3], customTitle="Old"))
    assert shop.repair() == ["fuller-backup"]
    assert shop.state("a.jsonl") == session("a", expected, customTitle="Old")
    assert (shop.chats / copy).exists()


def test_a_log_is_replayed_before_it_is_compared(shop):
    shop.write("a.jsonl", log("a", [4, 5, 6]))
    shop.write("a.json.bak", session("a", [1, 2]))
    assert shop.repair() == []


def test_requests_with_new_ids_are_known_by_their_words(shop):
    shop.write("a.jsonl", lines(initial(session("a")), push(request(1, requestId="another"))))
    shop.write("a.json.bak", session("a", [1, 2]))
    shop.repair()
    assert shop.state("a.jsonl")["requests"] == [request(1, requestId="another"), request(2)]


def test_gutted_requests_get_their_text_back(shop):
    gutted = [request(1, message={"text": "", "parts": []}), request(2, response=[], vote=1)]
    shop.write("a.jsonl", lines(initial(session("a", requests=gutted))))
    shop.write("a.json.bak", session("a", [1, 2]))
    assert shop.repair() == ["fuller-backup"]
    assert shop.state("a.jsonl")["requests"] == [request(1), request(2, vote=1)]


@pytest.mark.parametrize("command", [("repair",), ("compact",), ("trim", "--keep", "1")])
def test_what_the_user_undid_stays_undone_after_a_rewrite(shop, command):
    undone = log("a", [1, 2, 3, 4]) + lines(push(i=2))
    shop.write("a.jsonl", undone)
    shop.write("a.json", session("a", [1, 2, 3, 4]))
    assert shop.problems() == []
    shop.write("a.jsonl", undone + "{" * (command == ("repair",)))
    before = shop.contents()
    assert shop.change(*command)["applied"]
    assert shop.state("a.jsonl")["requests"][-1] == request(2)
    assert shop.problems() == []
    shop.change("restore")
    assert shop.contents() == before


@pytest.mark.parametrize("harm", [b"", b"{},{},[]", log("a", [1]).encode()[:-20], b"junk", None])
def test_a_ruined_or_missing_file_is_recovered_from_our_own_backup(shop, harm):
    path = shop.write("a.jsonl", log("a", [1, 2]))
    shop.run("backup")
    path.unlink() if harm is None else path.write_bytes(harm)
    assert "fuller-backup" in shop.repair()
    assert shop.state("a.jsonl") == session("a", [1, 2])


def test_another_tools_backup_folder_is_used(shop):
    shop.write("a.json", session("a", [1, 2]))
    shop.chats.rename(shop.home / "chatSessions-backup-1760000000")
    assert shop.repair() == ["fuller-backup"]
    assert shop.state("a.jsonl") == session("a", [1, 2])


def test_a_chat_that_was_deleted_in_the_editor_stays_deleted(shop):
    shop.write("a.json.bak", session("a", [1, 2]), listed=False)
    assert shop.repair() == []


def test_compacting_waits_for_the_repair(shop):
    shop.write("a.jsonl", log("a", [1]))
    shop.write("a.json", session("a", [1, 2]))
    shop.write("b.jsonl", log("b", [1]) + "{")
    before = shop.contents()
    steps = shop.json("compact", "--yes", status=1)["steps"]
    assert [step["kind"] for step in steps] == ["needs-repair"] * 2
    assert shop.contents() == before
