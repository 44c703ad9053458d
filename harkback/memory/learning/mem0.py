"""The rules for facts from the mem0 adapter, whose callers keep a memory's id and metadata.

The records themselves say when these apply, so they hold on a server too. `transcripts.mem0.layout`
describes their sessions and metadata.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from harkback.core import facts
from harkback.storage import RecordRow

_SESSION = re.compile(r"(?:.*/)?mem0(?:/[^/]+){3}")
_TIMES = {"created_at", "updated_at"}
_EXPIRY = "expiration_date"


def applies_to(fact: RecordRow) -> bool:
    return fact.metadata.keys() >= _TIMES and _SESSION.fullmatch(fact.session) is not None


def with_annotations_learned(versions: Sequence[RecordRow]) -> list[RecordRow]:
    """Count a version as the model's if it keeps the model's text. They are given oldest first."""
    result: list[RecordRow] = []
    for each in versions:
        is_annotation = result and facts.is_learned(result[-1]) and result[-1].text == each.text
        is_ours = is_annotation and applies_to(each)
        result.append(facts.flagged(each, learned=True) if is_ours else each)
    return result


def spare_key(key: str | None, number: int) -> str | None:
    """Return a key for the same subject and attribute. No other has an empty segment."""
    return f"{number}//{key}" if number > 1 else key


def revives(old: RecordRow, repeat: RecordRow, now: int) -> bool:
    """Return whether a repeat outlasts an `expiration_date` that has passed. It is no dismissal."""
    outlasts = old.has_expired(now) and not repeat.has_expired(now)
    return applies_to(repeat) and bool(old.metadata.get(_EXPIRY)) and outlasts


def is_change(old: RecordRow, repeat: RecordRow) -> bool:
    return (old.text, old.expires_at) != (repeat.text, repeat.expires_at)


def continued(old: RecordRow, new: RecordRow, *, is_repeat: bool) -> RecordRow:
    """A replacement keeps `created_at`, and a repeat all the metadata that is still true."""
    if not is_repeat:
        first = {name: value for name, value in old.metadata.items() if name == "created_at"}
        return replace(new, metadata=new.metadata | first)
    stale = {"updated_at"} if is_change(old, new) else set()
    stale |= {_EXPIRY} if new.expires_at != old.expires_at else set()
    kept = {name: value for name, value in old.metadata.items() if name not in stale}
    changed = {name: v for name, v in new.metadata.items() if name in stale}
    return replace(new, metadata=kept | changed)
