"""Honour a caller's `count_tokens`, which is a function and so cannot go to the server."""

from collections.abc import Callable, Mapping
from typing import Any

from harkback import Context, Window
from harkback.memory.kinds import window
from harkback.retrieval.context import block

_Count = Callable[[str], int]

# Most budgets end within this many messages, which spares fetching a long session whole.
_FIRST_REACH = 200


def fitted(
    wanted: type,
    ask: Callable[..., Any],
    arguments: Mapping[str, Any],
    max_tokens: object,
    count_tokens: _Count,
) -> Context | Window:
    """Return what `ask` gives, within `max_tokens` by the caller's count."""
    if wanted is Window:
        return _window(ask, arguments.get("last"), max_tokens, count_tokens)
    return _block(ask, block.Budget(max_tokens, count_tokens))


def _block(ask: Callable[..., Context], budget: block.Budget) -> Context:
    """Ask for less until it fits. The server's estimate errs high, so once is usually enough."""
    tokens = budget.tokens
    while (found := ask(max_tokens=tokens)) and (used := budget.count(found)) > budget.tokens:
        tokens = min(tokens, block.Budget(0).count(found)) * budget.tokens // used
    return found


def _window(ask: Callable[..., Window], last: Any, max_tokens: object, count: _Count) -> Window:
    budget = window.Budget(last, max_tokens, count)
    if max_tokens is not None and (last is None or last > _FIRST_REACH):
        newest = ask(last=_FIRST_REACH, max_tokens=None)
        if len((found := window.refit(newest, budget)).messages) < len(newest.messages) // 2:
            return found
    return window.refit(ask(max_tokens=None), budget)
