"""Score the runs. An `Evaluation` is what every report shows, and `to_dict` of it is the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from harkback.core.results import Result
from harkback.evaluation.asking import Run
from harkback.evaluation.benchmark import Benchmark, Level
from harkback.evaluation.blocks import block_metrics
from harkback.evaluation.confidence import ConfidenceCurve, confidence_curve
from harkback.evaluation.metrics import Metric, reported
from harkback.evaluation.misses import Miss, worst_misses
from harkback.evaluation.scores import Scores, ScoreSheet
from harkback.evaluation.verdicts import Difference, sentence


@dataclass(frozen=True)
class SystemResults:
    """One system's scores."""

    name: str
    settings: Mapping[str, Any]
    """Its `mode`, `ranking`, `embedder` and `reranker`."""
    overall: Scores
    categories: Mapping[str, Scores]
    versus_first: Mapping[str, Difference]
    """By metric. It is empty for the first system."""


@dataclass(frozen=True)
class QuestionResults:
    """One question's scores."""

    id: str
    query: str
    category: str
    scores: Mapping[str, Mapping[str, float]]
    """By system, and then by metric."""


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """What `evaluate` measured. Scores are percentages. `print` shows the command's report."""

    benchmark: str
    """The name of the data set or of the question file."""
    harkback: str
    """The version that ran."""
    k: int
    index: str
    questions: int
    """How many questions were scored."""
    scored: Mapping[Level, int]
    """How many have gold items at each level, and so count in its metrics."""
    categories: Mapping[str, int]
    """How many questions each has."""
    headlines: Sequence[str]
    """The metrics that the verdicts are about, the main one first."""
    notes: Sequence[str]
    """What was left out, or was odd about the input."""
    systems: Sequence[SystemResults]
    """In the order that they were given."""
    misses: Sequence[Miss]
    """The questions that the first system answered worst."""
    context: int | None
    """The budget in tokens, if blocks of context were scored."""
    context_scored: Mapping[str, int]
    """How many questions count in each metric of blocks."""
    per_question: Sequence[QuestionResults]
    confidence: ConfidenceCurve | None
    """What is missed and wrongly given at each `min_confidence`. None if no system has one."""
    verdicts: Sequence[str]
    """A sentence for each later system and each headline, comparing it with the first system."""

    def __str__(self) -> str:
        from harkback.evaluation.reports.text import text_report  # It imports this module.

        return text_report(self)

    def __repr__(self) -> str:
        names = ", ".join(system.name for system in self.systems)
        return f"<Evaluation of {names} on {self.benchmark}>"


def headline_metrics(benchmark: Benchmark, k: int) -> list[Metric]:
    scored = benchmark.scored
    return [reported(level, name, k) for level, name in benchmark.headlines if level in scored]


def summarise(
    benchmark: Benchmark, runs: Sequence[Run], *, k: int, index: str, context: int | None = None
) -> Evaluation:
    curve = confidence_curve(benchmark.questions, runs, k)
    context_scored = block_metrics(benchmark) if runs[0].answers[0].block else {}
    if not context_scored:
        answerable = [n for n, q in enumerate(benchmark.questions) if not q.expects_nothing]
        benchmark, runs = benchmark.answerable(), [run.only(answerable) for run in runs]
    questions = benchmark.questions
    groups: dict[str, list[int]] = {}
    for position, question in enumerate(questions):
        groups.setdefault(question.category, []).append(position)
    groups = dict(sorted(groups.items()))
    sheets = [ScoreSheet(benchmark, run, k) for run in runs]
    first, *others = systems = [
        SystemResults(
            run.system.name,
            _settings(run),
            sheet.scores(range(len(questions))),
            {category: sheet.scores(positions) for category, positions in groups.items()},
            {} if sheet is sheets[0] else sheet.versus(sheets[0]),
        )
        for run, sheet in zip(runs, sheets, strict=True)
    ]
    named = {system.name: sheet for system, sheet in zip(systems, sheets, strict=True)}
    of_rankings = headline_metrics(benchmark, k)
    headlines = [*map(str, of_rankings), *context_scored]
    return Evaluation(
        benchmark=benchmark.name,
        harkback=version("harkback"),
        k=k,
        index=index,
        questions=len(questions),
        scored=benchmark.scored,
        categories={category: len(positions) for category, positions in groups.items()},
        headlines=headlines,
        notes=list(benchmark.notes),
        systems=systems,
        misses=worst_misses(benchmark, runs, of_rankings),
        context=context,
        context_scored=context_scored,
        per_question=[
            QuestionResults(q.id, q.query, q.category, {s: named[s].of_question(n) for s in named})
            for n, q in enumerate(questions)
        ],
        confidence=curve,
        verdicts=[
            sentence(system.name, first.name, metric, system.versus_first[metric])
            for metric in headlines
            for system in others
        ],
    )


def _settings(run: Run) -> dict[str, Any]:
    system = run.system
    ranking = asdict(system.ranking) if system.uses_store else None
    models = {"embedder": run.embedder, "reranker": run.reranker}
    return {"mode": system.mode, "ranking": ranking, **models}
