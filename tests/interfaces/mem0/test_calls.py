"""mem0's calls, one by one. `test_against_mem0.py` checks their shapes against mem0 itself."""

import asyncio
import inspect
import pickle
import uuid
from datetime import UTC, date, datetime, timedelta

import pytest

from harkback import AsyncStore, HarkbackError, InvalidInputError, NotFoundError
from harkback.interfaces.mem0 import AsyncMemory, Memory, ValidationError
from tests.support import WordEmbedder, output_of, python
from tests.support.mem0 import changes, keep, texts

ALICE = {"user_id": "alice"}


def test_an_item_has_mem0s_fields(memory):
    chat = [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": [{"type": "text", "text": "Likes tea"}], "name": "Al"},
        {"role": "assistant", "content": None, "tool_calls": []},
    ]
    added = memory.add(chat, user_id=7, metadata={"n": 1}, timestamp=16 * 10**8, infer=False)
    (event,) = added["results"]
    id = event.pop("id")
    assert event == {"memory": "Likes tea", "event": "ADD", "actor_id": "Al", "role": "user"}
    item = {
        "id": id,
        "memory": "Likes tea",
        "hash": "ed0d2a668f61805c737f938e64f1961d",
        "metadata": {"n": 1},
        "created_at": "2020-09-13T12:26:40+00:00",
        "updated_at": "2020-09-13T12:26:40+00:00",
        "user_id": "7",
        "actor_id": "Al",
        "role": "user",
    }
    assert memory.get_all(user_id="7") == {"results": [item]}
    assert memory.get(uuid.UUID(id)) == item | {"score": None}
    assert uuid.UUID(id).version == 4


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ({"content": [{"type": "input_text", "text": "hi"}]}, ["hi"]),
        ({"role": "assistant", "content": [{"type": "output_text", "text": "hi"}]}, ["hi"]),
        ({"content": ["hi", {"type": "text", "text": "there"}]}, ["hi there"]),
        ({"content": {"type": "text", "text": "hi"}, "sent": "today"}, ["hi"]),
        ({"content": ["hi", {"type": "input_image"}]}, ["hi [image]"]),
        ({"content": [{"type": "tool_result", "content": "5"}, "hi"]}, ["hi"]),
        ({"text": "hi"}, ["hi"]),
        ({"role": "tool", "content": {"sum": 5}}, ['{"sum": 5}']),
        ({"role": "developer", "content": "Be brief"}, []),
    ],
    ids=str,
)
def test_messages_are_read_as_the_providers_write_them(memory, caplog, message, kept):
    assert texts(memory.add([{"role": "user"} | message], infer=False, **ALICE)) == kept
    assert not caplog.records


@pytest.mark.parametrize("rest", [{}, {"contents": "hi"}, {"content": " "}, {"content": []}])
def test_a_message_without_text_is_reported(memory, caplog, rest):
    chat = [{"role": "user", "content": "hi"}, {"role": "user"} | rest]
    assert texts(memory.add(chat, infer=False, **ALICE)) == ["hi"]
    assert caplog.messages == ["messages[1] has no text under content, so it is not kept."]


def test_harkbacks_own_id_works_too(memory, store):
    id = keep(memory, "Likes tea", **ALICE)
    (record,) = store.memories.list(prefix="mem0/alice")
    assert memory.get(record.id)["id"] == id


def test_each_spelling_has_its_own_default_count(memory):
    memory.add([{"role": "user", "content": f"tea {n}"} for n in range(105)], infer=False, **ALICE)
    for call in (memory.get_all, lambda **options: memory.search("tea", **options)):
        spellings = [ALICE, {"filters": ALICE}, {"limit": 3, **ALICE}, {"top_k": 5000, **ALICE}]
        assert [len(call(**each)["results"]) for each in spellings] == [100, 20, 3, 105]
        assert call(top_k=0, filters=ALICE) == {"results": []}


def test_the_same_text_twice_is_two_memories(memory):
    ids = [keep(memory, "Likes tea", metadata={"n": n}, **ALICE) for n in (1, 2)]
    assert [memory.get(id)["metadata"] for id in ids] == [{"n": 1}, {"n": 2}]
    assert len(memory.search("tea", **ALICE)["results"]) == 2


