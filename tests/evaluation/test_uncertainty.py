"""Intervals and verdicts. Each column of a simulated table is one experiment."""

import numpy as np
import pytest
from scipy import stats

from harkback.evaluation.blocks import MISLEADING
from harkback.evaluation.uncertainty import (
    critical_t,
    difference_interval,
    score_interval,
    two_sided_p,
)
from harkback.evaluation.verdicts import Difference, differences, sentence

EXPERIMENTS = 4000


def simulate(questions, wins, losses):
    draws = np.random.default_rng(questions).random((questions, EXPERIMENTS))
    return 100.0 * (draws < wins) - 100.0 * (draws > 1 - losses)


def coverage(low, high, truth):
    return ((low <= truth) & (truth <= high)).mean()


def compared(wins, losses, ties, metric="recall@10"):
    table = np.array([100.0] * wins + [-100.0] * losses + [0.0] * ties)[:, None]
    return differences([metric], table, np.arange(len(table)))[metric]


@pytest.mark.parametrize("degrees", [2, 3.7, 25, 5000])
def test_students_distribution_is_scipys(degrees):
    t = np.array([0, 0.5, -2, 4])

    assert two_sided_p(t, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), abs=1e-4)
    assert critical_t(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), abs=1e-3)


def test_with_many_questions_it_is_the_paired_t_test():
    table = np.random.default_rng(0).normal(1, 30, (2000, 5))
    oracle = stats.ttest_1samp(table, 0)

    low, high, p = difference_interval(table)

    assert p == pytest.approx(oracle.pvalue, abs=0.002)
    assert np.array([low, high]) == pytest.approx(np.array(oracle.confidence_interval()), abs=0.01)


@pytest.mark.parametrize("questions", [5, 10, 26, 60, 300])
@pytest.mark.parametrize(("wins", "losses"), [(0.05, 0.05), (0.4, 0.4), (0.1, 0), (0.6, 0.1)])
def test_a_difference_is_covered_and_agrees_with_its_p(questions, wins, losses):
    low, high, p = difference_interval(simulate(questions, wins, losses))

    # Where wins and losses are equally likely, what is not covered is the false verdicts.
    assert coverage(low, high, 100 * (wins - losses)) > 0.935
    assert np.array_equal(p < 0.05, (low > 0) | (high < 0))


@pytest.mark.parametrize("sizes", [[150] * 5, [20] * 10, [60, 50, 40, 10, 10, 5, 5, 5, 2, 2]])
def test_questions_that_share_a_conversation_count_for_less(sizes):
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    lean = np.random.default_rng(1).uniform(-0.1, 0.1, (len(sizes), EXPERIMENTS))[clusters]
    table = simulate(len(clusters), 0.15 + lean, 0.15 - lean)

    low, high, p = difference_interval(table, clusters)

    assert 0.03 < (p < 0.05).mean() < 0.07
    assert np.array_equal(p < 0.05, (low > 0) | (high < 0))
    assert (difference_interval(table).p < 0.05).mean() > 0.1


@pytest.mark.parametrize("questions", [5, 26, 300])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_a_score_is_covered(questions, share):
    low, high = score_interval(simulate(questions, share, 0))

    assert coverage(low, high, 100 * share) > 0.935
    assert 0 <= low.min() < high.max() <= 100


def test_three_wins_in_twenty_six_are_not_enough():
    change = compared(3, 0, 23)

    assert (round(change.mean, 1), change.verdict) == (11.5, "unclear")
    assert sentence("b", "a", "recall@10", change) == (
        "b is not clearly different from a on recall@10: "
        "it could be from 5.1 points worse to 26.6 better."
    )


@pytest.mark.parametrize("wins", range(1, 9))
def test_a_few_wins_get_the_verdict_of_the_exact_sign_test(wins):
    is_significant = stats.binomtest(wins, wins).pvalue < 0.05

    assert compared(wins, 0, 26 - wins).verdict == ("better" if is_significant else "unclear")


def test_many_small_gains_are_enough():
    assert difference_interval(np.full((30, 1), 5.0)).p < 0.001


@pytest.mark.parametrize(
    ("counts", "metric", "start"),
    [
        ((12, 2, 26), "recall@10", "b is better than a on recall@10, by 25.0 points (95% interval"),
        ((2, 12, 26), "recall@10", "b is worse than a on recall@10, by 25.0 points (95% interval"),
        ((12, 2, 26), MISLEADING, "b is worse than a on context-misleading, by 25.0 points"),
        ((0, 0, 26), "recall@10", "b has the same recall@10 as a on every question."),
    ],
)
def test_a_verdict_is_one_sentence(counts, metric, start):
    assert sentence("b", "a", metric, compared(*counts, metric)).startswith(start)


def test_a_verdict_never_rounds_an_end_to_zero():
    barely = Difference(0.6, 0.013, 1.19, 0.045, 6, 0, "better")
    assert "interval 0.01 to 1.2" in sentence("ours", "theirs", "recall@10", barely)
