"""Limits on scores, for `--fail-under` and `--fail-over`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from harkback.errors import HarkbackError, InvalidInputError
from harkback.evaluation.benchmark import Benchmark
from harkback.evaluation.blocks import MISLEADING, block_metrics
from harkback.evaluation.metrics import metrics_at
from harkback.evaluation.results import Evaluation, headline_metrics

Side = Literal["under", "over"]


class Threshold(NamedTuple):
    metric: str
    percent: float
    side: Side


def parse_threshold(
    text: str, side: Side, benchmark: Benchmark, k: int, *, context: bool
) -> Threshold:
    """Read `[METRIC=]PERCENT`. `context` says whether the run scores blocks."""
    metric, _, number = text.rpartition("=")
    of_blocks = list(block_metrics(benchmark)) if context else []
    main = MISLEADING if side == "over" else [*headline_metrics(benchmark, k), *of_blocks][0]
    metric = metric.strip().lower() or str(main)
    of_rankings = [known for level in benchmark.scored for known in metrics_at(level, k)]
    if metric not in [*map(str, of_rankings), *of_blocks]:
        if metric.startswith("context-") or not of_rankings:
            remedy = f"Its questions allow {', '.join(of_blocks)}" if context else "Add --context"
        else:
            names = dict.fromkeys(str(known).partition("@")[0] for known in of_rankings)
            cutoffs = dict.fromkeys(f"@{known.cutoff}" for known in of_rankings)
            remedy = f"Use one of {', '.join(names)} with one of {', '.join(cutoffs)}, or change -k"
        raise InvalidInputError(f"--fail-{side}: this run does not measure {metric!r}. {remedy}.")
    if side != (right := "over" if metric == MISLEADING else "under"):
        raise InvalidInputError(
            f"--fail-{side} would fail a good score of {metric}. Use --fail-{right}."
        )
    try:
        percent = float(number.strip().removesuffix("%"))
    except ValueError:
        percent = -1
    # A fraction such as 0.8 would let nearly any result pass unnoticed.
    if not (1 < percent <= 100 or percent == 0):
        raise InvalidInputError(
            f"--fail-{side} takes a percentage above 1 and up to 100, not {number!r}. "
            f"Write it like {metric}={80 if side == 'under' else 8}."
        )
    return Threshold(metric, percent, side)


def enforce(thresholds: Sequence[Threshold], results: Evaluation) -> None:
    """Raise if the first system is on the wrong side of any threshold."""
    system = results.systems[0]
    failures: dict[str, list[str]] = {}
    for metric, percent, side in thresholds:
        mean = system.overall.metrics[metric].mean
        if mean < percent if side == "under" else mean > percent:
            failures.setdefault(side, []).append(f"{metric} is {mean:g}, {side} {percent:g}")
    if failures:
        said = (f"--fail-{side}: {'; '.join(each)}" for side, each in failures.items())
        raise HarkbackError(f"{system.name} fails {', and '.join(said)}.")
