"""An erasure reaches the columns, and disturbs no cache."""

import numpy as np
import pytest

from harkback.core.embedding import EmbedderChoice
from harkback.indexes import indexer
from harkback.indexes.columns import reader, shelves
from harkback.retrieval.candidates.cache import CachedScope
from harkback.storage.selection import facets
from tests.support import WordEmbedder, texts
from tests.support.columns import listed, saved_segments, shrink
from tests.support.stores import erase, left_on_disk, reopen, sql

MARKER, AUTHOR = "quokka7431zebu", "Ottoline Vance"
DIGESTS = facets(["secret"], {"ward": 9}).split()


@pytest.fixture
def secret(store, monkeypatch):
    """A record in the second of three segments, and the bytes that stand for it."""
    shrink(monkeypatch, max_rows=16)
    store.session("a").add_many({"text": f"note n{n}x"} for n in range(20))
    record = store.session("a").add(MARKER, author=AUTHOR, tags="secret", metadata={"ward": 9})
    store.session("b").add_many({"text": f"note m{n}x"} for n in range(20))
    store.optimize()
    _, holder, _ = saved_segments(store)
    (row,) = holder.index.rows[holder.index.postings(MARKER)]
    vector = WordEmbedder().embed_query(MARKER)
    assert np.corrcoef(holder.rows.codes[row], vector)[0, 1] > 0.5
    traces = [holder.rows.codes[row].tobytes(), holder.sketch.mean.tobytes()]
    needles = [MARKER, AUTHOR, *DIGESTS, *traces]
    assert left_on_disk(store.location, *needles) == needles
    return record.id, needles


@pytest.mark.parametrize("before", ["nothing", "forgotten", "forgotten and saved", "new epoch"])
@pytest.mark.parametrize("defer", [False, True], ids=["complete", "deferred"])
def test_nothing_of_an_erased_record_is_left(store, location, secret, before, defer):
    id, needles = secret
    if before.startswith("forgotten"):
        store.forget(id)
    if before == "forgotten and saved":
        store.optimize()
    if before == "new epoch":
        store._core.embedding.switch_to(EmbedderChoice(WordEmbedder("test/other")))
    assert store.erase(store.plan_erase(id).token, defer=defer).complete != defer
    if defer:
        store.optimize()
    assert left_on_disk(location, *needles) == []
    assert (len(store.recall("note", k=50, mode="keyword")), store.check().problems) == (40, [])


@pytest.mark.sqlite_only
def test_where_files_are_not_mapped_an_idle_reader_holds_up_nothing(
    store, location, secret, monkeypatch
):
    monkeypatch.setattr(shelves, "MAPS_FILES", False)
    monkeypatch.delattr(shelves, "mmap")
    with reopen(location) as other:
        assert other.recall(MARKER)[0].text == MARKER
        assert store.erase(store.plan_erase(secret[0]).token).complete
        assert left_on_disk(location, *secret[1]) == []
        assert MARKER not in texts(other.recall(MARKER))


def test_erasing_everything_leaves_a_store_that_works(store, location, secret):
    erase(store, everything=True)
    assert (left_on_disk(location, "note", *secret[1]), store.recall("note")) == ([], [])
    store.session("a").add("note again")
    assert texts(store.recall("note")) == ["note again"]


@pytest.mark.parametrize("max_cached", [0, 1000], ids=["columns", "in memory"])
def test_a_long_log_of_erasures_is_cleared_and_no_cache_misses_them(
    store, location, secret, monkeypatch, max_cached
):
    monkeypatch.setattr(indexer, "MAX_LOGGED_ERASURES", 5)
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", max_cached)
    with reopen(location) as other:
        assert len(other.recall("note", k=50, mode="keyword")) == 40
        erase(store, prefix="a")
        store.optimize()
        assert sql(location, "SELECT count(*) FROM erased_versions") == [(0,)]
        assert len(other.recall("note", k=50, mode="keyword")) == 20


def test_only_the_segment_that_held_it_is_rewritten_and_not_until_asked(store, secret):
    first, holder, _ = before = listed(store)
    store.erase(store.plan_erase(secret[0]).token, defer=True)
    assert MARKER not in texts(store.recall(MARKER))
    assert listed(store) == before
    store.optimize()
    assert (listed(store)[0], holder in listed(store)) == (first, False)


@pytest.mark.parametrize("max_cached", [0, 1000], ids=["columns", "in memory"])
@pytest.mark.parametrize("defer", [False, True], ids=["complete", "deferred"])
def test_another_stores_caches_drop_it_and_reload_nothing(
    store, location, secret, monkeypatch, max_cached, defer
):
    def found():
        asked = [{"mode": mode} for mode in ("keyword", "vector", "hybrid")]
        asked += [{"author": AUTHOR}, {"tags": "secret"}, {"prefix": "a", "as_of": mark}]
        return {MARKER in texts(other.recall(MARKER, **options)) for options in asked}

    def read_segments(tx, space, versions, known_to, read=reader.read_segments):
        assert len(versions) == 1
        return read(tx, space, versions, known_to)

    mark = store.mark()
    with reopen(location) as other:
        monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", max_cached)
        assert found() == {True}
        monkeypatch.delattr(CachedScope, "_load")
        monkeypatch.setattr(reader, "read_segments", read_segments)
        store.erase(store.plan_erase(secret[0]).token, defer=defer)
        assert found() == {False}
        assert len(other.recall("note", k=50, mode="keyword")) == 40
