"""`file` selects whole exchanges, on every path, while the store changes."""

import io
import json

import pytest

from harkback import MemoryTools, Ranking, Store, import_transcripts
from tests.support import WordEmbedder, texts
from tests.support.columns import shrink
from tests.support.stores import call, erase, exported, left_on_disk
from tests.support.transcripts import ClaudeLog


@pytest.fixture(params=["in memory", "columns"])
def sized(request, store, monkeypatch):
    if request.param == "columns":
        shrink(monkeypatch, max_rows=24)
    return store


def exchange(name, path, steps=1):
    work = [
        {"role": "assistant", "text": f"{name} plan", "tool_calls": [call("c", "Edit", path=path)]},
        {"role": "tool", "text": f"{name} output", "tool_call_id": "c"},
    ]
    reply = {"role": "assistant", "text": f"{name} reply"}
    return [{"text": f"{name} prompt"}, *work * steps, reply]


def whole(*names):
    return {f"{name} {part}" for name in names for part in ("prompt", "plan", "output", "reply")}


def found(store, file, **options):
    listed = set(texts(store.records(file=file, limit=None, **options)))
    hits = store.recall("prompt plan output reply", k=100, file=file, **options)
    assert set(texts(hits)) == listed
    return listed


def test_an_exchange_is_kept_whole_as_its_messages_come_and_go(sized):
    store, chat = sized, sized.session("app/chat")
    chat.add_many([{"role": "system", "text": "reply briefly"}, *exchange("one", "src/a.py")])
    two = chat.add_many(exchange("two", "src/data.py"))
    three = chat.add_many(exchange("three", "other/a.py"))
    store.session("else").add_many(exchange("four", "src/a.py"))
    store.remember("The plan for src/a.py", session="app/chat")
    store.optimize()
    assert found(store, "a.py") == whole("one", "three", "four")
    assert found(store, ["src/a.py", "data.py"], prefix="app") == whole("one", "two")
    assert found(store, "other/a.py", role="user") == {"three prompt"}

    prompt, *rest = exchange("five", "other/a.py")
    chat.add_many([prompt])
    before = store.mark()
    assert found(store, "other/a.py") == whole("three")
    chat.add_many(rest)
    assert found(store, "other/a.py") == whole("three", "five")
    assert found(store, "other/a.py", as_of=before) == whole("three")

    store.forget(id=three[1].id)
    assert found(store, "other/a.py") == whole("five")
    store.restore(id=three[1].id)
    # An exchange that has lost its prompt does not join the one before it.
    store.forget(id=three[0].id)
    assert found(store, "data.py") == whole("two")
    store.erase(store.plan_erase(id=[three[0].id, two[2].id]).token, defer=True)
    assert found(store, "data.py") == whole("two") - {"two output"}
    assert found(store, "other/a.py") == whole("three", "five") - {"three prompt"}


def test_the_prompt_and_the_reply_follow_a_match_that_is_far_from_both(sized):
    chat = sized.session("chat")
    for number in range(40):
        chat.add_many(exchange(f"n{number}x", "a.py"), defer=True)
    messages = exchange("gateway", "a.py", steps=16)
    messages[15] = messages[15] | {"text": "retry limit"}
    chat.add_many(messages)
    asked = {"query": "retry limit", "k": 5, "file": "a.py"}
    hits = {hit.text: hit for hit in sized.recall(explain=True, **asked)}
    assert {"retry limit", "gateway prompt", "gateway reply"} <= set(hits)
    prompt = hits["gateway prompt"]
    assert prompt.explanation.adjustments["exchange"] > 0
    assert prompt.confidence == pytest.approx(hits["retry limit"].confidence / 2)
    assert texts(sized.recall(mode="keyword", **asked)) == ["retry limit"]
    plain = sized.recall(ranking=Ranking(neighbours=False), explain=True, **asked)
    assert not any("exchange" in hit.explanation.adjustments for hit in plain)


