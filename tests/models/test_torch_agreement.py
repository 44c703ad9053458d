"""The int8 graphs against sentence-transformers, their reference."""

import numpy as np
import pytest

from harkback import Store
from harkback.models.loading import load_embedder, load_reranker
from harkback.models.spec import DEFAULT_EMBEDDER, DEFAULT_RERANKER, ModelSpec
from tests.support import MULTILINGUAL, texts

pytestmark = pytest.mark.torch

TEXTS = [
    "ok",
    "I'm allergic to peanuts, so please warn the restaurant.",
    "TypeError: parseHttpHeader() got an unexpected keyword argument 'strict' (src/a.py:40)",
    "Crème brûlée à Zürich 🎉",
    "我下个月去北京出差",
    "The committee met again on Tuesday and went through the budget line by line. " * 6,
]


@pytest.fixture(scope="module")
def reference():
    library = pytest.importorskip("sentence_transformers", reason="needs the `torch` extra")
    import torch

    torch.set_num_threads(1)  # Its threads would spin while other workers hold the cores.
    return library


@pytest.mark.parametrize(
    ("name", "query_prompt", "document_prompt", "lowest_cosine"),
    [(DEFAULT_EMBEDDER, "query: ", "passage: ", 0.99), (MULTILINGUAL, "", "", 0.98)],
)
def test_embeddings_agree(reference, name, query_prompt, document_prompt, lowest_cosine):
    ours = load_embedder(ModelSpec(name))
    assert type(ours).__name__ == "OnnxEmbedder"
    theirs = reference.SentenceTransformer(name, revision=ours.revision)
    for vectors, prompt in [
        (ours.embed_documents(TEXTS), document_prompt),
        (np.array([ours.embed_query(text) for text in TEXTS]), query_prompt),
    ]:
        expected = theirs.encode([prompt + text for text in TEXTS], normalize_embeddings=True)
        assert (vectors * expected).sum(axis=1).min() > lowest_cosine


def test_reranker_scores_agree(reference):
    ours = load_reranker(ModelSpec(DEFAULT_RERANKER))
    assert type(ours).__name__ == "OnnxReranker"
    theirs = reference.CrossEncoder(DEFAULT_RERANKER, revision=ours.revision)
    through_torch = load_reranker(ModelSpec(DEFAULT_RERANKER, torch=True))
    for query in ["what am I allergic to?", "why does parseHttpHeader fail?", "budget meeting"]:
        expected = theirs.predict([(query, text) for text in TEXTS])
        assert ours.score(query, TEXTS) == pytest.approx(expected, abs=0.5)
        assert ours.score(query, TEXTS).argmax() == expected.argmax()
        assert through_torch.score(query, TEXTS) == pytest.approx(expected, abs=1e-3)


@pytest.mark.usefixtures("reference")
def test_one_store_takes_the_same_model_from_either_runtime(folder):
    with Store(folder) as store:
        store.remember("I'm allergic to peanuts.")
    with Store(folder, embedder=f"torch:{DEFAULT_EMBEDDER}") as store:
        store.remember("My beagle turned three.")
        assert texts(store.recall("what can't I eat?", k=1)) == ["I'm allergic to peanuts."]
        assert store.stats().vectors == 2


@pytest.mark.usefixtures("reference")
def test_a_model_that_is_not_bert_runs_on_sentence_transformers(folder):
    with Store(folder, embedder="sentence-transformers/all-mpnet-base-v2") as store:
        store.session("s").add_many([{"text": "I'm allergic to peanuts."}, {"text": "It rains."}])
        hits = store.recall("what can't I eat?", mode="vector", k=1)
        assert (texts(hits), hits.notes) == (["I'm allergic to peanuts."], [])
        assert store.stats().dimensions == 768
