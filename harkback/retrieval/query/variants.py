"""Other ways to write the same thing: a version, a commit hash, or another form of a word.

Each function yields, for each such thing in the query, the forms of it that the scope has.
"""

import re
from collections.abc import Iterator
from itertools import islice

from harkback.indexes.keyword.vocabulary import Vocabulary
from harkback.indexes.text import marks
from harkback.indexes.text.analysis import index_terms, is_unspaced, stem
from harkback.indexes.text.dictionary import is_english
from harkback.retrieval.request import Reading

_SHORTEST_HASH = 7
_VERSION = re.compile(r"(?<![\w.-])(v?)(\d+(?:\.\d+)+(?:[-.]?[a-z]+\d*(?:\.\d+)*)?)(?![\w-])")
_HASH = re.compile(rf"(?<![\w-])[0-9a-f]{{{_SHORTEST_HASH},64}}(?![\w-])")
_HEXADECIMAL = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]+")
# Not verbs: "terrify" is no form of "terrific".
_NOUN_OR_ADJECTIVE = re.compile(r"\b([a-z]{5,32}?)(?<!if)(y|ies|ic|ical)\b")
# The stemmer takes up to this many letters from a hash, as in "…ed".
_STEMMED_AWAY = 3
# Of each kind. A pasted log may have thousands, and each costs a look-up.
_MAX_IDENTIFIERS = 4
_MAX_WORDS = 32


def versions(query: str, vocabulary: Vocabulary) -> Iterator[list[Reading]]:
    for v, number in islice(dict.fromkeys(_VERSION.findall(query.lower())), _MAX_IDENTIFIERS):
        typed, other = index_terms(v + number), index_terms(number if v else f"v{number}")
        # The last term is the whole version. Parts that differ are dropped and not replaced,
        # since another version in the query may share them.
        if vocabulary.has(other[-1]):
            form = {part: "" for part in typed if part not in other} | {typed[-1]: other[-1]}
            yield [{}, form] if vocabulary.has(typed[-1]) else [form]


def hashes(query: str, vocabulary: Vocabulary) -> Iterator[list[Reading]]:
    for typed in islice(dict.fromkeys(_HASH.findall(query.lower())), _MAX_IDENTIFIERS):
        term = stem(typed)
        # Some short hashes are all digits, but a number that the scope has is that number.
        if typed.isdigit() and vocabulary.has(term):
            continue
        cuts = range(_SHORTEST_HASH, len(typed)) if _HEXADECIMAL.fullmatch(typed) else ()
        shorter = {stem(typed[:cut]) for cut in cuts}
        others = [
            other
            for other in vocabulary.starting_with(typed[: _SHORTEST_HASH - _STEMMED_AWAY])
            if other in shorter or (other.startswith(typed) and _HEXADECIMAL.fullmatch(other))
        ]
        yield _forms(term, others, vocabulary)


def derived_words(query: str, vocabulary: Vocabulary) -> Iterator[list[Reading]]:
    """Relate "allergy" to "allergic", which the stemmer leaves apart."""
    for root, ending in islice(
        dict.fromkeys(_NOUN_OR_ADJECTIVE.findall(query.lower())), _MAX_WORDS
    ):
        term, other = stem(root + ending), root + ("ic" if ending in ("y", "ies") else "y")
        if is_english(other) and not vocabulary.has(term):
            yield _forms(term, [stem(other)], vocabulary)


def marked_words(terms: list[str], vocabulary: Vocabulary) -> Iterator[list[Reading]]:
    words = (term for term in terms if not term.isascii() and not is_unspaced(term))
    for term in islice(words, _MAX_WORDS):
        bare = marks.unmarked(term)
        if bare and (bare != term or marks.is_often_marked(bare) or not vocabulary.has(term)):
            near = [each for c in marks.initials(bare) for each in vocabulary.starting_with(c)]
            yield _forms(term, [bare, *marks.marked_forms(bare, near)], vocabulary)


def _forms(term: str, others: list[str], vocabulary: Vocabulary) -> list[Reading]:
    held = sorted(filter(vocabulary.has, set(others) - {term}))
    return [{term: form} for form in ([term, *held] if held and vocabulary.has(term) else held)]
