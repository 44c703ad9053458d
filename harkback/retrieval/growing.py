"""An array that is cheap to append to."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Growing:
    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer = np.zeros(0, dtype)
        self.rows: NDArray[Any] = self._buffer

    def extend_to(self, size: int) -> None:
        """New rows are zero."""
        if size > len(self._buffer):
            shape = (size + len(self._buffer) // 4, *self._buffer.shape[1:])
            self._buffer = np.zeros(shape, self._buffer.dtype)
            self._buffer[: len(self.rows)] = self.rows
        self.rows = self._buffer[:size]

    def append(self, rows: NDArray[Any] | list[Any]) -> None:
        if len(rows):
            start = len(self.rows)
            self.extend_to(start + len(rows))
            self.rows[start:] = rows

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes
