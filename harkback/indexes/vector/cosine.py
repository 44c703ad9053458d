"""Exact vector search, by a scan in memory."""

import numpy as np
from numpy.typing import NDArray


def cosines(vectors: NDArray[np.float32], query: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the cosine of each unit vector with the query."""
    # Not `@`, which wakes BLAS threads that stall on a busy machine.
    products: NDArray[np.float32] = np.vecdot(vectors, query)
    return products
