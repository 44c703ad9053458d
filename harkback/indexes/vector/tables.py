"""The interface of a vector index: LanceDB beside SQLite, or pgvector inside PostgreSQL."""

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
        """Add the vectors, except for zero vectors."""

    def train(self, size: int) -> None:
        """Build the approximate index for a table of `size` rows."""

    def compact(self) -> None: ...

    def verify(self) -> None:
        """Read every vector and partition, raising if any is damaged."""

    def nearest(self, query: NDArray[np.float32], limit: int) -> NDArray[np.int64]:
        """Return chunk keys, nearest first."""


class VectorTables(Protocol):
    """A store's vector tables, by name."""

    @property
    def are_usable(self) -> bool:
        """If not, tables that were made elsewhere can still be listed and dropped."""

    def location(self, name: str) -> str:
        """Describe where a table is, for error messages."""

    def names(self) -> list[str]: ...

    def open(self, name: str) -> VectorTable: ...

    def create(self, name: str, dimensions: int) -> VectorTable: ...

    def drop(self, name: str) -> None:
        """Delete a table. Raises TableInUseError if a reader holds it."""
