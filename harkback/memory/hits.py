"""What recall returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from harkback.memory.results import Record
from harkback.retrieval.explanation import Explanation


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
