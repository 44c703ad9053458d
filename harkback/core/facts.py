"""Compare the versions of a memory: who wrote each, when it was said, and what it claims."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.english import NEGATIONS
from harkback.indexes.text.signs import signs
from harkback.storage import RecordRow

_DENIALS = frozenset(index_terms(f"{NEGATIONS} stopped quit left former formerly"))


def derived_row(message: RecordRow, quote: str, **fields: Any) -> RecordRow:
    """Return a memory that rests on a message, passes the same filters and expires with it."""
    return RecordRow(
        kind="memory",
        at=message.at,
        expires_at=message.expires_at,
        author=message.author,
        tags=message.tags,
        metadata=message.metadata,
        details={"sources": [{"id": message.id, "quote": quote}], "said": [*said(message)]},
        **fields,
    )


def flagged(row: RecordRow, **flags: bool) -> RecordRow:
    """Return a version with `pinned` or `learned` set or cleared."""
    details = {name: value for name, value in (row.details | flags).items() if value is not False}
    return replace(row, details=details)


def is_pinned(version: RecordRow) -> bool:
    return "pinned" in version.details


def is_learned(version: RecordRow) -> bool:
    """Return whether a model wrote it, and no person has corrected or chosen it since."""
    return "learned" in version.details


def said(version: RecordRow) -> tuple[int, ...]:
    """Return when a record, or its source, was said. Of two at one time, the later write wins."""
    return tuple(version.details.get("said") or (version.at, version.valid_from, version.position))


def claim_the_same(first: RecordRow, second: RecordRow) -> bool:
    def claim(version: RecordRow) -> object:
        value, denies = version.details["value"], not _DENIALS.isdisjoint(index_terms(version.text))
        return index_terms(value) or value, signs(value), denies

    if "value" in first.details and "value" in second.details:
        return claim(first) == claim(second)
    return first.text == second.text


def replaces(current: RecordRow, earlier: RecordRow) -> bool:
    """Return whether a memory now contradicts its earlier version. An undone change does not."""
    is_later = "sources" not in current.details or said(current) >= said(earlier)
    return is_later and not claim_the_same(current, earlier)


def prevailing(versions: Sequence[RecordRow]) -> RecordRow | None:
    """Return which of a memory's versions, given oldest first, should hold.

    That is a person's last choice unless it is hidden, or else the learned one that was said last.
    """
    chosen = [each for each in versions if not is_learned(each)][-1:]
    # A person's own text that is no longer the last version was undone, or filed as history.
    if (
        chosen
        and chosen[0].forgotten_at is None
        and (chosen[0] is versions[-1] or "sources" in chosen[0].details)
    ):
        return chosen[0]
    learned = [each for each in versions if is_learned(each) and each.forgotten_at is None]
    return max(reversed(learned), key=said, default=None)


def expiry_when_active(versions: Sequence[RecordRow], now: int) -> int | None:
    """Return the expiry that a memory had before it was deactivated, unless that has passed.

    The versions are given oldest first. An expiry that was set in another way gives None.
    """
    for before, after in reversed([*pairwise(versions)]):
        if after.expires_at == after.valid_from:  # Only deactivating does that.
            # It may have been activated already, by a call that is now repeated.
            is_unchanged = versions[-1].expires_at in (after.expires_at, before.expires_at)
            return before.expires_at if is_unchanged and (before.expires_at or 0) > now else None
    return None


def before_last_change(versions: Sequence[RecordRow]) -> RecordRow | None:
    """Return the version that the last one's text replaced, if there is one."""
    *earlier, last = sorted(versions, key=lambda version: version.valid_from)
    others = [version for version in earlier if version.text != last.text]
    if is_learned(last):  # Messages may have been learned out of order.
        return prevailing([v for v in others if is_learned(v) and not claim_the_same(v, last)])
    return others[-1] if others else None
