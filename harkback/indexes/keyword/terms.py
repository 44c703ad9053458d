"""Split and sort millions of terms in numpy. A long Chinese text has too many for a `dict`."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Integers

Bytes = NDArray[np.uint8]
Heads = NDArray[np.uint64]

HEAD = 8
"""A term's first bytes, as a number, are its head. Heads sort as terms do, since none has NUL."""
_MASKS = np.array([2**64 - 2 ** (64 - 8 * size) for size in range(HEAD + 1)], np.uint64)


class Terms(NamedTuple):
    """Distinct terms. A term's number is its place here, counting the short ones first."""

    short: Heads
    """Those that are all head, in order."""
    long: list[bytes]

    @classmethod
    def split(cls, text: bytes, separator: str) -> tuple[Self, Integers, Integers]:
        """Return a text's terms, and the number and the offset of each occurrence."""
        padded = np.frombuffer(text + separator.encode() * (HEAD + 1), np.uint8)
        stops = np.flatnonzero(padded[: len(text) + 1] == ord(separator))
        sizes = np.diff(stops, prepend=-1) - 1
        starts, sizes = (stops - sizes)[sizes > 0], sizes[sizes > 0]
        numbers, is_short = np.empty(len(starts), np.int64), sizes <= HEAD

        heads_at: Heads = np.ndarray(len(text) + 1, ">u8", padded, strides=(1,))
        heads = heads_at[starts[is_short]] & _MASKS[sizes[is_short]]
        short, numbers[is_short] = np.unique(heads, return_inverse=True)

        spans = map(slice, starts[~is_short].tolist(), (starts + sizes)[~is_short].tolist())
        words = list(map(text.__getitem__, spans))
        number_of = dict(zip(dict.fromkeys(words), itertools.count(len(short))))
        numbers[~is_short] = list(map(number_of.__getitem__, words))
        return cls(short, list(number_of)), numbers, starts


class SortedTerms(NamedTuple):
    words: Bytes
    """The terms in order, each followed by a line break."""
    starts: NDArray[np.int64]
    heads: Heads
    places: Sequence[NDArray[np.int64]]
    """For each part, where its terms are in that order."""

    @classmethod
    def of(cls, parts: Sequence[Terms]) -> Self:
        short, short_numbers = _union([part.short for part in parts])
        # Not a set, since a part of a segment is in order already, which makes sorting quick.
        long = sorted(dict.fromkeys(itertools.chain.from_iterable(part.long for part in parts)))
        long_heads = np.array(long, f"S{HEAD}").view(">u8").astype(np.uint64)
        # A short term comes before the long ones that start with it.
        long_places = short.searchsorted(long_heads, "right") + np.arange(len(long))
        is_short = np.ones(len(short) + len(long), bool)
        is_short[long_places] = False
        heads = np.empty(len(is_short), np.uint64)
        heads[is_short], heads[long_places] = short, long_heads

        lines = np.full((len(short), HEAD + 1), ord("\n"), np.uint8)
        lines[:, :HEAD] = short.astype(">u8").view(np.uint8).reshape(-1, HEAD)
        short_words = lines[lines > 0]
        sizes = np.empty(len(heads), np.int64)
        sizes[is_short] = np.diff(np.flatnonzero(short_words == ord("\n")), prepend=-1)
        sizes[long_places] = [len(word) + 1 for word in long]
        of_short = is_short.repeat(sizes)
        words = np.empty(len(of_short), np.uint8)
        words[of_short] = short_words
        words[~of_short] = np.frombuffer(b"\n".join([*long, b""]), np.uint8)

        short_places = np.flatnonzero(is_short)
        place_of = dict(zip(long, long_places.tolist(), strict=True)).__getitem__
        places = [
            np.append(short_places[numbers], np.fromiter(map(place_of, part.long), np.int64))
            for part, numbers in zip(parts, short_numbers, strict=True)
        ]
        return cls(words, np.append(0, sizes.cumsum()), heads, places)


def _union(ordered: list[Heads]) -> tuple[Heads, list[Integers]]:
    """Return the distinct heads in order, and where those of each array are among them."""
    heads = np.concatenate(ordered)
    order = heads.argsort(kind="stable")  # This sort merges runs, where `np.unique` starts afresh.
    heads, is_first = heads[order], np.ones(len(heads), bool)
    np.not_equal(heads[1:], heads[:-1], out=is_first[1:])
    numbers = np.empty(len(heads), np.int32)
    numbers[order] = is_first.cumsum(dtype=np.int32) - 1
    return heads[is_first], np.split(numbers, np.cumsum([*map(len, ordered)])[:-1])
