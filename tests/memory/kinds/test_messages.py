import json
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harkback import ConflictError, InvalidInputError, NotFoundError
from tests.support import texts
from tests.support.stores import call, erase, left_on_disk, reopen


@pytest.fixture
def chat(store):
    return store.session("s")


def test_a_retried_write_adds_nothing(store, chat):
    first = chat.add("hello", key="1")
    batch = [
        {"text": "hello", "key": "1"},
        {"text": "new", "key": "2"},
        {"text": "new", "key": "2"},
    ]
    again, new, repeat = chat.add_many(batch)
    assert (again, repeat) == (first, new)
    assert store.session("other").add("hello", key="1").id != first.id
    with pytest.raises(ConflictError, match="another message"):
        chat.add_many([{"text": "lost with its batch"}, {"text": "different", "key": "1"}])
    store.forget(id=first.id)
    assert chat.add("hello", key="1").id == first.id
    assert texts(chat.messages()) == ["new"]


def test_a_transcript_adds_only_what_is_new_and_was_never_deleted(store, chat):
    turns = [{"text": f"turn {n}", "source_id": f"tool:{n}"} for n in range(4)]
    assert chat.import_(turns[:3]).added == 3
    _, forgotten, erased = chat.messages()
    store.forget(id=forgotten.id)
    erase(store, id=erased.id)
    counts = {"added": 1, "updated": 0, "present": 1, "forgotten": 1, "erased": 1}
    assert chat.import_(turns).to_dict() == counts
    store.session("elsewhere").import_(turns)
    for name in ("s", "elsewhere"):
        assert texts(store.session(name).messages()) == ["turn 0", "turn 3"]
    with pytest.raises(InvalidInputError, match=r"messages\[0\] has no source_id"):
        chat.import_([{"text": "anonymous"}])


def test_a_tool_result_is_filled_in_later(store, chat):
    wanted = {**call("c1", q="x"), "server": "web", "requires_confirmation": True}
    chat.add(role="assistant", tool_calls=[wanted, call("c2")])
    assert [(c.status, c.output) for c in chat.tools.list()] == [("pending", None)] * 2
    waiting = chat.tools.set_status("c1", "awaiting_confirmation")
    then = store.mark()
    done = chat.tools.finish("c1", "three otters", duration_ms=40)
    assert done == chat.tools.get("c1")
    assert (done.status, done.output, done.duration_ms) == ("success", "three otters", 40)
    assert (done.server, done.requires_confirmation) == ("web", True)
    assert done.result_id == waiting.result_id == store.recall("otters")[0].id
    assert chat.tools.get("c1", as_of=then).status == "awaiting_confirmation"
    assert chat.tools.set_status("c1", "error").output == "three otters"
    assert [c.id for c in chat.tools.list(status="pending")] == ["c2"]
    with pytest.raises(NotFoundError, match="'c1'"):
        store.session("other").tools.finish("c1", "not mine")


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ({}, "text is None"),
        ({"text": " ", "role": "tool"}, "blank"),
        ({"text": "", "role": "assistant", "tool_calls": []}, "blank"),
        ({"tool_calls": [call("c")]}, "role='assistant'"),
        ({"text": "x", "tool_call_id": "c"}, "role='tool'"),
        ({"text": "x", "role": "tool", "status": "error"}, "tool_call_id"),
        ({"role": "tool", "tool_call_id": "c", "status": "fine"}, "Use one of"),
        ({"role": "assistant", "tool_calls": [call("c"), call("c")]}, "same id"),
        ({"role": "assistant", "tool_calls": [{"id": "c"}]}, "name is None"),
        ({"role": "assistant", "tool_calls": call("c")}, "Pass a list|be a valid list"),
        ({"text": "x", "tokens": -1}, "tokens"),
    ],
)
def test_a_malformed_message_is_refused(store, chat, message, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        chat.add(**message)
    assert store.sessions.list() == []


def test_a_window_in_both_formats(chat):
    from_openai = {"id": "a", "type": "function", "function": {"name": "f", "arguments": '{"x":1}'}}
    from_anthropic = {"type": "tool_use", "id": "b", "name": "g", "input": {"y": "é"}}
    chat.add("Be brief.", role="system")
    chat.add("Weather?")
    chat.add(role="assistant", tool_calls=[from_openai, from_anthropic, call("unanswered")])
    chat.add("Hurry up")
    chat.tools.finish("b", "", status="timeout")
    chat.add("Sunny", role="tool", tool_call_id="a")
    chat.add("No call made this", role="tool", tool_call_id="orphan")
    chat.add("It is sunny. ", role="assistant")
    window = chat.window()
    assert window.to_openai() == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Weather?"},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [
                from_openai,
                {
                    "id": "b",
                    "type": "function",
                    "function": {"name": "g", "arguments": '{"y":"é"}'},
                },
            ],
        },
        {"role": "tool", "content": "Sunny", "tool_call_id": "a"},
        {"role": "tool", "content": "(timeout)", "tool_call_id": "b"},
        {"role": "user", "content": "Hurry up"},
        {"role": "assistant", "content": "It is sunny. "},
    ]
    assert window.system == "Be brief."
    uses = [{"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}}, from_anthropic]
    assert window.to_anthropic() == [
        {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
        {"role": "assistant", "content": uses},
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": "Sunny"},
                {
                    "type": "tool_result",
                    "tool_use_id": "b",
                    "content": "(timeout)",
                    "is_error": True,
                },
                {"type": "text", "text": "Hurry up"},
            ],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "It is sunny."}]},
    ]
    assert texts(chat.window(last=4).messages) == ["Hurry up", "It is sunny. "]
    assert len(chat.window(last=5).messages) == 5
    assert texts(chat.messages(last=2)) == ["No call made this", "It is sunny. "]


