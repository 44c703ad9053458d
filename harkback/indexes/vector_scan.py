"""Exact nearest neighbours by reading vectors from SQL: the path that needs no index."""

import numpy as np
from numpy.typing import NDArray

from harkback.storage.chunks import joined_to_record
from harkback.storage.database import Transaction
from harkback.storage.selection import Sql
from harkback.storage.spaces import Space
from harkback.storage.vectors import unpack

_BATCH = 4096


def scan(tx: Transaction, query: NDArray[np.float32], where: Sql, limit: int) -> list[int]:
    """The `limit` nearest versions among those that pass `where`."""
    select = (
        "SELECT c.version, v.vector FROM records r CROSS JOIN chunks c CROSS JOIN vectors v "
        f"WHERE c.version = r.version AND v.chunk = c.chunk AND {where.text}"
    )
    return _nearest(tx, Sql(select, where.parameters), query, limit)


def scan_recent(
    tx: Transaction, space: Space, after: int, query: NDArray[np.float32], where: Sql, limit: int
) -> list[int]:
    """The same, among the vectors that arrived after the change `after`."""
    select = (
        f"SELECT c.version, v.vector FROM vectors v {joined_to_record('v.chunk')} "
        f"AND v.space = ? AND v.change > ? AND {where.text}"
    )
    return _nearest(tx, Sql(select, (space.key, after, *where.parameters)), query, limit)


def _nearest(tx: Transaction, select: Sql, query: NDArray[np.float32], limit: int) -> list[int]:
    versions, cosines = np.empty(0, np.int64), np.empty(0, np.float32)
    for batch in tx.batches(_BATCH, select.text, *select.parameters):
        versions = np.append(versions, [row[0] for row in batch])
        cosines = np.append(cosines, unpack([row[1] for row in batch]) @ query)
        order = np.argsort(-cosines, kind="stable")
        _, best_chunks = np.unique(versions[order], return_index=True)
        keep = order[np.sort(best_chunks)[:limit]]
        versions, cosines = versions[keep], cosines[keep]
    return [int(version) for version in versions]
