"""Messages that expire, durations as expiries, and the expiry of a reactivated memory."""

import io
import time
from datetime import UTC, datetime, timedelta

import pytest

from harkback import ConflictError, InvalidInputError, NotFoundError
from harkback.interfaces.tools import MemoryTools
from harkback.memory import listing
from harkback.memory.hooks import briefing, prompt_context
from harkback.storage.tables import spaces
from tests.support import columns, texts
from tests.support.learning import extractor, held, learn, shown
from tests.support.stores import call, exported, reopen

SECRET = "I live in Zanzibar, and I always take the harbour ferry."


@pytest.fixture
def wait(monkeypatch):
    """A function that lets hours pass. Nothing is written, so no cache is told."""

    def wait(hours=2):
        before = spaces.wall_clock
        monkeypatch.setattr(spaces, "wall_clock", lambda: before() + hours * 3600 * 10**6)

    return wait


@pytest.fixture(params=["small", "columns", "vector table"])
def sized(request, location, monkeypatch):
    if request.param == "columns":
        columns.shrink(monkeypatch, 8)
    with reopen(location, index="lancedb" if request.param == "vector table" else "auto") as store:
        yield store


@pytest.fixture
def chat(store):
    return store.session("alice/trip")


def converse(store):
    """Write a chat, and return the message in the middle of it that expires in an hour."""
    return store.session("alice/trip").add_many(
        [
            {"text": "Which harbour has the quickest ferry to the island?"},
            {"text": SECRET, "expires_at": "1h"},
            {"text": "The northern harbour has a ferry every hour.", "role": "assistant"},
        ]
    )[1]


def test_every_search_drops_a_message_as_it_expires(sized, wait):
    store, secret = sized, converse(sized)
    store.optimize()

    def hook(prompt):
        deadline = time.monotonic() + 60
        return prompt_context(store, prompt, ["alice"], "", deadline=deadline, keywords_only=True)

    reads = {
        "recall": lambda: store.recall("harbour ferry"),
        "keyword": lambda: store.recall("Zanzibar", mode="keyword"),
        "vector": lambda: store.recall("harbour ferry", mode="vector"),
        "respelt": lambda: [hit.to_dict() for hit in store.recall("Zanzibr", explain=True)],
        "neighbour": lambda: str(store.context("quickest island", min_relevance=0, mode="keyword")),
        "about me": lambda: str(store.context("what do you know about me?")),
        "recap": lambda: str(store.context("continue where we left off")),
        "profile": lambda: str(store.profile(prefix="alice")),
        "sessions": lambda: store.sessions.search("harbour ferry"),
        "briefing": lambda: briefing(store, ["alice"], ""),
        "hook": lambda: str(hook("continue where we left off").context),
    }

    def showing():
        return [name for name, read in reads.items() if "zanzibar" in repr(read()).lower()]

    assert showing() == list(reads)
    wait()
    assert showing() == []
    assert store.why("Zanzibar", secret.id).stage == "expired"
    assert texts(store.recall("Zanzibar", mode="keyword", as_of=secret.stored_at)) == [SECRET]
    assert "Zanzibar" in store.profile(as_of=secret.stored_at)


def test_an_expired_message_lends_others_no_more_than_a_forgotten_one(sized, wait):
    secret = converse(sized)

    def scores():
        return {hit.id: hit.score for hit in sized.recall("Zanzibar harbour", now="2030-01-01")}

    with_it = scores()
    wait()
    expired = scores()
    sized.forget(secret.id)
    assert expired == pytest.approx(scores())
    assert expired != pytest.approx({id: with_it[id] for id in expired})


