"""`where` gives the same records on every path, and `metadata` points out a mistaken operator."""

import random

import pytest

from harkback import Store
from harkback.retrieval.candidates import field_cache
from harkback.storage import residual
from tests.support import WordEmbedder, texts
from tests.support.columns import shrink
from tests.support.stores import erase
from tests.support.where import TEXTS, accepts, random_metadata, random_where


@pytest.fixture(params=["in memory", "columns", "vector table"])
def sized(request, location, monkeypatch):
    """A store that recalls from each source, with blocks and batches of a few records."""
    monkeypatch.setattr(field_cache, "_BLOCK", 16)
    monkeypatch.setattr(field_cache, "_BATCH", 5)
    monkeypatch.setattr(residual, "_BATCH", 7)
    if request.param == "columns":
        shrink(monkeypatch, max_rows=24)
    index = "lancedb" if request.param == "vector table" else "auto"
    with Store(location, embedder=WordEmbedder(), index=index) as store:
        yield store


def ids(records):
    return sorted(record.id for record in records)


def test_every_path_agrees_with_a_plain_reading_while_the_store_changes(sized):
    rng, store = random.Random(0), sized

    def notes(numbers):
        return [{"text": f"tea n{n}x", "metadata": random_metadata(rng)} for n in numbers]

    store.remember_many(notes(range(50)), session="ann/a")
    store.remember_many(notes(range(50)), session="bob")
    store.optimize()
    past, then = store.mark(), store.records(prefix="ann", limit=None)
    for step in range(30):
        one = rng.choice(store.memories.list(prefix="ann"))
        if step % 3 == 0:
            store.session("ann/b").add_many(notes([100 + step]))
        elif step % 3 == 1:
            store.memories.update(one.id, metadata=random_metadata(rng))
        every = store.records(prefix="ann", limit=None)
        where = random_where(rng, [record.metadata for record in every])
        wanted = [record for record in every if accepts(where, record.metadata)]
        asked = {"prefix": "ann", "where": where}
        mode = rng.choice(["hybrid", "keyword", "vector"])
        assert ids(store.recall("tea", k=100, mode=mode, **asked)) == ids(wanted), where
        assert len(store.recall("tea", k=2, mode=mode, **asked)) == len(wanted[:2])
        assert store.records(limit=None, **asked) == wanted
        assert store.records(limit=5, offset=6, **asked) == wanted[6:11]
        assert store.memories.list(limit=None, **asked) == [r for r in wanted if r.kind == "memory"]
        earlier = [record for record in then if accepts(where, record.metadata)]
        assert ids(store.recall("tea", k=100, as_of=past, **asked)) == ids(earlier)


def test_any_string_is_found_by_equality(store):
    store.remember_many([{"text": f"n{n}", "metadata": {"a": t}} for n, t in enumerate(TEXTS)])
    for text in TEXTS:
        assert [record.metadata for record in store.records(where={"a": text})] == [{"a": text}]


def test_the_largest_filter_works(store):
    store.remember("tea", metadata={"n": 9999, "k0": "v"})
    deep = {"n": 9999}
    for _ in range(16):
        deep = {"$and": [deep]}
    wide = {"$and": [{"k0": {"$in": ["v", *"abcdefg"]}}] * 256}
    many = {"$or": [{f"k{n}": "v"} for n in range(256)]}
    for where in (deep, wide, many, {"n": {"$in": list(range(10_000))}}):
        assert (
            texts(store.recall("tea", where=where)) == texts(store.records(where=where)) == ["tea"]
        )


def test_it_applies_before_ranking(sized):
    many = [{"text": f"tea tea {n}", "metadata": {"price": n}} for n in range(300)]
    weak = {"text": "tea is one of the many drinks that are sold here", "metadata": {"price": 900}}
    sized.remember_many([weak, *many])
    sized.optimize()
    assert texts(sized.recall("tea", k=1, where={"price": {"$gt": 299}})) == [weak["text"]]


