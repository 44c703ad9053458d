"""The source for a large scope: the best matches in its space's columns, and their neighbours."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from harkback.indexes.columns.snapshot import Snapshot
from harkback.indexes.keyword.vocabulary import Vocabulary
from harkback.indexes.vector.cosine import cosines
from harkback.retrieval.candidates.choosing import Chooser
from harkback.retrieval.candidates.keyword import KeywordSearch
from harkback.retrieval.candidates.pooling import ends_of_exchanges, pool_of, with_neighbours
from harkback.retrieval.candidates.vector import Table
from harkback.retrieval.candidates.view import View
from harkback.retrieval.pool import Candidates, Mean, mean_vector
from harkback.retrieval.query.cues import named_authors, read_cues
from harkback.retrieval.query.spelling import respelled
from harkback.retrieval.request import Request
from harkback.storage import Space, Transaction
from harkback.storage.tables.chunks import load_chunks


class IndexedSource:
    """It serves one transaction."""

    def __init__(self, snapshot: Snapshot, view: View, table: Table | None) -> None:
        self._snapshot, self._view, self._table = snapshot, view, table
        self._has_author = partial(view.has_author, snapshot)

    def respell(self, tx: Transaction, space: Space, request: Request) -> Request:
        def is_author(word: str) -> bool:
            return bool(named_authors(word, self._view.authors, self._has_author))

        has = partial(self._view.has, self._snapshot)
        return respelled(request, Vocabulary(has, self._snapshot.terms_starting_with, is_author))

    def gather(self, tx: Transaction, space: Space, request: Request) -> Candidates:
        snapshot, view, sample = self._snapshot, self._view, self._view.sample
        query = request.vector if len(sample.keys) else None
        cues = read_cues(request, view.authors, self._has_author)
        chooser = Chooser(tx, snapshot, view, request, cues)
        lists = list(chooser.by_cues_alone())
        with ThreadPoolExecutor(1, "harkback-search") as helper:
            if query is not None:
                mean = mean_vector(sample.total, len(sample.keys), request)
                search = chooser.start_search(query, mean, helper, self._table)
            keywords = KeywordSearch(snapshot, view, request.terms)
            if request.mode != "vector":
                lists += chooser.by_keyword(keywords)
            if query is not None:
                lists += chooser.by_meaning(search, query, mean)
        rows = chooser.eligible_among(with_neighbours(snapshot, lists, request.ranking.neighbours))
        if request.exchanges and len(rows):
            ends = chooser.eligible_among(ends_of_exchanges(snapshot, rows, request.exchanges))
            rows = np.union1d(rows, ends)
        pool = pool_of(snapshot, rows)
        scores, background, centre = None, np.empty(0, np.float32), Mean()
        if query is not None and pool.vectors_of:
            scores, to_mean = snapshot.products(rows, query, mean)
            background = cosines(sample.vectors, query)
            centre = Mean(mean, to_mean, float(mean @ mean))
        return Candidates(
            pool,
            np.ones(len(pool.records), bool),
            keywords.matches(rows),
            keywords.statistics,
            scores,
            background,
            centre,
            cues,
            lambda rows: [
                each.terms for each in load_chunks(tx, pool.chunks["key"][rows].tolist())
            ],
            int(np.count_nonzero(chooser.eligible[view.pending])),
        )
