"""Whether LanceDB's vector index beats the default path, on the same store."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from statistics import mean

from eval.speed.bench import Bench, Corpus
from eval.speed.results import HARKBACK, Row, compared
from eval.speed.shapes import K, Query
from eval.speed.systems.harkback_store import HarkbackStore
from eval.speed.timing import race, searching
from harkback import Ranking

_INDEXED = 'index="lancedb"'
_TIMED_QUERIES, _SCANNED_QUERIES = 120, 50


def default_against_indexed(bench: Bench) -> Iterator[Row]:
    for size in bench.settings.large_sizes:
        corpus, title = bench.sized(size), f"Default path over {size:,} records"
        with _both_paths(bench, corpus) as paths:
            contestants = {name: searching(path) for name, path in paths.items()}
            times = race(contestants, corpus.queries[:_TIMED_QUERIES])
            yield compared(title, times, _INDEXED, is_peer=False)
            if "lancedb" in bench.settings.peers:  # Its table has the vectors to scan.
                queries = corpus.queries[:_SCANNED_QUERIES]
                with closing(bench.lancedb(corpus)) as peer:
                    best = peer.true_nearest(queries)
                ours, theirs = (_share_found(path, queries, best) for path in paths.values())
                yield Row(f"{title}, true nearest {K} vectors found", "%", ours, _INDEXED, theirs)


@contextmanager
def _both_paths(bench: Bench, corpus: Corpus) -> Iterator[dict[str, HarkbackStore]]:
    [folder], vectors = bench.folders(corpus, "harkback", index="auto"), corpus.query_vectors
    with ExitStack() as stack:
        default = stack.enter_context(closing(HarkbackStore(folder, vectors, "auto")))
        # Kept as a store of its own, since training the index takes minutes.
        [indexed_folder] = bench.folders(corpus, "harkback", index="lancedb")
        indexed = stack.enter_context(closing(HarkbackStore(indexed_folder, vectors, "lancedb")))
        yield {HARKBACK: default, _INDEXED: indexed}


def _share_found(path: HarkbackStore, queries: Sequence[Query], best: list[list[str]]) -> float:
    found = (
        path.store.recall(q.text, k=K, mode="vector", ranking=Ranking.plain()) for q in queries
    )
    return mean(
        100 * len({hit.text for hit in hits}.intersection(texts)) / K
        for hits, texts in zip(found, best, strict=True)
    )
