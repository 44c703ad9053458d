"""The questions that the first system answered worst, with enough text to see why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harkback.evaluation.asking import Run
from harkback.evaluation.benchmark import Benchmark, Level, Question, Scope
from harkback.evaluation.blocks import EMPTY, block_scores
from harkback.evaluation.metrics import Metric
from harkback.evaluation.search import Answer

_MISSES = 20
_GOLD_SHOWN = 5
_HITS_SHOWN = 3
_EXCERPT = 300


@dataclass(frozen=True)
class Item:
    """A record or a session, with the start of its text."""

    id: str
    text: str
    rank: int | None
    """None if it is not among the k returned."""


@dataclass(frozen=True)
class Miss:
    """A question on which the first system scored less than 100."""

    id: str
    query: str
    category: str
    metric: str
    scores: Mapping[str, float]
    """By system."""
    gold: Sequence[Item]
    returned: Sequence[Item]


def worst_misses(
    benchmark: Benchmark, runs: Sequence[Run], headlines: Sequence[Metric]
) -> list[Miss]:
    """Return the lowest scores first. Among ties, prefer questions that another system solved."""
    asked = [(scope, question) for scope in benchmark.scopes for question in scope.questions]
    candidates = []
    for position, (_, question) in enumerate(asked):
        answers = [run.answers[position] for run in runs]
        if metric := next((m for m in headlines if question.gold.get(m.level)), None):
            gold = question.gold[metric.level]
            scores = [metric.percent(answer.rankings[metric.level], gold) for answer in answers]
        else:
            scores = [block_scores(question, a.block)[EMPTY] for a in answers if a.block]
        if scores and scores[0] < 100:
            candidates.append((scores[0], -max(scores), position, metric, scores))

    misses = []
    for _, _, position, metric, scores in sorted(candidates)[:_MISSES]:
        (scope, question), answer = asked[position], runs[0].answers[position]
        expected, returned = [], answer.hits[:_HITS_SHOWN]
        if metric:
            texts = _texts(benchmark, scope, question, metric.level)
            expected = _gold(question, answer, metric.level, texts)
        elif answer.block:
            returned = answer.block.records[: len(returned)]
        misses.append(
            Miss(
                question.id,
                question.query,
                question.category,
                str(metric or EMPTY),
                {run.system.name: score for run, score in zip(runs, scores, strict=True)},
                expected,
                [Item(hit.id, _excerpt(hit.text), n) for n, hit in enumerate(returned, 1)],
            )
        )
    return misses


def _gold(question: Question, answer: Answer, level: Level, texts: Mapping[str, str]) -> list[Item]:
    ranks = {id: rank for rank, id in enumerate(answer.rankings[level], 1)}
    missing_first = sorted(question.gold[level], key=lambda id: -ranks.get(id, len(ranks) + 1))
    return [
        Item(id, _excerpt(texts.get(id, "")), ranks.get(id)) for id in missing_first[:_GOLD_SHOWN]
    ]


def _texts(benchmark: Benchmark, scope: Scope, question: Question, level: Level) -> dict[str, str]:
    """Return texts to display by id. A session's is its first gold turn, or else its first turn."""
    if level == "record":
        return {**benchmark.gold_texts, **{turn.id: turn.text for turn in scope.turns}}
    gold = question.gold.get("record", {})
    return {
        s.id: next((t for t in s.turns if t.id in gold), s.turns[0]).text for s in scope.sessions
    }


def _excerpt(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"
