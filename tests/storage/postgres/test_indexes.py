"""The keyword and vector indexes in PostgreSQL: search, training and repair."""

import itertools
import random
import shutil
import statistics

import pytest

from harkback import Store
from harkback.indexes import indexer
from harkback.indexes.vector import feeder
from harkback.memory.maintenance.copy import copy_store
from tests.storage.postgres.helpers import dumping
from tests.support import WordEmbedder, texts, wait_until
from tests.support.stores import fill, reopen, sql

pytestmark = pytest.mark.postgres


def chatter(store, count, seed=0):
    rng = random.Random(seed)
    words = [f"w{n}x" for n in range(80)]
    for number in range(count // 20):
        store.session(f"p{number % 3}/{number}").add_many(
            {
                "text": " ".join(rng.choices(words, range(80, 0, -1), k=rng.randint(2, 30)))
                + rng.choice(["", "?"]),
                "author": rng.choice(["Ann", "Bo"]),
                "role": rng.choice(["user", "assistant"]),
                "at": f"2024-03-{rng.randint(1, 28):02}",
            }
            for _ in range(20)
        )
    pairs = zip(words[:40], words[::-2], strict=True)
    return [f"{rng.choice(['', 'Ann', 'March 5, 2024'])} {a} {b}" for a, b in pairs]


def test_a_small_scope_scores_exactly_as_in_sqlite(url, folder):
    with reopen(folder) as embedded:
        queries = chatter(embedded, 400)
        fill(embedded, "p1/trip")
        embedded.forget(prefix="p1/4")
        copy_store(folder, url)
        with reopen(url) as shared:
            for query in [*queries[:20], "lisbon"]:
                for options in ({}, {"prefix": "p1"}, {"role": "user", "mode": "vector"}):
                    options |= {"now": "2024-04-01", "explain": True}
                    ours, theirs = (store.recall(query, **options) for store in (embedded, shared))
                    assert [h.to_dict() for h in ours] == [h.to_dict() for h in theirs] != []


def test_a_large_scope_is_searched_inside_the_database(url, folder, tmp_path, monkeypatch):
    with reopen(folder, index="lancedb") as embedded:  # With no table yet, it scans exactly.
        queries = chatter(embedded, 3000)
        embedded.session("rare").add_many({"text": f"unlike any other {n}"} for n in range(12))
        expected = {query: texts(embedded.recall(query)) for query in queries}
    copy_store(folder, url)
    shutil.rmtree(folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(feeder, "TRAIN_FROM", 1000)
    with reopen(url, index="lancedb") as large:
        assert large.optimize().indexed_vectors == 3012
        for query in queries[:5]:
            assert len(large.recall(query, prefix="rare")) == 10
            assert len(large.recall(query, prefix="p2", k=200, mode="vector")) == 200
        # pgvector clusters at random, and one build's overlap varies by about 0.7 points.
        [(index,)] = sql(url, "SELECT indexname FROM pg_indexes WHERE indexdef ~ 'ivfflat'")
        overlaps = []
        for _ in range(5):
            sql(url, f"REINDEX INDEX {index}")
            overlaps += [len({*texts(large.recall(q))} & {*expected[q]}) / 10 for q in queries]
        assert statistics.mean(overlaps) >= 0.95
    scans = "SELECT sum(idx_scan) FROM pg_stat_user_indexes WHERE indexrelname LIKE ?"
    wait_until(lambda: sql(url, scans, index)[0][0] >= len(overlaps))
    assert list(tmp_path.iterdir()) == []


def test_a_prefix_far_from_the_query_gets_its_k_hits_from_a_trained_index(url, monkeypatch):
    """The lists nearest to the query hold nothing in scope, whatever share the prefix has."""
    monkeypatch.setattr(feeder, "TRAIN_FROM", 1000)
    sizes = {"few": 20, "some": 300, "many": 1200}
    with reopen(url, index="lancedb") as store:
        store.session("close").add_many({"text": f"kettle boils c{n}x"} for n in range(2500))
        for name, size in sizes.items():
            store.session(name).add_many({"text": f"{name} far f{n}x g{n}x"} for n in range(size))
        assert store.optimize().indexed_vectors == 4020
        for name, mode in itertools.product(sizes, ("vector", "hybrid")):
            hits = store.recall("kettle boils", prefix=name, k=20, mode=mode)
            assert ([hit.session for hit in hits], hits.notes) == ([name] * 20, [])


def test_writing_alone_builds_the_vector_index(url, monkeypatch):
    monkeypatch.setattr(indexer, "LONG_LIVED_SECONDS", 0)
    monkeypatch.setattr(feeder, "BACKLOG", 50)
    monkeypatch.setattr(indexer, "VECTOR_TABLE_FROM", 100)
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 100)
    with reopen(url) as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(150))
        wait_until(lambda: store.stats().indexed_vectors == 150)


def test_vectors_too_wide_for_pgvectors_index_are_still_found(url, monkeypatch):
    monkeypatch.setattr(feeder, "TRAIN_FROM", 20)
    with Store(url, embedder=WordEmbedder(dimensions=4096), index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(30))
        assert store.optimize().indexed_vectors == 30
        assert texts(store.recall("note7", mode="vector", k=1)) == ["note7"]


@pytest.mark.parametrize(
    ("damage", "part"),
    [
        ("DROP TABLE vector_index_1_0", "vector_index"),
        ("TRUNCATE vector_index_1_0", "vector_index"),
        ("DELETE FROM segment_parts", "keywords"),
        ("UPDATE chunks SET terms = 'wrong' WHERE terms = 'note7'", "chunks"),
        ("INSERT INTO vectors SELECT 5, space, change, vector FROM vectors LIMIT 1", "vectors"),
        ("UPDATE spaces SET next_key = 1", "counters"),
    ],
)
def test_what_is_derived_is_checked_and_repaired(url, damage, part):
    with reopen(url, index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(100))
        store.optimize()
        sql(url, damage)
        assert part in [problem.part for problem in store.check().problems]
        hits = store.recall("note8", k=1)
        assert (texts(hits), bool(hits.notes)) == (["note8"], part == "vector_index")
        assert store.check(repair=True).ok
        assert store.reindex().indexed_vectors == 100
        assert texts(store.recall("note7", k=1)) == ["note7"]


def test_the_vector_index_is_trained_again_during_a_dump(url, monkeypatch):
    monkeypatch.setattr(feeder, "TRAIN_FROM", 25)
    lists = "SELECT reloptions[1] FROM pg_class WHERE relname ~ '^vector_index_.*lists' ORDER BY 1"
    with reopen(url, index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(25))
        store.optimize()
        store.session("s").add_many({"text": f"note{n}"} for n in range(25, 100))
        with dumping(url):
            assert store.optimize().indexed_vectors == 100
            assert sql(url, lists) == [("lists=10",), ("lists=5",)]
            assert texts(store.recall("note77", k=1)) == ["note77"]
        store.optimize()
        assert sql(url, lists) == [("lists=10",)]
