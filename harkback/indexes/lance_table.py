"""One LanceDB table of vectors and opaque keys. The only module that imports LanceDB."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.errors import StoreError

_NAME = "vectors"
# Long enough for any search that began on an older version of the table.
_KEEP_OLD_VERSIONS = timedelta(minutes=5)


class VectorIndexError(StoreError):
    """The table is missing or damaged. It is derived, so the remedy is always to rebuild it."""


class LanceTable:
    def __init__(self, folder: Path, *, create_with_dimensions: int | None = None) -> None:
        self._folder = folder
        with self._explained():
            if create_with_dimensions is None and not folder.is_dir():
                raise FileNotFoundError("it is missing")
            # Its warnings, such as an empty partition, are nothing that a user can act on.
            os.environ.setdefault("LANCEDB_LOG", "error")
            import lancedb

            database = lancedb.connect(folder)
            self._table: Any = (
                database.open_table(_NAME)
                if create_with_dimensions is None
                else database.create_table(_NAME, schema=_schema(create_with_dimensions))
            )

    def size(self) -> int:
        with self._explained():
            return int(self._table.count_rows())

    def add(self, chunks: Sequence[int], vectors: NDArray[np.float32]) -> None:
        import pyarrow

        dimensions = vectors.shape[1]
        column = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), dimensions)
        with self._explained():
            self._table.add(pyarrow.table([chunks, column], schema=_schema(dimensions)))

    def train(self, size: int) -> None:
        from lancedb.index import IvfSq

        with self._explained():
            self._table.create_index("vector", config=IvfSq("l2", _partitions(size)))

    def compact(self) -> None:
        """Merge small files, and bring rows added since training into the index."""
        with self._explained():
            self._table.optimize(cleanup_older_than=_KEEP_OLD_VERSIONS)

    def verify(self) -> None:
        """Read every vector and the index, raising if either is damaged."""
        with self._explained():
            probe = np.ones(self._table.schema.field("vector").type.list_size, np.float32)
            self._table.search(probe).bypass_vector_index().limit(1).to_arrow()
            self._table.search(probe).nprobes(_partitions(self.size())).limit(1).to_arrow()

    def nearest(
        self, query: NDArray[np.float32], limit: int, trained_size: int
    ) -> NDArray[np.int64]:
        """Chunks, nearest first. Vectors have unit length, so distance ranks as cosine does."""
        with self._explained():
            search = self._table.search(query).select(["chunk", "_distance"]).limit(limit)
            search = search.nprobes(max(32, _partitions(trained_size) // 8))
            return np.asarray(search.to_arrow()["chunk"])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # LanceDB raises assorted built-in errors.
            cause = str(error).partition("\n")[0][:200]
            raise VectorIndexError(
                f"The vector index in {self._folder} cannot be used ({cause}). "
                "`harkback optimize` rebuilds it."
            ) from error


def _partitions(size: int) -> int:
    return max(1, math.isqrt(size))


def _schema(dimensions: int) -> Any:
    import pyarrow

    vector = pyarrow.list_(pyarrow.float32(), dimensions)
    return pyarrow.schema({"chunk": pyarrow.int64(), "vector": vector})
