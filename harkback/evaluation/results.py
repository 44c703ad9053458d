"""Score the runs. `Results` is what every report shows, and `asdict` of it is the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from harkback.core.tokens import estimate_tokens
from harkback.evaluation.benchmark import Benchmark, Level
from harkback.evaluation.blocks import MISLEADING, block_metrics, block_scores
from harkback.evaluation.metrics import Metric, metrics_at, reported
from harkback.evaluation.misses import Miss, worst_misses
from harkback.evaluation.runner import Run
from harkback.evaluation.systems import BASELINE
from harkback.evaluation.uncertainty import Table, bootstrap_interval, randomisation_p


@dataclass(frozen=True)
class Estimate:
    """A mean in percent, with its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    """A system's score minus the first system's, paired by question."""

    p: float
    better: int
    worse: int


@dataclass(frozen=True)
class Scores:
    """A system's results on some of the questions."""

    metrics: Mapping[str, Estimate]
    tokens: float
    latency_ms: Mapping[str, float]
    # The same for blocks of context, if they were scored.
    context_tokens: float | None
    context_latency_ms: Mapping[str, float] | None


@dataclass(frozen=True)
class SystemResults:
    name: str
    settings: Mapping[str, Any]
    overall: Scores
    categories: Mapping[str, Scores]
    versus_first: Mapping[str, Difference]


@dataclass(frozen=True)
class Results:
    benchmark: str
    harkback: str
    k: int
    index: str
    questions: int
    # How many questions have gold items at each level, and so count in its metrics.
    scored: Mapping[Level, int]
    categories: Mapping[str, int]
    headlines: Sequence[str]
    notes: Sequence[str]
    systems: Sequence[SystemResults]
    misses: Sequence[Miss]
    # The budget of `--context`, and how many questions count in each of its metrics.
    context: int | None
    context_scored: Mapping[str, int]


def headline_metrics(benchmark: Benchmark, k: int) -> list[Metric]:
    scored = benchmark.scored
    return [reported(level, name, k) for level, name in benchmark.headlines if level in scored]


def summarise(
    benchmark: Benchmark, runs: Sequence[Run], *, k: int, index: str, context: int | None = None
) -> Results:
    questions = benchmark.questions
    groups: dict[str, list[int]] = {}
    for position, question in enumerate(questions):
        groups.setdefault(question.category, []).append(position)
    groups = dict(sorted(groups.items()))
    tables = [_Tables(benchmark, run, k) for run in runs]
    systems = [
        SystemResults(
            run.system.name,
            _settings(run),
            table.scores(range(len(questions))),
            {category: table.scores(positions) for category, positions in groups.items()},
            {} if table is tables[0] else table.versus(tables[0]),
        )
        for run, table in zip(runs, tables, strict=True)
    ]
    headlines = headline_metrics(benchmark, k)
    context_scored = block_metrics(benchmark) if runs[0].answers[0].block else {}
    return Results(
        benchmark=benchmark.name,
        harkback=version("harkback"),
        k=k,
        index=index,
        questions=len(questions),
        scored=benchmark.scored,
        categories={category: len(positions) for category, positions in groups.items()},
        headlines=[*map(str, headlines), *context_scored],
        notes=benchmark.notes,
        systems=systems,
        misses=worst_misses(benchmark, runs, headlines),
        context=context,
        context_scored=context_scored,
    )


class _Tables:
    """One run's scores. Metrics that cover the same questions are the columns of one table."""

    def __init__(self, benchmark: Benchmark, run: Run, k: int) -> None:
        self._answers = run.answers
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

    def scores(self, positions: Sequence[int]) -> Scores:
        estimates: dict[str, Estimate] = {}
        for metrics, rows in self._tables.items():
            if table := [rows[position] for position in positions if position in rows]:
                columns = zip(metrics, _estimates(np.array(table)), strict=True)
                estimates |= {metric: Estimate(*estimate) for metric, estimate in columns}
        answers = [self._answers[position] for position in positions]
        blocks = [answer.block for answer in answers if answer.block]
        return Scores(
            estimates,
            float(np.mean([answer.tokens for answer in answers])),
            _latency([answer.milliseconds for answer in answers]),
            float(np.mean([estimate_tokens(block.text) for block in blocks])) if blocks else None,
            _latency([block.milliseconds for block in blocks]) if blocks else None,
        )

    def versus(self, other: "_Tables") -> dict[str, Difference]:
        differences = {}
        for metrics, rows in self._tables.items():
            table = np.array([*rows.values()]) - np.array([*other._tables[metrics].values()])
            columns = zip(_estimates(table), randomisation_p(table).tolist(), table.T, strict=True)
            for metric, (estimate, p, column) in zip(metrics, columns, strict=True):
                gains = -column if metric == MISLEADING else column
                better, worse = int((gains > 0).sum()), int((gains < 0).sum())
                differences[metric] = Difference(*estimate, p, better, worse)
        return differences


def _latency(milliseconds: Sequence[float]) -> dict[str, float]:
    p50, p95 = np.percentile(milliseconds, [50, 95]).tolist()
    return {"p50": p50, "p95": p95}


def _estimates(table: Table) -> list[tuple[float, float, float]]:
    # Rounded, so that a mean of exactly 80 is not 79.99999999 and under a threshold of 80.
    columns = np.round([table.mean(axis=0), *bootstrap_interval(table)], 6)
    return list(zip(*columns.tolist(), strict=True))


def _settings(run: Run) -> dict[str, Any]:
    system = run.system
    ranking = None if system.mode == BASELINE else asdict(system.ranking)
    models = {"embedder": run.embedder, "reranker": run.reranker}
    return {"mode": system.mode, "ranking": ranking, **models}
