"""The stored and pending vectors, the embedder that makes them, and their index's state."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from harkback.storage.database import KEYS, Transaction, key_list
from harkback.storage.selection import Sql
from harkback.storage.tables.chunks import joined_to_record
from harkback.storage.tables.spaces import Space

_STORED = np.dtype("<f4")
_STREAM_BATCH = 512


@dataclass(frozen=True)
class EmbedderRow:
    name: str
    revision: str | None
    dimensions: int | None
    loadable: bool
    generation: int = 0

    def __str__(self) -> str:
        revision = f"@{self.revision}" if self.revision else ""
        size = f" ({self.dimensions} dimensions)" if self.dimensions else ""
        return f"{self.name}{revision}{size}"


def read_embedder(tx: Transaction) -> EmbedderRow:
    (row,) = tx.rows("SELECT name, revision, dimensions, loadable, generation FROM embedder")
    return EmbedderRow(row[0], row[1], row[2], bool(row[3]), row[4])


def write_embedder(tx: Transaction, embedder: EmbedderRow) -> None:
    # Update in place, since the writers of two spaces may both fill in the dimensions.
    columns, values = "name, revision, dimensions, loadable, generation", astuple(embedder)
    if not tx.rows(f"UPDATE embedder SET ({columns}) = (?, ?, ?, ?, ?) RETURNING name", *values):
        tx.run(f"INSERT INTO embedder ({columns}) VALUES (?, ?, ?, ?, ?)", *values)


def discard_all_vectors(tx: Transaction) -> None:
    tx.run(
        "INSERT INTO pending_vectors (chunk, space, at) SELECT v.chunk, v.space, r.at "
        f"FROM vectors v {joined_to_record('v.chunk')}"
    )
    tx.run("DELETE FROM vectors")
    tx.run("UPDATE spaces SET epoch = epoch + 1, change = change + 1")


def queue_vectors(tx: Transaction, space: Space, chunks: Sequence[tuple[int, int]]) -> None:
    """Queue chunks for embedding, given as (chunk key, its record's time)."""
    tx.load("pending_vectors", ("space", "chunk", "at"), [(space.key, *chunk) for chunk in chunks])


def newest_pending(tx: Transaction, space: Space, limit: int) -> list[int]:
    return tx.column(
        "SELECT chunk FROM pending_vectors WHERE space = ? ORDER BY at DESC, chunk DESC LIMIT ?",
        *(space.key, limit),
    )


def count_pending(tx: Transaction, space: Space, where: Sql | None = None) -> int:
    if where is None:
        return int(tx.value("SELECT count(*) FROM pending_vectors WHERE space = ?", space.key))
    return int(
        tx.value(
            f"SELECT count(*) FROM pending_vectors p {joined_to_record('p.chunk')} "
            f"AND p.space = ? AND {where.text}",
            *(space.key, *where.parameters),
        )
    )


def count_vectors(tx: Transaction, space: Space, after: int = 0) -> int:
    return int(
        tx.value("SELECT count(*) FROM vectors WHERE space = ? AND change > ?", space.key, after)
    )


def save_vectors(
    tx: Transaction, space: Space, chunks: Sequence[int], vectors: NDArray[np.float32]
) -> int:
    """Save the vectors of the chunks that are still pending, and return how many that is.

    Another process may have embedded or erased some of the chunks meanwhile.
    """
    take = f"DELETE FROM pending_vectors WHERE chunk IN (SELECT k.value FROM {KEYS})"
    waiting = set(tx.column(f"{take} RETURNING chunk", key_list(chunks)))
    tx.load(
        "vectors",
        ("chunk", "space", "change", "vector"),
        [
            (chunk, space.key, space.change, vector.astype(_STORED).tobytes())
            for chunk, vector in sorted(zip(chunks, vectors, strict=True), key=lambda pair: pair[0])
            if chunk in waiting
        ],
    )
    return len(waiting)


def load_vectors(tx: Transaction, chunks: Iterable[int]) -> tuple[list[int], NDArray[np.float32]]:
    """Return the chunks that have a vector, in any order, and their vectors."""
    batches = list(stream_vectors(tx, np.fromiter(chunks, np.int64)))
    if not batches:
        return [], np.empty((0, 0), np.float32)
    keys, vectors = zip(*batches, strict=True)
    return np.concatenate(keys).tolist(), np.concatenate(vectors)


def stream_vectors(
    tx: Transaction, chunks: NDArray[np.int64]
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.float32]]]:
    """Yield (chunks, vectors) in batches. A batch is one SQL row, as each row retakes the GIL."""
    joined = f"{tx.JOINED_INTEGERS.format('v.chunk')}, {tx.JOINED_BYTES.format('v.vector')}"
    for start in range(0, len(chunks), _STREAM_BATCH):
        ((keys, packed),) = tx.rows(
            f"SELECT {joined} FROM {KEYS} CROSS JOIN vectors v WHERE v.chunk = k.value",
            key_list(chunks[start : start + _STREAM_BATCH].tolist()),
        )
        if keys:
            found = np.fromstring(keys, np.int64, sep=",")
            yield found, np.frombuffer(packed, _STORED).reshape(len(found), -1)


def unpack(blobs: Sequence[bytes]) -> NDArray[np.float32]:
    width = len(blobs[0]) // _STORED.itemsize if blobs else 0
    return np.frombuffer(b"".join(blobs), _STORED).reshape(len(blobs), width)


@dataclass(frozen=True)
class IndexState:
    """How up to date a space's vector index is. It is kept in SQL, so it never outruns the data."""

    epoch: int
    serial: int = 0
    watermark: int = 0
    size: int = 0
    trained_size: int = 0


def read_index_state(tx: Transaction, space: Space) -> IndexState:
    rows = tx.rows(
        "SELECT epoch, serial, watermark, size, trained_size FROM vector_indexes "
        "WHERE space = ? AND epoch = ?",
        *(space.key, space.epoch),
    )
    return IndexState(*rows[0]) if rows else IndexState(space.epoch)


def write_index_state(tx: Transaction, space: Space, state: IndexState) -> None:
    tx.run("DELETE FROM vector_indexes WHERE space = ?", space.key)
    tx.run("INSERT INTO vector_indexes VALUES (?, ?, ?, ?, ?, ?)", space.key, *astuple(state))
