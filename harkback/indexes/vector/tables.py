"""What recall asks of a vector index: LanceDB beside SQLite, or pgvector inside PostgreSQL."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from harkback.errors import StoreBusyError, StoreError


class VectorIndexError(StoreError):
    """The table is missing or damaged. It is derived, so the remedy is always to rebuild it."""


class TableInUseError(StoreBusyError):
    """A long reader, such as pg_dump, holds the table, so it cannot be dropped yet."""


class VectorTable(Protocol):
    """One space's vectors, with their chunks' keys and nothing else."""

    def size(self) -> int: ...

    def chunks(self) -> NDArray[np.int64]: ...

    def add(self, chunks: Sequence[int], vectors: NDArray[np.float32]) -> None:
        """Zero vectors are left out."""

    def train(self, size: int) -> None: ...

    def compact(self) -> None: ...

    def verify(self) -> None:
        """Read every vector and partition, raising if any is damaged."""

    def nearest(
        self, query: NDArray[np.float32], limit: int, *, thorough: bool
    ) -> NDArray[np.int64]:
        """Chunks, nearest first."""


class VectorTables(Protocol):
    @property
    def is_at_hand(self) -> bool:
        """Whether the first search costs no slow import."""

    def place(self, name: str) -> str:
        """Where a table is, for messages."""

    def names(self) -> list[str]: ...

    def open(self, name: str) -> VectorTable: ...

    def create(self, name: str, dimensions: int) -> VectorTable: ...

    def drop(self, name: str) -> None:
        """Raises TableInUseError."""
