"""What recall would miss, and what it would wrongly give, at each `min_confidence`."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from harkback.evaluation.asking import Run
from harkback.evaluation.benchmark import Question
from harkback.evaluation.search import RankedRecord

# Closer together near 0, where most wrong hits are.
THRESHOLDS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True)
class TradeOff:
    """The outcome of one threshold. A figure is None if no question counts in it."""

    min_confidence: float
    missed: float | None
    """The percentage of a question's gold items that are not returned, on average."""
    wrong_hits: float
    """The mean number of hits for a question that are not gold."""
    precision: float | None
    """The percentage of all hits that are gold."""
    wrongly_answered: float | None
    """The percentage of the questions with no answer that still get a hit."""


@dataclass(frozen=True)
class ConfidenceCurve:
    """The outcomes of `min_confidence` for the first system that uses a store."""

    system: str
    answerable: int
    """How many questions have a right answer."""
    unanswerable: int
    points: Sequence[TradeOff]


def confidence_curve(
    questions: Sequence[Question], runs: Sequence[Run], k: int
) -> ConfidenceCurve | None:
    """Return the curve of the run that has reserve hits, if one does."""
    for run in runs:
        if run.answers[0].reserves is not None:
            asked = [(q, a.reserves or ()) for q, a in zip(questions, run.answers, strict=True)]
            unanswerable = sum(question.expects_nothing for question in questions)
            points = [_trade_off(asked, k, threshold) for threshold in THRESHOLDS]
            return ConfidenceCurve(
                run.system.name, len(questions) - unanswerable, unanswerable, points
            )
    return None


def _trade_off(
    asked: Sequence[tuple[Question, Sequence[RankedRecord]]], k: int, threshold: float
) -> TradeOff:
    missed, answered, right, given = [], [], 0, 0
    for question, reserves in asked:
        # Recall applies the threshold before it takes k, so a later hit can move up.
        hits = [hit for hit in reserves if hit.confidence >= threshold][:k]
        given += len(hits)
        if question.expects_nothing:
            answered.append(100.0 * bool(hits))
            continue
        if gold := question.gold.get("record"):
            found = [hit.id for hit in hits if hit.id in gold]
        else:
            gold = question.gold["session"]
            found = [hit.session for hit in hits if hit.session in gold]
        right += len(found)
        missed.append(100 - 100 * len(set(found)) / len(gold))
    return TradeOff(
        threshold,
        fmean(missed) if missed else None,
        (given - right) / len(asked),
        100 * right / given if given else None,
        fmean(answered) if answered else None,
    )
