"""The tools that read and write the scratchpad of the binding's default session."""

from typing import Any

from harkback.core import validation
from harkback.interfaces.tools import reads, rendering
from harkback.interfaces.tools.binding import Binding
from harkback.retrieval.context import render


def read(binding: Binding, path: Any = None, offset: Any = 0) -> str:
    if path in (None, "/", "."):
        return _listing(binding, offset)
    file = binding.store.session(binding.default_session).files.get(path)
    start, size = reads.checked_offset(offset, file.text), len(file.text)

    # The text is not quoted, because an edit must repeat it exactly. Our own remarks therefore all
    # come before it.
    def part(length: int) -> str:
        stop = min(start + length, size)
        extent = f", characters {start} to {stop} of {size}" if stop - start < size else ""
        more = f" For the rest, call again with offset={stop}." if stop < size else ""
        heading = render.heading(file, file.at.date())
        return f"{heading}{extent}.{more} All below this line is its text.\n{file.text[start:stop]}"

    return rendering.longest(part, size - start, binding.max_tokens) or part(0)


def write(binding: Binding, path: Any, text: Any) -> str:
    binding.store.session(binding.default_session).files.write(path, text)
    return f"Wrote {render.name(path)}: {len(text):,} characters."


def edit(binding: Binding, path: Any, old: Any, new: Any) -> str:
    binding.store.session(binding.default_session).files.edit(path, old, new)
    return f"Edited {render.name(path)}."


def _listing(binding: Binding, offset: Any) -> str:
    files = binding.store.records(
        session=binding.default_session, kind="file", limit=reads.PAGE_SIZE + 1, offset=offset
    )
    entries = [
        rendering.Entry(
            f"[{file.id}] {file.at.date().isoformat()} "
            f"{render.name(file.key or '', validation.MAX_NAME_LENGTH)}: "
            f"{len(file.text):,} characters"
        )
        for file in files
    ]
    return reads.page(entries, offset, binding, "files in the scratchpad")
