"""English words and names of four letters or more, from SCOWL (see `english_words.LICENSE`)."""

import functools
from bisect import bisect_left
from pathlib import Path

from harkback.indexes.text.analysis import stem

WORDS_FILE = Path(__file__).with_name("english_words.txt.gz")


def is_english(word: str) -> bool:
    words = _words()
    place = bisect_left(words, word)
    return words[place : place + 1] == [word]


def is_english_stem(term: str) -> bool:
    # A stem's last letter may not be the word's, as in "happi".
    return any(stem(word) == term for word in _starting_with(term[:-1] or term))


@functools.lru_cache(maxsize=1024)
def english_words(initial: str, lengths: range) -> list[str]:
    """Return the words that have this first letter and one of these lengths."""
    return [word for word in _starting_with(initial) if len(word) in lengths]


def _starting_with(prefix: str) -> list[str]:
    words = _words()
    return words[bisect_left(words, prefix) : bisect_left(words, prefix + "~")]


@functools.cache
def _words() -> list[str]:
    """Read the sorted list. Building a set would cost a hook more than all its look-ups."""
    import gzip

    return gzip.decompress(WORDS_FILE.read_bytes()).decode().split()
