"""The first stage of recall: gather, score, fuse, and load the best from SQL."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from harkback.indexes.vector_feeder import VectorFeeder
from harkback.indexes.vector_index import VectorIndex
from harkback.retrieval.fusion import best_first, reciprocal_rank_fusion
from harkback.retrieval.gathering import Gathered, gather_candidates, gather_scope
from harkback.retrieval.pool import Pool
from harkback.retrieval.request import Request
from harkback.retrieval.scope_cache import ScopeCache
from harkback.retrieval.scoring import score_legs
from harkback.storage.database import Database, Transaction
from harkback.storage.records import RecordRow, load_versions
from harkback.storage.spaces import Space, read_space
from harkback.storage.vectors import read_embedder


class StaleQueryVector(Exception):  # noqa: N818
    """Another process changed the embedder after the query was embedded."""


@dataclass
class Found:
    record: RecordRow
    score: float
    chunk: tuple[int, int]


class Retriever:
    def __init__(self, database: Database, space: str, *, always_large: bool) -> None:
        self._database = database
        self._space = space
        self._cache = ScopeCache(hold_pools=not always_large)
        self._index = VectorIndex(database.path.parent)
        self.feeder = VectorFeeder(database, space)

    def search(self, request: Request, generation: int) -> tuple[list[Found], Gathered]:
        with self._gathered(request, generation) as (tx, space, gathered):
            records = gathered.pool.records
            if not len(records):
                return [], gathered
            legs = score_legs(gathered, request)
            depth = max(200, request.k)
            orders = [best_first(leg.scores, leg.ranked, depth, records["version"]) for leg in legs]
            fused = reciprocal_rank_fusion(orders, len(records))
            rows = best_first(fused, fused > 0, request.k, records["version"])
            loaded = load_versions(
                tx, records["version"][rows].tolist(), request.scope.visible(space)
            )
            found = []
            for row in rows:
                first = records["first_chunk"][row]
                chunk = gathered.pool.chunks[
                    first + np.argmax(legs[0].by_chunk[first : first + records["chunks"][row]])
                ]
                found.append(
                    Found(
                        loaded[records["version"][row]],
                        float(fused[row]),
                        (int(chunk["start"]), int(chunk["stop"])),
                    )
                )
            return found, gathered

    def close(self) -> None:
        self.feeder.close()
        self._index.close()
        self._cache.clear()

    @contextmanager
    def _gathered(
        self, request: Request, generation: int
    ) -> Iterator[tuple[Transaction, Space, Gathered]]:
        entry = self._cache.entry(request.scope)
        with ExitStack() as holding_entry:
            holding_entry.enter_context(entry.lock)
            with self._database.read() as tx:
                space = read_space(tx, self._space)
                if request.vector is not None and read_embedder(tx).generation != generation:
                    raise StaleQueryVector
                size_before = entry.nbytes
                content = entry.caught_up(tx, space)
                if entry.nbytes != size_before:
                    self._cache.trim()
                if isinstance(content, Pool):
                    yield tx, space, gather_scope(tx, space, content, request)
                    return
                holding_entry.close()  # Candidates are this call's own, so others need not wait.
                gathered = gather_candidates(tx, space, content, self._index, request)
                yield tx, space, gathered
        if request.vector is not None:
            self.feeder.feed_in_background(damaged=gathered.index_damage is not None)