def test_everything_that_takes_filters_takes_it(store):
    store.session("kept").add_many(exchange("one", "a.py"))
    other = store.session("other").add_many(exchange("two", "b.py"))[0]
    store.remember("Likes tea", type="fact")
    block = store.context("prompt", file="a.py", min_relevance=0)
    assert "one prompt" in block
    assert "two" not in block
    assert "two" not in store.context("where were we?", file="a.py")
    assert [hit.session.name for hit in store.sessions.search("prompt", file="a.py")] == ["kept"]
    assert store.why("prompt", other.id, file="a.py").reason == "The `file` filter excludes it."
    assert not store.memories.list(file="a.py")
    assert not store.profile(file="a.py")
    assert "No tool call" in store.recall("prompt", file="c.py").notes[0]
    assert store.recall("nothing", file="a.py", mode="keyword").notes == []
    shown = MemoryTools(store, prefix=["kept", "other"]).call(
        "recall", {"query": "why is this code like this?", "file": "a.py"}
    )
    assert "one prompt" in shown.text
    assert "one reply" in shown.text
    assert "two" not in shown.text


def test_a_path_is_only_text(store):
    names = ["a_b.py", "axb.py", "100%.py", "100x.py", 'it\'s "x".py', "日本語", "中文", "Café"]
    for name in names:
        arguments = json.dumps({"file_path": f"/app/{name}"})
        store.session(name).add(
            name, role="assistant", tool_calls=[{"id": "c", "name": "Read", "arguments": arguments}]
        )
    assert [texts(store.records(file=name)) for name in names] == [[name] for name in names]
    store.session("windows").add_many(exchange("one", "C:\\App\\README.MD"))
    assert found(store, "c:/app/ReadMe.md") == whole("one")


def test_a_snippet_shows_what_was_said_before_the_code(store):
    edit = call("c", "Edit", path="a.py", new_string="x = 1\n" * 100 + "retry limit")
    store.session("chat").add("The gateway bans us.", role="assistant", tool_calls=[edit])
    (hit,) = store.recall("retry limit", file="a.py", mode="keyword")
    assert hit.snippet.startswith("The gateway bans us.")


def test_an_imported_chat_through_a_rewind_and_an_export(store, tmp_path):
    log = ClaudeLog(cwd="/home/ana/app")
    log.user("the prompt")
    import_transcripts(store, io.StringIO(log.text()))
    log.call("c1", command="sed -n 1,9p src/a.py")
    log.result("c1", "the output")
    last = log.reply("the reply")
    log.user("second prompt")
    log.call("c2", "Edit", file_path="/home/ana/app/src/b.py")
    log.result("c2", "second output")
    import_transcripts(store, io.StringIO(log.text()))
    first = {"the prompt", "", "the output", "the reply"}
    assert set(texts(store.records(file="/home/ana/app/src/a.py"))) == first
    before = store.mark()
    log.exchange("third prompt", "third reply", after=last)
    import_transcripts(store, io.StringIO(log.text()))
    assert store.records(file="b.py") == []
    assert texts(store.records(file="b.py", role="user", as_of=before)) == ["second prompt"]
    with Store(tmp_path / "copy", embedder=WordEmbedder()) as copy:
        copy.import_(io.StringIO(exported(store)))
        assert set(texts(copy.records(file="/home/bob/app/src/a.py"))) == first


def test_no_path_outlives_an_erasure(store, location):
    _, edit, *_ = store.session("chat").add_many(exchange("one", "zanzibar.py"))
    assert found(store, "zanzibar.py") == whole("one")
    erase(store, id=edit.id)
    assert found(store, "zanzibar.py") == set()
    assert left_on_disk(location, "zanzibar") == []


@pytest.mark.parametrize(
    ("prompt", "agrees"), [("Yes, please do it!", True), ("ok fix a.py", False), ("gone", False)]
)
def test_a_prompt_that_only_agrees_brings_the_plan_before_it(store, prompt, agrees):
    talk = [{"text": "The gateway bans us"}, {"role": "assistant", "text": "I would retry less"}]
    work = [{"text": prompt}, *exchange("two", "a.py")[1:]]
    store.session("app/chat").add_many([*exchange("one", "b.py"), *talk, *work])
    store.session("app/next").add_many(work)
    plan = {message["text"] for message in talk if agrees}
    kept = set(texts(store.records(file="a.py")))
    assert kept == {prompt, "two plan", "two output", "two reply"} | plan
    assert len(store.records(file="a.py", session="app/next")) == 4
