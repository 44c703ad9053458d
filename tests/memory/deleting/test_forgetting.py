from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from harkback import InvalidInputError, NotFoundError
from tests.support import texts
from tests.support.stores import exported, fill, reopen


def test_forgetting_one_prefix_leaves_anothers_export_unchanged(store, location):
    for name in ("a", "b", "a2"):
        fill(store, name)
    with reopen(location, space="other") as other:
        fill(other, "a")
        before = exported(store, prefix=["b", "a2"]), exported(other)
        assert store.forget(prefix="a").whole_sessions == ["a", "a/hotels"]
        assert (exported(store, prefix=["b", "a2"]), exported(other)) == before
    assert store.records(prefix="a") == []


@pytest.mark.parametrize("verb", ["forget", "restore", "plan_erase"])
def test_no_target_or_an_empty_one_is_refused(store, verb):
    store.session("a").add("kept")
    for target in [
        *({}, {"prefix": None}, {"prefix": ""}, {"prefix": " "}, {"prefix": "/"}, {"prefix": []}),
        *({"id": ""}, {"id": []}, {"session": ""}, {"metadata": {}}, {"everything": False}),
        *({"kind": "message"}, {"prefix": "a", "id": []}, {"prefix": "a", "tags": []}),
        *({"prefx": "a"}, {"everything": "no"}, {"older_than": "0d"}, {"older_than": 30}),
        {"before": "2020-01-01", "older_than": "1d"},
    ]:
        with pytest.raises(InvalidInputError):
            getattr(store, verb)(**target)
    assert (texts(store.records()), store.audit()) == (["kept"], [])


def test_a_forgotten_record_is_hidden_from_every_read_until_restored(any_store):
    chat = fill(any_store)
    any_store.optimize()
    then, everything = any_store.mark(), any_store.records()
    snapshot = chat.snapshots.list()[0]
    assert any_store.recall("lisbon", as_of=then)
    receipt = any_store.forget(prefix="alice")
    for as_of in (None, then):
        assert any_store.recall("lisbon", as_of=as_of) == any_store.records(as_of=as_of) == []
        assert any_store.sessions.list(as_of=as_of) == any_store.sessions.search("lisbon") == []
        assert (
            any_store.memories.list(status="all", as_of=as_of) == chat.tools.list(as_of=as_of) == []
        )
        assert chat.window(as_of=as_of).to_openai() == chat.qa.history(as_of=as_of).messages == []
    for read in (any_store.get, any_store.history, chat.snapshots.read):
        with pytest.raises(NotFoundError):
            read(snapshot.id)
    assert {record.id for record in any_store.records(forgotten=True)} == set(receipt.ids)
    assert any_store.restore(prefix="alice").ids == receipt.ids
    assert any_store.records() == everything
    assert any_store.sessions.active("chat-lisbon").title == "Trip to lisbon"


def test_a_dry_run_gives_the_same_receipt_and_changes_nothing(store):
    fill(store)
    before = exported(store)
    preview = store.forget(session="alice/trip", kind=["memory", "file"], dry_run=True)
    assert exported(store) == before
    receipt = store.forget(session="alice/trip", kind=["memory", "file"])
    assert preview.to_dict() == receipt.to_dict() | {"id": None, "dry_run": True}
    assert (receipt.records, receipt.versions, receipt.kinds) == (3, 5, {"memory": 2, "file": 1})
    assert (receipt.sessions, receipt.whole_sessions) == (["alice/trip"], [])
    (entry,) = store.audit()
    assert (entry.id, entry.action, entry.criteria) == (receipt.id, "forget", ["session", "kind"])


def test_age_is_that_of_the_newest_version(store):
    now = datetime.now(UTC)
    store.session("a").add("old", at=now - timedelta(days=31))
    store.session("a").add("recent", at=now - timedelta(days=29))
    store.session("b").add("old, elsewhere", at="2001-01-01")
    store.remember("stale", session="a", key="k", at="2001-01-01")
    store.remember("refreshed", session="a", key="k")
    assert store.forget(prefix="a", older_than="30d").records == 1
    assert store.forget(before="2001-01-01").records == 0
    assert texts(store.records()) == ["refreshed", "recent", "old, elsewhere"]


def test_a_receipt_undoes_its_own_forget_only(store):
    chat = store.session("a")
    earlier = chat.add("earlier", metadata={"import": 7})
    chat.add("later")
    store.forget(metadata={"import": 7})
    assert store.restore(receipt=store.forget(everything=True).id).records == 1
    assert texts(chat.messages()) == ["later"]
    assert store.forget(id=earlier.id).id is None
    with pytest.raises(NotFoundError, match="receipt"):
        store.restore(receipt="0000")


def test_one_unknown_id_stops_the_whole_forget(store):
    kept = store.remember("kept")
    with pytest.raises(NotFoundError, match="'typo'"):
        store.forget([kept.id, "typo"])
    assert store.records() == [kept]


def test_restoring_one_record_brings_its_session_back(store):
    one, _ = store.session("a").add_many([{"text": "one"}, {"text": "two"}])
    store.forget(prefix="a")
    store.restore(one.id)
    assert [(s.name, s.messages) for s in store.sessions.list()] == [("a", 1)]


def test_restoring_records_one_by_one_leaves_everything_as_it_was(store):
    def state():
        return store.records(), store.sessions.list(), store.sessions.list(as_of=then)

    fill(store)
    then = store.mark()
    store.sessions.set("alice/trip", source="slack")
    before = state()
    for id in store.forget(prefix="alice").ids:
        store.restore(id)
    assert state() == before


def test_changes_that_are_undone_in_another_order_leave_every_field(store):
    memories, said = store.memories, store.session("a").add("I like tea", expires_at="900d")
    own = {"key": "k", "title": "T", "author": "me", "tags": "t", "metadata": {"n": [1]}}
    written = store.remember("Full", session="a", at="2024-01-01", expires_at="90d", **own)
    for id in (written.id, memories.extract(said.id, "like tea").id):
        memory = memories.get(id)
        memories.deactivate(id)
        memories.pin(id)
        memories.update(id, text="Other words")
        store.restore(receipt=store.forget(id).id)
        memories.activate(id)
        memories.unpin(id)
        assert replace(memories.revert(id), stored_at=memory.stored_at) == memory


def test_restored_details_fill_in_those_set_since(store):
    store.sessions.set("a", title="Old", model="old", chat_id="chat", metadata={"n": 1})
    said = store.session("a").add("one")
    store.sessions.delete("a")
    store.sessions.set("a", model="new")
    store.restore(said.id)
    info = store.sessions.active("chat")
    assert (info.title, info.model, info.metadata) == ("Old", "new", {"n": 1})


def test_restoring_a_sessions_details_brings_the_session_back(store):
    store.sessions.set("a", chat_id="chat")
    first = store.sessions.delete("a")
    store.sessions.set("a")
    store.sessions.delete("a")
    store.restore(receipt=first.id)
    assert store.sessions.active("chat").name == "a"


def test_a_deleted_session_counts_what_restoring_it_would_bring_back(store):
    earlier, *_ = store.session("a").add_many([{"text": "x", "tokens": 5}] * 3)
    store.forget(earlier.id)
    store.sessions.delete("a")
    assert [(s.messages, s.tokens) for s in store.sessions.list(deleted=True)] == [(2, 10)]
