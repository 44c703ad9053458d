"""The tools that add, update and forget memories. None of them can erase."""

from datetime import UTC, datetime
from typing import Any

from harkback.interfaces.tools import rendering
from harkback.interfaces.tools.binding import Binding

_SIMILAR_LENGTH = 300
_OUTCOMES = {
    "added": "Remembered as [{}] in {}.",
    "superseded": "Replaced the memory [{}] in {}.",
    "unchanged": "Already remembered as [{}] in {}.",
}


def remember(binding: Binding, text: Any, session: Any = None, **fields: Any) -> str:
    memory = binding.store.remember(text, session=binding.session(session), **fields)
    outcome = _OUTCOMES[memory.outcome].format(memory.id, rendering.session_name(memory.session))
    if not memory.similar:
        return outcome
    advice = f"{outcome} The memories above say nearly the same. Forget any that this one outdates."
    entries = [rendering.excerpt(other, other.text, _SIMILAR_LENGTH) for other in memory.similar]
    return rendering.as_many_as_fit(entries, binding.max_tokens, lambda _: [advice])


def update_memory(binding: Binding, id: Any, text: Any, **changes: Any) -> str:
    # Reject an expired memory: `update` accepts one, but its new text would never be recalled.
    binding.store.get(id, prefix=binding.prefixes)
    # Dated now, since recall prefers the newer of two statements.
    memory = binding.store.memories.update(
        id, prefix=binding.prefixes, text=text, at=datetime.now(UTC), **changes
    )
    return f"Updated [{memory.id}]. The old text is no longer recalled."


def forget(binding: Binding, id: Any) -> str:
    record = binding.store.get(id, prefix=binding.prefixes)
    binding.store.forget(record.id, prefix=binding.prefixes)
    return f"Forgot [{record.id}]. The user can undo this with `harkback restore {record.id}`."