def test_the_budget_is_used_to_the_last_token(chat):
    chat.add_many({"text": "x" * 6, "tokens": 1} for _ in range(5))
    assert [len(chat.window(max_tokens=n, count_tokens=len).messages) for n in (9, 29, 30)] == [
        0,
        2,
        3,
    ]
    assert chat.window(max_tokens=21).tokens == 20


IDS = st.sampled_from(["a", "b", "call.1", "call_1", "x" * 70])
CALLS = st.builds(
    dict,
    id=IDS,
    name=st.sampled_from(["f", "mcp.server/tool"]),
    arguments=st.sampled_from(["", "[1]", "{broken", '{"n": NaN}', '{"n": 1}', {"n": 2}]),
)
TEXT = st.sampled_from(["hi", "a longer message \n"])
MESSAGES = st.one_of(
    st.builds(dict, text=TEXT, role=st.sampled_from(["user", "assistant", "system", "tool"])),
    st.builds(
        dict,
        text=TEXT | st.just(" "),
        role=st.just("assistant"),
        tool_calls=st.lists(CALLS, min_size=1, max_size=3, unique_by=lambda c: c["id"]),
    ),
    st.builds(
        dict,
        text=TEXT | st.just(""),
        role=st.just("tool"),
        tool_call_id=IDS,
        status=st.sampled_from(["success", "error", "running"]),
    ),
)


def assert_valid_for_openai(messages):
    owed = []
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == owed.pop(0)
            continue
        assert not owed
        owed = [made["id"] for made in message.get("tool_calls", ())]
        assert owed or message["content"].strip()
        for made in message.get("tool_calls", ()):
            assert len(made["id"]) <= 40
            assert re.fullmatch(r"[\w-]{1,64}", made["function"]["name"])
            assert isinstance(made["function"]["arguments"], str)
    assert not owed


def assert_valid_for_anthropic(messages):
    owed, seen = [], []
    for number, message in enumerate(messages):
        blocks = message["content"]
        assert message["role"] == ("user", "assistant")[number % 2]
        assert blocks
        assert [b["tool_use_id"] for b in blocks[: len(owed)]] == owed
        assert all(b["type"] != "tool_result" for b in blocks[len(owed) :])
        assert all(b["text"].strip() for b in blocks if b["type"] == "text")
        assert all(isinstance(b["input"], dict) for b in blocks if b["type"] == "tool_use")
        seen += (owed := [b["id"] for b in blocks if b["type"] == "tool_use"])
    assert not owed
    assert len(set(seen)) == len(seen)
    assert all(re.fullmatch(r"[\w-]+", id) for id in seen)
    json.dumps(messages, allow_nan=False)


def test_every_window_of_any_history_is_a_valid_request(location):
    results_seen = []

    @settings(max_examples=40)
    @given(st.lists(MESSAGES, min_size=6, max_size=16))
    def check(history):
        chat = store.session(f"s{len(results_seen)}")
        chat.add_many(history, defer=True)
        results_seen.append(sum(m.role == "tool" for m in chat.window().messages))
        for last in range(len(history) + 1):
            for window in (
                chat.window(last=last),
                chat.window(max_tokens=last * 15, count_tokens=len),
            ):
                assert_valid_for_openai(window.to_openai())
                assert_valid_for_anthropic(window.to_anthropic())
            assert len(chat.window(last=last).to_openai()) <= last
            blocks = [block for turn in window.to_anthropic() for block in turn["content"]]
            sent = sum(len(block.get("text", block.get("content", ""))) for block in blocks)
            assert sent <= window.tokens <= last * 15

    with reopen(location) as store:
        check()
    assert sum(results_seen) > 10


