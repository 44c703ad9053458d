"""The rows with targets: recall against one fused SQL query, and what a new process pays."""

from collections.abc import Iterator
from contextlib import closing

from eval.postgres.peer import FusedSql, index_name
from eval.postgres.stores import OURS, PEERS, Stores
from eval.speed.bench import Corpus
from eval.speed.probe import in_fresh_process, open_and_recall
from eval.speed.results import HARKBACK, Row, compared, within
from eval.speed.rows.processes import PRIVATE_MEMORY, QUERIES_FOR_MEMORY
from eval.speed.systems.harkback_store import HarkbackStore
from eval.speed.timing import race, searching

# Matching any word can take seconds.
_ROUND, _PATIENCE_SECONDS = 10, 8.0


def rows(stores: Stores, corpus: Corpus) -> Iterator[Row]:
    with stores.serving(corpus) as server:
        yield from _recall(server.url(OURS), server.url(PEERS), corpus)
        yield from _new_process(server.url(OURS), corpus)


def _recall(ours: str, theirs: str, corpus: Corpus) -> Iterator[Row]:
    size, vectors = int(corpus.name), corpus.query_vectors
    with (
        closing(HarkbackStore(ours, vectors)) as store,
        closing(FusedSql(theirs, vectors, size, any_word=False)) as every_word,
        closing(FusedSql(theirs, vectors, size, any_word=True)) as any_word,
    ):
        every_word.prewarm()
        name = f"one SQL query with {index_name(size)}"
        peers = {f"{name}, every word": every_word, f"{name}, any word": any_word}
        contestants = {HARKBACK: searching(store)} | {n: searching(p) for n, p in peers.items()}
        times = race(
            contestants,
            corpus.queries,
            warm_up=_ROUND,
            round_size=_ROUND,
            patience=_PATIENCE_SECONDS,
        )
    for peer in peers:
        yield compared(f"Recall over {size:,} records in PostgreSQL", times, peer, within(1))


def _new_process(url: str, corpus: Corpus) -> Iterator[Row]:
    size, queries = int(corpus.name), corpus.queries[:QUERIES_FOR_MEMORY]
    run = in_fresh_process(open_and_recall, "harkback", url, corpus.query_vectors, queries, "auto")
    over = f"over {size:,} records in PostgreSQL"
    yield Row(f"Import, open and first recall {over}", "ms", run["first_ms"])
    target = PRIVATE_MEMORY.get(size)
    yield Row(f"Private memory after recalling {over}", "MB", run["private_mb"], target=target)
    yield Row(f"Resident memory after recalling {over}", "MB", run["resident_mb"])
