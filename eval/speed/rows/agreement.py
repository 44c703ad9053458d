"""What the large path loses against the exact one, on one store with real vectors."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

from eval.speed.bench import Bench, Corpus
from eval.speed.results import ONE_POINT, Row, at_least
from eval.speed.shapes import K, Query, Record
from eval.speed.systems.harkback_store import HarkbackStore, Index
from eval.speed.texts import whole_turns
from harkback import Ranking
from harkback.evaluation.benchmark import Scope
from harkback.indexes import indexer
from harkback.indexes.text.chunking import chunk_spans

_SCANNED_QUERIES = 30


class _Case(NamedTuple):
    source: str
    query: Query
    gold: set[str]


def large_against_exact(bench: Bench) -> Iterator[Row]:
    records, cases = _one_scope(bench)
    name, model = f"agreement-{len(records)}", bench.cached(bench.model)
    corpus = Corpus(name, lambda: records, model, [case.query for case in cases])
    [folder] = bench.folders(corpus, "harkback")
    results = []
    # No argument asks for the exact path, so the threshold is moved.
    paths: dict[int, Index] = {0: bench.settings.index, sys.maxsize: "auto"}
    for limit, index in paths.items():
        with (
            patch.object(indexer, "MAX_CACHED_CHUNKS", limit),
            closing(HarkbackStore(folder, corpus.query_vectors, index)) as path,
        ):
            stats = path.store.stats()
            results.append([path.search(case.query) for case in cases])
    answers = list(zip(cases, *results, strict=True))

    title = f"Large path over {stats.chunks:,} chunks, real vectors"
    sources = dict.fromkeys(case.source for case in cases)
    for source in (None, *sources):
        chosen = [answer for answer in answers if source in (None, answer[0].source)]
        ours = mean(_recall(case.gold, found) for case, found, _ in chosen)
        theirs = mean(_recall(case.gold, found) for case, _, found in chosen)
        asked = (
            f"{len(chosen):,} {source} questions" if source else f"all {len(chosen):,} questions"
        )
        # One of LongMemEval's few questions is worth more than the point allowed.
        target = None if source else ONE_POINT
        yield Row(f"{title}: recall@{K}, {asked}", "%", ours, "exact path", theirs, target=target)
        overlap = mean(_recall(set(best), found) for _, found, best in chosen)
        share = f"{title}: share of the exact path's top {K}, {asked}"
        yield Row(share, "%", overlap, target=None if source else at_least(97))


def nearest_found(bench: Bench) -> Iterator[Row]:
    """What each vector index gives up for its speed, against LanceDB's exact scan."""
    for size in bench.settings.large_sizes if "lancedb" in bench.settings.peers else ():
        corpus, ours, theirs = bench.sized(size), [], []
        with closing(bench.harkback(corpus)) as store, closing(bench.lancedb(corpus)) as peer:
            for query in corpus.queries[:_SCANNED_QUERIES]:
                best = set(peer.nearest(query, exactly=True))
                hits = store.store.recall(query.text, k=K, mode="vector", ranking=Ranking.plain())
                ours.append(_recall(best, [hit.text for hit in hits]))
                theirs.append(_recall(best, peer.nearest(query, exactly=False)))
        title = f"True nearest {K} vectors found among {size:,}"
        yield Row(title, "%", mean(ours), "LanceDB's index", mean(theirs))


def _one_scope(bench: Bench) -> tuple[list[Record], list[_Case]]:
    """LoCoMo, for its many questions, then as many of LongMemEval's haystacks as fit."""
    records: list[Record] = []
    cases: list[_Case] = []
    chunks = 0
    for benchmark in (bench.texts.locomo, bench.texts.longmemeval):
        for number, scope in enumerate(benchmark.scopes):
            added = whole_turns(f"{benchmark.name}/{number}", scope.sessions)
            chunks += sum(len(chunk_spans(record.text)) for record in added)
            if records and chunks > bench.settings.agreement_chunks:
                return records, cases
            records += added
            cases += _cases(benchmark.name, scope)
    return records, cases


def _cases(source: str, scope: Scope) -> Iterator[_Case]:
    texts = {turn.id: turn.text for turn in scope.turns}
    for question in scope.questions:
        if gold := {texts[id] for id in question.gold["record"]}:
            yield _Case(source, Query(question.query, question.arguments["now"]), gold)


def _recall(wanted: set[str], found: Sequence[str]) -> float:
    return 100 * len(wanted.intersection(found)) / len(wanted)
