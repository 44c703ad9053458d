"""The chunks of records: the units that are indexed and embedded."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harkback.storage.database import KEYS, Row, Transaction, key_list
from harkback.storage.selection import Sql
from harkback.storage.tables.spaces import Space, size_in_chunks

_SELECT = f"SELECT c.chunk, c.version, c.start, c.stop, c.terms FROM {KEYS} CROSS JOIN chunks c"


class ChunkRow(NamedTuple):
    chunk: int
    version: int
    start: int
    stop: int
    terms: str


def joined_to_record(chunk_column: str) -> str:
    """Return SQL that joins a column of chunk keys to `records r`. It ends inside the WHERE."""
    return (
        "CROSS JOIN chunks c CROSS JOIN records r "
        f"WHERE c.chunk = {chunk_column} AND r.version = c.version"
    )


def insert_chunks(tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None:
    lengths = [_length(chunk) for chunk in chunks]
    tx.load(
        "chunks",
        ("space", "length", *ChunkRow._fields),
        [(space.key, length, *chunk) for length, chunk in zip(lengths, chunks, strict=True)],
    )
    space.chunks += len(chunks)
    space.terms += sum(lengths)


def _length(chunk: ChunkRow) -> int:
    return chunk.terms.count(" ") + bool(chunk.terms)


def load_chunks(tx: Transaction, keys: Sequence[int]) -> list[ChunkRow]:
    """Return the chunks that exist, in the order of `keys`."""
    found = {row[0]: row for row in tx.rows(f"{_SELECT} WHERE c.chunk = k.value", key_list(keys))}
    return [ChunkRow(*found[key]) for key in keys if key in found]


def chunks_of(tx: Transaction, versions: Iterable[int]) -> list[ChunkRow]:
    rows = tx.rows(f"{_SELECT} WHERE c.version = k.value ORDER BY c.chunk", key_list(versions))
    return [ChunkRow(*row) for row in rows]


def spans_of(tx: Transaction, version: int) -> list[Row]:
    """Return the key, start and stop of each of a version's chunks."""
    return tx.rows("SELECT chunk, start, stop FROM chunks WHERE version = ?", version)


def delete_chunks(tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None:
    """Delete chunks and their vectors."""
    keys = key_list(chunk.chunk for chunk in chunks)
    for table in ("chunks", "vectors", "pending_vectors"):
        tx.run(f"DELETE FROM {table} WHERE chunk IN (SELECT k.value FROM {KEYS})", keys)
    space.chunks -= len(chunks)
    space.terms -= sum(map(_length, chunks))


def size_of(tx: Transaction, where: Sql, limit: int) -> int:
    """Return the `size_in_chunks` of the matching records, reading at most `limit` chunks."""
    ((chunks, terms),) = tx.rows(
        "SELECT count(*), coalesce(sum(length), 0) FROM (SELECT c.length FROM records r "
        f"CROSS JOIN chunks c WHERE c.version = r.version AND {where.text} LIMIT ?) AS counted",
        *(*where.parameters, limit),
    )
    return size_in_chunks(chunks, int(terms))
