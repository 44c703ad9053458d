"""How one system differs from another on one metric, in figures and in a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from harkback.evaluation.blocks import MISLEADING
from harkback.evaluation.uncertainty import ALPHA, Clusters, Table, difference_interval

Verdict = Literal["better", "worse", "unclear"]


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
    """On how many questions the system did better than the first."""
    worse: int
    verdict: Verdict
    """`unclear` if the interval includes 0."""


def differences(metrics: Sequence[str], table: Table, clusters: Clusters) -> dict[str, Difference]:
    """Test each column of a table of differences."""
    table = table.round(9)  # Equal scores that were summed in another order must tie.
    columns = zip(metrics, table.T, *difference_interval(table, clusters), strict=True)
    found = {}
    for metric, column, low, high, p in columns:
        gains = -column if metric == MISLEADING else column
        verdict: Verdict = "unclear" if p >= ALPHA else "better" if gains.sum() > 0 else "worse"
        counts = int((gains > 0).sum()), int((gains < 0).sum())
        mean = round(float(column.mean()), 6) + 0.0  # Adding 0 turns -0.0 into 0.0.
        found[metric] = Difference(mean, float(low), float(high), float(p), *counts, verdict)
    return found


def sentence(system: str, first: str, metric: str, difference: Difference) -> str:
    if difference.verdict != "unclear":
        least, most = sorted([abs(difference.low), abs(difference.high)])
        return (
            f"{system} is {difference.verdict} than {first} on {metric}, by "
            f"{_points(difference.mean)} points (95% interval {_points(least)} to {_points(most)})."
        )
    if not (difference.better or difference.worse):
        return f"{system} has the same {metric} as {first} on every question."
    loss, gain = abs(difference.low), difference.high
    if metric == MISLEADING:
        loss, gain = gain, loss
    return (
        f"{system} is not clearly different from {first} on {metric}: it could be from "
        f"{_points(loss)} points worse to {_points(gain)} better."
    )


def _points(size: float) -> str:
    """A verdict rests on which side of 0 an end is, so none is rounded to 0."""
    return f"{abs(size):.1f}" if abs(size) >= 0.05 else f"{abs(size):.1g}"
