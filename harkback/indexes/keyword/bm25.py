"""Okapi BM25 (Robertson and Zaragoza 2009) over postings held in memory."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Anserini's defaults. The classic 1.2 and 0.75 let a three-word message beat a full answer.
K1 = 0.9
B = 0.4

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Statistics:
    """The corpus statistics that BM25 needs. `frequencies` counts documents per query term."""

    documents: int
    mean_length: float
    frequencies: Integers

    @cached_property
    def idf(self) -> Floats:
        """Lucene's IDF, which stays positive even in a corpus of one or two documents."""
        return np.log1p((self.documents - self.frequencies + 0.5) / (self.frequencies + 0.5))


@dataclass(frozen=True)
class Matches:
    """Parallel arrays, with an entry for each query term in each document that contains it."""

    terms: Integers
    documents: Integers
    counts: Integers

    def among(self, wanted: NDArray[np.bool_]) -> "Matches":
        keep = wanted[self.documents]
        return Matches(self.terms[keep], self.documents[keep], self.counts[keep])


class Postings:
    """An inverted index in memory. Documents are numbered in the order added."""

    def __init__(self) -> None:
        # A document appears once for each occurrence, which keeps adding cheap.
        self._occurrences: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._documents = 0
        self._size = 0
        self._by_initial: dict[str, list[str]] = {}
        self._listed = 0

    def __len__(self) -> int:
        return self._documents

    def add(self, terms: Sequence[str]) -> None:
        occurrences, document = self._occurrences, self._documents
        for term in terms:
            occurrences[term].append(document)
        self._documents += 1
        self._size += len(terms)

    def remove(self, document: int, terms: Sequence[str]) -> None:
        """Remove a document's terms. Its number stays in use."""
        for term in set(terms):
            its = self._occurrences[term]
            del its[bisect_left(its, document) : bisect_right(its, document)]
            if not its:
                del self._occurrences[term]
                self._by_initial, self._listed = {}, 0
        self._size -= len(terms)

    def documents(self, term: str) -> Integers:
        """Return the documents that have a term, once for each occurrence."""
        return np.array(self._occurrences.get(term, ()), np.intc)

    def starting_with(self, prefix: str) -> Sequence[str]:
        # Terms are listed when first asked for, so that adding stays cheap.
        for term in islice(reversed(self._occurrences), len(self._occurrences) - self._listed):
            self._by_initial.setdefault(term[0], []).append(term)
        self._listed = len(self._occurrences)
        terms = self._by_initial.get(prefix[0], [])
        return terms if len(prefix) == 1 else [term for term in terms if term.startswith(prefix)]

    def matches(self, terms: Sequence[str]) -> Matches:
        lists = [self._occurrences.get(term, b"") for term in terms]
        documents = np.frombuffer(b"".join(lists), np.intc)
        numbers = np.repeat(np.arange(len(terms)), [len(found) for found in lists])
        # Each list is sorted, so a term's occurrences in one document form a run.
        cells = numbers * self._documents + documents
        is_edge = np.ones(len(cells) + 1, bool)
        np.not_equal(cells[1:], cells[:-1], out=is_edge[1:-1])
        (edges,) = is_edge.nonzero()
        starts = edges[:-1]
        # Narrower integers would be converted each time that they index an array.
        return Matches(numbers[starts], documents[starts].astype(np.intp), edges[1:] - starts)

    @property
    def nbytes(self) -> int:
        return 4 * self._size + 200 * len(self._occurrences)


def term_weights(matches: Matches, lengths: Integers, statistics: Statistics) -> Floats:
    """Return what each match adds to its document's score."""
    saturated = saturation(matches.counts, lengths[matches.documents], statistics.mean_length)
    return statistics.idf[matches.terms] * saturated


def saturation(counts: Integers, lengths: Integers, mean_length: float) -> Floats:
    """Return BM25's term-frequency factor, for these counts in documents of these lengths."""
    damping = K1 * (1 - B) + lengths * (K1 * B / max(mean_length, 1e-9))
    factor: Floats = counts * (K1 + 1) / (counts + damping)
    return factor


def scores(matches: Matches, weights: Floats, documents: int) -> Floats:
    """Return each document's score, which is zero if no term matches."""
    return np.bincount(matches.documents, weights, documents).astype(np.float64, copy=False)


def deviation(statistics: Statistics) -> float:
    """Estimate the standard deviation of scores over the corpus, assuming independent terms.

    This needs only the statistics. Sampling would miss the rare terms, which matter most.
    """
    share = statistics.frequencies / (statistics.documents + 1)
    return float(np.sqrt(share * (1 - share) @ statistics.idf**2)) or 1.0
