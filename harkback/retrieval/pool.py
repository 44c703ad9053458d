"""The records that one recall ranks, as arrays: a whole cached scope, or gathered candidates."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from harkback.indexes.bm25 import Postings
from harkback.storage.database import Row, Transaction
from harkback.storage.ranking_rows import RankingRow, load_for_ranking
from harkback.storage.vectors import load_vectors

NO_ROW = -1
NEVER = np.iinfo(np.int64).max
_LOAD_BATCH = 2000
# Session credit is shared by at most this many messages, or an endless chat would get it all.
_STRETCH = 100


_RECORD = np.dtype(
    [
        ("version", np.int64),
        ("at", np.int64),
        ("expires_at", np.int64),
        ("stretch", np.intp),  # Messages that are close in one session share this number.
        ("author", np.intp),
        ("previous", np.intp),  # The rows of the messages on either side, or NO_ROW.
        ("next", np.intp),
        ("first_chunk", np.intp),  # A record's chunks are consecutive, and it has at least one.
        ("chunks", np.intp),
        ("length", np.int64),
        ("weight", np.float64),
        ("by_machine", np.bool_),
        ("is_question", np.bool_),
        ("current", np.bool_),
    ],
    align=True,
)
_CHUNK = np.dtype(
    [
        ("record", np.intp),
        ("start", np.int32),
        ("stop", np.int32),
        ("terms", np.int32),
        ("embedded", np.bool_),
    ],
    align=True,
)


class _Growing:
    """An array that is cheap to append to."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer = np.zeros(0, dtype)
        self.rows: NDArray[Any] = self._buffer

    def extend_to(self, size: int) -> None:
        if size > len(self._buffer):
            shape = (max(size, len(self._buffer) * 3 // 2), *self._buffer.shape[1:])
            self._buffer = np.zeros(shape, self._buffer.dtype)
            self._buffer[: len(self.rows)] = self.rows
        self.rows = self._buffer[:size]

    def append(self, rows: list[tuple[Any, ...]]) -> None:
        start = len(self.rows)
        self.extend_to(start + len(rows))
        self.rows[start:] = np.array(rows, self.rows.dtype)

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes


class Pool:
    """Rows are only ever added. One that stops being current stays, marked as such."""

    def __init__(self, only_terms: Iterable[str] | None = None) -> None:
        """A pool that serves a single query need index `only_terms`."""
        self._only_terms = None if only_terms is None else frozenset(only_terms)
        self.postings = Postings()
        self.chunk_terms: list[str] = []
        self.row_of_version: dict[int, int] = {}
        self.authors: dict[str | None, int] = {}
        self.pending: dict[int, int] = {}  # From a chunk's key to its row.
        self._records = _Growing(_RECORD)
        self._chunks = _Growing(_CHUNK)
        self._vectors: _Growing | None = None
        self._place_of_message: dict[int, tuple[int, int]] = {}
        self._message_at: dict[tuple[int, int], int] = {}
        self._stretches: dict[tuple[int, int], int] = {}
        self._term_bytes = 0

    @property
    def records(self) -> NDArray[Any]:
        return self._records.rows

    @property
    def chunks(self) -> NDArray[Any]:
        return self._chunks.rows

    @property
    def vectors(self) -> NDArray[np.float32] | None:
        """A row for each chunk, zero where it has no vector. None until one has."""
        return None if self._vectors is None else self._vectors.rows

    @property
    def nbytes(self) -> int:
        python_objects = 500 * len(self.records) + 60 * len(self.chunks) + self._term_bytes
        arrays = (self._records, self._chunks, self._vectors, self.postings)
        return python_objects + sum(array.nbytes for array in arrays if array is not None)

    def add(self, tx: Transaction, versions: Sequence[int], *, with_vectors: bool = True) -> None:
        """Load these versions, or mark them current again if they are here already."""
        fresh = []
        for version in sorted(set(versions)):
            if (row := self.row_of_version.get(version)) is None:
                fresh.append(version)
            else:
                self.records["current"][row] = True
                self._link([row])
        for start in range(0, len(fresh), _LOAD_BATCH):
            self._load(tx, fresh[start : start + _LOAD_BATCH], with_vectors)

    def retire(self, versions: Sequence[int]) -> None:
        rows = [self.row_of_version[v] for v in versions if v in self.row_of_version]
        self.records["current"][rows] = False

    def receive_vectors(self, tx: Transaction, arrived: Sequence[int]) -> None:
        self._load_vectors(
            tx, {key: self.pending.pop(key) for key in arrived if key in self.pending}
        )

    def _load(self, tx: Transaction, versions: list[int], with_vectors: bool) -> None:
        records: list[Row] = []
        chunks: list[Row] = []
        embedded: dict[int, int] = {}
        first_row = len(self.records)
        for row, (record, its_chunks) in enumerate(load_for_ranking(tx, versions), first_row):
            records.append(self._record(row, record, len(its_chunks)))
            for key, start, stop, terms, is_pending in its_chunks:
                (self.pending if is_pending else embedded)[key] = len(self.chunk_terms)
                chunks.append((row, start, stop, self._index(terms), False))
        self._records.append(records)
        self._chunks.append(chunks)
        self._link(range(first_row, len(self.records)))
        self._load_vectors(tx, embedded if with_vectors else {})

    def _record(self, row: int, record: RankingRow, chunk_count: int) -> Row:
        self.row_of_version[record.version] = stretch = row
        if record.kind == "message":
            self._place_of_message[row] = record.session, record.position
            stretch = self._stretches.setdefault((record.session, record.position // _STRETCH), row)
        return (
            *(record.version, record.at, NEVER if record.expires_at is None else record.expires_at),
            *(stretch, self.authors.setdefault(record.author, len(self.authors)), NO_ROW, NO_ROW),
            *(len(self.chunk_terms), chunk_count, record.length, record.weight),
            *(record.role not in ("user", None), bool(record.is_question), True),
        )

    def _index(self, terms: str) -> int:
        self.chunk_terms.append(terms)
        self._term_bytes += len(terms)
        split = terms.split()
        wanted = self._only_terms
        self.postings.add(split if wanted is None else list(filter(wanted.__contains__, split)))
        return len(split)

    def _link(self, rows: Iterable[int]) -> None:
        """Join each of these messages to those beside it, displacing any older version."""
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
            self._vectors = _Growing((np.float32, vectors.shape[1:]))
        if self._vectors is not None:
            self._vectors.extend_to(len(self.chunks))
            if rows := [row_of_chunk[key] for key in keys]:
                self._vectors.rows[rows] = vectors
                self.chunks["embedded"][rows] = True
