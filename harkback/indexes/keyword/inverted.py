"""An immutable inverted index, in flat arrays that can be mapped from a file."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword import bm25
from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.keyword.terms import HEAD, SortedTerms, Terms

# A posting sorts as one integer: its term, then these many bits of row and of count.
_ROW_BITS, _COUNT_BITS = 24, 12
_IMPACT_UNIT = 128


class Occurrences(NamedTuple):
    """Postings in any order, each with the index of its term in `terms`."""

    terms: Terms
    numbers: Integers
    rows: Integers
    counts: Integers

    @classmethod
    def of(cls, documents: Sequence[str], separator: str = " ", first_row: int = 0) -> Self:
        """Count the terms of consecutive rows."""
        texts = [each.encode() for each in documents]
        terms, numbers, offsets = Terms.split(separator.encode().join(texts), separator)
        ends = offsets.searchsorted(np.cumsum([len(text) + 1 for text in texts]))
        rows = np.repeat(first_row + np.arange(len(texts)), np.diff(ends, prepend=0))
        cells, counts = np.unique(numbers << _ROW_BITS | rows, return_counts=True)
        columns = cells >> _ROW_BITS, cells & (2**_ROW_BITS - 1), counts
        return cls(terms, *(column.astype(np.int32) for column in columns))


@dataclass(frozen=True)
class InvertedIndex:
    words: NDArray[np.uint8]
    """The terms in order, each followed by a line break. A term's number is its place here."""
    word_starts: NDArray[np.int64]
    heads: NDArray[np.uint64]
    """Each term's first bytes, as a number, which narrows a search before any term is read."""
    starts: NDArray[np.int64]
    """Where each term's postings start in the next three arrays."""
    rows: NDArray[np.int32]
    counts: NDArray[np.int16]
    impacts: NDArray[np.uint8]
    """BM25 without the IDF, rounded. The mean length may be stale, so it only picks candidates."""

    @classmethod
    def of(cls, parts: Sequence[Occurrences], lengths: Integers, mean_length: float) -> Self:
        """Index the parts' postings. `lengths` are those of the rows that they refer to."""
        words, word_starts, heads, places = SortedTerms.of([part.terms for part in parts])
        cells = np.concatenate([*map(_cells, parts, places)])
        cells.sort()
        starts = cells.searchsorted(np.arange(len(heads) + 1) << _ROW_BITS + _COUNT_BITS)
        rows = (cells >> _COUNT_BITS & 2**_ROW_BITS - 1).astype(np.int32)
        counts = (cells & 2**_COUNT_BITS - 1).astype(np.int16)
        del cells
        # Most counts are 1, and then the impact depends on the row alone.
        impacts = _impacts(np.ones_like(lengths), lengths, mean_length).take(rows)
        (repeated,) = (counts > 1).nonzero()
        impacts[repeated] = _impacts(counts[repeated], lengths[rows[repeated]], mean_length)
        return cls(words, word_starts, heads, starts, rows, counts, impacts)

    def among(self, kept: NDArray[np.bool_]) -> Self:
        """Return the index of the rows that are kept, with only the terms that those have."""
        sizes, is_kept = self.count_among(range(len(self.heads)), kept), kept.take(self.rows)
        is_used, word_sizes = sizes > 0, np.diff(self.word_starts)
        return type(self)(
            self.words[is_used.repeat(word_sizes)],
            np.append(0, word_sizes[is_used].cumsum()),
            self.heads[is_used],
            np.append(0, sizes[is_used].cumsum(dtype=np.int64)),
            (np.cumsum(kept, dtype=np.int32) - 1).take(self.rows[is_kept]),
            self.counts[is_kept],
            self.impacts[is_kept],
        )

    def occurrences(self) -> Occurrences:
        terms, numbers, _ = Terms.split(self.words.tobytes(), "\n")
        repeated = numbers.astype(np.int32).repeat(np.diff(self.starts))
        return Occurrences(terms, repeated, self.rows, self.counts)

    def postings(self, term: str) -> slice:
        """Return the part of `rows`, `counts` and `impacts` that is a term's."""
        number = self._first_from(wanted := term.encode())
        if number == len(self.heads) or self._word(number) != wanted:
            return slice(0, 0)
        return slice(self.starts.item(number), self.starts.item(number + 1))

    def starting_with(self, prefix: str) -> range:
        # No UTF-8 text has this byte.
        return range(self._first_from(prefix.encode()), self._first_from(prefix.encode() + b"\xff"))

    def terms(self, numbers: range) -> list[str]:
        words = self.words[self.word_starts[numbers.start] : self.word_starts[numbers.stop]]
        return words.tobytes().decode().split("\n")[:-1]

    def count_among(self, numbers: range, among: NDArray[np.bool_]) -> Integers:
        """Return how many of these rows have each term."""
        starts = self.starts[numbers.start : numbers.stop + 1]
        is_among = among.take(self.rows[starts[0] : starts[-1]])
        counts: Integers = np.add.reduceat(is_among, starts[:-1] - starts[0], dtype=np.int32)
        return counts

    def _word(self, number: int) -> bytes:
        start, after = self.word_starts.item(number), self.word_starts.item(number + 1)
        return self.words[start : after - 1].tobytes()

    def _first_from(self, wanted: bytes) -> int:
        heads, head = self.heads.data, int.from_bytes(wanted[:HEAD].ljust(HEAD, b"\0"))
        first = bisect.bisect_left(heads, head)
        if len(wanted) <= HEAD:
            return first
        stop = bisect.bisect_right(heads, head, first)
        return bisect.bisect_left(range(stop), wanted, first, key=self._word)


def _impacts(counts: Integers, lengths: Integers, mean_length: float) -> NDArray[np.uint8]:
    return np.ceil(bm25.saturation(counts, lengths, mean_length) * _IMPACT_UNIT).astype(np.uint8)


def _cells(part: Occurrences, places: NDArray[np.int64]) -> NDArray[np.int64]:
    cells: NDArray[np.int64] = places[part.numbers]
    cells <<= _ROW_BITS
    cells |= part.rows
    cells <<= _COUNT_BITS
    cells |= np.minimum(part.counts, 2**_COUNT_BITS - 1)
    return cells
