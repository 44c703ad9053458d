"""The scope cache and LanceDB are derived: they may lag, go or break, and answers stay right."""

import random
import shutil
import threading

import pytest

from harkback import ModelError, Store, StoreError
from harkback.indexes import indexer
from harkback.indexes.columns import snapshot
from harkback.indexes.vector import feeder
from harkback.retrieval.candidates import cache, choosing, view
from tests.support import WordEmbedder, output_of, python, texts, wait_until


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


def test_an_index_with_enough_rows_but_the_wrong_ones_is_found_and_rebuilt(indexed):
    import lancedb

    (table_folder,) = indexed.glob("vectors/*")
    lancedb.connect(table_folder).open_table("vectors").update(values={"chunk": 1})
    with Store(indexed, embedder=WordEmbedder(), index="lancedb") as store:
        assert [problem.part for problem in store.check().problems] == ["vector_index"]
        store.optimize()
        assert store.check().ok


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


def test_a_failed_write_does_not_cost_a_sound_index(indexed, monkeypatch):
    def no_room(*arguments, **options):
        raise OSError("No space left on device")

    monkeypatch.setattr("lancedb.table.LanceTable.add", no_room)
    with Store(indexed, embedder=WordEmbedder(), index="lancedb") as store:
        store.session("s").add("late")
        with pytest.raises(StoreError, match="No space left"):
            store.optimize()
        assert store.stats().indexed_vectors == 300
        assert store.recall("late").notes == []


def test_a_short_command_does_not_import_lancedb(indexed):
    code = """
        import sys
        from harkback import Store
        from harkback.indexes import indexer
        from tests.support import WordEmbedder

        indexer.MAX_CACHED_CHUNKS = indexer.VECTOR_TABLE_FROM = 100
        with Store(sys.argv[1], embedder=WordEmbedder()) as store:
            print(store.recall("note7", mode="vector")[0].text, "lancedb" in sys.modules)
    """
    assert output_of(python(code, indexed)).split() == ["note7", "False"]


def test_vectors_that_the_table_lacks_are_scanned(indexed, monkeypatch):
    monkeypatch.setattr(choosing, "_LONG", 2)
    with Store(indexed, embedder=WordEmbedder(), index="lancedb") as store:
        for number in range(30):
            store.session("s").add(f"later{number}")
            for text in (f"later{number}", "later0", "note7"):
                assert texts(store.recall(text, mode="vector", k=1)) == [text]


def test_postings_and_filters_stay_right_as_they_are_caught_up(any_store, monkeypatch):
    monkeypatch.setattr(view, "_CACHED_MASKS", 2)
    monkeypatch.setattr(snapshot, "_ALWAYS_MERGED", 2)
    written = {word: set() for word in ("ant", "bee", "cat", "dog")}
    rng = random.Random(2)
    for number in range(60):
        word, asked = rng.choices(list(written), k=2)
        written[word].add(any_store.session("s").add(f"{word} n{number}", tags=word).id)
        assert {hit.id for hit in any_store.recall(asked, mode="keyword", k=60)} == written[asked]
        assert {hit.id for hit in any_store.recall("x", tags=asked, k=60)} == written[asked]


def test_lancedb_holds_no_text_or_names(indexed):
    files = [path for path in (indexed / "vectors").rglob("*") if path.is_file()]
    assert files
    assert not any(b"note7" in path.read_bytes() for path in files)


def test_a_long_lived_store_feeds_the_index_and_leaves_no_thread(indexed, monkeypatch):
    monkeypatch.setattr(indexer, "LONG_LIVED_SECONDS", 0)
    monkeypatch.setattr(feeder, "BACKLOG", 200)
    before = {*threading.enumerate()}  # Other tests' servers may be running.
    with Store(indexed, embedder=WordEmbedder(), index="lancedb") as store:
        store.session("s").add_many({"text": f"later{n}"} for n in range(feeder.BACKLOG))
        assert texts(store.recall("later9", mode="vector", k=1)) == ["later9"]
        wait_until(lambda: store.stats().indexed_vectors == 300 + feeder.BACKLOG)
        assert texts(store.recall("later9", mode="vector", k=1)) == ["later9"]
    assert not [new for new in {*threading.enumerate()} - before if new.name.startswith("harkback")]


def test_writing_alone_builds_the_index_of_a_large_store(folder, monkeypatch):
    monkeypatch.setattr(indexer, "LONG_LIVED_SECONDS", 0)
    monkeypatch.setattr(indexer, "BACKLOG", 50)
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 100)
    with Store(folder, embedder=WordEmbedder()) as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(150))
        wait_until(lambda: store.stats().indexed_vectors == 150)


def test_optimize_without_a_model_still_repairs_the_index(indexed):
    with Store(indexed, index="lancedb") as store:
        store.session("s").add("late", defer=True)
        delete_all(indexed)
        with pytest.raises(ModelError):
            store.optimize()
        assert store.check().ok


def test_feeding_in_several_batches_misses_nothing(folder, monkeypatch):
    monkeypatch.setattr(feeder, "BATCH", 50)
    with Store(folder, embedder=WordEmbedder(), index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(300))
        assert store.optimize().indexed_vectors == 300


def test_a_scope_that_outgrows_the_cache_moves_to_the_columns(store, monkeypatch):
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 100)
    store.session("big").add_many({"text": f"note{n}"} for n in range(90))
    assert store.optimize().indexed_vectors == 0
    assert texts(store.recall("note5", k=1)) == ["note5"]
    store.session("big").add_many({"text": f"note{n}"} for n in range(90, 300))
    store.session("small").add("note250 again")
    assert store.optimize().indexed_vectors == 301
    for prefix, found, is_large in [(None, "note250", True), ("small", "note250 again", False)]:
        assert texts(store.recall("note250", prefix=prefix, k=1)) == [found]
        *_, entry = store._cache._entries.values()
        assert isinstance(entry._held, view.Parts) == is_large


def test_answers_survive_eviction_from_the_cache(store, monkeypatch):
    monkeypatch.setattr(cache, "BUDGET_BYTES", 50_000)
    for round in range(2):
        for number in range(12):
            store.session(f"s{number}").add(f"round{round}")
            assert len(store.recall("round0", prefix=f"s{number}")) == round + 1
    held = store._cache
    assert 0 < sum(entry.nbytes for entry in held._entries.values()) == held.nbytes <= 50_000


def test_a_warm_cache_ranks_exactly_as_a_cold_one(any_store, index):
    store, rng = any_store, random.Random(5)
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
            with Store(store.location, embedder=WordEmbedder(), index=index) as fresh:
                cold = fresh.recall(query, prefix="p")
            assert [(hit.id, hit.score) for hit in warm] == [(hit.id, hit.score) for hit in cold]
            assert warm.notes == cold.notes
