"""The tables that the terminal and the HTML report both show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harkback.evaluation.benchmark import Level
from harkback.evaluation.confidence import ConfidenceCurve
from harkback.evaluation.metrics import MEASURES, Metric, reported
from harkback.evaluation.results import Evaluation, SystemResults

LEGEND = (
    "Scores are percentages. Differences are from the first system, on the same questions, "
    "with the 95% interval and the p of one paired t-test, adjusted for few questions."
)


class Table(NamedTuple):
    """The first column names each row, and the others hold numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def description(results: Evaluation) -> list[str]:
    lines = [f"{_questions(results.questions)}, k={results.k}, index {results.index}."]
    if results.context:
        counts = (f"{name} on {_questions(n)}" for name, n in results.context_scored.items())
        lines.append(f"Blocks of {results.context:,} tokens: {', '.join(counts)}.")
    for role in ("embedder", "reranker"):
        if names := dict.fromkeys(s.settings[role] for s in results.systems if s.settings[role]):
            lines.append(f"{role.capitalize()}: {', '.join(names)}.")
    return [*lines, *results.notes]


def tables(results: Evaluation) -> Iterator[Table]:
    for metric in results.headlines:
        yield _comparison(results, metric)
    for level in results.scored:
        yield _level(results, level)
    if len(results.categories) > 1:
        for metric in results.headlines:
            yield _categories(results, metric)
    systems = results.systems
    hits = [(s.name, s.overall.tokens, s.overall.latency_ms) for s in systems]
    yield _cost(f"Cost of {results.k} hits", hits)
    if blocks := [
        (s.name, s.overall.context_tokens or 0, latency)
        for s in systems
        if (latency := s.overall.context_latency_ms)
    ]:
        yield _cost("Cost of a block", blocks)


def _comparison(results: Evaluation, metric: str) -> Table:
    header = ["", metric, "95% interval"]
    if len(results.systems) > 1:
        header += ["difference", "95% interval", "p", "better", "worse"]
    rows = [_compared(system, metric) for system in results.systems]
    return Table(metric, header, [row + [""] * (len(header) - len(row)) for row in rows])


def _compared(system: SystemResults, metric: str) -> list[str]:
    score = system.overall.metrics[metric]
    row = [system.name, f"{score.mean:.1f}", f"{score.low:.1f} to {score.high:.1f}"]
    if change := system.versus_first.get(metric):
        p = "<0.001" if change.p < 0.001 else f"{change.p:.3f}"
        row += [f"{change.mean:+.1f}", f"{change.low:+.1f} to {change.high:+.1f}", p]
        row += [str(change.better), str(change.worse)]
    return row


def _level(results: Evaluation, level: Level) -> Table:
    recalls = [Metric(level, "recall", cutoff) for cutoff in (min(5, results.k), results.k)]
    others = [reported(level, measure, results.k) for measure in MEASURES]
    metrics = [str(metric) for metric in dict.fromkeys([*recalls, *others])]
    return Table(
        f"{level.capitalize()}s ({_questions(results.scored[level])})",
        ["", *(metric.removeprefix("session-") for metric in metrics)],
        [[s.name, *(f"{s.overall.metrics[m].mean:.1f}" for m in metrics)] for s in results.systems],
    )


def _categories(results: Evaluation, metric: str) -> Table:
    """Tabulate scores by category, transposed if that makes the table narrower."""
    categories = [c for c, s in results.systems[0].categories.items() if metric in s.metrics]
    grid = [["", *(f"{category} ({results.categories[category]:,})" for category in categories)]]
    grid += [
        [system.name, *(f"{system.categories[c].metrics[metric].mean:.1f}" for c in categories)]
        for system in results.systems
    ]
    turned = [list(column) for column in zip(*grid, strict=True)]
    header, *rows = min(turned, grid, key=lambda cells: len("  ".join(cells[0])))
    return Table(f"{metric} by category", header, rows)


def confidence_table(curve: ConfidenceCurve) -> Table:
    columns: dict[str, list[float | None]] = {
        "missed": [point.missed for point in curve.points],
        "wrong hits per question": [point.wrong_hits for point in curve.points],
        "precision": [point.precision for point in curve.points],
    }
    title = f"min_confidence for {curve.system} ({_questions(curve.answerable)} with an answer"
    if curve.unanswerable:
        columns["no answer, yet a hit"] = [point.wrongly_answered for point in curve.points]
        title += f", {curve.unanswerable:,} with none"
    rows = [
        [f"{point.min_confidence:g}", *(_figure(column[n]) for column in columns.values())]
        for n, point in enumerate(curve.points)
    ]
    return Table(f"{title})", ["", *columns], rows)


def question_table(results: Evaluation, metric: str) -> Table:
    rows = [
        [f"{q.id}: {q.query[:70]}{'…' * (len(q.query) > 70)}"]
        + [_figure(scores[metric]) for scores in q.scores.values()]
        for q in results.per_question
        if metric in q.scores[results.systems[0].name]
    ]
    return Table(metric, ["", *(system.name for system in results.systems)], rows)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.1f}"


def _cost(title: str, costs: Sequence[tuple[str, float, Mapping[str, float]]]) -> Table:
    rows = [
        [name, f"{tokens:,.0f}", _figure(latency.get("p50")), _figure(latency.get("p95"))]
        for name, tokens, latency in costs
    ]
    return Table(title, ["", "mean tokens", "median ms", "p95 ms"], rows)


def _questions(count: int) -> str:
    return f"{count:,} question{'s' * (count != 1)}"