def test_scores_fall_from_one_to_zero_and_the_threshold_cuts_them(memory):
    for text in ("Likes green tea", "Plays the cello", "Likes green tea", "Moving to Porto"):
        keep(memory, text, **ALICE)
    found = memory.search("green tea", explain=True, **ALICE)["results"]
    scores = [item["score"] for item in found]
    assert 1 >= scores[0] > scores[-1] >= 0
    assert scores == sorted(scores, reverse=True)
    assert found[0]["score_details"]["final_score"] == scores[0]
    kept = memory.search("green tea", threshold=scores[0] / 2, **ALICE)["results"]
    assert {item["memory"] for item in kept} == {"Likes green tea"}


def test_update_merges_metadata_and_keeps_the_time_of_creation(memory):
    id = keep(memory, "Likes tea", metadata={"a": 1, "created_at": "2020-01-02"}, **ALICE)
    memory.update(id, metadata={"b": 2, "created_at": "1999-01-01"})
    memory.update(id, data="Likes coffee")
    item = memory.get(id)
    assert (item["memory"], item["metadata"]) == ("Likes coffee", {"a": 1, "b": 2})
    assert item["created_at"] == "2020-01-02T00:00:00+00:00" < item["updated_at"]


def test_history_outlasts_a_deletion_but_not_an_erasure(memory, store):
    id, other = keep(memory, "Likes tea", **ALICE), keep(memory, "Plays the cello", **ALICE)
    memory.update(id, "Likes coffee")
    before = memory.history(id)
    memory.delete(id)
    assert memory.get(id) is None
    assert memory.history(id)[:2] == before
    assert changes(memory.history(id)) == [
        ("ADD", None, "Likes tea"),
        ("UPDATE", "Likes tea", "Likes coffee"),
        ("DELETE", "Likes coffee", None),
    ]
    store.erase(store.plan_erase(prefix="mem0/alice").token)
    assert memory.history(id) == memory.history(other) == []


def test_a_memory_is_hidden_from_the_day_after_its_expiry(memory, store):
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    old = keep(memory, "Old coupon", expiration_date=yesterday, **ALICE)
    keep(memory, "New coupon", metadata={"expiration_date": "2999-12-31"}, **ALICE)
    assert (
        texts(memory.get_all(**ALICE)) == texts(memory.search("coupon", **ALICE)) == ["New coupon"]
    )
    assert [hit.expires_at for hit in store.recall("coupon")] == [
        datetime(2999, 12, 31, 23, 59, 59, 999_999, UTC)
    ]
    assert len(memory.get_all(show_expired=True, **ALICE)["results"]) == 2
    last = memory.search("coupon", show_expired=True, **ALICE)["results"][-1]
    assert (last["id"], last["score"], last["expiration_date"]) == (old, 0, str(yesterday))
    memory.update(old, "Older coupon")
    assert texts(memory.get_all(**ALICE)) == ["New coupon"]
    memory.update(old, expiration_date=None)
    assert len(memory.get_all(**ALICE)["results"]) == 2
    memory.update(old, expiration_date=date(2001, 1, 1))
    assert texts(memory.get_all(**ALICE)) == ["New coupon"]


def test_a_procedural_memory_is_the_whole_exchange(memory):
    steps = [{"role": "user", "content": "Deploy"}, {"role": "assistant", "content": "Ran make"}]
    memory.add(steps, agent_id="ops", memory_type="procedural_memory")
    (item,) = memory.get_all(agent_id="ops")["results"]
    assert item["memory"] == "user: Deploy\nassistant: Ran make"
    assert item["metadata"] == {"memory_type": "procedural_memory"}


