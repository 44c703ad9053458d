"""Cues: the authors and the periods of time that a query names."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import regex

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.english import STOP_WORDS
from harkback.retrieval.query.dates import find_dates
from harkback.retrieval.query.periods import Period
from harkback.retrieval.request import Request

# In a large scope, only a query's first few periods get candidates of their own.
MAX_SEARCHED_PERIODS = 3
_DAY = 86_400 * 10**6
# People speak of an event in the days after it more than in the days before.
_FADE_BEFORE = 1 * _DAY
_FADE_AFTER = 3 * _DAY
# Where a script has no spaces, each character counts as a word.
_WORD = regex.compile(
    r"(?P<word>\p{Han}|[[\p{L}\p{N}\p{M}]--\p{Han}]+)(?P<possessive>['’]s\b)?", regex.VERSION1
)
_NAMES_AND_WORDS = frozenset(
    {
        "art",
        "bill",
        "dawn",
        "grace",
        "hope",
        "jack",
        "mark",
        "max",
        "page",
        "pat",
        "rob",
        "rose",
        "sue",
    }
)
_NAMES_AND_GRAMMAR = STOP_WORDS | {"may"}
# "What happened yesterday?" has no subject but its date.
_NO_SUBJECT = frozenset(
    index_terms(
        " ".join(STOP_WORDS)
        + " anything ask chat conversation decide discuss everything go happen "
        "mention recap remind say summarise summarize summary talk tell thing up work write"
    )
)


@dataclass(frozen=True)
class Cues:
    authors: Sequence[str] = ()
    periods: Sequence[Period] = ()
    name_terms: frozenset[str] = frozenset()
    is_author_or_date_only: bool = False
    """Whether the query has no subject besides its cues."""


def read_cues(request: Request, authors: Iterable[str], has_records: Callable[[str], bool]) -> Cues:
    """Parse the query's cues.

    A cache also keeps the names of forgotten authors, which `has_records` filters out.
    """
    named = named_authors(request.query, authors, has_records) if request.ranking.authors else []
    periods, rest = (
        find_dates(request.query, request.now) if request.ranking.dates else ([], request.query)
    )
    if not named and not periods:
        return Cues()
    name_terms = frozenset(index_terms(" ".join(named)))
    return Cues(named, periods, name_terms, set(index_terms(rest)) <= _NO_SUBJECT | name_terms)


def named_authors(
    query: str, authors: Iterable[str], has_records: Callable[[str], bool] = bool
) -> list[str]:
    """Return the authors whose full or first name is in the query, in the query's order."""
    folded = query.casefold()
    possible = [(a, name) for a in authors if (name := _name_words(a)) and name[0] in folded]
    if not possible:
        return []
    names = _possible_names(query)
    by_place: dict[int, list[tuple[int, str]]] = {}
    for author, name in possible:
        if name[0] not in names or not has_records(author):
            continue
        place = names.index(name[0])
        if tuple(names[place : place + len(name)]) == name:
            by_place.setdefault(place, []).append((len(name), author))
        # "Ana Silva" and "ana_92" have a first name, and "code-reviewer" has none.
        elif len(name[0]) > 1 and (" " in author or name[1].isdigit()):
            by_place.setdefault(place, []).append((1, author))
    # The longest match wins: "Ana Silva" means one author, and "Ana" every Ana.
    ordered = (sorted(matches) for _, matches in sorted(by_place.items()))
    return [author for each in ordered for matched, author in each if matched == each[-1][0]]


def _possible_names(query: str) -> list[str]:
    """Tell names from ordinary words, as in "max retries" or "Will it rain?"."""
    names = []
    for number, (word, possessive) in enumerate(_WORD.findall(query)):
        folded = word.casefold()
        if folded in _NAMES_AND_GRAMMAR:
            opens_query = not number and query.startswith(word)
            is_name = word[0].isupper() and word != "I" and (possessive or not opens_query)
        else:
            is_name = folded not in _NAMES_AND_WORDS or word[0].isupper() or possessive
        if is_name:
            names.append(folded)
    return names


@functools.lru_cache(maxsize=10_000)
def _name_words(author: str) -> tuple[str, ...]:
    return tuple(word["word"] for word in _WORD.finditer(author.casefold()))


def span(period: Period) -> tuple[int, int]:
    """Return a period's start and stop as stored times."""
    return _microseconds(period.start), _microseconds(period.stop)


def reach(period: Period) -> tuple[int, int]:
    """Return the span around a period in which `closeness` is not negligible."""
    start, stop = span(period)
    return start - 2 * _FADE_BEFORE, stop + 2 * _FADE_AFTER


def closeness(times: Integers, periods: Sequence[Period]) -> Floats:
    """Score times by a period's strength inside it, decaying exponentially outside."""
    best = np.zeros(len(times))
    for period in periods:
        early = (_microseconds(period.start) - times) / _FADE_BEFORE
        late = (times - _microseconds(period.stop)) / _FADE_AFTER
        distance = np.maximum(early, late).clip(0, 50)
        best = np.maximum(best, period.strength * np.exp(-distance))
    return best


def _microseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 10**6)
