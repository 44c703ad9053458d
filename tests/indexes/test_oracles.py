"""Scores and nearest neighbours against independent implementations."""

import math
import random

import numpy as np
import pytest
from rank_bm25 import BM25Okapi

from harkback import Ranking, Store
from harkback.indexes.keyword import bm25
from harkback.indexes.vector import feeder
from tests.support import TableEmbedder, texts
from tests.support.stores import sql

PLAIN = Ranking.plain()


class LuceneIdf(BM25Okapi):
    def _calc_idf(self, frequencies):
        for term, n in frequencies.items():
            self.idf[term] = math.log(1 + (self.corpus_size - n + 0.5) / (n + 0.5))


def test_bm25_equals_rank_bm25_given_the_same_idf(any_store):
    rng = random.Random(1)
    words = [f"w{n}x" for n in range(60)]
    corpus = [rng.choices(words, range(60, 0, -1), k=rng.randint(3, 40)) for _ in range(90)]
    ids = [r.id for r in any_store.session("s").add_many({"text": " ".join(d)} for d in corpus)]
    oracle = LuceneIdf(corpus, k1=bm25.K1, b=bm25.B)
    for _ in range(20):
        query = rng.sample(words, 3)
        expected = {id: s for id, s in zip(ids, oracle.get_scores(query), strict=True) if s}
        hits = any_store.recall(" ".join(query), k=90, mode="keyword", ranking=PLAIN, explain=True)
        scores = {hit.id: hit.explanation.legs["keyword"].raw for hit in hits}
        assert scores == pytest.approx(expected)
        assert list(scores.values()) == sorted(scores.values(), reverse=True)


@pytest.mark.parametrize("others", [[], ["the garden needs water"]])
def test_bm25_is_positive_with_one_or_two_documents(any_store, others):
    any_store.session("s").add_many({"text": text} for text in ["the kettle is broken", *others])
    (hit,) = any_store.recall("kettle", mode="keyword", explain=True)
    assert hit.text == "the kettle is broken"
    assert hit.explanation.legs["keyword"].raw > 0


def clustered(count, seed):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).standard_normal((20, 30))
    return centres[rng.integers(20, size=count)] + 0.6 * rng.standard_normal((count, 30))


def nearest(vectors, query, among, k=10):
    cosines = vectors @ query / np.linalg.norm(vectors, axis=1)
    return [f"d{n}" for n in np.argsort(-cosines) if n in among][:k]


def filled(location, index, vectors, queries, optimised):
    table = {f"d{n}": v for n, v in enumerate(vectors)} | {
        f"q{n}": v for n, v in enumerate(queries)
    }
    store = Store(location, embedder=TableEmbedder(table), index=index)
    messages = [{"text": f"d{n}", "metadata": {"seventh": n % 7}} for n in range(len(vectors))]
    store.session("early").add_many(messages[:optimised])
    store.optimize()
    store.session("late").add_many(messages[optimised:])
    return store


def test_vector_search_equals_brute_force_across_the_watermark(location, index):
    vectors, queries = clustered(900, 1), clustered(8, 2)
    with filled(location, index, vectors, queries, optimised=700) as store:
        assert store.stats().indexed_vectors == (700 if index == "lancedb" else 0)
        for selection, among in [
            ({}, range(900)),
            ({"prefix": "early"}, range(700)),
            ({"prefix": "late"}, range(700, 900)),
            ({"metadata": {"seventh": 3}}, range(3, 900, 7)),
        ]:
            for number, query in enumerate(queries):
                hits = store.recall(f"q{number}", mode="vector", ranking=PLAIN, **selection)
                assert texts(hits) == nearest(vectors, query, among)


def test_zero_vectors_crowd_out_nothing(location, index):
    vectors = np.vstack([[[0.4, 0, 1]], np.zeros((300, 3))])
    with filled(location, index, vectors, [[1, 0, 0]], optimised=301) as store:
        assert texts(store.recall("q0", mode="vector", ranking=PLAIN, k=1)) == ["d0"]


def test_a_trained_index_finds_nearly_all_of_the_true_neighbours(location, monkeypatch):
    monkeypatch.setattr(feeder, "TRAIN_FROM", 2000)
    vectors, queries = clustered(3000, 3), clustered(20, 4)
    with filled(location, "lancedb", vectors, queries, optimised=2990) as store:
        if isinstance(location, str):
            assert sql(location, "SELECT 1 FROM pg_indexes WHERE indexdef LIKE '%ivfflat%'")
        else:
            assert list(location.glob("vectors/*/*/_indices/*"))
        found = [
            set(texts(store.recall(f"q{number}", mode="vector", ranking=PLAIN)))
            & set(nearest(vectors, query, range(3000)))
            for number, query in enumerate(queries)
        ]
    assert sum(map(len, found)) >= 198
