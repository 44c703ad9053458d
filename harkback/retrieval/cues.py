"""What a query says beyond its words: whose records it wants, and from when."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import regex

from harkback.indexes.bm25 import Floats, Integers
from harkback.indexes.english import STOP_WORDS
from harkback.retrieval.dates import Period

_DAY = 86_400 * 10**6
# People speak of an event in the days after it more than in the days before.
_FADE_BEFORE = 1 * _DAY
_FADE_AFTER = 3 * _DAY
# Where a script has no spaces, each character counts as a word.
_WORD = regex.compile(r"\p{Han}|[[\p{L}\p{N}\p{M}]--\p{Han}]+", regex.VERSION1)
_ALSO_PLAIN_WORDS = STOP_WORDS | {"may", "mark", "bill", "pat", "sue", "rob", "art", "hope"}


@dataclass(frozen=True)
class Cues:
    authors: Sequence[str] = ()
    periods: Sequence[Period] = ()


def named_authors(query: str, authors: Iterable[str]) -> list[str]:
    """The authors whose full or first name is in the query, in the order that it names them."""
    words = _WORD.findall(query)
    # "will it" asks about nobody, and so does a question that starts with "Will".
    names = [
        word.casefold()
        for number, word in enumerate(words)
        if word.casefold() not in _ALSO_PLAIN_WORDS
        or (number and word[0].isupper() and word != "I")
    ]
    by_place: dict[int, list[tuple[int, str]]] = {}
    for author in authors:
        name = _name_words(author)
        if name and name[0] in names:
            place = names.index(name[0])
            matched = len(name) if tuple(names[place : place + len(name)]) == name else 1
            if matched == len(name) or len(name[0]) > 1:
                by_place.setdefault(place, []).append((matched, author))
    # "Ana Silva" names her alone, where "Ana" names every Ana.
    return [
        author
        for _, matches in sorted(by_place.items())
        for matched, author in sorted(matches)
        if matched == max(matches)[0]
    ]


@functools.lru_cache(maxsize=10_000)
def _name_words(author: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(author.casefold()))


def microseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 10**6)


def reach(period: Period) -> tuple[int, int]:
    """The times for which `closeness` is worth having."""
    return microseconds(period.start) - 2 * _FADE_BEFORE, microseconds(
        period.stop
    ) + 2 * _FADE_AFTER


def closeness(times: Integers, periods: Sequence[Period]) -> Floats:
    """A period's strength inside it, fading exponentially outside."""
    best = np.zeros(len(times))
    for period in periods:
        early = (microseconds(period.start) - times) / _FADE_BEFORE
        late = (times - microseconds(period.stop)) / _FADE_AFTER
        distance = np.clip(np.maximum(early, late), 0, 50)
        best = np.maximum(best, period.strength * np.exp(-distance))
    return best
