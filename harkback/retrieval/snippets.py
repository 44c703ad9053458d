"""Cut a text down to the part that matches a query."""

import re
from collections import Counter
from collections.abc import Collection

from harkback.indexes.analysis import word_terms

SNIPPET_LENGTH = 240
_WORD = re.compile(r"\S+")
_LONG_WORD = 40


def snippet(
    text: str, chunk: tuple[int, int], terms: Collection[str], length: int = SNIPPET_LENGTH
) -> str:
    """About `length` characters around the chunk's densest match, with … where text is cut."""
    if len(text) <= length:
        return text
    first, last = _densest(_matches(text, chunk, frozenset(terms)), length) or (chunk[0], chunk[0])
    spare = length - (last - first)
    start = max(0, min(first - spare // 3, len(text) - length))
    stop = start + length
    # Prefer not to cut a word, but never give up a match for it.
    if start and (space := text.find(" ", start - 1, min(first, start + _LONG_WORD))) >= 0:
        start = space + 1
    if (
        stop < len(text)
        and (space := text.rfind(" ", max(last, stop - _LONG_WORD), stop + 1)) > start
    ):
        stop = space
    return ("…" if start else "") + text[start:stop].strip() + ("…" if stop < len(text) else "")


def _matches(
    text: str, chunk: tuple[int, int], terms: frozenset[str]
) -> list[tuple[int, int, str]]:
    """The start, stop and term of each match, in order."""
    found = []
    for word in _WORD.finditer(text, *chunk):
        for term in terms.intersection(word_terms(word[0])):
            start, stop = word.span()
            if stop - start > _LONG_WORD:  # A path, or a sentence in a script without spaces.
                start += max(0, word[0].lower().find(term))
                stop = min(stop, start + len(term))
            found.append((start, stop, term))
    return sorted(found)


def _densest(matches: list[tuple[int, int, str]], length: int) -> tuple[int, int] | None:
    """The earliest stretch, of at most `length`, whose terms are the most and the rarest."""
    occurrences = Counter(term for _, _, term in matches)
    best, best_worth = None, 0.0
    for number, (start, _, _) in enumerate(matches):
        inside = [match for match in matches[number : number + 32] if match[1] - start <= length]
        worth = sum(1 + 1 / occurrences[term] for term in sorted({term for _, _, term in inside}))
        if worth > best_worth:
            best, best_worth = (start, max(stop for _, stop, _ in inside)), worth
    return best
