"""What the doctor finds in a session's file, and what the repair makes of it."""

import json

import pytest

from tests.vscode.storage import (
    START,
    compact,
    initial,
    lines,
    log,
    push,
    request,
    session,
)

SKELETON = "{\n" + '  "": [{}, {"": {}}, [], {}],\n' * 8 + '  "": {}\n}'
HEALTHY = {
    "a log of many lines": ("a.jsonl", log("a", range(5))),
    "empty lines and CRLF": ("a.jsonl", "\n" + log("a", [1]).replace("\n", "\r\n") + "\n"),
    "an empty chat": ("a.json", json.dumps(session("a"), indent=40)),
    "whole numbers with a point": ("a.jsonl", log("a", [1]).replace('"kind":2', '"kind":2.0')),
    "pending edits": ("a.jsonl", log("a", [1], hasPendingEdits=True)),
    "version 2": ("a.json", session("a", [1], version=2, computedTitle="Title")),
    "the earliest form": (
        "a.json",
        {"responderUsername": "", "requests": [{"message": "hi", "response": "hello"}]},
    ),
    **{
        f"a reply with {fields}": ("a.json", session("a", requests=[request(1, **fields)]))
        for fields in (
            {"modelState": {"value": 2}},
            {"modelState": {"value": 3}},
            {"modelState": None, "isCanceled": True},
            {"response": [{"kind": "notYetInvented"}, {"value": lines(push(request(2))) * 2}]},
        )
    },
}


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_file_is_no_problem(shop, case):
    shop.write(*HEALTHY[case])
    assert shop.repair() == []
    assert not (shop.data / "harkback-backups").exists()


WHOLE = log("a", [1, 2, 3], unknown={"kept": "\ud83d é\u2028"})
STATE = session("a", [1, 2, 3], unknown={"kept": "\ud83d é\u2028"})
FIRST, *LATER = WHOLE.splitlines(keepends=True)
PRETTY = "".join(json.dumps(json.loads(line), indent=2) + "\n" for line in [FIRST, *LATER])
DAMAGED = [
    ("a.jsonl", WHOLE.replace("\n", "", 2), ["concatenated-lines"]),
    ("a.jsonl", WHOLE + compact(push(request(4)))[:70], ["torn-tail"]),
    ("a.jsonl", WHOLE.encode() + '{"kind":1,"k":["x"],"v":"é'.encode()[:-1], ["torn-tail"]),
    ("a.jsonl", WHOLE + "\0" * 4096, ["torn-tail"]),
    ("a.jsonl", WHOLE[:-1], ["torn-tail"]),
    ("a.jsonl", WHOLE[:-3], ["torn-tail"]),
    ("a.jsonl", WHOLE + compact(initial(session("a", [1])))[:-9], ["torn-tail"]),
    (
        "a.jsonl",
        FIRST + LATER[0][:-3] + "".join(LATER),
        ["damaged-lines", "concatenated-lines"],
    ),
    ("a.jsonl", FIRST + "<<<<<<< HEAD\n" + "".join(LATER), ["damaged-lines"]),
    ("a.jsonl", '{"comment":"by hand"}\n' + WHOLE, ["damaged-lines"]),
    ("a.jsonl", WHOLE + '{"kind":1,"k":["no","parent"],"v":1}\n', ["damaged-lines"]),
    ("a.jsonl", WHOLE + " \n", ["wrong-form"]),
    ("a.jsonl", WHOLE + '{"kind":1,"k":[],"v":NaN}\n', ["wrong-form"]),
    ("a.jsonl", WHOLE.encode("utf-16"), ["wrong-form"]),
    ("a.jsonl", WHOLE.encode("utf-8-sig"), ["wrong-form"]),
    ("a.jsonl", PRETTY, ["wrong-form"]),
    ("a.jsonl", STATE, ["wrong-form"]),
    ("a.json", WHOLE, ["wrong-form"]),
    ("a.json", json.dumps(STATE, indent=2)[:-2], ["torn-tail"]),
    ("a.json", json.dumps(STATE) + '"left over"}]}', ["torn-tail"]),
]


@pytest.mark.parametrize(("name", "content", "kinds"), DAMAGED, ids=range(len(DAMAGED)))
def test_a_damaged_file_comes_back_whole(shop, name, content, kinds):
    shop.write(name, content)
    assert shop.repair() == kinds
    assert shop.state(name) == STATE


def test_a_damaged_line_is_named_by_its_number(shop):
    shop.write("a.jsonl", FIRST + "\n\n?\n" + "".join(LATER) + "{")
    torn, damaged = shop.json("doctor", status=1)["problems"]
    assert "line 4," in damaged["found"]
    assert torn["found"].startswith("Line 8 ")


