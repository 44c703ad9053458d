"""BM25 over a large scope, from postings that are read from SQL at a term's first use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword import bm25
from harkback.indexes.keyword.bm25 import Integers, Matches, Postings, Statistics
from harkback.indexes.keyword.index import keyword_index
from harkback.retrieval.candidates.chunk_table import ChunkTable
from harkback.storage import Scope, Space, Transaction
from harkback.storage.tables.chunks import load_chunks

_BUDGET_BYTES = 64 * 2**20
_ENTRY_BYTES = 500
_TERM_BYTES = 70
# After this many new chunks, reading the index again is cheaper than indexing them here.
_MAX_RECENT_CHUNKS = 5000
# Chunks to look at for each record wanted, as copies and a record's other chunks are dropped.
_CHUNKS_PER_RECORD = 4


class Posting(NamedTuple):
    """The rows of the chunk table that hold a term, in order."""

    rows: NDArray[np.int32]
    counts: NDArray[np.int16]
    impacts: NDArray[np.float32]
    """BM25 without the IDF. Its mean length may be stale, so it only selects candidates."""

    @property
    def nbytes(self) -> int:
        return _ENTRY_BYTES + sum(array.nbytes for array in self)

    def followed_by(self, later: "Posting") -> "Posting":
        return Posting(
            np.append(self.rows, later.rows),
            np.append(self.counts, later.counts),
            np.append(self.impacts, later.impacts),
        )


class PostingCache:
    def __init__(self, table: ChunkTable) -> None:
        self._table = table
        self._reset()

    @property
    def nbytes(self) -> int:
        return self._bytes + self._recent.nbytes

    def catch_up(self, tx: Transaction) -> None:
        """Add new chunks. Rows below `_stored_rows` come from SQL, and the rest from `_recent`."""
        if len(self._table) - self._stored_rows > _MAX_RECENT_CHUNKS or not self._bytes:
            self._reset()
        keys = self._table.keys.rows[self._stored_rows + len(self._recent) :]
        for chunk in load_chunks(tx, keys.tolist()) if len(keys) else ():
            self._recent.add(chunk.terms.split())

    def postings(
        self, tx: Transaction, space: Space, terms: Sequence[str], mean_length: float
    ) -> list[Posting]:
        found = [self._stored_posting(tx, space, term, mean_length) for term in terms]
        recent = self._recent.matches(terms)
        for number in np.unique(recent.terms).tolist():
            its = recent.terms == number
            rows = self._stored_rows + recent.documents[its]
            later = self._posting(rows, recent.counts[its], mean_length)
            found[number] = found[number].followed_by(later)
        return found

    def starting_with(self, tx: Transaction, space: Space, scope: Scope, prefix: str) -> list[str]:
        if (stored := self._listed.get(prefix)) is None:
            stored = keyword_index(tx).starting_with(tx, space, scope, prefix)
            self._listed[prefix] = stored
            self._bytes += _ENTRY_BYTES + _TERM_BYTES * len(stored)
        return [*stored, *self._recent.starting_with(prefix)]

    def _reset(self) -> None:
        self._listed: dict[str, list[str]] = {}
        self._cached: dict[str, Posting] = {}
        self._bytes = 0
        self._stored_rows = len(self._table)
        self._recent = Postings()

    def _stored_posting(
        self, tx: Transaction, space: Space, term: str, mean_length: float
    ) -> Posting:
        if (posting := self._cached.pop(term, None)) is None:
            rows = self._table.rows_of(keyword_index(tx).occurrences(tx, space, term))
            rows = rows[(rows >= 0) & (rows < self._stored_rows)]
            posting = self._posting(*np.unique(rows, return_counts=True), mean_length)
            self._bytes += posting.nbytes
        self._cached[term] = posting
        while self._bytes > _BUDGET_BYTES and self._listed:
            self._bytes -= _ENTRY_BYTES + _TERM_BYTES * len(self._listed.popitem()[1])
        while self._bytes > _BUDGET_BYTES:
            self._bytes -= self._cached.pop(next(iter(self._cached))).nbytes
        return posting

    def _posting(self, rows: Integers, counts: Integers, mean_length: float) -> Posting:
        impacts = bm25.saturation(counts, self._table.lengths.rows[rows], mean_length)
        return Posting(rows.astype(np.int32), counts.astype(np.int16), impacts.astype(np.float32))


@dataclass(frozen=True)
class KeywordSearch:
    """One query's postings."""

    table: ChunkTable
    postings: Sequence[Posting]
    statistics: Statistics
    max_copies: int

    def scores(self) -> NDArray[np.float32]:
        scores = np.zeros(len(self.table), np.float32)
        for posting, idf in zip(self.postings, self.statistics.idf.tolist(), strict=True):
            np.add.at(scores, posting.rows, idf * posting.impacts)
        return scores

    def best(self, scores: NDArray[np.float32], among: NDArray[np.bool_], limit: int) -> list[int]:
        """Return the best versions. Ties go to the newest."""
        (matching,) = (among & (scores > 0)).nonzero()
        depth, its_scores = limit * _CHUNKS_PER_RECORD, scores[matching]
        while True:
            rows = matching
            if len(rows) > depth:
                rows = rows[its_scores >= np.partition(its_scores, -depth)[-depth]]
            order = np.lexsort((rows, self.table.times.rows[rows], scores[rows]))[::-1]
            found = self.table.first_versions(rows[order], limit, self.max_copies)
            if len(found) == limit or len(rows) == len(matching):
                return found
            depth = len(rows) * _CHUNKS_PER_RECORD

    def holders(self, terms: Sequence[int], among: NDArray[np.bool_], limit: int) -> list[int]:
        """Return up to `limit` versions that have all of these terms in one chunk."""
        rarest, *others = sorted((self.postings[term].rows for term in terms), key=len)
        rows = rarest[among[rarest]]
        for other in others:
            rows = rows[_places(other, rows)[1]]
        found: list[int] = np.unique(self.table.versions.rows[rows])[-limit:].tolist()
        return found

    def matches(self, rows: Integers) -> Matches:
        """Return the matches in these rows, numbered by their index in `rows`."""
        rows = rows.astype(np.int32)
        documents, counts = [np.empty(0, np.intp)], [np.empty(0, np.int16)]
        for posting in self.postings:
            places, held = _places(posting.rows, rows)
            documents.append(np.flatnonzero(held))
            counts.append(posting.counts[places[held]])
        terms = np.repeat(np.arange(len(self.postings)), [len(each) for each in counts[1:]])
        return Matches(terms, np.concatenate(documents), np.concatenate(counts))


def _places(ordered: Integers, wanted: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """Return each wanted value's index in `ordered`, and whether it is there at all."""
    places = ordered.searchsorted(wanted)
    if not len(ordered):
        return places, np.zeros(len(wanted), bool)
    return places, ordered.take(places, mode="clip") == wanted
