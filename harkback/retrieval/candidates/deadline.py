"""The source for a hook's one recall. It costs about the same in a scope of any size.

A scope of a few thousand chunks is read whole. From a larger one it takes the best keyword matches,
their neighbours and the newest memories, which are then scored with their stored vectors.
"""

import functools
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from harkback.core.filters import Filters
from harkback.core.state import Core
from harkback.indexes.keyword import bm25
from harkback.indexes.keyword.bm25 import Floats, Integers, Postings, Statistics
from harkback.indexes.keyword.index import keyword_index
from harkback.indexes.keyword.vocabulary import Vocabulary
from harkback.indexes.vector.cosine import cosines
from harkback.retrieval.candidates.accents import MAX_SEARCHED_CHUNKS
from harkback.retrieval.candidates.source import OpenedSource
from harkback.retrieval.pool import Candidates, Pool
from harkback.retrieval.query.accents import accent_conditions
from harkback.retrieval.query.cues import MAX_SEARCHED_PERIODS, named_authors, read_cues, span
from harkback.retrieval.query.identifiers import MAX_EXACT_MATCHES, exact_term_groups
from harkback.retrieval.query.spelling import respelled
from harkback.retrieval.ranking.neighbours import CREDIT_REACH
from harkback.retrieval.request import Request
from harkback.storage import Space, Sql, Transaction, all_of
from harkback.storage.database import KEYS, key_list
from harkback.storage.tables.chunks import count_chunks, joined_to_record
from harkback.storage.tables.ranking import authors, neighbouring_versions
from harkback.storage.tables.records import select_versions
from harkback.storage.tables.vectors import load_vectors

MAX_WHOLE_CHUNKS = 3000
_BY_KEYWORD = 200
_WITH_NEIGHBOURS = 30
_MEMORIES = 500
_PER_PERIOD = 50
_SAMPLE = 600
_LARGEST_BATCH = 10_000
# A common term takes long to read, so none is started near the deadline.
_SHARE_OF_TIME_FOR_TERMS = 0.5
_SHARE_OF_TIME_FOR_SPELLING = 0.2
# A term that there was no time to look up is taken to be in this share of the chunks.
_SHARE_IF_UNREAD = 0.05


@contextmanager
def open_with_deadline(core: Core, deadline: float, request: Request) -> Iterator[OpenedSource]:
    with core.reading() as (tx, space):
        yield tx, space, DeadlineSource(tx, space, request, deadline)


class _QueryPostings(Postings):
    """Postings of the query's terms only. Indexing every term would cost more than the read."""

    def __init__(self, terms: Sequence[str]) -> None:
        super().__init__()
        self._is_asked_for = frozenset(terms).__contains__

    def add(self, terms: Sequence[str]) -> None:
        super().add(list(filter(self._is_asked_for, terms)))


