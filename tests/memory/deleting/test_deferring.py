"""A deferred erasure deletes at once, and one later rewrite finishes many."""

import asyncio
import io
import threading

import pytest

from harkback import AsyncStore, ConflictError, InvalidInputError, StoreError
from harkback.memory.deleting import scrubbing
from harkback.memory.deleting.background import scrubbing_in_background
from harkback.memory.store import core_of
from tests.support import WordEmbedder, texts, wait_until
from tests.support.stores import erase, exported, left_on_disk, long_read, reopen, sql

MARKER = "quokka7431zebu"
HOUR = 3600


def deferred(store, name="a"):
    """Write a session, erase it with `defer`, and return the token."""
    store.session(name).add(f"{MARKER} {name}")
    token = store.plan_erase(session=name).token
    assert not store.erase(token, defer=True).complete
    return token


def complete(store):
    return [entry.complete for entry in reversed(store.audit())]


class Rewrites:
    """Counts the rewrites of every Store, and runs the next of `after` as each one ends."""

    def __init__(self):
        self.count, self.after = 0, []


@pytest.fixture
def rewrites(store, monkeypatch):
    seen, kind = Rewrites(), type(core_of(store).database)
    rewrite = kind.rewrite

    def counted(database):
        rewrite(database)
        seen.count += 1
        if seen.after:
            seen.after.pop(0)()

    monkeypatch.setattr(kind, "rewrite", counted)
    return seen


def fail():
    raise OSError("No space left on device")


def test_the_records_are_gone_for_good_and_opening_rewrites_nothing(store, location, rewrites):
    store.session("a").add(MARKER)
    backup, token = exported(store), store.plan_erase(prefix="a").token
    assert texts(store.recall(MARKER)) == [MARKER]
    with reopen(location) as other:
        entry = other.erase(token, defer=True)
        assert other.erase(token, defer=True) == entry
    assert (entry.complete, entry.records, "optimize" in entry.notes[0]) == (False, 1, True)
    assert (store.recall(MARKER), store.restore(everything=True).records) == ([], 0)
    assert store.import_(io.StringIO(backup)).erased == 1
    with reopen(location) as later:
        assert later.audit()[0].notes == entry.notes[:1]
        assert [problem.part for problem in later.check().problems] == ["erasure"]
    assert (rewrites.count, complete(store)) == (0, [False])


@pytest.mark.parametrize("finish", ["optimize", "repair", "another", "again"])
def test_one_rewrite_finishes_those_of_every_space(store, location, rewrites, finish):
    with reopen(location, space="other") as other:
        token, *_ = deferred(store), deferred(store, "b"), deferred(other)
        store.session("c").add(MARKER if finish == "another" else "kept")
        {
            "optimize": store.optimize,
            "repair": lambda: store.check(repair=True),
            "another": lambda: erase(store, session="c"),
            "again": lambda: store.erase(token),
        }[finish]()
        assert (rewrites.count, {*complete(store), *complete(other)}) == (1, {True})
    assert (left_on_disk(location, MARKER), store.audit()[0].notes) == ([], [])
    with pytest.raises(ConflictError, match="carried out"):
        store.erase(token, defer=True)


def test_one_that_commits_during_a_rewrite_waits_for_the_next(store, location, rewrites):
    deferred(store)
    with reopen(location) as other:
        rewrites.after = [lambda: deferred(other, "b")]
        store.optimize()
    assert complete(store) == [True, False]
    store.optimize()
    assert (rewrites.count, complete(store)) == (2, [True, True])


def test_opening_resumes_one_that_is_no_longer_deferred(store, location, rewrites):
    token, _ = deferred(store), deferred(store, "b")
    rewrites.after = [fail]
    with pytest.raises(StoreError, match="No space"):
        store.erase(token)
    reopen(location).close()
    assert (rewrites.count, complete(store)) == (2, [True, True])


@pytest.mark.sqlite_only
def test_resuming_after_a_reader_leaves_a_deferred_one_alone(store, folder, rewrites, monkeypatch):
    monkeypatch.setattr(scrubbing, "READER_WAIT_SECONDS", 0.02)
    store.session("first").add("delayed")
    with long_read(folder):
        assert not erase(store, session="first").complete
    deferred(store)
    reopen(folder).close()
    assert (rewrites.count, complete(store)) == (1, [True, False])


def test_an_empty_plan_leaves_nothing_to_finish_and_defer_is_a_flag(store):
    token = store.plan_erase(prefix="nobody").token
    assert (store.erase(token, defer=True).complete, store.audit()) == (True, [])
    with pytest.raises(InvalidInputError, match="defer"):
        store.erase(token, defer="no")


def test_the_async_store_defers(store, location):
    async def main():
        async with AsyncStore(location, embedder=WordEmbedder()) as awaited:
            await awaited.erase((await awaited.plan_erase(prefix="a")).token, defer=True)

    store.session("a").add(MARKER)
    asyncio.run(main())
    assert (store.records(), complete(store)) == ([], [False])


@pytest.mark.parametrize("hours", [-2, 2], ids=["overdue", "clock set back"])
def test_the_background_goes_by_the_age_of_the_oldest(store, location, rewrites, hours):
    deferred(store)
    before = {*threading.enumerate()}  # Other tests' servers may be running.
    with scrubbing_in_background(store, HOUR):
        assert complete(store) == [False]
    assert rewrites.count == 0
    sql(location, "UPDATE audit SET at = at + ?", hours * HOUR * 10**6)
    with scrubbing_in_background(store, HOUR):
        wait_until(lambda: complete(store) == [True])
    assert "harkback-scrub" not in [thread.name for thread in {*threading.enumerate()} - before]


@pytest.mark.local
def test_the_background_logs_a_failure_and_tries_again(store, rewrites, caplog):
    rewrites.after = [fail]
    with scrubbing_in_background(store, 0.02):
        deferred(store)
        wait_until(lambda: complete(store) == [True])
    assert (rewrites.count, "No space left" in caplog.text) == (2, True)
