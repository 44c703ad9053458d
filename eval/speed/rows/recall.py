"""Recall in a warm process, with the model's time left out."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from statistics import median

import numpy as np

from eval.speed.bench import Bench, Corpus
from eval.speed.filters import filtered
from eval.speed.results import (
    FASTER,
    HARKBACK,
    LANCEDB,
    MEM0,
    TEXTBOOK,
    Row,
    Target,
    compared,
    faster,
    within,
)
from eval.speed.shapes import Query, System
from eval.speed.systems.mem0_memory import Mem0Memory
from eval.speed.systems.textbook import Textbook
from eval.speed.texts import SMALL_SCOPE, SMALL_SCOPE_SIZE
from eval.speed.timing import Times, race, searching

# Past these sizes mem0 and the recipe take minutes to fill, and LanceDB's docs advise an index.
_LARGEST = {"mem0": 10_000, "textbook": 100_000, "lancedb without an index": 100_000}
_UNINDEXED = "LanceDB hybrid without a vector index"
_TARGETS = {100_000: faster(1.5), 1_000_000: faster(1.3)}
_FILTERED_QUERIES = 100


def in_one_conversation(bench: Bench) -> Iterator[Row]:
    times = _race_the_peers(bench, bench.locomo, size=0)
    targets = {LANCEDB: faster(4), MEM0: faster(100)}
    yield from _against_each("Recall in one conversation of the LoCoMo store", times, targets)


def at_each_size(bench: Bench) -> Iterator[Row]:
    for size in bench.settings.sizes:
        times = _race_the_peers(bench, bench.sized(size), size)
        title, ours = f"Recall over {size:,} records", times[HARKBACK]
        yield from _against_each(title, times, {LANCEDB: _TARGETS.get(size)}, size)
        target = within(2.5) if size == 100_000 else None
        tail = float(np.percentile(ours, 99))
        yield Row(f"{title}, p99", "ms", tail, "its median", median(ours), target=target)


def in_a_small_scope(bench: Bench) -> Iterator[Row]:
    alone = bench.sized(SMALL_SCOPE_SIZE)
    queries = [replace(query, prefix=SMALL_SCOPE) for query in alone.queries]
    for size in bench.settings.large_sizes:
        systems = {
            HARKBACK: bench.harkback(bench.sized(size)),
            "the scope alone": bench.harkback(alone),
        }
        yield compared(
            f"A {SMALL_SCOPE_SIZE:,}-record scope inside {size:,}",
            _race_and_close(systems, queries),
            "the scope alone",
            within(2) if size == 1_000_000 else None,
            is_peer=False,
        )


def with_filters(bench: Bench) -> Iterator[Row]:
    for size in bench.settings.large_sizes:
        plain = bench.sized(size)
        for name, queries in filtered(plain.queries[:_FILTERED_QUERIES], size).items():
            corpus = replace(plain, queries=queries)
            systems: dict[str, System] = {HARKBACK: bench.harkback(corpus)}
            if "lancedb" in bench.settings.peers:
                systems[LANCEDB] = bench.lancedb(corpus)
            # Short rounds, as a filter can take seconds.
            times = _race_and_close(systems, queries, warm_up=5, round_size=5)
            title = f"Recall over {size:,} records, {name}"
            yield from _against_each(title, times, {LANCEDB: FASTER})


def _race_the_peers(bench: Bench, corpus: Corpus, size: int) -> dict[str, Times]:
    peers = [peer for peer in bench.settings.peers if size <= _LARGEST.get(peer, size)]
    bench.folders(corpus, "harkback", *(peer for peer in peers if peer != "textbook"))
    systems: dict[str, System] = {HARKBACK: bench.harkback(corpus)}
    if "lancedb" in peers:
        systems[LANCEDB] = bench.lancedb(corpus)
        if size <= _LARGEST["lancedb without an index"]:
            systems[_UNINDEXED] = bench.lancedb(corpus, use_index=False)
    if "mem0" in peers:
        systems[MEM0] = Mem0Memory(bench.folders(corpus, "mem0")[0], corpus.query_vectors)
    if "textbook" in peers:
        records, by_user = corpus.records(), corpus.queries[0].prefix is not None
        systems[TEXTBOOK] = Textbook(records, corpus.document_vectors(records), by_user=by_user)
    times = _race_and_close(systems, list(corpus.queries))
    if unindexed := times.pop(_UNINDEXED, None):
        indexed = times[LANCEDB]
        if median(unindexed[: len(indexed)]) < median(indexed[: len(unindexed)]):
            times[LANCEDB] = unindexed
    return times


def _race_and_close(
    systems: Mapping[str, System], queries: list[Query], **options: int
) -> dict[str, Times]:
    with ExitStack() as stack:
        opened = {name: stack.enter_context(closing(each)) for name, each in systems.items()}
        return race({name: searching(each) for name, each in opened.items()}, queries, **options)


def _against_each(
    title: str,
    times: Mapping[str, Times],
    targets: Mapping[str, Target | None],
    size: int | None = None,
) -> Iterator[Row]:
    peers = [name for name in times if name != HARKBACK]
    for peer in peers:
        yield compared(title, times, peer, targets.get(peer), plotted_size=size)
    if not peers:
        yield Row(title, "ms", median(times[HARKBACK]), plotted_size=size, samples=times)
