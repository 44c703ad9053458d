"""95% intervals of mean scores and of paired differences, from Student's t, in percent.

A table has a row for each question and a column for each metric. A difference's interval and its
p-value come from one t statistic, so the interval excludes 0 exactly when p is below 0.05.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]
Clusters = NDArray[np.intp]
"""A number for each row. Questions about one conversation share theirs."""

ALPHA = 0.05
_ANGLES = np.linspace(0, np.pi / 2, 20_001)


class Interval(NamedTuple):
    low: Table
    high: Table
    p: Table
    """The two-sided p-value of a true mean of 0."""


def score_interval(scores: Table, clusters: Clusters | None = None) -> tuple[Table, Table]:
    """Return the ends of the interval of each column's mean.

    As in Agresti and Coull (1998), two imagined successes and two failures are added. Without
    them, four right answers out of four would give "100 to 100".
    """
    low, high, _ = _interval(scores, clusters, imagined=4, at=50, squares=4 * 50**2)
    return low.clip(0, 100), high.clip(0, 100)


def difference_interval(differences: Table, clusters: Clusters | None = None) -> Interval:
    """Run a paired t-test on each column of differences between two systems.

    As in Bonett and Price (2012), an imagined win and an imagined loss are added. Without them, a
    few wins and no loss look far surer than they are. Theirs are of 100 points. Here they shrink
    towards the size of the real ones, so that they do not drown many small gains.
    """
    wins_and_losses = np.count_nonzero(differences, axis=0)
    squares = 2 * (100**2 + (differences**2).sum(axis=0)) / (1 + wins_and_losses)
    low, high, p = _interval(differences, clusters, imagined=2, at=0, squares=squares)
    return Interval(low.clip(-100, 100), high.clip(-100, 100), p)


def _interval(
    table: Table, clusters: Clusters | None, *, imagined: int, at: float, squares: Table | float
) -> Interval:
    """Add `imagined` rows, whose mean is `at` and whose squared deviations sum to `squares`."""
    count, mean = len(table) + imagined, table.mean(axis=0)
    centre = (table.sum(axis=0) + imagined * at) / count
    deviations = ((table - centre) ** 2).sum(axis=0) + squares + imagined * (centre - at) ** 2
    errors = [(np.sqrt(deviations) / count, count - 1.0)]
    if clusters is not None and (clustered := _clustered_error(table, clusters)):
        errors.append(clustered)
    # Whichever error says less counts, so clusters can only widen the interval.
    margin = np.max([error * critical_t(degrees) for error, degrees in errors], axis=0)
    p = np.max([two_sided_p(centre / error.clip(1e-9), degrees) for error, degrees in errors], 0)
    return Interval(np.minimum(centre - margin, mean), np.maximum(centre + margin, mean), p)


def _clustered_error(table: Table, clusters: Clusters) -> tuple[Table, float] | None:
    """Return the jackknife's standard error over clusters, and its degrees of freedom.

    None if each question is its own cluster, or there are too few to show how clusters vary.
    """
    _, members, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    rows = len(table)
    if len(sizes) == rows or 3 * sizes.max() >= rows:
        return None
    residuals = np.zeros((len(sizes), table.shape[1]))
    np.add.at(residuals, members, table - table.mean(axis=0))
    shifts = residuals / (rows - sizes)[:, None]  # How far the mean moves without each cluster.
    variance = (shifts**2).sum(axis=0) * (len(sizes) - 1) / len(sizes)
    # Kish's effective number, since a small cluster says less than a large one.
    return np.sqrt(variance), float(rows**2 / (sizes**2).sum() - 1)


def critical_t(degrees: float) -> float:
    """Return the t whose two-sided p-value is `ALPHA`."""
    return float(np.tan(np.interp(-ALPHA, -_tails(degrees), _ANGLES)) * degrees**0.5)


def two_sided_p(t: Table, degrees: float) -> Table:
    return np.asarray(np.interp(np.arctan(abs(t) / degrees**0.5), _ANGLES, _tails(degrees)))


@functools.lru_cache(32)
def _tails(degrees: float) -> Table:
    """Tabulate Student's two tails by the angle arctan(t / √degrees), to spare a need for SciPy.

    That angle's density is proportional to its cosine to the power of `degrees - 1`.
    """
    density = np.cos(_ANGLES) ** (degrees - 1)
    beyond = np.append(np.cumsum((density[1:] + density[:-1])[::-1])[::-1], 0)
    return np.asarray(beyond / beyond[0])
