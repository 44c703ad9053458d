"""LanceDB's own hybrid search, set up as its page "Performance Tips and Best Practices" advises."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow
from lancedb.index import FTS, Bitmap, BTree, IvfHnswSq, IvfPq, IvfRq, IvfSq

from eval.speed.shapes import K, Query, Record
from eval.speed.vectors import Precomputed

VECTOR_INDEXES: dict[str, Any] = {"pq": IvfPq, "rq": IvfRq, "sq": IvfSq, "hnsw": IvfHnswSq}

_TABLE = "records"
_BATCH, _SCAN = 100_000, 20_000
_DISTANCE = "dot"  # The quickest, and right for vectors of unit length.
_COLUMNS = {
    "user": pyarrow.string(),
    "session": pyarrow.string(),
    "text": pyarrow.string(),
    "role": pyarrow.string(),
    "at": pyarrow.int64(),
}


class LanceHybrid:
    def __init__(self, folder: Path, embedder: Precomputed, *, use_index: bool = True) -> None:
        self._embedder, self._use_index = embedder, use_index
        database = lancedb.connect(folder)
        self._table: Any = (
            database.open_table(_TABLE)
            if any(folder.iterdir())
            else database.create_table(_TABLE, schema=_schema(embedder.dimensions))
        )

    @classmethod
    def build(
        cls, folder: Path, records: Sequence[Record], embedder: Precomputed, vector_index: str
    ) -> None:
        folder.mkdir()
        self = cls(folder, embedder)
        for start in range(0, len(records), _BATCH):
            self._table.add(self._rows(records[start : start + _BATCH]))
        self._table.create_index("vector", config=VECTOR_INDEXES[vector_index](_DISTANCE))
        self._table.create_index("text", config=FTS())
        self._table.create_index("user", config=Bitmap())
        self._table.create_index("role", config=Bitmap())
        self._table.create_index("at", config=BTree())
        self.optimize()

    def search(self, query: Query) -> list[str]:
        search = (
            self._table.search(query_type="hybrid", vector_column_name="vector", fts_columns="text")
            .vector(self._embedder.embed_query(query.text))
            .text(query.text)
            .distance_type(_DISTANCE)
            .select(list(_COLUMNS))
            .limit(K)
        )
        if condition := _condition(query):
            search = search.where(condition, prefilter=True)
        if not self._use_index:
            search = search.bypass_vector_index()
        return [row["text"] for row in search.to_list()]

    def nearest(self, query: Query, *, exactly: bool) -> list[str]:
        search = self._table.search(self._embedder.embed_query(query.text))
        search = search.distance_type(_DISTANCE).select(["text", "_distance"]).limit(K)
        if exactly:
            search = search.bypass_vector_index()
        return [row["text"] for row in search.to_list()]

    def true_nearest(self, queries: Sequence[Query]) -> list[list[str]]:
        """By one scan for all the queries, which is far quicker than an exact search for each."""
        vectors = np.array([self._embedder.embed_query(query.text) for query in queries])
        best: list[list[tuple[float, str]]] = [[] for _ in queries]
        for batch in self._table.search().select(["text", "vector"]).limit(None).to_batches(_SCAN):
            scores = vectors @ np.asarray(batch["vector"].flatten()).reshape(len(batch), -1).T
            for kept, each in zip(best, scores, strict=True):
                rows = np.argpartition(-each, min(K, len(each)) - 1)[:K]
                kept.extend(zip(each[rows], batch["text"].take(rows).to_pylist(), strict=True))
        return [[text for _, text in sorted(kept, reverse=True)[:K]] for kept in best]

    def _rows(self, records: Sequence[Record]) -> Any:
        passages = [record.passage for record in records]
        dimensions, vectors = self._embedder.dimensions, self._embedder.embed_documents(passages)
        columns = [
            [record.user for record in records],
            [record.session for record in records],
            passages,
            [record.role for record in records],
            [int(record.at.timestamp()) for record in records],
            pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), dimensions),
        ]
        return pyarrow.table(columns, schema=_schema(dimensions))

    def add(self, record: Record) -> None:
        self._table.add(self._rows([record]))

    def optimize(self) -> None:
        self._table.optimize()

    def close(self) -> None:
        self._table = None  # LanceDB has no close; this frees its caches.


def _condition(query: Query) -> str:
    """The values are the benchmark's own names and numbers, never text from a data set."""
    parts = [f"`user` = '{query.prefix}'"] if query.prefix else []
    if query.role:
        parts.append(f"role = '{query.role}'")
    if dates := query.between or query.implied_dates:
        since, until = (int(moment.timestamp()) for moment in dates)
        parts.append(f"`at` BETWEEN {since} AND {until}")
    return " AND ".join(parts)


def _schema(dimensions: int) -> Any:
    return pyarrow.schema({**_COLUMNS, "vector": pyarrow.list_(pyarrow.float32(), dimensions)})
