"""The store remembers its embedder, changes it resumably, and survives its failure."""

import pytest

from harkback import EmbedderMismatchError, ModelError, Store
from tests.support import WordEmbedder, texts


def with_revision(revision):
    embedder = WordEmbedder()
    embedder.revision = revision
    return embedder


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (WordEmbedder("test/other"), "test/other"),
        (WordEmbedder(dimensions=64), "64 dimensions"),
        (with_revision("r2"), "test/words@r2"),
        ("intfloat/e5-small-v2", "intfloat/e5-small-v2"),
    ],
)
def test_another_embedder_is_refused_naming_both_and_the_remedy(location, other, named):
    with Store(location, embedder=with_revision("r1")) as store:
        store.session("s").add("hello")
    with pytest.raises(EmbedderMismatchError, match=rf"test/words@r1.*{named}.*harkback reindex"):
        Store(location, embedder=other)


def test_a_store_opened_without_its_own_embedder_works_by_keyword(store, location):
    store.session("s").add("kettle")
    with Store(location) as bare:
        bare.session("s").add("second kettle")
        hits = bare.recall("kettle", mode="vector")
    assert set(texts(hits)) == {"kettle", "second kettle"}
    assert "keywords only" in hits.notes[0]
    assert "test/words" in hits.notes[0]


def test_an_interrupted_reindex_resumes_and_covers_every_space(location, index):
    for space in ("one", "two"):
        with Store(location, space=space, embedder=WordEmbedder(), index=index) as store:
            store.session("s").add_many({"text": f"{space}{n}"} for n in range(100))
            store.optimize()

    def stop(done, total):
        assert (done, total) == (64, 200)
        raise KeyboardInterrupt

    first, second = WordEmbedder("test/new", 96), WordEmbedder("test/new", 96)
    with Store(location, space="one", index=index) as store, pytest.raises(KeyboardInterrupt):
        store.reindex(first, progress=stop)
    with Store(location, space="two", embedder=second, index=index) as store:
        hits = store.recall("two5", k=1)
        assert texts(hits) == ["two5"]
        assert "pending for 100" in hits.notes[0]
        after = store.reindex(second)
        assert (after.embedder, after.dimensions, after.pending_vectors) == ("test/new", 96, 0)
        assert texts(store.recall("two5", mode="vector", k=1)) == ["two5"]
    assert (
        len(first.embedded + second.embedded) == len(set(first.embedded + second.embedded)) == 200
    )


def test_a_warm_store_never_mixes_its_vectors_with_a_new_embedders(any_store, location):
    any_store.session("s").add("kettle")
    any_store.optimize()
    assert any_store.recall("kettle").notes == []
    with Store(location) as other:
        other.reindex(WordEmbedder("test/new"))
        any_store.session("s").add("garden")
        assert (other.stats().vectors, other.stats().pending_vectors) == (1, 1)
    hits = any_store.recall("kettle")
    assert texts(hits) == ["kettle"]
    assert "test/new" in hits.notes[0]


@pytest.mark.parametrize("method", ["embed_documents", "embed_query"])
def test_a_reindex_in_the_middle_of_embedding_is_noticed(location, method):
    embedder = WordEmbedder()
    with Store(location, embedder=embedder) as store, Store(location) as other:
        store.session("s").add("kettle")

        def overtaken(text):
            other.reindex(WordEmbedder("test/new", 32))
            return getattr(WordEmbedder(), method)(text)

        setattr(embedder, method, overtaken)
        if method == "embed_documents":
            store.session("s").add("garden")
        assert "keywords only" in store.recall("kettle").notes[0]
        assert other.recall("kettle", mode="vector")[0].text == "kettle"


def raises(_):
    raise RuntimeError("out of memory")


BREAKAGES = [
    (raises, "out of memory"),
    (lambda texts: [[1.0, 2.0]], "shape"),
    (lambda texts: [[float("nan")] * 128], "NaN"),
]


@pytest.mark.parametrize(("broken", "says"), BREAKAGES)
def test_a_failing_embedder_loses_no_write(location, caplog, broken, says):
    embedder = WordEmbedder()
    embedder.embed_documents = broken
    with Store(location, embedder=embedder) as store:
        store.session("s").add("kettle")
        assert says in caplog.text
        assert texts(store.recall("kettle")) == ["kettle"]
        with pytest.raises(ModelError, match=says):
            store.optimize()
        del embedder.embed_documents
        assert store.optimize().vectors == 1


class Fussy(WordEmbedder):
    def __init__(self, objection):
        super().__init__()
        self.objection = objection

    def embed_documents(self, texts):
        if any("poison" in text for text in texts):
            return self.objection(texts)
        return super().embed_documents(texts)


@pytest.mark.parametrize("defer", [False, True])
@pytest.mark.parametrize(("objection", "says"), BREAKAGES)
def test_a_rejected_text_holds_up_no_other_and_is_named(location, caplog, objection, says, defer):
    with Store(location, embedder=Fussy(objection), index="lancedb") as store:
        said = [f"poison {n}" if n in (0, 70, 149) else f"note {n}" for n in range(150)]
        written = store.session("s").add_many([{"text": text} for text in said], defer=defer)
        after = store.optimize() if defer else store.stats()
        assert (after.vectors, after.pending_vectors) == (147, 3)
        assert [m.text for m in written if m.id in caplog.text] == [said[0], said[70], said[149]]
        assert says in caplog.text
        assert store.optimize().indexed_vectors == 147
        assert store.recall("poison 70")[0].text == "poison 70"


def test_more_rejected_texts_than_a_batch_do_not_hide_older_ones(location, caplog):
    with Store(location, embedder=Fussy(raises)) as store:
        store.session("s").add("kettle", at="2020-01-01", defer=True)
        store.session("s").add_many([{"text": f"poison {n}"} for n in range(130)], defer=True)
        assert store.optimize().vectors == 1
    assert "and 80 more" in caplog.text


def test_a_model_that_is_down_is_not_asked_about_each_text(location):
    embedder, calls = WordEmbedder(), []
    embedder.embed_documents = lambda texts: raises(calls.append(texts))
    with Store(location, embedder=embedder) as store:
        store.session("s").add("alone")
        assert len(calls) == 1
        store.session("s").add_many({"text": f"note {n}"} for n in range(200))
        assert len(calls) == 3


def test_reindex_to_a_broken_embedder_keeps_the_old_vectors(store):
    store.session("s").add("kettle")
    before, broken = store.stats(), WordEmbedder("test/broken")
    broken.embed_query = raises
    with pytest.raises(ModelError, match="out of memory"):
        store.reindex(broken)
    assert store.stats() == before


def test_pending_vectors_arrive_newest_first(location):
    embedder = WordEmbedder()
    with Store(location, embedder=embedder) as store:
        years = [2010, 2030, 2020]
        store.session("s").add_many(
            [{"text": str(y), "at": f"{y}-01-01"} for y in years], defer=True
        )
        assert embedder.embedded == []
        store.optimize()
    assert embedder.embedded == ["2030", "2020", "2010"]
