"""Turn prose, code and scripts without spaces into search terms. Queries have no operators.

Terms are stored, so a change to what `index_terms` returns needs a migration.
"""

import itertools
import threading
from collections.abc import Iterable, Iterator

import regex
import Stemmer

from harkback.indexes.text.english import IRREGULAR_FORMS, STOP_WORDS
from harkback.indexes.text.patterns import lazy_re, lazy_regex
from harkback.indexes.text.unicode import normalised

_MAX_TERM_LENGTH = 80
_MAX_CACHED_WORD_LENGTH = 32
_MAX_CACHED_WORDS = 100_000

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTERS = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+"
_NAME = rf"{_LETTERS}(?:(?:_+|-){_LETTERS})*"
_TOKEN = lazy_regex(
    rf"(?P<unspaced>{_UNSPACED}+)"
    r"|(?P<symbol>[A-Za-z](?:\+\+|#)(?!\p{Latin})|[\p{Extended_Pictographic}--\p{L}])"
    rf"|(?P<path>{_NAME}(?:(?:::|[./:\\@]){_NAME})*)",
    regex.VERSION1,
)
# The fast path: most words match this, and need none of the rules below.
_PLAIN_WORD = lazy_re(r"[(\"*]*([A-Za-z][a-z]*)[.,!?:;)\"*]*")
_COLOUR_CODE = lazy_re(r"(?:\x1b|\\(?:x1[bB]|u001[bB]|033|e))\[[0-9;]*[A-Za-z]")
_ESCAPED_BREAK = lazy_re(r"\\[nrt]")
_PATH_SEPARATOR = lazy_regex(r"(::|[./:\\@])")
_WORD_BOUNDARY = lazy_regex(
    r"[-_]+|(?<=[\p{Ll}\d])(?=\p{Lu}\p{Ll})|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})"
)
_JOINER = lazy_regex(r"_+|(?<!\d)-|-(?!\d)")
_CLITIC = lazy_regex(r"(?<=\w)['’](?:s|d|m|ll|re|ve)\b|(?<=n)['’](?=t\b)", regex.IGNORECASE)
# Accents, Hebrew and Arabic vowel points, variation selectors and invisible joiners.
_IGNORED_MARKS = lazy_regex(
    r"[\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f\ufe00-\ufe0f\u00ad\u200c\u200d\u2060\ufeff]"
)
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_HAN = lazy_regex(r"\p{Han}")
_HAN_STOP_WORDS = frozenset("我你他她它们們的了是在有和吗嗎呢吧这這那个個什么麼哪不也就都")
_IDENTIFIER = lazy_regex(
    r"\p{L}[-_.]?\d|(?<!\d)(?!(?:19|20)\d\d\b)\d{3}|\w(?:_|::)\w|\w\.\p{L}{2}|\p{Ll}{2}\p{Lu}|\+\+"
    r"|\d\.\d+\.\d|\b\d[0-9a-f]{6}"
)
_UNSPACED_LETTER = lazy_regex(_UNSPACED)
_WORD = lazy_regex(r"[\p{L}\p{M}]+")

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def index_terms(text: str) -> list[str]:
    """Return every term of `text`, in order, including duplicates."""
    return list(itertools.chain.from_iterable(terms_by_word(text.split())))


