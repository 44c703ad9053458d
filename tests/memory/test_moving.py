import io

import pytest

from harkback import ConflictError, InvalidInputError, NotFoundError, import_transcripts
from tests.support import texts
from tests.support.stores import erase, exported
from tests.support.transcripts import ClaudeLog


def names(store, **options):
    return sorted(session.name for session in store.sessions.list(**options))


def test_a_prefix_moves_with_all_that_is_under_it(store):
    for name in ("old/a", "old/gone", "old/b/c", "older/a", "new/kept"):
        store.session(name).add(name)
    store.sessions.delete("old/gone")
    store.sessions.touch("old/a")
    assert store.sessions.move("old", "new").name == "new/a"
    assert names(store) == ["new/a", "new/b/c", "new/kept", "older/a"]
    assert names(store, deleted=True) == ["new/gone"]
    with pytest.raises(NotFoundError, match="'old', and none under it"):
        store.sessions.move("old", "new")


def test_a_move_upwards_takes_the_names_that_it_vacates(store):
    for name in ("a/b/b/x", "a/b/x"):
        store.session(name).add(name)
    store.sessions.move("a/b", "a")
    assert texts(store.session("a/b/x").messages()) == ["a/b/b/x"]
    assert texts(store.session("a/x").messages()) == ["a/b/x"]


def test_memories_and_files_are_merged_with_those_already_there(any_store):
    store = any_store
    store.sessions.set("old", title="App")
    store.remember("Deploys are on Monday", session="old", key="day", pinned=True)
    only = store.remember("The linter is ruff", session="old")
    store.remember("The port is 80", session="new", key="port", at="2024-01-01T00:00:00Z")
    store.remember("The port is 81", session="old", key="port", at="2023-01-01T00:00:00Z")
    day = store.remember("Deploys are on Friday", session="new", key="day")
    store.remember("The host is ash", session="old", key="host")
    hidden = store.forget(id=store.remember("The host is elm", session="new", key="host").id)
    for session in ("old", "new"):
        store.session(session).files.write("plan.md", f"{session} plan")
    backup = exported(store)
    assert len(store.recall("deploys", prefix="new", mode="keyword")) == 1  # Warms the caches.

    assert store.sessions.move("old", "new", merge=True).title == "App"
    held = ["Deploys are on Friday", "The host is ash", "The linter is ruff", "The port is 80"]
    assert (names(store), sorted(texts(store.memories.list()))) == (["new"], held)
    assert sorted(texts(store.recall("the deploys", prefix="new", kind="memory"))) == held
    assert "The linter is ruff" in store.profile(prefix="new")
    assert (store.get(only.id).session, store.get(day.id).pinned) == ("new", True)
    history = texts(version.record for version in store.history(day.id))
    assert history[:2] == ["Deploys are on Monday", "Deploys are on Friday"]
    assert store.session("new").files.read("plan.md") == "new plan"
    store.restore(receipt=hidden.id)
    erase(store, id=day.id)
    store.import_(io.StringIO(backup))
    assert sorted(texts(store.memories.list())) == held[1:]
    assert "Deploys" not in exported(store)


@pytest.mark.local
def test_a_merge_leaves_the_store_consistent(store):
    store.remember_many({"text": name, "session": name, "key": "k"} for name in ("old", "new"))
    store.sessions.move("old", "new", merge=True)
    assert store.check().problems == []


def test_a_collision_undoes_the_merges_before_it(store):
    for prefix in ("old", "new"):
        store.remember(prefix, session=prefix, key="k")
        store.sessions.set(f"{prefix}/chat", title=prefix)
    before = store.records()
    for merge in (False, True):
        with pytest.raises(ConflictError, match="'old/chat' cannot be merged"):
            store.sessions.move("old", "new", merge=merge)
    assert store.records() == before


@pytest.mark.parametrize("under", ["", "/notes"])
def test_nothing_is_merged_unless_that_is_asked_for(store, under):
    for name in ("alice", "bob"):
        store.remember(f"{name} likes tea", session=name + under, key="drink")
        store.session(name + under).files.write("plan.md", name)
    store.session("alice/a").add("Moved before the name that is in use")
    before = store.records()
    with pytest.raises(ConflictError, match=f"'bob{under}' exists.*merge=True.*--merge"):
        store.sessions.move("alice", "bob")
    with pytest.raises(InvalidInputError, match="merge"):
        store.sessions.move("alice", "bob", merge="no")
    assert store.records() == before
    assert texts(store.recall("tea", prefix="bob", mode="keyword")) == ["bob likes tea"]
    store.sessions.delete(f"bob{under}")
    with pytest.raises(ConflictError, match="merge=True"):
        store.sessions.move("alice", "bob")


def test_a_chat_that_was_imported_under_both_prefixes_gains_no_turn_twice(store):
    def load(prefix):
        return import_transcripts(store, io.StringIO(log.text()), prefix=prefix)

    log = ClaudeLog()
    log.exchange("First", "One")
    load("old"), load("new")
    with pytest.raises(ConflictError, match="merge=True"):
        store.sessions.move("old", "new")
    store.sessions.move("old", "new", merge=True)
    assert names(store) == ["new/claude-code/s1", "new/claude-code/s1-2"]
    log.user("Second")
    assert (load("new").added, load(None).added) == (1, 0)
