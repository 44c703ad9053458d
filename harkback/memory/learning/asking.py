"""Ask a model about batches of messages, within a budget, and tell its faults from theirs."""

from collections import Counter
from collections.abc import Sequence

from harkback.core.tokens import estimate_tokens
from harkback.errors import ModelError
from harkback.memory.learning import protocol
from harkback.memory.learning.protocol import MalformedReplyError, Proposal, Request
from harkback.models.chat import ChatModel

# The budget must leave about one fact's worth for the reply to each message.
_REPLY_TOKENS = 120
# After this many malformed replies and no good one, the model is tried on a plain sample.
_SUSPICIOUS = 8
_SAMPLE = protocol.request([{"text": "I live in Lisbon."}], [])


class StopError(Exception):
    """The run ends early, for the reason given."""


class Asker:
    def __init__(self, model: ChatModel | None, budget: int) -> None:
        """With no model, it only counts tokens, and has no budget."""
        self._model, self._budget = model, budget
        self._has_worked = False
        self._faults = Counter[str]()
        self.tokens = 0

    @property
    def notes(self) -> list[str]:
        return [f"{fault} Times: {count}." for fault, count in self._faults.items()]

    def can_afford(self, request: Request, messages: int) -> bool:
        needed = _cost(request) + _REPLY_TOKENS * (messages + 1)
        return self._model is None or self.tokens + needed <= self._budget

    def proposals(self, request: Request, messages: int) -> list[Proposal] | None:
        """Return None if the model gives two malformed replies, or fails on just this request."""
        asked = request
        for _ in range(2):
            if not self.can_afford(asked, messages):
                raise StopError(
                    f"The next request does not fit the budget of {self._budget:,} tokens."
                )
            try:
                return self._ask(asked)
            except MalformedReplyError as error:
                self._faults[f"The model gave a malformed reply: {error}."] += 1
                asked = protocol.corrected(request, error)
            except ModelError as error:
                self._try_the_sample()  # Raises if it is the model, such as a server that is down.
                self._faults[str(error)] += 1
                return None
        if not self._has_worked and self._faults.total() >= _SUSPICIOUS:
            self._try_the_sample()
        return None

    def _try_the_sample(self) -> None:
        try:
            self._ask(_SAMPLE)
        except MalformedReplyError:
            raise StopError("The model gives no usable reply, even to a plain sample.") from None

    def _ask(self, request: Request) -> list[Proposal]:
        self.tokens += _cost(request)
        if self._model is None:
            return []
        self.tokens += estimate_tokens(reply := self._model(request))
        proposed = protocol.proposals(reply)
        self._has_worked = True
        return proposed


def _cost(request: Sequence[dict[str, str]]) -> int:
    return sum(estimate_tokens(message["content"]) for message in request)
