"""What each tool does. A model may pass anything, so arguments are validated. No tool erases."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from harkback import ProfileLine, Record, Store
from harkback.core import validation
from harkback.core.filters import PLACEHOLDERS
from harkback.errors import InvalidInputError
from harkback.interfaces.tools import rendering
from harkback.interfaces.tools.binding import Binding
from harkback.interfaces.tools.rendering import Entry
from harkback.memory.listing import with_neighbours
from harkback.retrieval.context import render
from harkback.retrieval.query.wording import asks_for_the_profile

DEFAULT_HITS, MAX_HITS = 8, 50
DEFAULT_NEIGHBOURS, MAX_NEIGHBOURS = 2, 50
_PAGE_SIZE = 30
_HIT_LENGTH = 600
_PROFILE_TOKENS = 600
_LISTED_LENGTH = 300
_SIMILAR_LENGTH = 300
_OUTCOMES = {
    "added": "Remembered as [{}] in {}.",
    "superseded": "Replaced the memory [{}] in {}.",
    "unchanged": "Already remembered as [{}] in {}.",
}


def recall(
    binding: Binding, query: Any, k: Any = DEFAULT_HITS, prefix: Any = None, **filters: Any
) -> str:
    k = validation.whole_number(k, "k", 1, MAX_HITS)
    prefixes = binding.narrowed(prefix)
    query = validation.text(query, "query", validation.MAX_QUERY_LENGTH)
    if not filters and asks_for_the_profile(query) and (lasting := _profile(binding, prefix)):
        return lasting
    hits = binding.store.recall(query, k=k, prefix=prefixes, **filters)
    notes = [f"Note: {note}" for note in hits.notes]
    if not hits:
        advice = " Try again without filters." if filters or prefix else ""
        return "\n".join([f"Nothing found.{advice}", *notes])

    def after(count: int) -> list[str]:
        left = len(hits) - count
        return [f"{left} weaker hits did not fit. Narrow the query." if left else "", *notes]

    entries = [rendering.excerpt(hit, _full_text(hit), _HIT_LENGTH) for hit in hits]
    return rendering.as_many_as_fit(entries, binding.max_tokens, after)


def profile(binding: Binding, prefix: Any = None, author: Any = None) -> str:
    return _profile(binding, prefix, author) or "Nothing lasting is known yet."


def _profile(binding: Binding, prefix: Any, author: Any = None) -> str:
    """Render the profile with ids, so that the model can correct what it is shown."""
    found = binding.store.profile(
        prefix=binding.narrowed(prefix), author=author, max_tokens=_PROFILE_TOKENS
    )
    entries = [
        Entry(_profile_heading(line), render.cut(line.text, _HIT_LENGTH)) for line in found.lines
    ]
    notes = ["Where these disagree, the later holds.", *(f"Note: {note}" for note in found.notes)]

    def after(count: int) -> list[str]:
        left = len(entries) - count
        return [f"{left} more lines did not fit." if left else "", *notes]

    return rendering.as_many_as_fit(entries, binding.max_tokens, after) if entries else ""


def _profile_heading(line: ProfileLine) -> str:
    what = "pinned" if line.pinned else "user" if line.kind == "message" else line.kind
    who = f"{render.name(line.author)} ({what})" if line.author else what
    title = f" {render.name(line.title)}" if line.title else ""
    return f"[{line.id}] {line.at.date().isoformat()} {who}{title}:"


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
    start = _checked_offset(offset, text)

    def part(length: int) -> str:
        stop = min(start + length, len(text))
        remark = f"characters {start} to {stop} of {len(text)}"
        more = f"For the rest, call again with offset={stop}." if stop < len(text) else ""
        return rendering.block([rendering.entry(record, text[start:stop], remark)], more)

    shown = [rendering.entry(record, text)]
    is_long = len(text) > binding.max_tokens * rendering.CHARACTERS_PER_TOKEN
    if start or is_long or not rendering.fits(rendering.block(shown), binding.max_tokens):
        return rendering.longest(part, len(text) - start, binding.max_tokens) or part(0)
    return _with_context(shown, _with_text(earlier), _with_text(later), binding.max_tokens)


def list_memories(binding: Binding, type: Any = None, prefix: Any = None, offset: Any = 0) -> str:
    prefixes, offset = binding.narrowed(prefix), validation.count(offset, "offset")
    listed = _memories_with_text(binding.store, prefix=prefixes, type=type)
    memories = islice(listed, offset, offset + _PAGE_SIZE + 1)
    entries = [rendering.excerpt(memory, memory.text, _LISTED_LENGTH) for memory in memories]
    return _page(entries, offset, binding, "memories")


def list_sessions(binding: Binding, prefix: Any = None, offset: Any = 0) -> str:
    store, entries = binding.store, []
    for info in store.sessions.list(
        prefix=binding.narrowed(prefix), limit=_PAGE_SIZE + 1, offset=offset
    ):
        facts = [f"updated {info.last_active_at.date().isoformat()}", f"{info.messages} messages"]
        facts += [f"the last is [{m.id}]" for m in store.session(info.name).messages(last=1)]
        heading = f"Session {rendering.session_name(info.name)}"
        title = f" {render.name(info.title)}" if info.title else ""
        entries.append(Entry(f"{heading}{title}: {', '.join(facts)}", info.opening or ""))
    return _page(entries, offset, binding, "sessions")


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


def scratchpad_read(binding: Binding, path: Any = None, offset: Any = 0) -> str:
    if path in (None, "/", "."):
        return _list_files(binding, offset)
    file = binding.store.session(binding.default_session).files.get(path)
    start, size = _checked_offset(offset, file.text), len(file.text)

    # The text is not quoted, because an edit must repeat it exactly. Our own remarks therefore all
    # come before it.
    def part(length: int) -> str:
        stop = min(start + length, size)
        extent = f", characters {start} to {stop} of {size}" if stop - start < size else ""
        more = f" For the rest, call again with offset={stop}." if stop < size else ""
        heading = render.heading(file, file.at.date())
        return f"{heading}{extent}.{more} All below this line is its text.\n{file.text[start:stop]}"

    return rendering.longest(part, size - start, binding.max_tokens) or part(0)


def scratchpad_write(binding: Binding, path: Any, text: Any) -> str:
    binding.store.session(binding.default_session).files.write(path, text)
    return f"Wrote {render.name(path)}: {len(text):,} characters."


def scratchpad_edit(binding: Binding, path: Any, old: Any, new: Any) -> str:
    binding.store.session(binding.default_session).files.edit(path, old, new)
    return f"Edited {render.name(path)}."


def _list_files(binding: Binding, offset: Any) -> str:
    files = binding.store.records(
        session=binding.default_session, kind="file", limit=_PAGE_SIZE + 1, offset=offset
    )
    entries = [
        Entry(
            f"[{file.id}] {file.at.date().isoformat()} "
            f"{render.name(file.key or '', validation.MAX_NAME_LENGTH)}: "
            f"{len(file.text):,} characters"
        )
        for file in files
    ]
    return _page(entries, offset, binding, "files in the scratchpad")


def _page(entries: Sequence[Entry], offset: int, binding: Binding, what: str) -> str:
    """Format one page of a listing. Pass one entry more than _PAGE_SIZE if more follow."""
    if not entries:
        return f"There are no {'more ' if offset else ''}{what}."

    def after(count: int) -> list[str]:
        return [f"For more, call again with offset={offset + count}."] * (count < len(entries))

    return rendering.as_many_as_fit(entries[:_PAGE_SIZE], binding.max_tokens, after)


def _checked_offset(offset: object, text: str) -> int:
    if (start := validation.count(offset, "offset")) > len(text):
        raise InvalidInputError(f"offset is past the end: there are {len(text)} characters.")
    return start


def _with_text(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if record.text not in PLACEHOLDERS]


def _memories_with_text(store: Store, **selection: Any) -> Iterator[Record]:
    read = 0  # Each page is twice as long, since many in a row may have no text.
    while page := store.memories.list(limit=read + _PAGE_SIZE + 1, offset=read, **selection):
        yield from _with_text(page)
        read += len(page)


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
