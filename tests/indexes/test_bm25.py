"""BM25 scores, compared with an independent implementation."""

import math
import random

import pytest
from rank_bm25 import BM25Okapi

from harkback import Ranking
from harkback.indexes.keyword import bm25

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


def test_a_removed_document_leaves_no_term_behind():
    postings = bm25.Postings()
    for terms in (["ant", "bee"], ["ant", "ape", "ant"], ["ant"]):
        postings.add(terms)
    assert sorted(postings.starting_with("a")) == ["ant", "ape"]
    postings.remove(1, ["ant", "ape", "ant"])
    assert (postings.starting_with("a"), postings.documents("ant").tolist()) == (["ant"], [0, 2])
