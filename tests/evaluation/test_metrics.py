import random

import numpy as np
import pytest
import pytrec_eval

from harkback.evaluation import metrics
from harkback.evaluation.uncertainty import RESAMPLES, bootstrap_interval, randomisation_p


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


def test_the_interval_of_a_proportion_is_the_normal_one():
    table = np.column_stack([np.arange(400) < 120, np.ones(400)]).astype(float)
    margin = 1.96 * (0.3 * 0.7 / 400) ** 0.5

    low, high = bootstrap_interval(table)

    assert low == pytest.approx([0.3 - margin, 1], abs=0.004)
    assert high == pytest.approx([0.3 + margin, 1], abs=0.004)
    assert np.array_equal(bootstrap_interval(table), (low, high))


def test_p_is_that_of_the_exact_sign_test():
    eight_of_ten = [100 / 3] * 8 + [-100 / 3] * 2 + [0] * 20
    differences = np.column_stack([eight_of_ten, np.zeros(30), np.ones(30)])

    p = randomisation_p(differences)

    assert p[0] == pytest.approx(2 * (45 + 10 + 1) / 1024, abs=0.015)
    assert p[1:].tolist() == [1, 1 / (RESAMPLES + 1)]