def test_a_snapshot_reads_back_as_it_was_without_what_was_deleted(store, chat):
    first, second = chat.add("one", tokens=3), chat.add("two", tokens=4)
    chat.add(role="assistant", tool_calls=[call("c")], tokens=5)
    chat.tools.set_status("c", "running")
    before = chat.messages()
    saved = chat.snapshots.save()
    chat.tools.finish("c", "late")
    chat.add("after")
    assert chat.snapshots.list() == [saved] == [chat.snapshots.get(saved.id)]
    assert (len(saved.message_ids), saved.message_tokens, saved.compacted) == (4, 12, 0)
    assert chat.snapshots.read(saved.id) == before
    store.forget(id=first.id)
    erase(store, id=second.id)
    erase(store, old_versions=True)
    assert texts(chat.snapshots.read(saved.id)) == ["", "late"]
    with pytest.raises(NotFoundError):
        store.session("other").snapshots.read(saved.id)


def test_compacted_messages_leave_the_window_and_stay_recallable(store, chat):
    old, _ = chat.add("my locker code is 4417"), chat.add("noted", role="assistant")
    chat.add(role="assistant", tool_calls=[call("c")])
    chat.tools.finish("c", "result")
    then = store.mark()
    snapshot = chat.snapshots.compact("They discussed a locker.", keep=1)
    chat.add("next")
    window = chat.window()
    assert (snapshot.compacted, texts(window.messages)) == (2, ["", "result", "next"])
    assert window.to_openai()[0]["content"].endswith("\nThey discussed a locker.")
    assert chat.window(last=3).summary is None
    assert store.recall("4417")[0].id == old.id
    assert len(chat.window(as_of=then).messages) == 4
    erase(store, id=snapshot.message_ids[1])
    assert texts(chat.window().messages) == ["", "result", "next"]
    store.forget(id=snapshot.id)
    assert chat.window().messages[0] == old


def test_compacting_everything_keeps_a_call_that_is_still_waiting(chat):
    chat.add("go")
    chat.add(role="assistant", tool_calls=[call("c")])
    assert chat.snapshots.compact("Started.").compacted == 1
    chat.tools.finish("c", "done")
    assert [m["role"] for m in chat.window().to_openai()] == ["user", "assistant", "tool"]
    assert chat.snapshots.compact("Finished.").compacted == 2
    assert (chat.window().summary, chat.window().messages) == ("Finished.", [])


def test_a_compaction_notes_only_what_was_in_the_window(store, chat):
    snapshots = []
    for round in "abc":
        chat.add_many({"text": f"{round}{n}"} for n in range(3))
        snapshots.append(chat.snapshots.compact(f"Up to {round}", keep=1))
    assert texts(chat.snapshots.read(snapshots[-1].id)) == ["b2", "c0", "c1", "c2"]
    assert chat.snapshots.compact("Reworded", keep=5).compacted == 0
    assert (chat.window().summary, texts(chat.window().messages)) == ("Reworded", ["c2"])
    erase(store, id=snapshots[-1].message_ids[:3])
    assert texts(chat.window().messages) == ["c2"]
    assert len(chat.snapshots.save().message_ids) == len(chat.messages()) == 6


def test_a_snapshot_of_the_callers_own_list_stores_each_message_once(store, chat, location):
    asking = {"role": "assistant", "tool_calls": [call("c", q="x")]}
    _, secret, ok, _ = chat.add_many([{"text": "ok"}, {"text": "PIN zebu"}, {"text": "ok"}, asking])
    own = [
        {"text": "Be brief.", "role": "system"},
        {"text": "PIN zebu"},
        {"text": "ok"},
        asking,
        {"text": "three otters", "role": "tool", "tool_call_id": "c"},
        {"text": "ok", "role": "assistant"},
    ]
    saved = chat.snapshots.save(own)
    read = chat.snapshots.read(saved.id)
    assert (texts(read), read[1:3]) == ([m.get("text", "") for m in own], [secret, ok])
    assert chat.snapshots.save(own).message_ids == saved.message_ids
    assert len(chat.messages()) == 7
    assert store.recall("otters")[0].id == read[4].id
    erase(store, id=[secret.id, read[4].id])
    assert left_on_disk(location, "zebu", "otter") == []
    assert chat.snapshots.save([]).message_ids == []


PARSED = {"name": "f", "arguments": "{}", "parsed_arguments": {}}


@pytest.mark.parametrize(
    ("theirs", "arguments"),
    [
        ({"id": "c", "index": 0, "type": "function", "function": PARSED}, "{}"),
        ({"type": "function_call", "id": "fc_1", "call_id": "c", "status": None, **PARSED}, "{}"),
        ({"type": "tool_use", "id": "c", "name": "f", "input": {"n": 1}, "caller": None}, {"n": 1}),
    ],
)
def test_the_providers_tool_calls_are_taken_as_they_come(chat, theirs, arguments):
    ours = {"id": "c", "name": "f", "arguments": arguments}
    extra = {"server": "web", "requires_confirmation": True}
    for given_call, stored in [
        (theirs, ours),
        (SimpleNamespace(model_dump=lambda: theirs), ours),
        (theirs | extra, ours | extra),
    ]:
        assert chat.add(role="assistant", tool_calls=[given_call]).tool_calls == [stored]
