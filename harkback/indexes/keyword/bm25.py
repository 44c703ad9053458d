"""Okapi BM25 (Robertson and Zaragoza 2009) over postings held in memory."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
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
    """What BM25 needs to know of a corpus, for one query's terms."""

    documents: int
    mean_length: float
    frequencies: Integers

    @cached_property
    def idf(self) -> Floats:
        """Lucene's form, which stays positive in a corpus of one or two documents."""
        return np.log1p((self.documents - self.frequencies + 0.5) / (self.frequencies + 0.5))


@dataclass(frozen=True)
class Matches:
    """For each query term in each document that has it: which term, where, and how often."""

    terms: Integers
    documents: Integers
    counts: Integers

    def among(self, wanted: NDArray[np.bool_]) -> "Matches":
        keep = wanted[self.documents]
        return Matches(self.terms[keep], self.documents[keep], self.counts[keep])


class Postings:
    """An inverted index that only grows. Documents are numbered in the order added."""

    def __init__(self) -> None:
        # A document appears once for each occurrence, which keeps adding cheap.
        self._occurrences: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._documents = 0
        self._size = 0

    def __len__(self) -> int:
        return self._documents

    def add(self, terms: Sequence[str]) -> None:
        occurrences, document = self._occurrences, self._documents
        for term in terms:
            occurrences[term].append(document)
        self._documents += 1
        self._size += len(terms)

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
        return Matches(numbers[starts], documents[starts], edges[1:] - starts)

    @property
    def nbytes(self) -> int:
        return 4 * self._size + 200 * len(self._occurrences)


def term_weights(matches: Matches, lengths: Integers, statistics: Statistics) -> Floats:
    """What each match adds to its document's score."""
    saturated = saturation(matches.counts, lengths[matches.documents], statistics.mean_length)
    return statistics.idf[matches.terms] * saturated


def saturation(counts: Integers, lengths: Integers, mean_length: float) -> Floats:
    """The worth of a term that occurs so often in a document of such a length."""
    damping = K1 * (1 - B) + lengths * (K1 * B / max(mean_length, 1e-9))
    worth: Floats = counts * (K1 + 1) / (counts + damping)
    return worth


def scores(matches: Matches, weights: Floats, documents: int) -> Floats:
    """Each document's score; zero where no term matches."""
    return np.bincount(matches.documents, weights, documents).astype(np.float64, copy=False)


def deviation(statistics: Statistics) -> float:
    """The standard deviation of scores over the corpus, were its terms independent.

    It needs only the statistics. A sample would miss the rare terms that matter most.
    """
    share = statistics.frequencies / (statistics.documents + 1)
    return float(np.sqrt(share * (1 - share) @ statistics.idf**2)) or 1.0
