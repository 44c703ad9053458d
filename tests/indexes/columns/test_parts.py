"""The columns' parts, each compared with a plain way to the same answer."""

import itertools
import math
from dataclasses import fields

import numpy as np
import pytest
from filelock import FileLock

from harkback.core.filters import FILTERS, checked_selection
from harkback.indexes import indexer
from harkback.indexes.columns import building, reader
from harkback.indexes.columns.segment import Segment
from harkback.indexes.columns.snapshot import MERGE_RATIO, Snapshot, merge_runs
from harkback.memory.store import core_of
from harkback.retrieval.candidates import choosing
from harkback.retrieval.candidates.in_memory import InMemorySource
from harkback.retrieval.candidates.picking import highest
from harkback.retrieval.candidates.view import Parts, View
from harkback.storage import all_of
from harkback.storage.tables.ranking import changed_versions, passing_versions
from tests.support import texts
from tests.support.columns import listed, saved_segments, settle, shrink
from tests.support.stores import call, erase, fill

FILTER_VALUES = {
    "kind": ["message", ["memory", "qa"], "delegation"],
    "role": ["user", ["tool", "assistant"], "system"],
    "author": ["Alice", "alice", "Ali", ["Zoë van Dam", "Zoë"]],
    "type": ["FACT", ["task", "note"], "none"],
    "since": ["2000-01-01", "2024-05-02", "2999-01-01"],
    "until": ["2000-01-01", "2024-05-01", "2999-01-01"],
    "tags": ["lisbon", ["a b", "porto"], "a"],
    "metadata": [{"a": "lisbon"}, {"n": 2.0, "deep": {"x": [None]}}, {"n": 2, "a": "lisbon"}, {}],
    "chat_id": ["chat-porto", "nobody's"],
    "where": [{"a": {"$gt": "m"}}, {"deep.x": None}, {"$not": {"n": 2}}, {}],
    "file": ["a.py", "b.py"],
}


@pytest.mark.parametrize("size", [0, 1, 7, 80, 1001])
def test_highest_returns_at_least_the_best_and_knows_when_that_is_all(size):
    rng = np.random.default_rng(size)
    for count, top, share in itertools.product([1, 5, 30], [2, 9999], [0.01, 1]):
        scores = rng.integers(top, size=size) * (rng.random(size) < share)
        among = rng.random(size) < rng.choice([0.5, 1])
        rows, is_all = highest(scores, among, count)
        scores *= among
        left = np.delete(scores, rows)
        assert rows.tolist() == sorted(set(rows.tolist()))
        assert scores[rows].min(initial=top) > left.max(initial=0)
        assert not left.any() if is_all else len(rows) >= count


@pytest.mark.parametrize("ratio", [MERGE_RATIO, math.inf])
def test_merging_keeps_segments_few_in_order_and_within_the_limit(monkeypatch, ratio):
    monkeypatch.setattr(building, "MAX_ROWS", 20_000)
    sizes = []
    for added in np.random.default_rng(0).integers(200, size=500).tolist():
        runs = merge_runs(sizes := [*sizes, added], ratio)
        assert [number for run in runs for number in run] == list(range(len(sizes)))
        sizes = [sum(sizes[run.start : run.stop]) for run in runs]
        assert max(sizes) <= building.MAX_ROWS
        assert len(sizes) <= 8
    assert merge_runs([]) == []


@pytest.mark.parametrize("state", ["embedded", "pending", "forgotten"])
def test_a_segment_comes_back_from_its_bytes(store, monkeypatch, state):
    monkeypatch.setattr(building, "LEAST_SKETCHED", 3)
    messages = [{"text": f"naïve 北京 {n}", "author": "Zoë"} for n in range(5)]
    store.session("s").add_many(messages, defer=state == "pending")
    if state == "forgotten":
        store.forget(prefix="s")
    with core_of(store).reading() as (tx, space):
        (made,) = building.read_segments(tx, space, changed_versions(tx, space, 0), 2**62)
    assert (len(made), len(made.sketch.along)) == (
        5 * (state != "forgotten"),
        5 * (state == "embedded"),
    )
    read = Segment.over(memoryview(b"".join(made.pieces())))
    for part in fields(Segment):
        ours, theirs = (vars(getattr(each, part.name)) for each in (made, read))
        for name, array in ours.items():
            np.testing.assert_array_equal(theirs[name], array, name, strict=True)


