"""Where a hit's score came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from harkback.core.results import Record
from harkback.retrieval.query.cues import Cues
from harkback.retrieval.ranking.duplicates import Candidate
from harkback.retrieval.request import Request
from harkback.storage.tables.records import RecordRow


@dataclass(frozen=True, kw_only=True)
class LegScore:
    """How the keyword or the vector leg saw a record."""

    rank: int | None
    """From 1. None if the leg did not place it high enough to count."""
    raw: float | None
    """BM25 or cosine. None for a record without a vector."""
    match: float
    """`raw`, in standard deviations of the scope. The leg ranks by this plus the boosts."""
    boosts: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    legs: dict[str, LegScore]
    fused: float
    adjustments: dict[str, float]
    """What each later step added to `fused`, or took from it, to give the hit's score."""


@dataclass(frozen=True)
class LoadOptions:
    """What the caller wants beyond the records, as each costs time."""

    count: int
    neighbours: int = 0
    """How many messages to load on each side of a hit."""
    explain: bool = False
    explain_version: int | None = None


@dataclass(slots=True)
class RankedRecord:
    """A ranked record. It holds nothing that a later write could change."""

    record: RecordRow
    score: float
    chunk: tuple[int, int]
    candidate: Candidate
    explanation: Explanation | None
    before: Sequence[RecordRow] = ()
    """This and `after` are unbroken runs, nearest first."""
    after: Sequence[RecordRow] = ()


@dataclass
class SearchResult:
    found: list[RankedRecord]
    notes: list[str]
    term_weights: dict[str, float]
    """The IDF of each of the query's terms."""
    scope_chunks: int
    cues: Cues
    request: Request
    """As it was run: with its vector, or changed to keywords for want of one."""
    asked_for: Explanation | None = None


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
