"""Take apart the tags that agents put around a prompt, in time that follows the text's length."""

import re

from harkback.transcripts.private import masked, without_private


def split(
    text: str, *names: str, wrappers: tuple[str, ...] = ()
) -> tuple[str, list[tuple[str, str]]]:
    """Return the text outside such elements, and the name and content of each.

    A name may be a pattern. An unclosed tag is left as it is, and so is one in a private part.
    `wrappers` may end at a later closing tag, since what a person types may hold one.
    """
    public = masked(text)
    kept, elements, start, last_closed = [], [], 0, _closings(public)
    for opening in _opening(names).finditer(public):
        name, closing = opening[1], f"</{opening[1]}>"
        if start <= opening.start() < last_closed.get(name, 0):
            end = public.find(closing, opening.end())
            if name in wrappers:
                end = _before_attachment(public, name, opening.end()) or last_closed[name]
            kept.append(text[start : opening.start()])
            elements.append((name, text[opening.end() : end].strip()))
            start = end + len(closing)
    return "".join([*kept, text[start:]]).strip(), elements


def without(text: str, *names: str) -> str:
    return split(text, *names)[0]


def inside(text: str, *names: str) -> str | None:
    """Return the content of the first such element, in a text that the agent wrote around it."""
    if not _opening(names).search(without_private(masked(text))):  # Behind an unclosed tag.
        return None
    return next((content for _, content in split(text, *names, wrappers=names)[1]), None)


def unwrapped(text: str, *names: str) -> str | None:
    """Return the content of such an element, if there are only other elements around it."""
    rest, elements = split(text, r"[\w-]+", wrappers=names)
    return None if rest else next((content for name, content in elements if name in names), None)


def _before_attachment(text: str, name: str, start: int) -> int | None:
    """Find the closing tag that another element follows. That may be a file, with any tags."""
    depth = 0
    for tag in re.compile(rf"<(/?){re.escape(name)}>(?=(\r?\n\s*+<\w)?)").finditer(text, start):
        if tag[1] and tag[2] and not depth:
            return tag.start()
        depth = max(depth + (-1 if tag[1] else 1), 0)
    return None


def _opening(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"<({'|'.join(names)})(?: [^<>]*)?>")


def _closings(text: str) -> dict[str, int]:
    return {closing[1]: closing.start() for closing in re.finditer(r"</([\w-]+)>", text)}
