"""What a record's chunks are offsets into: its text, and then the tool calls that it makes."""

import json
from collections.abc import Iterator
from contextlib import suppress

from harkback.storage.tables.records import RecordRow

# The texts of records that must have one, and have nothing to say. They are not indexed, since
# the vector of so empty a text is near every query.
NO_TEXT, NOT_INDEXED = PLACEHOLDERS = "(no text)", "(not indexed)"


def searched_text(row: RecordRow) -> str:
    """Arguments are not shown as JSON, whose escapes would join a line's first word to an n."""
    calls = row.details.get("tool_calls", ())
    lines = (" ".join([call["name"], *_values(call["arguments"])]) for call in calls)
    return "\n".join([row.text, *lines])


def _values(arguments: object) -> Iterator[str]:
    if isinstance(arguments, str) and arguments.startswith("{"):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    pending = [arguments]
    while pending:
        if isinstance(item := pending.pop(), dict | list):
            pending += reversed(item.values() if isinstance(item, dict) else item)
        elif item is not None:
            yield str(item).encode(errors="replace").decode()  # JSON can spell a lone surrogate.
