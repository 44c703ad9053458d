"""What recall returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from harkback.memory.results import Record, Result


@dataclass(frozen=True, kw_only=True)
class LegScore(Result):
    """How the keyword or the vector leg saw a record."""

    rank: int | None
    """From 1. None if the leg did not place it high enough to count."""
    raw: float | None
    """BM25 or cosine. None for a record without a vector."""
    match: float
    """`raw`, scaled against the scope. The leg ranks by this plus the boosts."""
    boosts: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Explanation(Result):
    """Where a hit's score came from."""

    legs: dict[str, LegScore]
    fused: float
    adjustments: dict[str, float]
    """What each later step added to `fused`, or took from it, to give the hit's score."""


@dataclass(frozen=True, kw_only=True)
class Hit(Record):
    """A recalled record."""

    score: float
    """Higher is better. It orders one recall's hits, and means nothing across recalls."""
    snippet: str
    explanation: Explanation | None = None
    """Set when recall is asked to `explain`."""

    __hash__ = Record.__hash__


class Hits(list[Hit]):
    """Hits, best first, and `notes` on why the answer may be partial."""

    def __init__(self, hits: Iterable[Hit] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.notes = list(notes)

    def to_dict(self) -> dict[str, Any]:
        return {"hits": [hit.to_dict() for hit in self], "notes": self.notes}
