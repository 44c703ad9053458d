"""Marks that a writer may leave out, beyond those that `analysis.py` drops from stored terms.

Indic and Thai vowel signs, Japanese voicing marks and the Bengali nukta make another letter, so
they are not here.
"""

import unicodedata
from collections.abc import Sequence

from harkback.indexes.text.patterns import lazy_re

_OPTIONAL = lazy_re(
    "["
    "\u0483-\u0489\u2de0-\u2dff\ua66f-\ua672\ua674-\ua67d"  # Church Slavonic
    "\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\ufb1e"  # Hebrew
    "\u0610-\u061a\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"  # Arabic and Quranic
    "\u0898-\u089f\u08ca-\u08e1\u08e3-\u08ff"
    "\u0711\u0730-\u074a"  # Syriac
    "\u07eb-\u07f3"  # N'Ko tones
    "\u0816-\u082d\u0859-\u085b"  # Samaritan and Mandaic
    "\u093c\u0a3c\u0abc\u0c3c\u0cbc"  # The nukta of Devanagari, Gurmukhi, Gujarati, Telugu, Kannada
    "\u0951-\u0954\u1cd0-\u1cd2\u1cd4-\u1ce8\ua8e0-\ua8f1"  # Vedic accents
    "\u0f35\u0f37\u135d-\u135f\u180b-\u180d\u180f"  # Tibetan, Ethiopic and Mongolian
    "\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20f0\ufe20-\ufe2f"  # Rare accents of any script
    "]"
)
# Unicode does not decompose the alef that carries a wasla, as it does the other alefs.
_ALEF, _ALEF_WASLA = "\u0627", "\u0671"
_OFTEN_MARKED = lazy_re("[\u0590-\u097f\u0a00-\u0aff\u0c00-\u0cff\u0f00-\u0fff\u1200-\u18af]")


def unmarked(text: str) -> str:
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFD", text)).replace(_ALEF_WASLA, _ALEF)
    return unicodedata.normalize("NFC", bare)


def is_often_marked(term: str) -> bool:
    """Return whether the term's script is one in which a scope may well have it both ways."""
    return bool(_OFTEN_MARKED.match(term))


def initials(bare: str) -> list[str]:
    """Return the letters with which a marked form of this term can begin."""
    return [_ALEF, _ALEF_WASLA] if bare[0] == _ALEF else [bare[0]]


def marked_forms(bare: str, terms: Sequence[str]) -> list[str]:
    """Return the terms that are `bare` with optional marks added."""
    # One pass over them all, as most scopes have no such term.
    joined = " ".join(terms)
    if (stripped := unmarked(joined)) == joined:
        return []
    pairs = zip(terms, stripped.split(" "), strict=True)
    return [term for term, its_bare in pairs if its_bare == bare != term]
