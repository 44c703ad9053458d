"""Find the words that a misspelt word may stand for, among those that a scope has."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from harkback.indexes.keyword.vocabulary import Vocabulary
from harkback.indexes.text.analysis import stem
from harkback.indexes.text.dictionary import english_words, is_english_stem

SHORTEST = 4
# A slip costs less than another edit, since it seldom turns one real word into another.
_SWAP_OR_DOUBLING, _OMISSION = 0.5, 0.25
# The highest cost that a word may have, from each length up.
_LIMITS = ((9, 2.0), (7, 1.5), (6, 1.0), (5, 0.75), (SHORTEST, 0.5))
# What the stemmer takes from names such as "Ozempic" and "Postgres".
_ENDINGS = ("e", "es", "er", "ic", "al", "ate", "ent", "ant", "ive", "ize", "ing", "ion")


class Spelling(NamedTuple):
    cost: float
    word: str
    term: str


def near_spellings(word: str, vocabulary: Vocabulary) -> list[Spelling]:
    """Return the nearest spellings that the scope has, if any is near enough.

    A scope has only stems, and a typo can change a stem: "vacaiton" is far from "vacat". So the
    word is first compared with English words, and then with the scope's names and jargon.
    """
    edits = _max_edits(word)
    lengths = range(len(word) - edits, len(word) + edits + 1)
    english = [
        Spelling(cost, other, stem(other))
        for cost, other in _near(word, english_words(word[0], lengths))
    ]
    # One edit from any English word is likelier than two from a word that the scope has.
    limit = 1 if any(each.cost <= 1 for each in english) else edits
    found = _cheapest([each for each in english if each.cost <= limit], vocabulary)
    if found and found[0].cost <= 1:
        return found
    own = _among_terms(word, vocabulary.starting_with(word[0]))
    return _cheapest([*found, *(each for each in own if each.cost <= limit)], vocabulary)


def _among_terms(word: str, terms: Sequence[str]) -> Iterator[Spelling]:
    """Compare the word with terms: as it is, as a stem, and with their lost endings."""
    for cost, term in _near(word, terms):
        yield Spelling(cost, term, term)
    # Guessing at the endings of English stems would make up words, such as "openal" for "openai".
    if (root := stem(word)) != word:
        ending = word[len(root) :] if word.startswith(root) else ""
        for cost, term in _near(root, terms):
            if not is_english_stem(term):
                yield Spelling(cost, term + ending, term)
    roots = {word[:-cut] for cut in range(1, 5)}.intersection(terms)
    for cost, other in _near(word, [root + end for root in roots for end in _ENDINGS]):
        if (term := stem(other)) in roots and not is_english_stem(term):
            yield Spelling(cost, other, term)


def _cheapest(spellings: list[Spelling], vocabulary: Vocabulary) -> list[Spelling]:
    for _, tied in groupby(sorted(spellings), lambda each: each.cost):
        by_term = {each.term: each for each in reversed(list(tied))}
        if found := sorted(each for term, each in by_term.items() if vocabulary.has(term)):
            return found
    return []


def _near(word: str, others: Sequence[str]) -> Iterator[tuple[float, str]]:
    """Yield the cost of each word that is near enough, with that word."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    limit, edits = _limit(word), _max_edits(word)
    for other, distance, _ in extract(
        word, others, scorer=OSA.distance, score_cutoff=edits, limit=None
    ):
        cost = distance - _discount(word, other, distance)
        if distance and cost <= limit and not any(map(str.isdigit, other)):
            yield cost, other


def _discount(word: str, other: str, distance: int) -> float:
    if Counter(word) == Counter(other) or _undoubled(word) == _undoubled(other):
        return _SWAP_OR_DOUBLING
    return _OMISSION if len(other) - len(word) == distance else 0


def _undoubled(word: str) -> list[str]:
    return [letter for letter, _ in groupby(word)]


def _limit(word: str) -> float:
    return next((limit for length, limit in _LIMITS if len(word) >= length), 0)


def _max_edits(word: str) -> int:
    return int(_limit(word) + _SWAP_OR_DOUBLING)
