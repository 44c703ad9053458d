"""Harkback: memory for LLM agents. The names exported here are its whole public interface."""

from harkback.errors import (
    EmbedderMismatchError,
    HarkbackError,
    InvalidInputError,
    ModelError,
    NotFoundError,
    StoreBusyError,
    StoreError,
)
from harkback.memory.hits import Explanation, Hit, Hits, LegScore
from harkback.memory.results import Record, Stats
from harkback.memory.session import Session
from harkback.memory.store import Store
from harkback.models.protocols import Embedder, Reranker
from harkback.retrieval.request import Ranking

__all__ = [
    "Embedder",
    "EmbedderMismatchError",
    "Explanation",
    "HarkbackError",
    "Hit",
    "Hits",
    "InvalidInputError",
    "LegScore",
    "ModelError",
    "NotFoundError",
    "Ranking",
    "Record",
    "Reranker",
    "Session",
    "Stats",
    "Store",
    "StoreBusyError",
    "StoreError",
]