def test_nothing_that_it_excludes_is_quoted(store):
    chat, where = store.session("ann/trip"), {"secret": {"$ne": True}}
    said = ["I am allergic to peanuts", "Which hotel shall we book in Porto?", "The Ribeira hotel"]
    chat.add(said[0], metadata={"secret": True})
    chat.add(said[1])
    hidden = chat.add(said[2], role="assistant", metadata={"secret": True})
    store.remember("Lives in Faro", session="ann", title="home", type="fact")
    store.remember("Lives in Beja", session="ann", title="home", metadata={"secret": True})

    def shown(**options):
        blocks = [store.context(q, min_relevance=0, **options) for q in ("book", "where were we?")]
        return " ".join([*blocks, store.profile(**options)])

    assert all(word in shown() for word in ("peanuts", "Ribeira", "Porto", "Faro"))
    assert [w for w in ("peanuts", "Ribeira", "Porto") if w in shown(where=where)] == ["Porto"]
    assert texts(store.memories.find("home", where=where)) == ["Lives in Faro"]
    (found,) = store.sessions.search("hotel", mode="keyword", where=where)
    assert texts(found.hits) == [said[1]]
    diagnosis = store.why("hotel", hidden.id, where=where)
    assert (diagnosis.stage, diagnosis.reason) == ("filter", "The `where` filter excludes it.")


@pytest.fixture
def reads(monkeypatch):
    """The versions whose metadata recall's cache has read."""
    read, load = [], field_cache.load_metadata
    monkeypatch.setattr(field_cache, "load_metadata", lambda t, v: read.extend(v) or load(t, v))
    return read


def held(store):
    caches = [
        entry._held.fields if hasattr(entry._held, "fields") else entry._held._filters.fields
        for entry in store._cache._entries.values()
    ]
    return [field for cache in caches for block in cache._blocks for field in block.fields.values()]


def test_new_bounds_read_nothing_and_a_write_reads_little(sized, reads):
    sized.remember_many([{"text": f"tea {n}", "metadata": {"n": n}} for n in range(64)])
    for bound in range(5):
        assert len(sized.recall("tea", where={"n": {"$lt": bound}})) == bound
    assert len(reads) == 64
    sized.remember("tea, late", metadata={"n": -1})
    assert texts(sized.recall("tea", where={"n": {"$lt": 0}})) == ["tea, late"]
    assert len(reads) == 65


def test_the_cache_keeps_within_its_budget(sized, monkeypatch):
    monkeypatch.setattr(field_cache, "BUDGET_BYTES", 3000)
    metadata = [{"a": n, "b": n, "c": n, "long": f"{n:0100}"} for n in range(40)]
    sized.remember_many([{"text": f"tea {each['a']}", "metadata": each} for each in metadata])
    for key in ("a", "b", "c", "long", "long", "a"):
        assert texts(sized.recall("tea", where={key: metadata[39][key]})) == ["tea 39"]
        assert 0 < sum(field.nbytes for field in held(sized)) <= 3000


def test_erased_metadata_leaves_the_cache(sized):
    sized.remember_many([{"text": f"tea {n}", "metadata": {"who": n}} for n in ("ann", "bob")])
    sized.recall("tea", where={"who": "ann"})
    assert any("ann" in field._distinct for field in held(sized))
    erase(sized, where={"who": "ann"})
    assert texts(sized.recall("tea")) == ["tea bob"]
    assert not any("ann" in field._distinct for field in held(sized))
    assert texts(sized.recall("tea", where={"who": {"$exists": True}})) == ["tea bob"]


@pytest.mark.parametrize(
    "mistaken",
    [
        {"n": {"$gte": 1}},
        {"n": [1, 2]},
        {"geo.country": "PT"},
        {"$or": [{"n": 1}]},
        {"n": {"gt": 0}},
    ],
)
def test_an_empty_result_points_from_metadata_to_where(store, mistaken):
    tea = store.remember("tea", type="fact", metadata={"n": 1, "geo": {"country": "PT"}})

    def results(metadata):
        searches = (store.recall, store.context, store.sessions.search)
        receipts = [verb(metadata=metadata, dry_run=True) for verb in (store.forget, store.restore)]
        found = [search("tea", metadata=metadata) for search in searches]
        return [*found, store.profile(metadata=metadata), *receipts]

    for result in results(mistaken):
        (note,) = result.notes
        assert "Use `where`" in note
        assert repr(next(iter(mistaken))) in note
    assert "Use `where`" in store.why("tea", tea.id, metadata=mistaken).reason
    assert not any(result.notes for result in results({"n": 2}))
    store.remember("more tea", metadata=mistaken)
    hits = store.recall("tea", metadata=mistaken)
    assert (texts(hits), hits.notes) == (["more tea"], [])