def terms_by_word(words: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Yield the terms of each word, where a word is any text without white space."""
    return map(_INDEXED.__getitem__, words)


def query_terms(text: str) -> list[str]:
    """Return the distinct terms to search for, without stop words unless there are no others."""
    terms = [term for word in text.split() for term in _QUERIED[word]]
    return list(dict.fromkeys(terms or index_terms(text)))


def identifiers(text: str) -> list[tuple[str, ...]]:
    """Return the terms of each word that looks like a code or a name from a program."""
    words = itertools.filterfalse(_PLAIN_WORD.fullmatch, text.split())
    return [_QUERIED[word] for word in words if _IDENTIFIER.search(word)]


def accented_stop_words(text: str) -> dict[str, str]:
    """Map each word such as "thé" to the stop word that it would be without its accents."""
    words = (w for w in _WORD.findall(normalised("NFKC", text)) if not w.isascii())
    # One letter, as in "à" and "é", is a stop word in its own language too.
    return {word: plain for word in words if (plain := folded(word)) in STOP_WORDS and plain[1:]}


def folded(word: str) -> str:
    """Return a word in lower case and without accents, as it is before it is stemmed."""
    return word.lower() if word.isascii() else _fold(_without_accents(word))


def is_unspaced(word: str) -> bool:
    """Return whether a word is in a script whose terms are pairs of characters."""
    return bool(_UNSPACED_LETTER.match(word))


class _TermCache(dict[str, tuple[str, ...]]):
    """A cache of short words' terms. A dict look-up is several times quicker than `lru_cache`."""

    def __init__(self, *, query: bool) -> None:
        self._query = query

    def __missing__(self, word: str) -> tuple[str, ...]:
        terms = _terms(word, self._query)
        if len(word) <= _MAX_CACHED_WORD_LENGTH:
            if len(self) >= _MAX_CACHED_WORDS:
                self.clear()
            self[word] = terms
        return terms


_INDEXED, _QUERIED = _TermCache(query=False), _TermCache(query=True)


def _terms(word: str, query: bool) -> tuple[str, ...]:
    if plain := _PLAIN_WORD.fullmatch(word):
        word = plain[1].lower()
        return () if query and word in STOP_WORDS else (stem(word)[:_MAX_TERM_LENGTH],)
    word = _COLOUR_CODE.sub(" ", word)
    if _ESCAPED_BREAK.search(word):
        # This may be an escape in JSON or a log, or part of a Windows path, so index both readings.
        both = (
            *_token_terms(word, query),
            *_token_terms(_ESCAPED_BREAK.sub(" ", word), query),
        )
        return tuple(dict.fromkeys(both))
    return _token_terms(word, query)


def _token_terms(word: str, query: bool) -> tuple[str, ...]:
    terms: list[str] = []
    if not word.isascii():
        if query and (accented := accented_stop_words(word)):
            held = _token_terms(word, query=False)
            terms += [term for term in map(stem, accented.values()) if term in held]
        word = _without_accents(word)
    for token in _TOKEN.finditer(_CLITIC.sub("", word)):
        if token.lastgroup == "unspaced":
            terms += _character_pairs(token[0], query)
        elif token.lastgroup == "symbol":
            terms.append(token[0].lower())
        else:
            terms += _path_terms(token[0], query)
    return tuple(term[:_MAX_TERM_LENGTH] for term in terms)


def _without_accents(word: str) -> str:
    return normalised("NFC", _IGNORED_MARKS.sub("", normalised("NFKD", word)))


def _character_pairs(run: str, query: bool) -> list[str]:
    """Return character bigrams in place of words, and Han characters, often words themselves."""
    pairs = [first + second for first, second in itertools.pairwise(run)]
    if query and len(pairs) == 1:
        return pairs
    singles = [han for han in _HAN.findall(run) if not (query and han in _HAN_STOP_WORDS)]
    return pairs + singles if pairs else [run]


def _path_terms(path: str, query: bool) -> Iterator[str]:
    """Yield a path's names, each adjacent pair and the whole: `src/a.py` has `src/a`, `a.py`."""
    pieces = _PATH_SEPARATOR.split(path)
    for name in pieces[::2]:
        yield from _name_terms(name, query)
    for start in range(0, len(pieces) - 2, 2):
        yield _fold("".join(pieces[start : start + 3]))
    if len(pieces) > 3:
        yield _fold(path)


def _name_terms(name: str, query: bool) -> Iterator[str]:
    """Yield a name's words and their joined form, the same for `parseHttp` and `parse_http`."""
    words = _WORD_BOUNDARY.split(name)
    for word in words:
        # "US" and "IT" are not "us" and "it".
        if not (query and word.lower() in STOP_WORDS and not (len(word) == 2 and word.isupper())):
            yield stem(_fold(word))
    if len(words) > 1:
        yield stem(_fold(_JOINER.sub("", name)))


def _fold(text: str) -> str:
    return text.casefold().translate(_PLAIN_LETTERS)


def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(IRREGULAR_FORMS.get(word, word)))
