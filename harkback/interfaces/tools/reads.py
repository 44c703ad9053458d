"""The tools that search and read. A model may pass anything, so each argument is validated."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from harkback import Hit, Record
from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.interfaces.tools import rendering
from harkback.interfaces.tools.binding import Binding
from harkback.interfaces.tools.rendering import Entry
from harkback.memory.listing import with_neighbours
from harkback.retrieval.context import render

DEFAULT_HITS, MAX_HITS = 8, 50
DEFAULT_NEIGHBOURS, MAX_NEIGHBOURS = 2, 50
PAGE_SIZE = 30
_HIT_LENGTH = 600
_LISTED_LENGTH = 300


def recall(
    binding: Binding, query: Any, k: Any = DEFAULT_HITS, prefix: Any = None, **filters: Any
) -> str:
    k = validation.whole_number(k, "k", 1, MAX_HITS)
    hits = binding.store.recall(query, k=k, prefix=binding.narrowed(prefix), **filters)
    notes = [f"Note: {note}" for note in hits.notes]
    if not hits:
        advice = " Try again without filters." if filters or prefix else ""
        return "\n".join([f"Nothing found.{advice}", *notes])

    def after(count: int) -> list[str]:
        left = len(hits) - count
        return [f"{left} weaker hits did not fit. Narrow the query." if left else "", *notes]

    return rendering.as_many_as_fit([_hit_entry(hit) for hit in hits], binding.max_tokens, after)


def read(
    binding: Binding,
    id: Any,
    before: Any = DEFAULT_NEIGHBOURS,
    after: Any = DEFAULT_NEIGHBOURS,
    offset: Any = 0,
) -> str:
    before = validation.whole_number(before, "before", 0, MAX_NEIGHBOURS)
    after = validation.whole_number(after, "after", 0, MAX_NEIGHBOURS)
    earlier, record, later = with_neighbours(binding.store, id, binding.prefixes, before, after)
    text = _full_text(record)
    start = checked_offset(offset, text)

    def part(length: int) -> str:
        stop = min(start + length, len(text))
        remark = f"characters {start} to {stop} of {len(text)}"
        more = f"For the rest, call again with offset={stop}." if stop < len(text) else ""
        return rendering.block([rendering.entry(record, text[start:stop], remark)], more)

    shown = [rendering.entry(record, text)]
    if start or not rendering.fits(rendering.block(shown), binding.max_tokens):
        return rendering.longest(part, len(text) - start, binding.max_tokens) or part(0)
    return _with_context(shown, earlier, later, binding.max_tokens)


def list_memories(binding: Binding, type: Any = None, prefix: Any = None, offset: Any = 0) -> str:
    memories = binding.store.memories.list(
        prefix=binding.narrowed(prefix), type=type, limit=PAGE_SIZE + 1, offset=offset
    )
    entries = [rendering.excerpt(memory, memory.text, _LISTED_LENGTH) for memory in memories]
    return page(entries, offset, binding, "memories")


def list_sessions(binding: Binding, prefix: Any = None, offset: Any = 0) -> str:
    store, entries = binding.store, []
    for info in store.sessions.list(
        prefix=binding.narrowed(prefix), limit=PAGE_SIZE + 1, offset=offset
    ):
        facts = [f"updated {info.updated_at.date().isoformat()}", f"{info.messages} messages"]
        facts += [f"the last is [{m.id}]" for m in store.session(info.name).messages(last=1)]
        heading = f"Session {rendering.session_name(info.name)}"
        title = f" {render.name(info.title)}" if info.title else ""
        entries.append(Entry(f"{heading}{title}: {', '.join(facts)}"))
    return page(entries, offset, binding, "sessions")


def page(entries: Sequence[Entry], offset: int, binding: Binding, what: str) -> str:
    """Format one page of a listing. Pass one entry more than PAGE_SIZE if more follow."""
    if not entries:
        return f"There are no {'more ' if offset else ''}{what}."

    def after(count: int) -> list[str]:
        return [f"For more, call again with offset={offset + count}."] * (count < len(entries))

    return rendering.as_many_as_fit(entries[:PAGE_SIZE], binding.max_tokens, after)


def checked_offset(offset: object, text: str) -> int:
    if (start := validation.count(offset, "offset")) > len(text):
        raise InvalidInputError(f"offset is past the end: there are {len(text)} characters.")
    return start


def _hit_entry(hit: Hit) -> Entry:
    return rendering.excerpt(hit, _full_text(hit), _HIT_LENGTH, hit.snippet)


def _full_text(record: Record) -> str:
    calls = (
        f"Called {call['name']} with {_as_text(call['arguments'])}"
        for call in record.details.get("tool_calls", ())
    )
    return "\n".join(filter(None, [record.text, *calls]))


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _with_context(
    shown: list[Entry], earlier: list[Record], later: list[Record], budget: int
) -> str:
    """Format a record with as many neighbours as fit, taking from each side in turn."""
    left_out = "More messages did not fit. To go on, read the id of the first or the last."
    sides: list[tuple[list[Record], Callable[[Entry], list[Entry]]]] = [
        (later, lambda new: [*shown, new]),
        (earlier, lambda new: [new, *shown]),
    ]
    while earlier or later:
        for side, extended in sides:
            if side:
                record = side.pop(0)
                longer = extended(rendering.excerpt(record, _full_text(record), _HIT_LENGTH))
                if not rendering.fits(rendering.block(longer, left_out), budget):
                    text = rendering.block(shown, left_out)
                    return text if rendering.fits(text, budget) else rendering.block(shown)
                shown = longer
    return rendering.block(shown)
