"""The texts of a record that are searched, and that embedders and rerankers read."""

import json
from collections.abc import Iterator
from contextlib import suppress

from harkback.indexes.text.chunking import chunk_spans
from harkback.storage import RecordRow, Sql


def passage(chunk: str, author: str | None = None, title: str | None = None) -> str:
    """Return a model's input for a chunk: the chunk, after its record's title and author."""
    # The author is included because people write "I", while questions use their names.
    heading = (f"{title}\n" if title else "") + (f"{author}: " if author else "")
    return heading + chunk.strip()


def passages(text: str, author: str | None = None, title: str | None = None) -> list[str]:
    return [passage(text[start:stop], author, title) for start, stop in chunk_spans(text)]


# Placeholders for records that need a text but have none. They are not indexed, since the vector
# of such an empty text is near every query, and are not shown to an agent.
NO_TEXT, NOT_INDEXED = PLACEHOLDERS = "(no text)", "(not indexed)"
HAS_TEXT = Sql("r.text NOT IN (?, ?)", PLACEHOLDERS)


def searched_text(row: RecordRow) -> str:
    """Return the record's text, and a line for each tool call with its name and arguments.

    Arguments are plain values. In JSON, an escaped line break would glue an "n" to the next word.
    """
    if not (calls := row.details.get("tool_calls")):
        return row.text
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
