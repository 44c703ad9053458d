"""A small scope's records, chunks, terms and vectors: loaded from SQL, and updated in place."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from harkback.indexes.columns.segment import NEVER
from harkback.indexes.keyword.bm25 import Postings
from harkback.retrieval.pool import CHUNK, NO_ROW, RECORD, SEGMENT_LENGTH, Pool
from harkback.storage import Transaction
from harkback.storage.database import Row
from harkback.storage.tables.ranking import RankingRow, load_for_ranking
from harkback.storage.tables.vectors import load_vectors

_LOAD_BATCH = 2000


class Growing:
    """An array with spare capacity, so that appending is cheap. `rows` is the part in use."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer = np.zeros(0, dtype)
        self.rows: NDArray[Any] = self._buffer

    def extend_to(self, size: int) -> None:
        """Grow to `size` rows, filling with zeros."""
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


class LoadedPool:
    """Records and their chunks. Rows are only added: a superseded one is marked as not current."""

    def __init__(self) -> None:
        self.postings = Postings()
        self.chunk_terms: list[str] = []
        self.row_of_version: dict[int, int] = {}
        self.authors: dict[str | None, int] = {}
        self.pending: dict[int, int] = {}  # From a chunk's key to its row.
        self._records = Growing(RECORD)
        self._chunks = Growing(CHUNK)
        self._vectors: Growing | None = None
        self._place_of_message: dict[int, tuple[int, int]] = {}
        self._message_at: dict[tuple[int, int], int] = {}
        self._segments: dict[tuple[int, int], int] = {}
        self._term_bytes = 0

    @property
    def records(self) -> NDArray[Any]:
        return self._records.rows

    @property
    def chunks(self) -> NDArray[Any]:
        return self._chunks.rows

    @property
    def vectors(self) -> NDArray[np.float32] | None:
        """A row for each chunk, zero where it has no vector. None while no chunk has one."""
        return None if self._vectors is None else self._vectors.rows

    @property
    def nbytes(self) -> int:
        python_objects = 500 * len(self.records) + 60 * len(self.chunks) + self._term_bytes
        arrays = (self._records, self._chunks, self._vectors, self.postings)
        return python_objects + sum(array.nbytes for array in arrays if array is not None)

    def for_ranking(self) -> Pool:
        vectors_of = None if self.vectors is None else self.vectors.__getitem__
        return Pool(self.records, self.chunks, vectors_of, self.authors)

    def add(self, tx: Transaction, versions: Iterable[int]) -> None:
        """Load these versions, or mark them current again if they are here already."""
        fresh = []
        for version in sorted(set(versions)):
            if (row := self.row_of_version.get(version)) is None:
                fresh.append(version)
            else:
                self.records["current"][row] = True
                self._link([row])
        for start in range(0, len(fresh), _LOAD_BATCH):
            self._load(tx, fresh[start : start + _LOAD_BATCH])

    def retire(self, versions: Sequence[int]) -> None:
        rows = [self.row_of_version[v] for v in versions if v in self.row_of_version]
        self.records["current"][rows] = False

    def erase(self, versions: Sequence[int]) -> None:
        """Retire versions for good, and drop their terms and vectors."""
        self.retire(versions)
        for row in (self.row_of_version.pop(v) for v in versions if v in self.row_of_version):
            first, count = self.records[["first_chunk", "chunks"]][row].tolist()
            for chunk in range(first, first + count):
                self.postings.remove(chunk, self.chunk_terms[chunk].split())
                self.chunk_terms[chunk] = ""
            if self.vectors is not None:
                self.vectors[first : first + count] = 0

    def receive_vectors(self, tx: Transaction, arrived: Sequence[int]) -> None:
        row_of_chunk = {key: self.pending.pop(key) for key in arrived if key in self.pending}
        self.chunks["pending"][list(row_of_chunk.values())] = False
        self._load_vectors(tx, row_of_chunk)

    def _load(self, tx: Transaction, versions: list[int]) -> None:
        records: list[Row] = []
        chunks: list[Row] = []
        embedded: dict[int, int] = {}
        first_row, next_chunk = len(self.records), len(self.chunks)
        loaded = load_for_ranking(tx, versions)
        for row, (record, its_chunks) in enumerate(loaded, first_row):
            records.append(self._record(row, record, next_chunk, len(its_chunks)))
            for key, start, stop, length, is_pending, terms in its_chunks:
                (self.pending if is_pending else embedded)[key] = next_chunk
                chunks.append((key, row, start, stop, length, is_pending, False))
                next_chunk += 1
                self._index(terms)
        self._records.append(records)
        self._chunks.append(chunks)
        self._link(range(first_row, len(self.records)))
        self._load_vectors(tx, embedded)

    def _record(self, row: int, record: RankingRow, first_chunk: int, chunk_count: int) -> Row:
        self.row_of_version[record.version] = segment = row
        if record.kind == "message":
            self._place_of_message[row] = record.session, record.position
            segment = self._segments.setdefault(
                (record.session, record.position // SEGMENT_LENGTH), row
            )
        author = self.authors.setdefault(record.author, len(self.authors))
        return (
            *(record.version, record.at, NEVER if record.expires_at is None else record.expires_at),
            *(segment, author, NO_ROW, NO_ROW, first_chunk, chunk_count, record.length),
            *(record.checksum, hash((record.checksum, record.length, author)), record.weight),
            *(record.role not in ("user", None), record.role == "tool"),
            *(bool(record.is_question), record.kind == "memory", True),
        )

    def _index(self, terms: str) -> None:
        self.chunk_terms.append(terms)
        self._term_bytes += len(terms)
        self.postings.add(terms.split())

    def _link(self, rows: Iterable[int]) -> None:
        """Link each of these messages to its neighbours, replacing any older version."""
        previous, following = self.records["previous"], self.records["next"]
        for row in rows:
            if (place := self._place_of_message.get(row)) is None:
                continue
            self._message_at[place] = row
            if (before := self._message_at.get((place[0], place[1] - 1))) is not None:
                previous[row], following[before] = before, row
            if (after := self._message_at.get((place[0], place[1] + 1))) is not None:
                following[row], previous[after] = after, row

    def _load_vectors(self, tx: Transaction, row_of_chunk: dict[int, int]) -> None:
        keys, vectors = load_vectors(tx, row_of_chunk)
        if keys and self._vectors is None:
            self._vectors = Growing((np.float32, vectors.shape[1:]))
        if self._vectors is not None:
            self._vectors.extend_to(len(self.chunks))
            if rows := [row_of_chunk[key] for key in keys]:
                self._vectors.rows[rows] = vectors
                self.chunks["embedded"][rows] = True
