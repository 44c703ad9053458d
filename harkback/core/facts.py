"""Compare the versions of a memory: who wrote each, when it was said, and what it claims."""

from collections.abc import Sequence
from typing import Any

from harkback.core import validation
from harkback.indexes.text.analysis import index_terms
from harkback.storage import RecordRow


def is_learned(version: RecordRow) -> bool:
    """Return whether a model wrote it, and no person has corrected or chosen it since."""
    return "said_at" in version.details


def as_chosen(details: dict[str, Any]) -> dict[str, Any]:
    """Return a version's details once a person has taken it over from the model."""
    return {name: value for name, value in details.items() if name != "said_at"}


def said_at(version: RecordRow) -> int:
    return validation.stored_time(version.details.get("said_at"), "said_at") or version.at


def claim_the_same(first: RecordRow, second: RecordRow) -> bool:
    ours, theirs = (each.details.get("value") for each in (first, second))
    if ours and theirs and (terms := index_terms(ours)):
        return terms == index_terms(theirs)
    return first.text == second.text


def replaces(current: RecordRow, earlier: RecordRow) -> bool:
    """Return whether a memory now contradicts its earlier version. An undone change does not."""
    is_later = "sources" not in current.details or said_at(current) >= said_at(earlier)
    return is_later and not claim_the_same(current, earlier)


def prevailing(versions: Sequence[RecordRow]) -> RecordRow:
    """Return the version that should hold: a person's last, or else the one said last."""
    return max(
        versions,
        key=lambda v: (1, 0, v.valid_from) if not is_learned(v) else (0, said_at(v), v.valid_from),
    )


def before_last_change(versions: Sequence[RecordRow]) -> RecordRow | None:
    """Return the version that the last one's text replaced, if there is one."""
    *earlier, last = sorted(versions, key=lambda version: version.valid_from)
    others = [version for version in earlier if version.text != last.text]
    if is_learned(last):  # Messages may have been learned out of order.
        others = [version for version in others if not claim_the_same(version, last)]
        return prevailing(others) if others else None
    return others[-1] if others else None


def derived_row(message: RecordRow, quote: str, **fields: Any) -> RecordRow:
    """Return a memory that rests on a message, and passes the same filters as it does."""
    return RecordRow(
        kind="memory",
        at=message.at,
        author=message.author,
        tags=message.tags,
        metadata=message.metadata,
        details={"sources": [{"id": message.id, "quote": quote}]},
        **fields,
    )
