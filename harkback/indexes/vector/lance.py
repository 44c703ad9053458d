"""Vector tables in LanceDB, for stores on SQLite. This is the only module that imports it."""

import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.errors import InvalidInputError
from harkback.indexes.vector.tables import VectorIndexError
from harkback.storage import files

_NAME = "vectors"
_BITS = 4
_CACHE_BYTES = (2**30, 2**26)  # For the index, and for files' metadata.
# Compaction leaves files of this size alone, so its cost does not grow with the table.
ROWS_PER_FILE = 20_000
# Long enough for any search that began on an older version of the table.
_KEEP_OLD_VERSIONS = timedelta(minutes=5)


def require_lancedb() -> None:
    if not find_spec("lancedb"):
        raise InvalidInputError(
            "The index 'lancedb' needs LanceDB, which is not installed. It has no build for Intel "
            "Macs or Windows on ARM. Use the default index, which works at every size without it."
        )


class LanceTables:
    """The tables in the store's `vectors` folder."""

    def __init__(self, store_folder: Path) -> None:
        self._folder = store_folder / "vectors"

    @cached_property
    def are_usable(self) -> bool:
        return find_spec("lancedb") is not None

    def location(self, name: str) -> str:
        return str(self._folder / name)

    def names(self) -> list[str]:
        return [table.name for table in self._folder.glob("*-*")]

    def open(self, name: str) -> "LanceTable":
        return LanceTable(self._folder / name)

    def create(self, name: str, dimensions: int) -> "LanceTable":
        return LanceTable(self._folder / name, create_with_dimensions=dimensions)

    def drop(self, name: str) -> None:
        files.when_free(lambda: shutil.rmtree(self._folder / name))
        files.sync_folder(self._folder)  # Or a power cut could bring erased vectors back.


class LanceTable:
    def __init__(self, folder: Path, *, create_with_dimensions: int | None = None) -> None:
        """Open or create the table. It sees its own later writes, but nobody else's."""
        self._folder = folder
        self._keys: tuple[NDArray[np.uint64], NDArray[np.int64]] | None = None
        with self._translated_errors():
            if create_with_dimensions is None and not folder.is_dir():
                raise FileNotFoundError("it is missing")
            # Its warnings are nothing that a user can act on. It reads this once, as it loads, so
            # a program that imported it earlier keeps the level that it had then.
            os.environ.setdefault("LANCEDB_LOG", "error")
            import lancedb

            database = lancedb.connect(folder, session=lancedb.Session(*_CACHE_BYTES))
            self._table: Any = (
                database.open_table(_NAME)
                if create_with_dimensions is None
                else database.create_table(_NAME, schema=_schema(create_with_dimensions))
            )

    def size(self) -> int:
        with self._translated_errors():
            return int(self._table.count_rows())

    def add(self, chunks: Sequence[int], vectors: NDArray[np.float32]) -> None:
        import pyarrow

        # A zero vector should match nothing, but by L2 distance it is fairly near everything.
        kept = vectors.any(axis=1)
        padded = _padded(vectors[kept])
        column = pyarrow.FixedSizeListArray.from_arrays(padded.ravel(), padded.shape[1])
        rows = pyarrow.table([np.array(chunks)[kept], column], schema=_schema(padded.shape[1]))
        with self._translated_errors():
            self._table.add(rows)

    def train(self, size: int) -> None:
        from lancedb.index import IvfRq

        config = IvfRq("l2", _partitions(size), num_bits=_BITS, max_iterations=15, sample_rate=64)
        with self._translated_errors():
            self._table.create_index("vector", config=config)

    def compact(self) -> None:
        """Merge small files, and bring rows added since training into the index.

        Lance also splits each partition that has outgrown the rest. It then looks for the new ones
        in the old index, and warns "skip loading it". No vector is lost.
        """
        with self._translated_errors():
            self._table.optimize(
                cleanup_older_than=_KEEP_OLD_VERSIONS,
                compaction_options={"target_rows_per_fragment": ROWS_PER_FILE},
            )

    def verify(self) -> None:
        with self._translated_errors():
            probe = np.ones(self._table.schema.field("vector").type.list_size, np.float32)
            self._table.search(probe).bypass_vector_index().limit(1).to_arrow()
            self._table.search(probe).nprobes(_partitions(self.size())).limit(1).to_arrow()

    def chunks(self) -> NDArray[np.int64]:
        with self._translated_errors():
            return self._read_keys()[1]

    def nearest(self, query: NDArray[np.float32], limit: int) -> NDArray[np.int64]:
        """Return chunk keys, nearest first. For unit vectors, L2 ranks as cosine does."""
        with self._translated_errors():
            row_ids, chunks = self._keys = self._keys or self._read_keys()
            search = self._table.search(_padded(query), vector_column_name="vector").limit(limit)
            found = search.select(["_distance"]).with_row_id(True).to_arrow()["_rowid"]
            nearest: NDArray[np.int64] = chunks[row_ids.searchsorted(np.asarray(found))]
            return nearest

    def _read_keys(self) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
        """Return sorted row ids and their chunk keys, so that a search need read only the index."""
        rows = self._table.search().select(["chunk"]).with_row_id(True).limit(None).to_arrow()
        order = np.argsort(row_ids := np.asarray(rows["_rowid"]))
        return row_ids[order], np.asarray(rows["chunk"])[order]

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # LanceDB raises assorted built-in errors.
            cause = str(error).partition("\n")[0][:200]
            raise VectorIndexError(
                f"The vector index in {self._folder} cannot be used ({cause}). "
                "`harkback optimize` rebuilds it."
            ) from error


def _partitions(size: int) -> int:
    return max(1, math.isqrt(size) // 2)


def _padded(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Pad with zeros, which change no distance, to the multiple of eight that RaBitQ needs."""
    if missing := -vectors.shape[-1] % 8:
        return np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(0, missing)])
    return vectors


def _schema(dimensions: int) -> Any:
    import pyarrow

    vector = pyarrow.list_(pyarrow.float32(), dimensions + -dimensions % 8)
    return pyarrow.schema({"chunk": pyarrow.int64(), "vector": vector})