def test_filters(memory):
    keep(memory, "a", metadata={"city": "Le Havre", "n": 2**60, "tags": ["Red"]}, **ALICE)
    keep(memory, "b", metadata={"city": "HAVRE", "n": 2**60 + 1}, run_id="r", **ALICE)
    keep(memory, "c", timestamp="2020-01-01T00:30:00Z", **ALICE)
    for filters, expected in [
        ({"n": {"gt": 2**60}}, "b"),
        ({"city": {"ne": "HAVRE"}}, "a"),
        ({"city": {"nin": []}}, "ab"),
        ({"city": []}, ""),
        ({"city": {"contains": "Havre"}}, "a"),
        ({"city": {"icontains": "havre"}}, "ab"),
        ({"tags": {"icontains": "RED"}}, "a"),
        ({"NOT": [{"city": {"icontains": "le h"}}]}, "bc"),
        ({"AND": [{"run_id": "*"}]}, "b"),
        ({"AND": []}, "abc"),
        ({"OR": [{"tags": "Red"}, {"AND": [{"city": "*"}, {"n": {"gt": 2**60}}]}]}, "ab"),
        ({"created_at": {"lt": "2019-12-31T20:00:00-05:00"}}, "c"),
    ]:
        found = memory.search("a b c", filters=ALICE | filters)
        assert texts(memory.get_all(filters=ALICE | filters)) == texts(found) == list(expected)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda m: m.search(" ", **ALICE), "query is blank"),
        (lambda m: m.search("a", threshold=1.5, **ALICE), "from 0 to 1"),
        (lambda m: m.search("a", top_k=-1, **ALICE), "top_k is -1"),
        (lambda m: m.get_all(top_k=1, limit=1, **ALICE), "Give only one"),
        (lambda m: m.get_all(filters="alice"), "Pass a dictionary"),
        (lambda m: m.get_all(filters={"n": {"near": 1}}, **ALICE), "'near'. Use one of"),
        (lambda m: m.get_all(filters={"n": {}}, **ALICE), "Give it an operator"),
        (lambda m: m.get_all(filters={"OR": []}, **ALICE), "OR has no condition"),
        (lambda m: m.get_all(filters={"NOT": {"n": 1}}, **ALICE), "takes a list"),
        (lambda m: m.get_all(filters={"$or": [{"n": 1}]}, **ALICE), "no filter on"),
        (lambda m: m.get_all(filters={"data": "tea"}, **ALICE), "no filter on"),
        (lambda m: m.add("a", expiration_date="soon", **ALICE), "YYYY-MM-DD"),
        (lambda m: m.add("a", timestamp=float("nan"), **ALICE), "not a time"),
        (lambda m: m.add("a", metadata={"n": {1}}, **ALICE), "JSON cannot"),
        (lambda m: m.add([{"role": "user", "content": c} for c in ("a", 5)], **ALICE), "content"),
        (lambda m: m.add({"role": "user", "content": [{"type": "txt"}]}, **ALICE), "'txt'"),
        (lambda m: m.update("x"), "Give the text"),
        (lambda m: m.from_config({}), "Open a harkback.Store"),
    ],
)
def test_bad_input_is_a_value_error_and_writes_nothing(memory, store, call, complaint):
    with pytest.raises(ValueError, match=complaint) as raised:
        call(memory)
    assert isinstance(raised.value, InvalidInputError)
    assert not store.records()


def test_add_raises_mem0s_validation_error(memory):
    for code, messages, options in [
        ("VALIDATION_001", "a", {}),
        ("VALIDATION_002", "a", {"memory_type": "episodic", **ALICE}),
        ("VALIDATION_003", ["a"], ALICE),
    ]:
        with pytest.raises(ValidationError) as raised:
            memory.add(messages, **options)
        copy = pickle.loads(pickle.dumps(raised.value))
        assert (copy.error_code, str(copy)) == (code, f"{copy.message} {copy.suggestion}")


@pytest.mark.parametrize("id", ["unknown", "", None, "a\0"])
def test_an_unknown_id(memory, id):
    assert (memory.get(id), memory.history(id)) == (None, [])
    for call in (memory.delete, lambda id: memory.update(id, "a")):
        with pytest.raises(ValueError, match="not found") as raised:
            call(id)
        assert isinstance(raised.value, NotFoundError)


def test_the_async_twin_has_the_same_calls(folder):
    for name, method in inspect.getmembers(Memory, inspect.isfunction):
        if not name.startswith("_"):
            assert inspect.signature(getattr(AsyncMemory, name)) == inspect.signature(method)

    async def main():
        async with AsyncStore(folder, embedder=WordEmbedder()) as store:
            async with AsyncMemory(store, prefix="app") as memory:
                adds = (memory.add(f"tea {n}", user_id=n % 2, infer=False) for n in range(6))
                await asyncio.gather(*adds)
                assert texts(await memory.search("tea", user_id=0)) == ["tea 0", "tea 2", "tea 4"]
                with pytest.raises(HarkbackError):
                    await memory.delete("unknown")
            assert len(await store.records(prefix="app/mem0/1")) == 3

    asyncio.run(main())


def test_it_does_not_import_mem0():
    code = "import sys, harkback.interfaces.mem0; print('mem0' in sys.modules)"
    assert output_of(python(code)).strip() == "False"