class DeadlineSource:
    """Reads its candidates without the query's vector, so that the model can load meanwhile."""

    def __init__(self, tx: Transaction, space: Space, request: Request, deadline: float) -> None:
        """Read the candidates, stopping early at `deadline` on the clock `time.monotonic`."""
        self._tx, self._space, self._request, self._deadline = tx, space, request, deadline
        self._wanted = request.conditions(space)
        self._pool = Pool()
        self._pool.postings = _QueryPostings(request.terms)
        self._sample: NDArray[np.float32] = np.empty((0, 0), np.float32)
        self._stopped_early = False
        scope = all_of(request.scope.contains(space, leads=True), self._wanted)
        self._is_whole = count_chunks(tx, scope, MAX_WHOLE_CHUNKS + 1) <= MAX_WHOLE_CHUNKS
        if self._is_whole:
            self._pool.add(tx, select_versions(tx, scope))
        self._request = respelled(request, self._vocabulary())
        if (terms := self._request.terms) != request.terms:
            self._pool.postings = _QueryPostings(terms)
            for its_terms in self._pool.chunk_terms:
                self._pool.postings.add(its_terms.split())
        self._frequencies = np.full(len(terms), round(_SHARE_IF_UNREAD * space.chunks))
        if not self._is_whole:
            self._pool.add(tx, self._candidates())
            # Candidates are the best of the scope, so their cosines are not typical of it.
            self._sample = load_vectors(tx, _sample_of_keys(tx, space))[1]

    def respell(self, tx: Transaction, space: Space, request: Request) -> Request:
        return self._request

    def gather(self, tx: Transaction, space: Space, request: Request) -> Candidates:
        pool, chunks = self._pool, self._pool.chunks
        matches = pool.postings.matches(request.terms)
        frequencies = np.bincount(matches.terms, minlength=len(request.terms))
        documents, length = len(chunks), int(chunks["terms"].sum())
        if not self._is_whole:
            frequencies = self._frequencies
            documents, length = space.chunks, space.terms
        scores = pool.cosines(request.vector)
        sample = self._sample
        if len(sample) < 2 and pool.vectors is not None:
            sample = pool.vectors[chunks["embedded"]]
        background: Floats = np.empty(0)
        if request.vector is not None and len(sample):
            background = cosines(sample, request.vector)
        return Candidates(
            pool,
            np.ones(len(pool.records), bool),
            matches,
            Statistics(documents, length / max(documents, 1), frequencies),
            scores,
            background,
            pool.mean(sample, request),
            read_cues(request, filter(None, pool.authors), bool),
            lambda rows: [pool.chunk_terms[row] for row in rows],
            len(pool.pending),
            notes=list(self._notes()),
        )

    def _notes(self) -> Iterator[str]:
        if not self._is_whole:
            yield "To save time, recall looked only at matches by keyword and the newest memories."
        if self._stopped_early:
            yield "It stopped searching early."

    def _vocabulary(self) -> Vocabulary:
        tx, space, scope, now = self._tx, self._space, self._request.scope, time.monotonic()
        until = now + _SHARE_OF_TIME_FOR_SPELLING * (self._deadline - now)

        @functools.cache
        def has(term: str) -> bool:
            if len(self._pool.postings.documents(term)):
                return True
            # The pool lacks what the filters exclude. No deadline, as a wrong "no" would correct.
            chunks = np.unique(keyword_index(tx).occurrences(tx, space, term))[::-1]
            batches = np.split(chunks, range(_BY_KEYWORD, len(chunks), _LARGEST_BATCH))
            return any(self._versions(batch.tolist(), scope.visible(space)) for batch in batches)

        @functools.cache
        def starting_with(prefix: str) -> list[str]:
            if self._is_whole:
                text = " ".join(["", *self._pool.chunk_terms])
                return list(set(re.findall(f" ({re.escape(prefix)}[^ ]*)", text)))
            if self._is_past(until):
                return []
            return keyword_index(tx).starting_with(tx, space, scope, prefix)

        names = functools.cache(lambda: authors(tx, scope.visible(space, leads=True)))
        return Vocabulary(has, starting_with, lambda word: bool(named_authors(word, names())))

    def _candidates(self) -> list[int]:
        tx, space, request = self._tx, self._space, self._request
        found = self._newest(request.scope.of_kinds(space, ["memory"]), _MEMORIES)
        for period in read_cues(request, (), bool).periods[:MAX_SEARCHED_PERIODS]:
            since, until = span(period)
            during = Filters({"since": since, "until": until}).conditions().values()
            found += self._newest(
                all_of(request.scope.contains(space, leads=True), *during), _PER_PERIOD
            )
        postings = self._postings()
        if postings:
            chunks, scores = self._scored(postings)
            order = np.lexsort((chunks, scores))[::-1]
            found += (best := self._first_wanted(chunks[order], _BY_KEYWORD))
            found += neighbouring_versions(tx, best[:_WITH_NEIGHBOURS], CREDIT_REACH, self._wanted)
        for group in exact_term_groups(request):
            if postings.keys() >= set(group):
                held = np.concatenate([postings[term][0] for term in group])
                keys, terms_held = np.unique(held, return_counts=True)
                holders = keys[terms_held == len(group)][::-1]
                found += self._first_wanted(holders, MAX_EXACT_MATCHES + 1)
        for place, condition in accent_conditions(request).items():
            if place in postings:
                newest = postings[place][0][::-1][:MAX_SEARCHED_CHUNKS]
                found += self._first_wanted(newest, _WITH_NEIGHBOURS, condition)
        return found

    def _postings(self) -> dict[int, tuple[Integers, Integers]]:
        """Map the index of each query term that occurs to its chunks and its count in each."""
        terms, now = self._request.terms, time.monotonic()
        postings: dict[int, tuple[Integers, Integers]] = {}
        until = now + _SHARE_OF_TIME_FOR_TERMS * (self._deadline - now)
        # Longer terms tend to be rarer, and so both quicker to read and more useful.
        for place in sorted(range(len(terms)), key=lambda place: -len(terms[place])):
            if postings and self._is_past(until):
                break
            held = keyword_index(self._tx).occurrences(self._tx, self._space, terms[place])
            chunks, counts = np.unique(held, return_counts=True)
            self._frequencies[place] = len(chunks)
            if len(chunks):
                postings[place] = chunks, counts
        return postings

    def _scored(self, postings: dict[int, tuple[Integers, Integers]]) -> tuple[Integers, Floats]:
        """Score by BM25 as if every chunk had the mean length, to avoid reading the lengths."""
        idf = Statistics(self._space.chunks, 1, self._frequencies).idf
        weights = [
            idf[place] * bm25.saturation(counts, np.ones_like(counts), 1)
            for place, (_, counts) in postings.items()
        ]
        held = np.concatenate([chunks for chunks, _ in postings.values()])
        chunks, rows = np.unique(held, return_inverse=True)
        return chunks, np.bincount(rows, np.concatenate(weights)).astype(np.float64)

    def _first_wanted(self, chunks: Integers, limit: int, *conditions: Sql) -> list[int]:
        """Return the versions of the first of these chunks that the request may see."""
        where = all_of(self._request.scope.contains(self._space), self._wanted, *conditions)
        found: dict[int, None] = {}
        start, size = 0, 2 * limit
        while start < len(chunks) and len(found) < limit:
            if start and self._is_past(self._deadline):
                break
            batch = chunks[start : start + size].tolist()
            version_of = self._versions(batch, where)
            found |= dict.fromkeys(version_of[key] for key in batch if key in version_of)
            start, size = start + size, min(4 * size, _LARGEST_BATCH)
        return list(found)[:limit]

    def _versions(self, chunks: list[int], where: Sql) -> dict[int, int]:
        """Map each of these chunks whose record passes `where` to its version."""
        select = f"SELECT c.chunk, c.version FROM {KEYS} {joined_to_record('k.value')}"
        return dict(
            self._tx.rows(f"{select} AND {where.text}", key_list(chunks), *where.parameters)
        )

    def _newest(self, among: Sql, limit: int) -> list[int]:
        where = all_of(among, self._wanted)
        return self._tx.column(
            f"SELECT r.version FROM records r WHERE {where.text} ORDER BY r.at DESC LIMIT ?",
            *(*where.parameters, limit),
        )

    def _is_past(self, moment: float) -> bool:
        is_past = time.monotonic() > moment
        self._stopped_early |= is_past
        return is_past


def _sample_of_keys(tx: Transaction, space: Space) -> list[int]:
    """Sample the space's range of keys evenly. Only some of them belong to chunks."""
    first = tx.value("SELECT min(session) FROM sessions WHERE space = ?", space.key)
    keys = range(first, space.next_key)
    return list(keys[:: len(keys) // _SAMPLE | 1])  # Odd, as records and chunks alternate.
