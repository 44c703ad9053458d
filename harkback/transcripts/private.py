"""Take out what a person has put between `<private>` tags."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from harkback.memory.transfer.conversations import Part, Turn

MARKER = "[private]"
# Gemini CLI, for one, escapes the brackets.
_TAG = re.compile(r"(?:<|&lt;)(/?)private\s{0,9}(?:>|&gt;)", re.IGNORECASE)


def without_private(text: str, *, marker: str = MARKER, needs_closing: bool = False) -> str:
    """Replace each private part with `marker`. Tags may nest.

    A tag that is never closed hides all that follows it. With `needs_closing`, it hides only as
    far as the last closing tag, for text such as Apple's logs, where it is a word of its own.
    """
    kept, start, opening, depth, last_closing = [], 0, 0, 0, 0
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opening, depth = opening if depth else tag.start(), depth + 1
        elif depth:
            depth, last_closing = depth - 1, tag.end()
            if not depth:
                kept += [text[start:opening], marker]
                start = last_closing
    if depth and (end := last_closing if needs_closing else len(text)) > opening:
        kept += [text[start:opening], marker]
        start = end
    return "".join([*kept, text[start:]])


def masked(text: str) -> str:
    """Overwrite each closed private part with as many other signs.

    Look in the result for where to cut the text, since a cut could part a secret from its tag.
    """
    opened, spans = [], list[tuple[int, int]]()
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            while spans and spans[-1][0] > opened[-1]:
                spans.pop()
            spans.append((opened.pop(), tag.end()))
    kept, start = [], 0
    for opening, end in spans:
        kept += [text[start:opening], "*" * (end - opening)]
        start = end
    return "".join([*kept, text[start:]])


def without_private_values(value: Any, *, needs_closing: bool = False) -> Any:
    """Return a copy of a JSON value, with no private part in any of its strings."""
    if isinstance(value, str):
        return without_private(value, needs_closing=needs_closing)
    if isinstance(value, list | tuple):
        return type(value)(without_private_values(v, needs_closing=needs_closing) for v in value)
    if isinstance(value, dict):
        return {k: without_private_values(v, needs_closing=needs_closing) for k, v in value.items()}
    return value


def removed_from(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        conversation = part.conversation
        conversation.title = without_private_values(conversation.title)  # It may be cut short.
        for turn in part.turns:
            if _strip(turn) and turn.role == "user":
                conversation.title = None  # A model may have made it from the private words.
        yield part


def _strip(turn: Turn) -> bool:
    """Strip a turn in place, and return whether its text had a private part."""
    text, is_typed = turn.text, turn.role == "user" or turn.kind == "memory"
    turn.text = without_private(text, needs_closing=not is_typed)
    turn.title = without_private_values(turn.title)
    turn.details = without_private_values(turn.details, needs_closing=True)
    return turn.text != text