def test_every_listing_and_count_drops_it(store, chat, wait):
    secret = converse(store)
    first, _, last = chat.messages()
    snapshot = chat.snapshots.save()
    wait()
    assert chat.messages() == chat.messages(last=2) == chat.window().messages == [first, last]
    assert chat.snapshots.read(snapshot.id) == [first, last]
    assert chat.snapshots.save().message_ids == [first.id, last.id]
    assert store.records(kind="message") == [last, first]
    direct = getattr(store, "direct", store)
    page = listing.session_page(
        direct, chat.name, "message", as_of=None, limit=9, offset=0, around=None
    )
    assert page == ([first, last], 0, 2)
    branches, _ = listing.branches(direct, None, prefix=None, as_of=None, limit=9, offset=0)
    assert branches[0].messages == 2
    for counts in (store.sessions.get(chat.name), store.sessions.count(), store.stats()):
        assert (counts.messages, counts.tokens) == (2, first.tokens + last.tokens)
    tools = MemoryTools(store, prefix="alice")
    around = tools.call("read", {"id": first.id}).text
    assert (last.text in around, SECRET in around) == (True, False)
    assert tools.call("read", {"id": secret.id}).is_error
    with pytest.raises(NotFoundError, match=r"The message .* has expired"):
        store.get(secret.id)
    with pytest.raises(NotFoundError):
        store.memories.extract(secret.id, "Zanzibar")

    then = {"as_of": secret.stored_at}
    assert chat.messages(**then) == chat.window(**then).messages == [first, secret, last]
    assert store.get(secret.id, **then) == store.history(secret.id)[0].record == secret
    assert store.sessions.get(chat.name, **then).messages == 3
    assert store.check().problems == []


def test_a_result_expires_with_its_call(store, chat, wait):
    asked = chat.add(role="assistant", tool_calls=[call("c1")], expires_at="1h")
    chat.tools.finish("c1", "Ferries")
    wait()
    assert chat.tools.list() == chat.messages() == store.recall("ferries") == []
    assert chat.tools.get("c1", as_of=asked.expires_at - timedelta(seconds=1)).output == "Ferries"
    with pytest.raises(NotFoundError):
        chat.tools.finish("c1", "Again")


def test_a_window_never_has_half_of_an_exchange(chat, wait):
    chat.add(role="assistant", tool_calls=[call("c1")], expires_at="1h")
    chat.add("Ferries", role="tool", tool_call_id="c1")
    chat.add(role="assistant", tool_calls=[call("c2")])
    chat.add("Buses", role="tool", tool_call_id="c2", expires_at="1h")
    wait()
    assert chat.window().to_openai() == []


def test_a_compaction_outlasts_its_messages(chat, wait):
    chat.add_many([{"text": "Old"}, {"text": "Brief", "expires_at": "1h"}, {"text": "New"}])
    chat.snapshots.compact("Earlier talk", keep=1)
    wait()
    assert (chat.window().summary, texts(chat.window().messages)) == ("Earlier talk", ["New"])


def test_a_retry_neither_renews_nor_repeats_it(chat, wait):
    first = chat.add("Code 4417", key="k", expires_at="1h")
    turn = {"text": "Code 9", "source_id": "s", "expires_at": "1h"}
    chat.import_([turn])
    chat.add(role="assistant", tool_calls=[call("c1")])
    result = {"role": "tool", "tool_call_id": "c1", "key": "r", "expires_at": "1h"}
    chat.add("Waiting", **result)
    chat.tools.finish("c1", "Code 5")
    assert chat.add("Code 4417", key="k", expires_at="30d") == first
    wait()
    assert chat.add("Code 4417", key="k", expires_at="30d") == first
    assert chat.add("Waiting", **result).text == "Waiting"
    assert chat.import_([turn | {"expires_at": "30d"}]).present == 1
    with pytest.raises(ConflictError):
        chat.add("Another", key="k")
    assert texts(chat.messages()) == [""]


def test_an_export_keeps_the_expiry(store, chat, tmp_path, wait):
    secret = converse(store)
    learn(store)
    with reopen(tmp_path / "copy") as copy:
        copy.import_(io.StringIO(exported(store)))
        assert (copy.get(secret.id), held(copy)) == (secret, ["Lives in Zanzibar"])
        wait()
        assert (len(copy.session(chat.name).messages()), held(copy)) == (2, [])
        assert exported(copy) == exported(store)


def test_a_model_is_sent_nothing_that_has_expired(store, chat, wait):
    chat.add("I live in Zanzibar.", expires_at="1h")
    learn(store)
    chat.add("I work at Zanzibar.", expires_at="1h")
    chat.add("And where in Zanzibar is that?", role="assistant", expires_at="1h")
    chat.add("I'm allergic to nuts.")
    wait()
    sent = []
    learn(store, llm=lambda messages: sent.append(shown(messages)) or extractor(messages))
    assert ("nuts" in repr(sent), "Zanzibar" in repr(sent)) == (True, False)


