"""Where a text has a query's words, as the keyword leg sees them: "running" matches "ran"."""

import re
from collections.abc import Iterator

from harkback.indexes.analysis import index_terms, query_terms

Span = tuple[int, int]

SEARCHED_CHARACTERS = 100_000
_WORD = re.compile(r"\S+")
_PIECE = re.compile(r"[^\W_]+")
# Thai is the first of the scripts without spaces, whose terms are pairs of characters.
_FIRST_UNSPACED = "\u0e00"


def matches(text: str, query: str) -> list[Span]:
    """The start and stop of each, in characters. They are in order, and never overlap."""
    terms, merged = frozenset(query_terms(query)), list[Span]()
    for word in _WORD.finditer(text, 0, SEARCHED_CHARACTERS):
        if held := terms.intersection(index_terms(word[0])):
            for start, stop in sorted(_within(word[0], held)) or [(0, len(word[0]))]:
                start, stop = word.start() + start, word.start() + stop
                if merged and start <= merged[-1][1]:
                    merged[-1] = merged[-1][0], max(merged[-1][1], stop)
                else:
                    merged.append((start, stop))
    return merged


def _within(word: str, terms: frozenset[str]) -> Iterator[Span]:
    """Leaves out a word's punctuation, and the rest of a path or of a sentence without spaces."""
    for piece in _PIECE.finditer(word):
        if max(piece[0]) < _FIRST_UNSPACED and not terms.isdisjoint(index_terms(piece[0])):
            yield piece.span()
    if max(word) >= _FIRST_UNSPACED or not all(term.isalnum() for term in terms):
        for term in terms:
            yield from (found.span() for found in re.finditer(re.escape(term), word, re.IGNORECASE))
