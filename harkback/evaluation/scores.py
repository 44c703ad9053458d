"""One run's score on every question, and their means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harkback.core.tokens import estimate_tokens
from harkback.evaluation.asking import Run
from harkback.evaluation.benchmark import Benchmark
from harkback.evaluation.blocks import block_scores
from harkback.evaluation.metrics import metrics_at
from harkback.evaluation.systems import RUN
from harkback.evaluation.uncertainty import Clusters, score_interval
from harkback.evaluation.verdicts import Difference, Estimate, differences


@dataclass(frozen=True)
class Scores:
    """A system's results on some of the questions."""

    metrics: Mapping[str, Estimate]
    """By name, such as `recall@10`."""
    tokens: float
    """The mean of the estimated tokens in a question's hits."""
    latency_ms: Mapping[str, float]
    """`p50` and `p95`. It is empty for a run from a file, which was not timed."""
    context_tokens: float | None
    """This and the next are the same for blocks of context, if they were scored."""
    context_latency_ms: Mapping[str, float] | None


class ScoreSheet:
    """Metrics that cover the same questions are the columns of one table."""

    def __init__(self, benchmark: Benchmark, run: Run, k: int) -> None:
        self._run, self._clusters = run, _clusters(benchmark)
        # By the names of its metrics, a table's row for the position of each question.
        self._tables: dict[tuple[str, ...], dict[int, list[float]]] = {}
        asked = list(enumerate(zip(benchmark.questions, run.answers, strict=True)))
        for level in benchmark.scored:
            metrics = metrics_at(level, k)
            self._tables[tuple(map(str, metrics))] = {
                position: [m.percent(answer.rankings[level], question.gold[level]) for m in metrics]
                for position, (question, answer) in asked
                if question.gold.get(level)
            }
        for position, (question, answer) in asked:
            if answer.block:
                for metric, percent in block_scores(question, answer.block).items():
                    self._tables.setdefault((metric,), {})[position] = [percent]

    def of_question(self, position: int) -> dict[str, float]:
        return {
            metric: round(score, 6)
            for metrics, rows in self._tables.items()
            if position in rows
            for metric, score in zip(metrics, rows[position], strict=True)
        }

    def scores(self, positions: Sequence[int]) -> Scores:
        estimates: dict[str, Estimate] = {}
        for metrics, rows in self._tables.items():
            if covered := [position for position in positions if position in rows]:
                table = np.array([rows[position] for position in covered])
                interval = score_interval(table, self._clusters[covered])
                # Rounded, so that a mean of exactly 80 is not 79.99999999, under a threshold of 80.
                columns = np.round([table.mean(axis=0), *interval], 6).T.tolist()
                estimates |= {m: Estimate(*c) for m, c in zip(metrics, columns, strict=True)}
        answers = [self._run.answers[position] for position in positions]
        blocks = [answer.block for answer in answers if answer.block]
        return Scores(
            estimates,
            float(np.mean([answer.tokens for answer in answers])),
            {} if self._run.system.mode == RUN else _latency([a.milliseconds for a in answers]),
            float(np.mean([estimate_tokens(block.text) for block in blocks])) if blocks else None,
            _latency([block.milliseconds for block in blocks]) if blocks else None,
        )

    def versus(self, other: "ScoreSheet") -> dict[str, Difference]:
        found: dict[str, Difference] = {}
        for metrics, rows in self._tables.items():
            table = np.array([*rows.values()]) - np.array([*other._tables[metrics].values()])
            found |= differences(metrics, table, self._clusters[list(rows)])
        return found


def _clusters(benchmark: Benchmark) -> Clusters:
    """Number the questions by their scope: in a user's own store, their prefix or session."""
    scopes = [
        str((number, question.arguments.get("prefix"), question.arguments.get("session")))
        for number, scope in enumerate(benchmark.scopes)
        for question in scope.questions
    ]
    return np.unique(scopes, return_inverse=True)[1]


def _latency(milliseconds: Sequence[float]) -> dict[str, float]:
    p50, p95 = np.percentile(milliseconds, [50, 95]).tolist()
    return {"p50": p50, "p95": p95}
