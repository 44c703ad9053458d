"""A large scope's candidates hold what the exact path would return."""

import pytest
from filelock import FileLock

from harkback import Store
from harkback.core.filters import Filters
from harkback.indexes import indexer
from harkback.indexes.vector import feeder
from harkback.retrieval.candidates.view import Parts
from harkback.storage.tables import ranking
from harkback.storage.tables.vectors import read_index_state
from tests.support import WordEmbedder, output_of, python, texts, wait_until


@pytest.mark.parametrize("mode", ["hybrid", "vector"])
def test_a_named_day_is_found_among_busy_days_around_it(any_store, mode):
    for day in range(1, 14):
        any_store.session(f"d{day}").add_many(
            {"text": f"a{day}x{n}", "author": ["Ann", "Bo"][n % 2], "at": f"2024-03-{day:02}T12:00"}
            for n in range(60)
        )
    any_store.optimize()
    hits = any_store.recall("What did Ann say on March 5, 2024?", mode=mode, k=5)
    assert {(hit.author, hit.at.day) for hit in hits} == {("Ann", 5)}


def test_an_equal_score_is_not_a_copy(any_store):
    rotated = any_store.session("a").add("deploy key rotated")
    any_store.session("b").add_many({"text": "deploy went fine"} for _ in range(80))
    assert rotated in any_store.recall("deploy", mode="keyword")


def test_of_equal_matches_the_newest_is_kept_whatever_the_order_of_writing(any_store):
    for number in range(70):
        text = f"the staging server of the team is on port {9000 + number}"
        any_store.session(f"s{number}").add(text, at=f"{2020 - number}-01-01")
    hits = any_store.recall("staging port", mode="keyword", k=50)
    assert any(hit.text.endswith("9000") for hit in hits)


def test_copies_do_not_fill_a_vector_search(any_store):
    any_store.session("a").add_many({"text": "kettle leak"} for _ in range(150))
    for number in range(4):
        any_store.session(f"b{number}").add(f"kettle leak place{number}")
    any_store.optimize()
    assert len(set(texts(any_store.recall("kettle leak", mode="vector")))) == 5


def test_a_forgotten_author_is_no_cue(any_store):
    any_store.session("a").add("bees", author="Ana Reis")
    gone = any_store.session("b").add("bees", author="Ana Silva")
    any_store.recall("Ana Silva bees")
    any_store.forget(gone.id)
    (hit,) = any_store.recall("Ana Silva bees", explain=True)
    assert "author" in hit.explanation.legs["keyword"].boosts


def test_a_filter_of_alternatives_judges_only_the_versions_asked_about(store):
    store.session("s").add_many({"text": "x", "tags": "a"} for _ in range(3))
    condition = Filters({"tags": ("a", "b")}).conditions()["tags"]
    with store._core.reading() as (tx, _):
        versions = ranking.passing_versions(tx, condition)
        assert ranking.passing_versions(tx, condition, versions[:1]).tolist() == [versions[0]]


def test_a_few_long_records_move_a_warm_scope_to_the_large_path(store, monkeypatch):
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 20)
    store.session("s").add("kettle")
    store.recall("kettle")
    store.session("s").add_many({"text": "long words " * 1000} for _ in range(3))
    assert store.recall("kettle")[0].text == "kettle"
    (entry,) = store._cache._entries.values()
    assert isinstance(entry._held, Parts)


@pytest.fixture
def indexed(folder):
    with Store(folder, embedder=WordEmbedder(), index="lancedb") as store:
        store.session("old").add_many({"text": f"note{n}"} for n in range(300))
        store.optimize()
        yield store


def test_moving_a_session_keeps_the_index(indexed):
    assert indexed.recall("note7", prefix="old")
    indexed.sessions.move("old", "new")
    assert indexed.recall("note7", prefix="old") == []
    assert indexed.recall("note7", prefix="new", mode="vector")[0].text == "note7"
    assert indexed.stats().indexed_vectors == 300


def test_training_that_was_missed_is_made_up(indexed, monkeypatch):
    monkeypatch.setattr(feeder, "TRAIN_FROM", 300)
    indexed._core.indexer._next_check = 0
    indexed.recall("note7")

    def is_trained():
        with indexed._core.reading() as (tx, space):
            return read_index_state(tx, space).trained_size == 300

    wait_until(is_trained)


def test_closing_does_not_wait_for_another_process_that_feeds(indexed, monkeypatch):
    monkeypatch.setattr(feeder, "BACKLOG", 1)
    indexed.session("s").add("late")
    indexed._core.indexer._next_check = 0
    with FileLock(indexed.location / "vectors.lock"):
        indexed.recall("note7")
        wait_until(lambda: not indexed._core.indexer._thread.is_alive())
    assert indexed.stats().indexed_vectors == 300


def test_a_thread_recalls_after_the_main_one_has_ended(indexed):
    code = """
        import sys, threading
        from harkback import Store
        from tests.support import WordEmbedder

        store = Store(sys.argv[1], embedder=WordEmbedder(), index="lancedb")
        store.recall("note1")

        def later():
            threading.main_thread().join()
            print(store.recall("note7", mode="vector")[0].text)

        threading.Thread(target=later).start()
    """
    assert output_of(python(code, indexed.location)).strip() == "note7"
