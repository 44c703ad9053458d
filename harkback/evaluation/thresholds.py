"""Minimum scores, for `--fail-under`."""

from collections.abc import Sequence
from typing import NamedTuple

from harkback.errors import HarkbackError, InvalidInputError
from harkback.evaluation.benchmark import Benchmark
from harkback.evaluation.metrics import metrics_at
from harkback.evaluation.results import Results, headline_metrics


class Threshold(NamedTuple):
    metric: str
    percent: float


def parse_threshold(text: str, benchmark: Benchmark, k: int) -> Threshold:
    """Read `[METRIC=]PERCENT`. The metric defaults to the benchmark's main one."""
    metric, _, number = text.rpartition("=")
    metric = metric.strip().lower() or str(headline_metrics(benchmark, k)[0])
    available = [known for level in benchmark.scored for known in metrics_at(level, k)]
    if metric not in map(str, available):
        names = dict.fromkeys(str(known).partition("@")[0] for known in available)
        cutoffs = dict.fromkeys(f"@{known.cutoff}" for known in available)
        raise InvalidInputError(
            f"--fail-under: this run does not measure {metric!r}. Use one of {', '.join(names)} "
            f"with one of {', '.join(cutoffs)}, or change -k."
        )
    try:
        percent = float(number.strip().removesuffix("%"))
    except ValueError:
        percent = -1
    # A fraction such as 0.8 would let nearly any result pass unnoticed.
    if not (1 < percent <= 100 or percent == 0):
        raise InvalidInputError(
            f"--fail-under takes a percentage above 1 and up to 100, not {number!r}. "
            f"Write it like {metric}=80."
        )
    return Threshold(metric, percent)


def enforce(thresholds: Sequence[Threshold], results: Results) -> None:
    """Raise if the first system is under any threshold."""
    system = results.systems[0]
    failures = [
        f"{metric} is {mean:g}, under {percent:g}"
        for metric, percent in thresholds
        if (mean := system.overall.metrics[metric].mean) < percent
    ]
    if failures:
        raise HarkbackError(f"{system.name} fails --fail-under: {'; '.join(failures)}.")
