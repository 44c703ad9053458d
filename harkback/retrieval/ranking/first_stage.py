"""The first stage of ranking: score each leg, fuse the legs, and lift exact matches."""

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.retrieval.pool import Candidates
from harkback.retrieval.query.identifiers import MAX_EXACT_MATCHES, exact_term_groups
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.duplicates import demote_copies, flooding_texts
from harkback.retrieval.ranking.scoring import Leg, score_legs
from harkback.retrieval.request import Request
from harkback.retrieval.results import LegScore

# Below this rank, a leg adds too little to the fused score to matter.
_DEPTH = 200
_MAX_FLOODS = 20


class FirstStage:
    """Its arrays have an entry for each record of the pool, which must not be empty."""

    def __init__(self, candidates: Candidates, request: Request, wanted: int = 0) -> None:
        self.candidates, self.request = candidates, request
        self.depth = max(_DEPTH, wanted)
        self.legs = {leg.name: leg for leg in score_legs(candidates, request)}
        self._orders = [
            self.order(leg.scores, leg.ranked, self.depth) for leg in self.legs.values()
        ]
        by_rank = request.ranking.fusion == "rrf"
        fuse = fusion.reciprocal_rank_fusion if by_rank else fusion.weighted_fusion
        self.fused = fuse(self._orders, len(candidates.eligible))
        self.is_exact = np.zeros(len(self.fused), bool)
        if request.ranking.exact and request.mode != "vector":
            self.is_exact = holders(candidates, request, exact_term_groups(request))
        # Worth a first place in a third leg, so an exact match wins even with a poor cosine.
        self.scores: Floats = self.fused + fusion.FIRST_PLACE * self.is_exact

    def order(self, scores: Floats, among: NDArray[np.bool_], depth: int) -> fusion.Order:
        """Rank records, demoting surplus copies of any text that floods the top."""
        records = self.candidates.pool.records
        demoted: set[int] = set()
        while True:
            order = fusion.best_first(scores, among, depth, records["version"])
            if not self.request.ranking.repeats:
                return order
            flooding = flooding_texts(records["fingerprint"][order.rows])
            if demoted.issuperset(flooding) or len(demoted) > _MAX_FLOODS:
                return order
            for fingerprint in set(flooding) - demoted:
                scores = demote_copies(scores, among, records, fingerprint)
            demoted.update(flooding)

    def best_chunks(self, rows: Integers) -> Integers:
        """Return each record's best chunk, in the leg where the record matches more clearly."""
        records = self.candidates.pool.records
        chunks: Integers = records["first_chunk"][rows]
        counts = records["chunks"][rows]
        (long,) = (counts > 1).nonzero()
        if not len(long) or not self.legs:
            return chunks
        legs = list(self.legs.values())
        clearest = np.argmax([leg.match[rows[long]] for leg in legs], axis=0)
        clearest[legs[0].match[rows[long]] <= 0] = -1
        for place, first, count, leg in zip(
            *(each.tolist() for each in (long, chunks[long], counts[long], clearest)), strict=True
        ):
            chunks[place] += legs[leg].by_chunk[first : first + count].argmax()
        return chunks

    def explain(self, row: int) -> dict[str, LegScore]:
        legs = zip(self.legs.values(), self._orders, strict=True)
        return {leg.name: _leg_score(leg, order, row) for leg, order in legs}


def holders(candidates: Candidates, request: Request, groups: list[list[int]]) -> NDArray[np.bool_]:
    """Find the few records with every term of a group, which embedders often rank low."""
    chunks, matches = candidates.pool.chunks, candidates.matches
    found = np.zeros(len(candidates.eligible), bool)
    for group in groups:
        documents = matches.documents
        if len(group) < len(request.terms):
            in_group = np.zeros(len(request.terms), bool)
            in_group[group] = True
            documents = documents[in_group[matches.terms]]
        (complete,) = (np.bincount(documents) == len(group)).nonzero()
        rows = set(chunks["record"][complete].tolist())
        if 0 < len(rows) <= MAX_EXACT_MATCHES:
            found[list(rows)] = True
    return found


def _leg_score(leg: Leg, order: fusion.Order, row: int) -> LegScore:
    place = np.flatnonzero(order.rows == row)
    return LegScore(
        rank=int(place[0]) + 1 if len(place) else None,
        raw=float(leg.raw[row]) if np.isfinite(leg.raw[row]) else None,
        match=float(leg.match[row]),
        boosts={
            name: float(boost[row]) for name, boost in leg.boosts.items() if abs(boost[row]) > 1e-9
        },
    )
