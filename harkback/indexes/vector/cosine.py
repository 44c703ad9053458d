"""Exact vector search, by a scan in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenBLAS shares out a product of more multiplications than this.
_ONE_THREAD = 2**18


def cosines(vectors: NDArray[np.float32], query: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the cosine of each unit vector with the query."""
    # Not `@`, which wakes BLAS threads that stall on a busy machine.
    products: NDArray[np.float32] = np.vecdot(vectors, query)
    return products


def products(rows: NDArray[np.float32], columns: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return `rows @ columns`, in blocks too small for BLAS to wake its threads."""
    step = max(_ONE_THREAD // max(columns.size, 1), 1)
    if len(rows) <= step:
        return rows @ columns
    return np.concatenate([rows[at : at + step] @ columns for at in range(0, len(rows), step)])


def centred_cosines(
    raw: NDArray[Any], first: NDArray[Any] | float, second: NDArray[Any], square: float
) -> NDArray[Any]:
    """Return the cosines of unit vectors once a point is subtracted from both.

    `raw` are their own cosines, `first` and `second` their products with the point, and `square`
    its product with itself. Expanding the formula spares a pass over the vectors.
    """
    lengths = (1 + square - 2 * first) * (1 + square - 2 * second)
    centred: NDArray[Any] = (raw - second + (square - first)) / np.sqrt(np.maximum(lengths, 1e-6))
    return centred
