import random

import pytest

from harkback.evaluation import metrics


@pytest.mark.parametrize("k", [1, 3, 10, 50])
def test_metrics_agree_with_trec_eval(k):
    draw = random.Random(k)
    ids = [f"d{n}" for n in range(40)]
    gold = {
        f"q{n}": {id: draw.randint(1, 3) for id in draw.sample(ids, draw.randint(1, 12))}
        for n in range(200)
    }
    rankings = {query: draw.sample(ids, draw.randint(1, 30)) for query in gold}
    run = {q: {id: -float(n) for n, id in enumerate(r[:k])} for q, r in rankings.items()}
    measures = {f"recall_{k}", f"ndcg_cut_{k}", f"success_{k}", "recip_rank", "num_rel_ret"}

    pytrec_eval = pytest.importorskip("pytrec_eval", reason="It has no wheel here.")
    oracle = pytrec_eval.RelevanceEvaluator(gold, measures).evaluate(run)

    assert len(oracle) == 200
    for query, expected in oracle.items():
        ours = {name: f(rankings[query], gold[query], k) for name, f in metrics.MEASURES.items()}
        assert ours == pytest.approx(
            {
                "recall": expected[f"recall_{k}"],
                "any": expected[f"success_{k}"],
                "all": float(expected["num_rel_ret"] == len(gold[query])),
                "mrr": expected["recip_rank"],
                "ndcg": expected[f"ndcg_cut_{k}"],
            }
        )


def test_an_empty_answer_scores_nothing():
    assert [measure([], {"a": 1}, 10) for measure in metrics.MEASURES.values()] == [0] * 5


def test_cutoffs_end_at_k():
    assert metrics.cutoffs(1) == [1]
    assert metrics.cutoffs(10) == [1, 3, 5, 10]
    assert metrics.cutoffs(7) == [1, 3, 5, 7]
