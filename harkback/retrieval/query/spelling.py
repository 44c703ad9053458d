"""Respell a query in the terms that its scope has."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import regex

from harkback.indexes.keyword.vocabulary import Vocabulary
from harkback.indexes.text.analysis import folded, is_unspaced, query_terms
from harkback.indexes.text.dictionary import is_english
from harkback.indexes.text.english import STOP_WORDS
from harkback.retrieval.query import typos, variants
from harkback.retrieval.request import Correction, Reading, Request

# A word of prose: no digit or inner capital, and no part of a path, a flag, a call or `code`.
_WORD = regex.compile(
    rf"(?<![\w./\\@:#$`=-])\p{{L}}[\p{{Ll}}\p{{Lo}}\p{{M}}]{{{typos.SHORTEST - 1},31}}"
    r"(?![\w/\\@(`=]|[.:-]+\w|['’]t\b)"
)
_MAX_WORDS = 12
_MAX_SPELLINGS = 3
_MAX_READINGS = 8


def respelled(request: Request, vocabulary: Vocabulary) -> Request:
    """Return the request with its `readings` and `corrections`, or as it is if it needs none."""
    if not request.ranking.spelling:
        return request
    query, corrections = request.query, []
    found = [
        *variants.versions(query, vocabulary),
        *variants.hashes(query, vocabulary),
        *variants.derived_words(query, vocabulary),
        *variants.marked_words(request.terms, vocabulary),
    ]
    settled = {term for forms in found for form in forms for term in form}
    for word, term in islice(_unknown_words(request), _MAX_WORDS):
        if term in settled or vocabulary.has(term):
            continue
        spellings = typos.near_spellings(folded(word), vocabulary)[:_MAX_SPELLINGS]
        if spellings and not vocabulary.is_author(word):
            # "waht" is dropped, as "what" would be.
            stop_word = next((each for each in spellings if each.word in STOP_WORDS), None)
            terms = () if stop_word else tuple(each.term for each in spellings)
            corrections.append(Correction(word, (stop_word or spellings[0]).word, term, terms))
            found.append([{term: each} for each in terms or [""]])
    if not any(found):
        return request
    return replace(request, readings=_readings(found), corrections=tuple(corrections))


def _unknown_words(request: Request) -> Iterator[tuple[str, str]]:
    """Yield the words that may be misspelt, each with its term."""
    for word in dict.fromkeys(_WORD.findall(request.query)):
        if _may_be_misspelt(word):
            terms = query_terms(word)
            if len(terms) == 1 and terms[0] in request.terms:
                yield word, terms[0]


@functools.lru_cache(maxsize=4096)
def _may_be_misspelt(word: str) -> bool:
    plain = folded(word)
    return not (plain in STOP_WORDS or is_unspaced(word) or is_english(plain))


def _readings(found: list[list[Reading]]) -> tuple[Reading, ...]:
    """Combine forms so that each is in some reading. All combinations would be too many."""
    return tuple(
        {
            term: other
            for forms in filter(None, found)
            for term, other in forms[number if number < len(forms) else 0].items()
        }
        for number in range(min(max(map(len, found)), _MAX_READINGS))
    )
