"""The block that `context` and `profile` return, and its budget."""

from collections.abc import Callable
from typing import Any

from harkback.core import validation
from harkback.core.tokens import estimate_tokens
from harkback.errors import InvalidInputError

_MAX_TOKENS = 1_000_000


class Context(str):
    """A string of quoted records for a prompt. Empty if nothing is relevant, or nothing fits."""

    ids: list[str]
    """The ids of the records quoted, in order."""
    relevance: float
    """How likely the hits are to help, on the scale of `min_relevance`."""
    notes: list[str]
    """Reasons why the block may be incomplete."""

    def to_dict(self) -> dict[str, Any]:
        """Return the text and the attributes as plain JSON values."""
        return {
            "text": str(self),
            "ids": self.ids,
            "relevance": self.relevance,
            "notes": self.notes,
        }


class Budget:
    def __init__(
        self, max_tokens: object, count_tokens: Callable[[str], int] | None = None
    ) -> None:
        self.tokens = validation.whole_number(max_tokens, "max_tokens", 0, _MAX_TOKENS)
        self._count = estimate_tokens if count_tokens is None else count_tokens
        if not callable(self._count):
            raise InvalidInputError(
                "count_tokens must be a function from a text to its tokens' count."
            )

    def count(self, text: str) -> int:
        return validation.whole_number(self._count(text), "The result of count_tokens", 0, 2**62)

    def fits(self, text: str) -> bool:
        return self.count(text) <= self.tokens

    def share(self, share: float) -> "Budget":
        return Budget(int(share * self.tokens), self._count)
