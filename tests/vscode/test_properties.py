"""Whatever the editor wrote and however it was damaged, no request is lost."""

import copy
import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from harkback.vscode import files
from harkback.vscode.log import replay
from harkback.vscode.state_repair import repair_state
from tests.vscode.storage import Storage, initial, push, request, session

AWKWARD = ['}{"kind":1,"k":["x"]}', '\n{"requestId":', "\u2028", "\\", '"', "😀", "\0", "é"]
texts = st.lists(st.sampled_from([*AWKWARD, "word", " ", "]}"]), max_size=3).map("".join)
values = st.recursive(
    st.none() | st.integers(-2, 5) | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
actions = st.sampled_from(["ask", "ask", "ask", "stream", "vote", "unvote", "rename", "undo"])


@st.composite
def histories(draw, undoing=True):
    """A log's lines, and the session after each, which is kept by hand and not by replay."""
    state = session("a", unknown=draw(values))
    lines, states = [_line(initial(state))], [copy.deepcopy(state)]
    for n, (action, text) in enumerate(draw(st.lists(st.tuples(actions, texts), max_size=10))):
        requests = state["requests"]
        last = ["requests", len(requests) - 1]
        if action == "ask" or not requests:
            requests.append(request(n, message={"text": f"{n}{text}", "parts": []}))
            entry = push(requests[-1])
        elif action == "stream":
            requests[-1]["response"].append({"value": text})
            entry = {"kind": 2, "k": [*last, "response"], "v": [{"value": text}]}
        elif action == "vote":
            requests[-1]["vote"] = 1
            entry = {"kind": 1, "k": [*last, "vote"], "v": 1}
        elif action == "unvote":
            requests[-1].pop("vote", None)
            entry = {"kind": draw(st.sampled_from([1, 3])), "k": [*last, "vote"]}
        elif action == "undo" and undoing:
            del requests[draw(st.integers(0, len(requests) - 1)) :]
            entry = {"kind": 2, "k": ["requests"], "i": len(requests)}
        else:
            state["customTitle"] = text
            entry = {"kind": 1, "k": ["customTitle"], "v": text}
        lines.append(_line(entry))
        states.append(copy.deepcopy(state))
    return lines, states


def _line(entry):
    return json.dumps(entry, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


@contextmanager
def holding(content, name="a.jsonl"):
    with tempfile.TemporaryDirectory() as folder:
        shop = Storage(Path(folder))
        shop.write(name, content)
        yield shop


@given(histories())
def test_replay_gives_the_session(history):
    lines, states = history
    assert replay(map(json.loads, lines)) == states[-1]
    file = files.parse(b"".join(lines), ".jsonl")
    assert (file.state, file.problems) == (states[-1], [])


@settings(max_examples=20)
@given(histories(), st.integers(1, 4))
def test_compacting_keeps_everything_and_trimming_the_last(history, keep):
    lines, states = history
    with holding(b"".join(lines)) as shop:
        shop.change("compact")
        assert shop.state("a.jsonl") == states[-1]
        shop.change("trim", "--keep", keep)
        assert shop.state("a.jsonl")["requests"] == states[-1]["requests"][-keep:]


@settings(max_examples=20)
@given(histories(), st.data())
def test_repair_keeps_everything_of_a_joined_torn_and_retried_log(history, data):
    lines, states = history
    content = b""
    for n, line in enumerate(lines):
        if n and data.draw(st.booleans()):  # A save that failed, and was made again.
            content += line[: data.draw(st.integers(1, len(line) - 2))]
        content += line[:-1] if data.draw(st.booleans()) else line
    tail = _line(push(request(99)))
    content += tail[: data.draw(st.integers(0, len(tail) - 4))]
    with holding(content) as shop:
        if shop.repair():
            assert shop.state("a.jsonl") == states[-1]
            shop.change("restore")
        else:
            assert content == b"".join(lines)
        assert (shop.chats / "a.jsonl").read_bytes() == content


@given(histories(undoing=False))
def test_losing_any_one_line_keeps_every_other_request_as_it_was(history):
    lines, states = history
    lines.append(_line({"kind": 1, "k": ["hasPendingEdits"], "v": False}))
    for lost, state in enumerate(states):
        earlier = states[max(lost - 1, 0)]["requests"]
        touched = {r["requestId"] for r in state["requests"] if r not in earlier} | {None}
        file = files.parse(b"".join([*lines[:lost], b"garbled\n", *lines[lost + 1 :]]), ".jsonl")
        repair_state(file.state, "a", fallback_time=1)
        kept, others = (
            [r for r in one["requests"] if r.get("requestId") not in touched]
            for one in (file.state, states[-1])
        )
        assert ([problem.kind for problem in file.problems], kept) == (["damaged-lines"], others)


@given(st.integers(0, 3000), st.sampled_from([None, 2]))
def test_a_flat_file_cut_anywhere_keeps_the_requests_before_the_cut(cut, indent):
    text = json.dumps(session("a", range(6)), indent=indent)[:cut]
    whole = [request(n) for n in range(6) if f'"request_{n + 1}"' in text]
    kept = files.parse(text.encode(), ".json").state.get("requests", [])
    assert kept in (whole, [*whole, request(len(whole))])


@settings(max_examples=20)
@given(st.lists(st.integers(0, 6), unique=True), st.lists(st.integers(0, 6), unique=True))
def test_recovery_loses_no_request_of_the_session_or_of_a_fuller_copy(own, copied):
    with holding(_line(initial(session("a", own)))) as shop:
        shop.write("a.json.bak", session("a", copied))
        shop.repair()
        kept = sorted(shop.state("a.jsonl")["requests"], key=lambda r: r["timestamp"])
    expected = {*own, *copied} if len(copied) > len(own) else own
    assert kept == [request(n) for n in sorted(expected)]


FIELDS = [*session("a"), *request(0), "customTitle", "inputState", "mode", "timing", "title"]
FIELDS += ["lastMessageDate", "isEmpty"]


@settings(max_examples=20)
@given(st.dictionaries(st.sampled_from(FIELDS), values, min_size=1, max_size=4))
def test_fields_of_the_wrong_type_cost_no_request_and_break_no_command(junk):
    state = session("a") | junk | {"requests": [request(1), request(2) | junk, request(3)]}
    with holding(state, "a.json") as shop:
        shop.register("a", **junk)
        shop.run("list")
        shop.repair()
        turns = shop.json("show", "a")["turns"]
    assert [turn["prompt"] for turn in turns][::2] == ["question 1", "question 3"]
