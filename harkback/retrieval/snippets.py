"""Find a query's words in a text: to cut out a snippet, and to highlight them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import compress, count
from operator import not_

from harkback.indexes.text.analysis import index_terms, query_terms, terms_by_word

Span = tuple[int, int]

SEARCHED_CHARACTERS = 100_000
# Each matching term is sought in all of its word, so a very long word is taken in parts.
_WORD = re.compile(r"\S{1,1000}")
_PIECE = re.compile(r"[^\W_]+")
# Thai is the first of the scripts without spaces, whose terms are pairs of characters.
_FIRST_UNSPACED = "\u0e00"
SNIPPET_LENGTH = 240
_LONG_WORD = 40


def snippet(
    text: str, chunk: tuple[int, int], terms: Collection[str], length: int = SNIPPET_LENGTH
) -> str:
    """Return about `length` characters around the chunk's densest match, with … at each cut."""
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
    """Return the start, stop and term of each match, in order."""
    found, words, stop = [], text[chunk[0] : chunk[1]].split(), chunk[0]
    analysed = list(terms_by_word(words))
    for number in compress(count(), map(not_, map(terms.isdisjoint, analysed))):
        word = words[number]
        start = _place(text, word, stop, chunk)
        stop = start + len(word)
        for term in terms.intersection(analysed[number]):
            found.append((*_narrowed(word, start, term), term))
    return sorted(found)


def _place(text: str, word: str, start: int, chunk: tuple[int, int]) -> int:
    """Find the next occurrence of `word` between white space."""
    while True:
        start = text.index(word, start)
        stop = start + len(word)
        if (start == chunk[0] or text[start - 1].isspace()) and (
            stop == chunk[1] or text[stop].isspace()
        ):
            return start
        start += 1


def _narrowed(word: str, start: int, term: str) -> tuple[int, int]:
    """Locate a term within a long word, such as a path or a sentence without spaces."""
    if len(word) <= _LONG_WORD:
        return start, start + len(word)
    if (offset := word.lower().find(term)) < 0:  # It is folded or stemmed past recognition.
        starts = range(0, len(word), _LONG_WORD // 2)
        pieces = terms_by_word(word[place : place + _LONG_WORD] for place in starts)
        offset = next((at for at, held in zip(starts, pieces, strict=True) if term in held), 0)
        return start + offset, start + min(len(word), offset + _LONG_WORD)
    return start + offset, start + min(len(word), offset + len(term))


def _densest(matches: list[tuple[int, int, str]], length: int) -> tuple[int, int] | None:
    """Find the earliest span, of at most `length`, with the most and the rarest terms."""
    if matches and (last := max(stop for _, stop, _ in matches)) - matches[0][0] <= length:
        return matches[0][0], last
    occurrences = Counter(term for _, _, term in matches)
    best, best_worth = None, 0.0
    for number, (start, _, _) in enumerate(matches):
        inside = [match for match in matches[number : number + 32] if match[1] - start <= length]
        worth = sum(1 + 1 / occurrences[term] for term in sorted({term for _, _, term in inside}))
        if worth > best_worth:
            best, best_worth = (start, max(stop for _, stop, _ in inside)), worth
    return best


def matches(text: str, query: str) -> list[Span]:
    """Return the sorted, disjoint spans that match as keywords do: "running" matches "ran"."""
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
    """Yield the matching parts of a word, without its punctuation or the rest of a path."""
    for piece in _PIECE.finditer(word):
        if max(piece[0]) < _FIRST_UNSPACED and not terms.isdisjoint(index_terms(piece[0])):
            yield piece.span()
    if max(word) >= _FIRST_UNSPACED or not all(term.isalnum() for term in terms):
        lowered = word.replace("İ", "I").lower()  # The one letter that would become two.
        for term in terms:
            start = lowered.find(term)
            while start >= 0:
                yield start, start + len(term)
                start = lowered.find(term, start + len(term))
