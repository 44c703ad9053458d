"""Select the newest messages that fit a budget, keeping tool calls with their results."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from harkback.core import validation
from harkback.core.kinds import Message, as_kind
from harkback.core.providers.messages import OPENER
from harkback.core.results import Result
from harkback.core.rows import message_texts
from harkback.core.tokens import estimate_tokens
from harkback.errors import InvalidInputError, shown
from harkback.memory.kinds import chat_formats
from harkback.memory.kinds.tools import Exchange, exchanges
from harkback.storage import RecordRow

# The role and the delimiters that a chat template puts around each message.
_FRAME_TOKENS = 4


@dataclass(frozen=True, kw_only=True)
class Window(Result):
    """Messages to send to a model. Each tool call is directly followed by its result."""

    summary: str | None
    """The summary of compacted messages, if the window reaches back to them."""
    messages: list[Message]
    tokens: int

    @property
    def system(self) -> str:
        """The text of the system messages, which Anthropic takes as its `system` argument."""
        return "\n\n".join(message.text for message in self.messages if message.role == "system")

    # `list[Any]`, because type checkers reject plain dicts where the SDKs expect TypedDicts.
    def to_openai(self) -> list[Any]:
        """Return the `messages` argument for OpenAI's Chat Completions API."""
        return chat_formats.openai_messages(self.summary, self.messages)

    def to_anthropic(self) -> list[Any]:
        """Return the `messages` argument for Anthropic's Messages API. Pass `system` with it."""
        return chat_formats.anthropic_messages(self.summary, self.messages)


class Budget:
    def __init__(
        self, last: object, max_tokens: object, count_tokens: Callable[[str], int] | None
    ) -> None:
        if not (count_tokens is None or callable(count_tokens)):
            raise InvalidInputError(
                f"count_tokens is {shown(count_tokens)}. Pass a function of one string."
            )
        self._last = validation.optional_count(last, "last")
        self._max_tokens = validation.optional_count(max_tokens, "max_tokens")
        self._count_tokens = count_tokens

    def allows(self, messages: int, tokens: int) -> bool:
        limits = ((messages, self._last), (tokens, self._max_tokens))
        return all(limit is None or used <= limit for used, limit in limits)

    def cost_of_text(self, text: str) -> int:
        return _FRAME_TOKENS + self._count(text)

    def cost(self, row: RecordRow) -> int:
        if row.role == "tool" and not row.text.strip():
            return self.cost_of_text(chat_formats.result_text(row.text, row.details["status"]))
        if self._count_tokens is None and row.tokens is not None:
            return _FRAME_TOKENS + row.tokens
        return _FRAME_TOKENS + sum(map(self._count, message_texts(row)))

    def _count(self, text: str) -> int:
        tokens = (self._count_tokens or estimate_tokens)(text)
        return validation.count(tokens, "What count_tokens returned")


def fit_window(newest_first: Iterable[RecordRow], summary: str | None, budget: Budget) -> Window:
    kept: list[tuple[list[RecordRow], int]] = []
    messages = tokens = 0
    for rows in filter(None, map(_answered_part, exchanges(newest_first))):
        cost = sum(map(budget.cost, rows))
        if not budget.allows(messages + len(rows), tokens + cost):
            summary = None
            break
        kept.append((rows, cost))
        messages, tokens = messages + len(rows), tokens + cost
    opening = budget.cost_of_text(chat_formats.summary_text(summary)) if summary else 0
    if not summary or not budget.allows(messages + 1, tokens + opening):
        summary, opener = None, budget.cost_of_text(OPENER)
        # A window that starts with the assistant needs OPENER: drop old messages until that fits.
        while opening := opener * _starts_with_assistant(kept):
            if budget.allows(0, tokens + opening):
                break
            tokens -= kept.pop()[1]
    return Window(
        summary=summary,
        messages=[as_kind(Message, row) for rows, _ in reversed(kept) for row in rows],
        tokens=tokens + opening,
    )


def refit(window: Window, budget: Budget) -> Window:
    """Fit a window that a server has sent to a budget that only this process can count."""
    rows = [
        RecordRow(
            m.session, m.kind, m.text, 0, id=m.id, role=m.role, tokens=m.tokens, details=m.details
        )
        for m in reversed(window.messages)
    ]
    fitted, by_id = fit_window(rows, window.summary, budget), {m.id: m for m in window.messages}
    return replace(fitted, messages=[by_id[message.id] for message in fitted.messages])


def _answered_part(exchange: Exchange) -> list[RecordRow]:
    """Return the message without its unfinished calls, followed by the other calls' results."""
    message, results = exchange
    calls = exchange.answered
    if not calls and not message.text.strip():
        return []
    if calls != exchange.calls:
        message = replace(message, details={"tool_calls": calls} if calls else {})
    return [message, *(results[call["id"]] for call in calls)]


def _starts_with_assistant(newest_first: list[tuple[list[RecordRow], int]]) -> bool:
    roles = (rows[0].role for rows, _ in reversed(newest_first) if rows[0].role != "system")
    return next(roles, None) == "assistant"
