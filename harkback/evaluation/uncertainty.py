"""Confidence intervals and significance tests. A table has one row for each question.

Questions are resampled as if independent. The seed is fixed, so reports are reproducible.
"""

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]

RESAMPLES = 5000
_BLOCK = 250  # Resamples held at once, which bounds memory for large data sets.


def bootstrap_interval(table: Table) -> tuple[Table, Table]:
    """The 95% percentile bootstrap interval of each column's mean.

    Give it the differences between two systems for a paired interval.
    """
    rows = len(table)
    generator, means = np.random.default_rng(0), []
    for _ in range(RESAMPLES // _BLOCK):
        # Counting how often each row is drawn makes the means of all columns one product.
        drawn = generator.integers(rows, size=(_BLOCK, rows)) + rows * np.arange(_BLOCK)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        means.append(counts.astype(np.float64) @ table / rows)
    low, high = np.percentile(np.concatenate(means), [2.5, 97.5], axis=0)
    return low, high


def randomisation_p(differences: Table) -> Table:
    """The two-sided p-value of each column's mean, by flipping the signs of paired differences.

    The observed signs count as one draw, so that p is never 0.
    """
    # Without this tolerance, rounding would decide whether an equal sum counts as extreme.
    observed = np.abs(differences.sum(axis=0)) - 1e-6
    generator, extreme = np.random.default_rng(0), np.ones(differences.shape[1])
    for _ in range(RESAMPLES // _BLOCK):
        signs = generator.choice([-1.0, 1.0], size=(_BLOCK, len(differences)))
        extreme += (np.abs(signs @ differences) >= observed).sum(axis=0)
    return extreme / (RESAMPLES + 1)
