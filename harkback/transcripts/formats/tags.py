"""Take apart the tags that agents put around a prompt, in time that follows the text's length."""

import re


def without(text: str, *names: str) -> str:
    """Remove each whole element with one of these names. An unclosed tag is left as it is."""
    kept, start, unclosed = [], 0, set()
    for opening in re.finditer(rf"<({'|'.join(names)})(?: [^<>]*)?>", text):
        if opening.start() < start or (closing := f"</{opening[1]}>") in unclosed:
            continue
        if (end := text.find(closing, opening.end())) < 0:
            unclosed.add(closing)
        else:
            kept.append(text[start : opening.start()])
            start = end + len(closing)
    return "".join([*kept, text[start:]]).strip()


def inside(text: str, *names: str) -> str | None:
    """Return what lies between the first such opening tag and its last closing tag, if any."""
    if opening := re.search(rf"<({'|'.join(names)})(?: [^<>]*)?>", text):
        end = text.rfind(f"</{opening[1]}>")
        return text[opening.end() : end].strip() if end >= opening.end() else None
    return None
