"""Words such as "thé", whose stored term is that of an English stop word."""

import unicodedata

from harkback.indexes.text.analysis import accented_stop_words, stem
from harkback.retrieval.request import Request
from harkback.storage import Sql
from harkback.storage.selection import any_of

_MAX_WORDS = 4


def accent_conditions(request: Request) -> dict[int, Sql]:
    """Map the index of each such term to a condition for the records that have its accents."""
    if request.query.isascii() or not request.ranking.spelling:
        return {}
    by_place: dict[int, list[str]] = {}
    for word, plain in list(accented_stop_words(request.query).items())[:_MAX_WORDS]:
        if (term := stem(plain)) in request.terms:
            by_place.setdefault(request.terms.index(term), []).append(word)
    return {place: _containing(words) for place, words in by_place.items()}


def _containing(words: list[str]) -> Sql:
    cases = {case for word in words for case in (word.lower(), word.title(), word.upper())}
    forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    return any_of(
        *(Sql("r.text LIKE ? OR r.title LIKE ?", (f"%{form}%",) * 2) for form in sorted(forms))
    )
