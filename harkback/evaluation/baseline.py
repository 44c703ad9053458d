"""Textbook hybrid search, as a baseline that shows what Harkback's own ranking adds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rank_bm25 import BM25Okapi

from harkback.evaluation.benchmark import Turn
from harkback.indexes.text.passages import passage, passages
from harkback.models.protocols import Embedder

_RRF_CONSTANT = 60  # Cormack, Clarke and Büttcher 2009.


class Baseline:
    """Reciprocal rank fusion of rank-bm25 (on lower-cased words) and each record's best cosine.

    Ranks start at 1, a record that BM25 does not score has no rank in that leg, and ties go to the
    earlier record. It embeds the same passages as a store, so only the ranking differs.
    """

    def __init__(self, turns: Sequence[Turn], embedder: Embedder) -> None:
        self._embedder = embedder
        texts = [passage(turn.text, turn.author, turn.title) for turn in turns]
        self._bm25 = BM25Okapi([text.lower().split() for text in texts])
        chunks = [passages(turn.text, turn.author, turn.title) for turn in turns]
        self._first_chunks = np.cumsum([0, *map(len, chunks[:-1])])
        self._vectors = _normalise(embedder.embed_documents([text for c in chunks for text in c]))

    def search(self, query: str, k: int) -> list[int]:
        """Return the positions of the best k turns, best first."""
        keyword = self._bm25.get_scores(query.lower().split())
        cosines = self._vectors @ _normalise(self._embedder.embed_query(query))
        vector = np.maximum.reduceat(cosines, self._first_chunks)
        fused = np.zeros(len(vector))
        by_keyword = _order(keyword)
        for leg in (by_keyword[keyword[by_keyword] != 0], _order(vector)):
            fused[leg] += 1 / (_RRF_CONSTANT + np.arange(1, len(leg) + 1))
        return [int(position) for position in _order(fused)[:k]]


def _order(scores: NDArray[Any]) -> NDArray[np.intp]:
    return np.argsort(-scores, kind="stable")


def _normalise(vectors: ArrayLike) -> NDArray[np.float32]:
    array = np.asarray(vectors, np.float32)
    lengths = np.linalg.norm(array, axis=-1, keepdims=True)
    return np.asarray(array / np.maximum(lengths, 1e-12), np.float32)
