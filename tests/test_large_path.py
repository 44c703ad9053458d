"""The scope cache and LanceDB are derived: they may lag, go or break, and answers stay right."""

import random
import shutil
import threading

import pytest

from harkback import Store
from harkback.indexes import vector_feeder
from harkback.retrieval import scope_cache
from tests.support import WordEmbedder, texts, wait_until


@pytest.fixture
def indexed(folder):
    with Store(folder, embedder=WordEmbedder(), index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(300))
        store.optimize()
    return folder


def delete_all(folder):
    shutil.rmtree(folder / "vectors")


def truncate_data(folder):
    for path in folder.glob("vectors/**/data/*.lance"):
        path.write_bytes(path.read_bytes()[:100])


def spoil_manifests(folder):
    for path in folder.glob("vectors/**/*.manifest"):
        path.write_bytes(b"not a manifest")


@pytest.mark.parametrize("damage", [delete_all, truncate_data, spoil_manifests])
def test_a_damaged_index_is_reported_bypassed_and_rebuilt(indexed, damage):
    damage(indexed)
    with Store(indexed, embedder=WordEmbedder(), index="lancedb") as store:
        hits = store.recall("note7", mode="vector", k=1)
        assert texts(hits) == ["note7"]
        assert "harkback optimize" in hits.notes[0]
        assert store.optimize().indexed_vectors == 300
        hits = store.recall("note7", mode="vector", k=1)
        assert (texts(hits), hits.notes) == (["note7"], [])


def test_lancedb_holds_no_text_or_names(indexed):
    files = [path for path in (indexed / "vectors").rglob("*") if path.is_file()]
    assert files
    assert not any(b"note7" in path.read_bytes() for path in files)


def test_a_long_lived_store_feeds_the_index_and_leaves_no_thread(indexed, monkeypatch):
    monkeypatch.setattr(vector_feeder, "LONG_LIVED_SECONDS", 0)
    monkeypatch.setattr(vector_feeder, "BACKLOG", 200)
    with Store(indexed, embedder=WordEmbedder(), index="lancedb") as store:
        store.session("s").add_many({"text": f"later{n}"} for n in range(vector_feeder.BACKLOG))
        assert texts(store.recall("later9", mode="vector", k=1)) == ["later9"]
        wait_until(lambda: store.stats().indexed_vectors == 300 + vector_feeder.BACKLOG)
        assert texts(store.recall("later9", mode="vector", k=1)) == ["later9"]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("harkback")]


def test_feeding_in_several_batches_misses_nothing(folder, monkeypatch):
    monkeypatch.setattr(vector_feeder, "BATCH", 50)
    with Store(folder, embedder=WordEmbedder(), index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(300))
        assert store.optimize().indexed_vectors == 300


def test_a_scope_that_outgrows_the_cache_moves_to_lancedb(request, monkeypatch):
    monkeypatch.setattr(scope_cache, "MAX_CACHED_CHUNKS", 100)
    store = request.getfixturevalue("store")
    store.session("big").add_many({"text": f"note{n}"} for n in range(90))
    assert store.optimize().indexed_vectors == 0
    assert texts(store.recall("note5", k=1)) == ["note5"]
    store.session("big").add_many({"text": f"note{n}"} for n in range(90, 300))
    store.session("small").add("note250 again")
    assert store.optimize().indexed_vectors == 301
    # Only the large path notices that the index has gone.
    delete_all(store.location)
    for prefix, found, is_large in [(None, "note250", True), ("small", "note250 again", False)]:
        hits = store.recall("note250", prefix=prefix, k=1)
        assert (texts(hits), bool(hits.notes)) == ([found], is_large)


def test_answers_survive_eviction_from_the_cache(store, monkeypatch):
    monkeypatch.setattr(scope_cache, "BUDGET_BYTES", 20_000)
    for round in range(2):
        for number in range(12):
            store.session(f"s{number}").add(f"round{round}")
            assert len(store.recall("round0", prefix=f"s{number}")) == round + 1
    assert len(store._recaller.retriever._cache._entries) < 12


def test_a_warm_cache_ranks_exactly_as_a_cold_one(store):
    rng = random.Random(5)
    words = [f"w{n}x" for n in range(30)]
    written = []
    for step in range(120):
        text = " ".join(rng.sample(words, rng.randint(2, 8)))
        chat = store.session(f"p/{rng.randrange(3)}")
        written.append(chat.add(text, author=rng.choice(["Ann", "Bo"]), defer=rng.random() < 0.3))
        if step % 7 == 6:
            store.forget(id=written.pop(rng.randrange(len(written))).id)
        if step % 25 == 24:
            store.optimize()
        query = f"Ann {' '.join(rng.sample(words, 2))}"
        warm = store.recall(query, prefix="p")
        if step % 10 == 9:
            with Store(store.location, embedder=WordEmbedder()) as fresh:
                cold = fresh.recall(query, prefix="p")
            assert [(hit.id, hit.score) for hit in warm] == [(hit.id, hit.score) for hit in cold]
            assert warm.notes == cold.notes