def test_facts_expire_with_their_message_unless_a_person_keeps_them(store, chat, wait):
    said = chat.add("I live in Oslo. I work at Acme. I like rye bread.", expires_at="1h")
    _, job = learn(store).facts
    assert store.memories.extract(said.id, "I like rye bread.").expires_at == said.expires_at
    store.memories.update(job.id, expires_at=None)
    wait()
    assert held(store) == texts(store.profile().lines) == ["Works at Acme"]


@pytest.mark.parametrize("days", [(1, 2), (2, 1)])
@pytest.mark.parametrize("expiries", [("1h", None), (None, "1h"), ("1h", "9h"), ("9h", "1h")])
def test_a_fact_said_twice_lasts_as_long_as_either_message(store, chat, wait, expiries, days):
    said = {}
    for expiry, day in zip(expiries, days, strict=True):
        said[expiry] = chat.add("I live in Oslo.", expires_at=expiry, at=f"2025-01-0{day}")
        learn(store)
    wait()
    assert held(store) == ["Lives in Oslo"]
    store.forget(said.pop("1h").id)
    ((fact,), (lasting,)) = store.memories.list(), said.values()
    assert (fact.expires_at, fact.sources[0]["id"]) == (lasting.expires_at, lasting.id)


def test_a_fact_does_not_outlive_the_only_message_left(store, chat):
    brief = chat.add("I live in Oslo.", expires_at="1h")
    learn(store)
    lasting = chat.add("I live in Oslo.")
    assert [(f.outcome, f.expires_at) for f in learn(store).facts] == [("superseded", None)]
    store.forget(lasting.id)
    assert store.memories.list()[0].expires_at == brief.expires_at


@pytest.mark.parametrize("month", ["30d", " 720h ", timedelta(days=30)])
def test_an_expiry_may_be_a_duration_from_now(store, chat, month):
    given = {"at": "2020-01-01", "expires_at": month}
    earliest = datetime.now(UTC) + timedelta(days=30)
    chat.import_([{"text": "a", "source_id": "s", **given}])
    written = [
        *chat.messages(),
        chat.add("b", **given),
        *chat.add_many([{"role": "user", "content": "c", **given}]),
        store.remember("d", **given),
        *store.remember_many([{"text": "e", **given}]),
        store.memories.update(store.remember("f").id, expires_at=month),
    ]
    latest = datetime.now(UTC) + timedelta(days=30)
    assert all(earliest <= each.expires_at <= latest for each in written)


@pytest.mark.parametrize("bad", ["30 days", "-1d", "0d", "1y", 30, timedelta(0), timedelta.max])
@pytest.mark.local
def test_a_bad_expiry_is_shown_a_good_one(chat, bad):
    with pytest.raises(InvalidInputError, match=r"expires_at .*'30d'"):
        chat.add("x", expires_at=bad)


def test_a_reactivated_memory_expires_when_it_would_have(store, wait):
    memories, sale = store.memories, store.remember("On sale", expires_at="1h")
    for _ in range(2):
        memories.deactivate(sale.id)
        memories.pin(sale.id)
        assert memories.activate(sale.id).expires_at == sale.expires_at
        assert memories.activate(sale.id).expires_at == sale.expires_at
    memories.deactivate(sale.id)
    wait()
    assert memories.activate(sale.id).expires_at is None


def test_activating_clears_an_expiry_that_was_set_since(store):
    memories, sale = store.memories, store.remember("On sale", expires_at="1h")
    memories.deactivate(sale.id)
    memories.update(sale.id, expires_at="2020-01-01")
    assert memories.activate(sale.id).expires_at is None


def test_a_call_whose_result_has_expired_is_not_pending_again(chat, wait):
    chat.add(role="assistant", tool_calls=[call("c1")])
    chat.add(SECRET, role="tool", tool_call_id="c1", expires_at="1h")
    wait()
    (made,) = chat.tools.list()
    assert (made.status, made.output, chat.tools.get("c1")) == ("success", "", made)
    assert chat.tools.finish("c1", "Again").output == chat.tools.get("c1").output == "Again"
    assert SECRET not in texts(chat.messages())


def test_saving_a_history_again_leaves_its_keyed_messages_expired(chat, wait):
    history = [{"text": SECRET, "key": "1", "expires_at": "1h"}, {"text": "Noted", "key": "2"}]
    chat.snapshots.save(history)
    wait()
    snapshot = chat.snapshots.save([*history, {"text": "More", "key": "3"}])
    assert texts(chat.messages()) == texts(chat.snapshots.read(snapshot.id)) == ["Noted", "More"]