def test_a_file_with_a_hole_in_it_keeps_the_requests_on_both_sides(shop):
    text = compact({"requests": [request(n) for n in (1, 2, 3)], "customTitle": "Lost"})
    shop.write("a.json", text.replace('question 2","parts', "\0\0\0"))
    shop.repair()
    state = shop.state("a.json")
    assert (state["requests"], state["customTitle"]) == ([request(1), request(3)], "About a")


def test_a_log_that_lost_its_first_line_keeps_the_rest(shop):
    shop.write("a.jsonl", "\0" * 200 + "\n" + "".join(LATER))
    assert shop.repair() == ["damaged-lines", "missing-fields"]
    assert shop.state("a.jsonl")["requests"] == STATE["requests"]


def test_a_reply_whose_message_was_lost_is_kept_and_marked(shop):
    late = {"kind": 2, "k": ["requests", 1, "response"], "v": [{"value": "survivor"}, None]}
    shop.write("a.jsonl", log("a", [0]) + "garbled\n" + lines(late, push(request(3), i=3)))
    assert shop.repair() == ["damaged-lines", "broken-requests"]
    first, lost, last = shop.state("a.jsonl")["requests"]
    assert (first, last) == (request(0), request(3))
    assert lost["message"]["text"] == lost["message"]["parts"][0]["text"] != ""
    assert lost["response"] == [{"value": "survivor"}]


def test_a_messages_text_and_parts_are_made_from_each_other(shop):
    parts = [{"kind": "agent", "text": "@shop"}, {"kind": "text", "text": " hello"}]
    halves = [request(1, message={"parts": parts}), request(2, message={"text": "hi 😀"})]
    shop.write("a.json", session("a", requests=halves))
    assert shop.repair() == ["broken-requests"]
    first, second = (one["message"] for one in shop.state("a.json")["requests"])
    assert first == {"text": "@shop hello", "parts": parts}
    assert second["parts"][0]["range"] == {"start": 0, "endExclusive": 5}


def test_missing_fields_are_added_and_a_flat_file_stays_flat(shop):
    shop.write("a.json", {"requests": [request(7)], "customTitle": "Mine", "sessionId": 5})
    assert shop.repair() == ["missing-fields"]
    expected = session("a", [7], customTitle="Mine", creationDate=START + 7000)
    assert shop.state("a.json") | {"initialLocation": "panel"} == expected


def test_an_old_draft_moves_into_input_state(shop):
    shop.write("a.jsonl", log("a", [1], inputText="half a thought", mode="ask", contrib={"x": 1}))
    assert shop.repair() == ["old-input-state"]
    draft = {"inputText": "half a thought", "mode": {"id": "ask", "kind": "ask"}}
    draft |= {"attachments": [], "selections": [], "contrib": {"x": 1}}
    assert shop.state("a.jsonl") == session("a", [1], inputState=draft)


@pytest.mark.parametrize("stuck", [0, 4])
def test_a_pending_reply_is_cancelled_not_completed(shop, stuck):
    failed = request(1, modelState={"value": 3})
    shop.write("a.json", session("a", requests=[failed, request(2, modelState={"value": stuck})]))
    assert shop.repair() == ["pending-reply"]
    settled = request(2, modelState={"value": 2, "completedAt": START + 2000})
    assert shop.state("a.json")["requests"] == [failed, settled]
    assert shop.entries["a"]["lastResponseState"] == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.json", SKELETON), ("a.json", SKELETON[:-20]), ("a.jsonl", ""), ("a.jsonl", "\0" * 99)],
    ids=range(4),
)
def test_a_skeleton_becomes_an_empty_log_with_its_title(shop, name, content):
    shop.write(name, content)
    assert shop.repair() == ["skeleton"]
    assert shop.state("a.jsonl") == session("a", customTitle="About a")
    assert (shop.chats / f"{name}.corrupt").read_text() == content
    assert not (shop.chats / "a.json").exists()


@pytest.mark.parametrize(
    "content",
    [
        "somebody's words, but not JSON",
        '{"theme": "solarised"}',
        FIRST[:60],
        '{"v":' * 100_000,
        WHOLE + '{"kind":1,"k":?' * 1002,
    ],
    ids=range(5),
)
def test_what_cannot_be_made_out_is_left_alone_and_stops_nothing(shop, content):
    path = shop.write("a.jsonl", content)
    shop.write("b.jsonl", log("b", [1]), listed=False)
    steps = shop.json("repair", "--yes", status=1)["steps"]
    assert [(step["kind"], step["automatic"]) for step in steps] == [
        ("unreadable-file", False),
        ("orphaned-session", True),
    ]
    assert (path.read_text(), list(shop.entries)) == (content, ["a", "b"])
