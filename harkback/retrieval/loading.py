"""Load the best candidates from SQL, with the messages around them and what replaces them."""

from itertools import chain

from harkback.indexes.text.passages import HAS_TEXT
from harkback.retrieval.derived import outdated_by
from harkback.retrieval.ranking.ranker import Ranker
from harkback.retrieval.request import LoadOptions, Request
from harkback.retrieval.results import Candidate, Explanation, RankedRecord
from harkback.storage import RecordRow, Space, Sql, Transaction, all_of
from harkback.storage.tables.ranking import neighbouring_versions
from harkback.storage.tables.records import load_versions


def load_hits(
    tx: Transaction, space: Space, ranker: Ranker, request: Request, load: LoadOptions
) -> list[RankedRecord]:
    """SQL checks the records' visibility again, so a cache cannot leak one."""
    best = [candidate for candidate, _ in ranker.best]
    later = {each.row: ranker.replacements(each) for each in best} if request.is_for_context else {}
    versions = [each.version for each in chain(best, *chain(*later.values()))]
    visible = all_of(request.scope.names(space), request.conditions(space))
    rows = load_versions(tx, set(versions), visible)

    def loaded(candidate: Candidate, score: float, why: Explanation | None = None) -> RankedRecord:
        return RankedRecord(rows[candidate.version], score, candidate, why, request)

    ranked = [
        loaded(candidate, score, ranker.explain(candidate.row) if load.explain else None)
        for candidate, score in ranker.best
        if candidate.version in rows
    ]
    for hit in ranked:
        if groups := later.get(hit.candidate.row):
            hit.replaced_by, hit.perhaps_replaced_by = (
                [loaded(each, each.score) for each in group if each.version in rows]
                for group in groups
            )
    if load.neighbours:
        # A block must not quote a replaced statement by the way, as a hit's neighbour.
        barred = ranker.replaced_versions() if request.is_for_context else set()
        _add_neighbours(tx, space, ranked, request, load.neighbours, barred)
    _mark_outdated(tx, space, ranked, request, visible)
    return ranked


def _mark_outdated(
    tx: Transaction, space: Space, ranked: list[RankedRecord], request: Request, visible: Sql
) -> None:
    ids = set()
    for hit in ranked:
        ids.add(hit.record.id)
        for each in chain(hit.replaced_by, hit.perhaps_replaced_by):
            ids.add(each.record.id)
        for row in chain(hit.before, hit.after):
            ids.add(row.id)
    if outdated := outdated_by(tx, space, request.scope, ids):
        shown = load_versions(tx, {row.version for row in chain(*outdated.values())}, visible)
        outdated = {id: [r for r in rows if r.version in shown] for id, rows in outdated.items()}
        for hit in ranked:
            hit.outdated = outdated


def _add_neighbours(
    tx: Transaction,
    space: Space,
    ranked: list[RankedRecord],
    request: Request,
    reach: int,
    barred: set[int],
) -> None:
    """Give each message up to `reach` consecutive visible messages on either side."""
    hits = [hit.record.version for hit in ranked]
    visible = all_of(request.conditions(space), HAS_TEXT)
    versions = set(neighbouring_versions(tx, hits, (reach, reach), visible))
    at_place = {(r.session, r.position): r for r in load_versions(tx, versions - barred).values()}

    def run(record: RecordRow, step: int) -> list[RecordRow]:
        rows: list[RecordRow] = []
        while len(rows) < reach and (
            row := at_place.get((record.session, record.position + step * (len(rows) + 1)))
        ):
            rows.append(row)
        return rows

    for hit in ranked:
        if hit.record.kind == "message":
            hit.before, hit.after = run(hit.record, -1), run(hit.record, 1)
