"""The result of `Store.learn`."""

from dataclasses import dataclass

from harkback.core.kinds import Remembered
from harkback.core.results import Result
from harkback.textio import well_formed

_REFUSED_LENGTH = 300


@dataclass(frozen=True, kw_only=True)
class Refusal(Result):
    """A fact that the model proposed, and that was not kept."""

    text: str
    reason: str


def refusal(text: str, error: Exception) -> Refusal:
    return Refusal(text=well_formed(text[:_REFUSED_LENGTH]), reason=str(error))


@dataclass(frozen=True, kw_only=True)
class Learned(Result):
    """What `Store.learn` did or, in a dry run, would do."""

    facts: list[Remembered]
    """Each fact as it was filed, in order. With the outcome `history`, a later one still holds."""
    refused: list[Refusal]
    messages: int
    """How many messages were read."""
    remaining: int
    """How many the next call will read: those beyond the budget, and those that `failed`."""
    failed: list[str]
    """The ids of the messages for which the model gave no usable reply."""
    tokens: int
    """An estimate of the tokens sent and received."""
    notes: list[str]
    """What went wrong with replies, and why the call stopped early if it did."""
    dry_run: bool
