"""Take apart the tags that agents put around a prompt, in time that follows the text's length."""

import re


def split(text: str, *names: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the text outside such elements, and the name and content of each.

    A name may be a pattern. An unclosed tag is left as it is.
    """
    kept, elements, start, last_closed = [], [], 0, _closings(text)
    for opening in _opening(names).finditer(text):
        if start <= opening.start() < last_closed.get(opening[1], 0):
            end = text.find(closing := f"</{opening[1]}>", opening.end())
            kept.append(text[start : opening.start()])
            elements.append((opening[1], text[opening.end() : end].strip()))
            start = end + len(closing)
    return "".join([*kept, text[start:]]).strip(), elements


def without(text: str, *names: str) -> str:
    return split(text, *names)[0]


def inside(text: str, *names: str) -> str | None:
    """Return what lies between the first such opening tag and its last closing tag, if any."""
    if opening := _opening(names).search(text):
        end = text.rfind(f"</{opening[1]}>")
        return text[opening.end() : end].strip() if end >= opening.end() else None
    return None


def _opening(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"<({'|'.join(names)})(?: [^<>]*)?>")


def _closings(text: str) -> dict[str, int]:
    return {closing[1]: closing.start() for closing in re.finditer(r"</([\w-]+)>", text)}
