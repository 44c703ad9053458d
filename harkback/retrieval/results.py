"""What recall returns, and the records that its stages pass on."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.core.results import Record, record_fields
from harkback.indexes.text.passages import searched_text
from harkback.retrieval.request import Request
from harkback.retrieval.snippets import SNIPPET_LENGTH, snippet
from harkback.storage import RecordRow


@dataclass(frozen=True, kw_only=True)
class LegScore:
    """A record's scores in the keyword or the vector leg."""

    rank: int | None
    """The record's rank in this leg, from 1. None if it was too low to count."""
    raw: float | None
    """The BM25 score or the cosine. None for a record without a vector."""
    match: float
    """`raw`, in standard deviations of the scope. The leg ranks by this plus the boosts."""
    boosts: dict[str, float]
    """What each ranking signal added to `match`."""


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The parts that make up a hit's score."""

    legs: dict[str, LegScore]
    """The scores of the legs that ran: `keyword`, `vector` or both."""
    fused: float
    """The score after fusing the legs."""
    adjustments: dict[str, float]
    """What each later step added to `fused`, or took from it, to give the hit's score."""
    reasons: list[str] = field(default_factory=list)
    """What put the hit where it is, in plain sentences."""


@dataclass(frozen=True, kw_only=True)
class Hit(Record):
    """A recalled record."""

    score: float
    """Higher is better. Scores order one recall's hits, and cannot be compared across recalls."""
    confidence: float = 0.0
    """The estimated chance, from 0 to 1, that the record bears on the query."""
    snippet: str
    """The part of the text that best matches the query."""
    outdated: bool = False
    """Whether a fact that was derived from this message has since been replaced."""
    explanation: Explanation | None = None
    """How the score was made. Set only with `explain=True`."""

    __hash__ = Record.__hash__


class Hits(list[Hit]):
    """A list of hits, best first. Its `notes` say why the result may be incomplete."""

    def __init__(self, hits: Iterable[Hit] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.notes = list(notes)
        self._corrected: list[str] = []  # What the query's misspelt words were read as.

    def to_dict(self) -> dict[str, Any]:
        """Return the hits and notes as plain JSON values."""
        return {"hits": [hit.to_dict() for hit in self], "notes": self.notes}


@dataclass(slots=True)
class Candidate:
    """A record near the top of the fused ranking, described by its best chunk."""

    row: int
    """The record's row in the pool."""
    span: tuple[int, int]
    """The start and stop of its best chunk, in characters."""
    version: int
    score: float
    confidence: float
    discount: float
    """Below 1 if it was rated badly or adds nothing to another, though it bears on the query."""
    recency: tuple[int, int]
    """A sort key that is larger for newer records."""
    wording: list[str]
    """The chunk's terms, in order."""
    terms: frozenset[str]
    holds_query_term: bool
    duplicate_key: Hashable
    """Records are duplicates only if this is equal: their query terms, author, date match..."""
    vector: NDArray[np.float32] | None
    cosine: float
    is_singled_out: bool
    """Whether the query picks it out by a code, or by nothing but an author or a date."""
    replaced_by: list[int]
    """The rows of the later statements that likely replace it, newest first."""
    cluster: int = -1
    """After deduplication, near-duplicates share this number."""


@dataclass(slots=True)
class RankedRecord:
    """A hit as loaded from SQL. It stays valid after the transaction has ended."""

    record: RecordRow
    score: float
    candidate: Candidate
    explanation: Explanation | None
    request: Request
    """The request that found it, as it ran."""
    before: Sequence[RecordRow] = ()
    """The consecutive messages before it, nearest first. `after` has those that follow."""
    after: Sequence[RecordRow] = ()
    replaced_by: Sequence["RankedRecord"] = ()
    """The later statements that likely replace it."""
    perhaps_replaced_by: Sequence["RankedRecord"] = ()
    outdated: Mapping[str, Sequence[RecordRow]] = field(default_factory=dict)
    """The outdated messages among all that were loaded with it, each with the facts to show."""

    @property
    def chunk(self) -> tuple[int, int]:
        """The start and stop of its best chunk, in characters."""
        return self.candidate.span

    def excerpt(self, length: int = SNIPPET_LENGTH) -> str:
        """Return about `length` characters where the record matches best."""
        chunk, said = self.chunk, len(self.record.text)
        # With `file`, what was said about an edit matters more than the code in it.
        if "file" in self.request.filters.values and 0 < said <= chunk[0]:
            chunk = 0, said
        return snippet(searched_text(self.record), chunk, self.request.terms, length)

    def to_hit(self) -> Hit:
        # A frozen dataclass's `__init__` sets each field by a call, which takes far longer.
        hit = object.__new__(Hit)
        vars(hit).update(
            record_fields(self.record),
            score=self.score,
            confidence=self.candidate.confidence,
            snippet=self.excerpt(),
            outdated=self.record.id in self.outdated,
            explanation=self.explanation,
        )
        return hit

    def with_confidence(self, confidence: float) -> "RankedRecord":
        return replace(self, candidate=replace(self.candidate, confidence=confidence))

    def rescored(self, score: float, step: str, reason: str) -> "RankedRecord":
        """Return the hit with the score that a later step gives it, and the reason why."""
        explanation = self.explanation
        if explanation:
            explanation = replace(
                explanation,
                adjustments=explanation.adjustments | {step: score - self.score},
                reasons=[*explanation.reasons, *filter(None, [reason])],
            )
        return replace(self, score=score, explanation=explanation)


@dataclass
class SearchResult:
    request: Request
    """The request as it ran: respelled, with its vector or, if the model failed, by keyword."""
    notes: list[str]
    ranked: list[RankedRecord] = field(default_factory=list)
    explained: Explanation | None = None
    """The explanation for `LoadOptions.explain_version`, if that was a candidate."""
