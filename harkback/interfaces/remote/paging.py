"""Fetch a listing of any length, a page at a time."""

from collections.abc import Callable
from typing import Any

from harkback.core import validation
from harkback.interfaces.http.protocol import MAX_PAGE

Page = Callable[..., dict[str, Any]]
"""Given `limit` and `offset`, or else `last`, returns a response."""

# Between them, these tell apart the records, sessions, tool calls or versions of one listing.
_IDENTITY = ("id", "message_id", "name", "valid_from")


def listing(page: Page, field: str, limit: object = None, offset: object = 0) -> list[Any]:
    """Return up to `limit` items. One that keeps its place in the order is returned exactly once.

    Other writers shift the offsets, so each page overlaps the one before. If it does not start with
    a known item, some were deleted, and reading resumes further back.
    """
    wanted, start = validation.page(limit, offset)
    found: dict[object, Any] = {}
    at = start
    while True:
        size = max(min(wanted - len(found) + (at > start), MAX_PAGE), 1 + bool(found))
        response = page(limit=size, offset=at)
        items = {_identity(item): item for item in response[field]}
        if at > start and next(iter(items), None) not in found:
            at = max(at - MAX_PAGE // 2, start)
            continue
        found |= items
        if response["next_offset"] is None or len(found) >= wanted:
            return list(found.values())[:wanted]
        at = response["next_offset"] - 1


def ending(page: Page, field: str, last: object) -> list[Any]:
    """Return the `last` items of a listing that is in the order written."""
    wanted = validation.count(last, "last")
    response = page(last=min(max(wanted, 1), MAX_PAGE))
    items: list[Any] = response[field]
    if len(items) < min(wanted, response["total"]):
        items = listing(page, field, offset=max(response["total"] - wanted, 0))
    return items[max(len(items) - wanted, 0) :]


def _identity(item: Any) -> object:
    return tuple(map(item.get, _IDENTITY)) if isinstance(item, dict) else item