def test_every_filter_selects_in_the_columns_what_it_does_in_sql(store, monkeypatch):
    shrink(monkeypatch, max_rows=12)
    fill(store)
    fill(store, "bob", "porto").add(
        "x", author="Zoë van Dam", tags="a b", metadata={"n": 2, "deep": {"x": [None]}}
    )
    store.session("bob").add(role="assistant", tool_calls=[call("c9", "Read", path="a.py")])
    store.optimize()
    snapshot = Snapshot().followed_by(saved_segments(store))
    versions = snapshot.joined(lambda segment: segment.rows.version)
    with core_of(store).reading() as (tx, space):
        for name in FILTERS:
            sizes = set()
            for value in FILTER_VALUES[name]:
                scope, filters = checked_selection({name: value})
                filters = filters.resolved(tx, space, scope)
                view = View(tx, space, snapshot, Parts(scope))
                where = all_of(scope.visible(space), *filters.conditions().values())
                expected = {*passing_versions(tx, where)} & {*versions}
                assert {*versions[view.passing(tx, snapshot, filters, view.visible)]} == expected
                sizes.add(len(expected))
            assert len(sizes) > 1, f"the values of {name} should select different records"


def test_a_scan_finds_rows_in_every_segment_and_the_tail(store, monkeypatch):
    shrink(monkeypatch, max_rows=200)
    monkeypatch.setattr(choosing, "_LONG", 5)
    for name in "abc":
        store.session(name).add_many({"text": f"{name}{n}x"} for n in range(150))
        if name == "b":
            store.optimize()
    store.session("b").add("pending", defer=True)
    for name, number in itertools.product("abc", [0, 63, 64, 149]):
        for prefix in (None, name):
            text = f"{name}{number}x"
            assert texts(store.recall(text, mode="vector", prefix=prefix, k=1)) == [text]


def test_long_records_are_saved_by_their_chunks_in_bounded_segments(store, monkeypatch):
    shrink(monkeypatch, max_rows=40)
    monkeypatch.setattr(indexer, "BACKLOG", 50)
    store.session("s").add_many({"text": f"doc{n}x " + "long words " * 1000} for n in range(9))
    assert store.recall("doc3x")[0].text.startswith("doc3x")
    settle(store)
    sizes = [row.chunks for row in listed(store)]
    assert (sum(sizes), max(sizes) <= 40) == (store.stats().chunks, True)


def test_a_scope_that_shrinks_is_searched_exactly_again(store, monkeypatch):
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 5)
    store.session("big").add_many({"text": f"note n{n}x"} for n in range(9))
    store.session("small").add("note")
    (entry,) = (store.recall("note") and store._cache._entries).values()
    assert not isinstance(entry._held, InMemorySource)
    erase(store, prefix="big")
    assert texts(store.recall("note")) == ["note"]
    assert isinstance(entry._held, InMemorySource)


def test_an_erasure_rewrites_only_the_segment_that_held_the_record(store, monkeypatch):
    shrink(monkeypatch, max_rows=40)
    first, *_ = store.session("s").add_many({"text": f"note n{n}x"} for n in range(110))
    store.optimize()
    before = [row.name for row in listed(store)]
    erase(store, id=first.id)
    after = [row.name for row in listed(store)]
    assert (len(before), after[1:3]) == (3, before[1:])
    assert after[0] != before[0]


def test_a_recall_does_not_wait_for_another_process_that_saves(store, folder, monkeypatch):
    shrink(monkeypatch, max_rows=40)
    monkeypatch.setattr(reader, "MAX_UNSAVED", 5)
    store.session("s").add("note")
    store.optimize()
    store.session("s").add_many({"text": f"late n{n}x"} for n in range(20))
    with FileLock(folder / "columns-1.lock"):
        assert len(store.recall("late", mode="keyword", k=30)) == 20
