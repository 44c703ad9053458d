"""Single adds, what they do to the next recall, and bulk writes."""

import itertools
import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from statistics import median

from eval.speed.bench import Bench, Corpus
from eval.speed.probe import Figures, in_fresh_process, write_in_bulk
from eval.speed.results import HARKBACK, Row, at_least, compared, faster, within
from eval.speed.shapes import BenchmarkError, Record
from eval.speed.systems.harkback_store import HarkbackStore
from eval.speed.systems.lance_hybrid import LanceHybrid
from eval.speed.texts import SMALL_SCOPE_SIZE
from eval.speed.timing import ROUND, Contestant, milliseconds, race, searching
from harkback.indexes.indexer import BACKLOG, MAX_CACHED_CHUNKS

_ADDS = 200
_FLAT = 1.5
_FEED_SECONDS = 20
_LANCEDB_ADD = "LanceDB's one-row add"
_SMALL_STORE = f"an add at {SMALL_SCOPE_SIZE:,}"
_BULK_MESSAGES, _BULK_WORDS, _BULK_BATCH = 100_000, 20, 1000
_LONG_BYTES, _LONG_BATCH = 2000, 100


def adds_and_recall_after_them(bench: Bench) -> Iterator[Row]:
    for size in bench.settings.sizes:
        corpus = bench.sized(size)
        count = len(corpus.queries)
        records = bench.texts.next_records(size, count + min(count, _ADDS + ROUND))
        with _writable_copy(bench, corpus, records) as copy:
            yield _recall_after_a_write(bench, corpus, copy, records[:count], size)
            yield from _adds(bench, corpus, copy, records[count:], size)


def during_a_feed(bench: Bench) -> Iterator[Row]:
    """Adds and recalls, from the write that makes an update of the index due until after it."""
    for size in [size for size in bench.settings.sizes if size > MAX_CACHED_CHUNKS]:
        corpus, records = bench.sized(size), bench.texts.next_records(size, 5 * BACKLOG)
        recalls, adds = [], []
        with _writable_copy(bench, corpus, records) as copy:
            for query in corpus.queries[:ROUND]:
                copy.search(query)
            copy.store.session("backlog").add_many({"text": r.text} for r in records[:BACKLOG])
            deadline = time.monotonic() + _FEED_SECONDS
            for record, query in zip(records[BACKLOG:], itertools.cycle(corpus.queries)):
                adds.append(milliseconds(Contestant(copy.add), record))
                recalls.append(milliseconds(searching(copy), query))
                if time.monotonic() > deadline:
                    break
            if copy.store.stats().indexed_vectors < size + BACKLOG:
                raise BenchmarkError("The index was not fed in that time.")
        for what, times in (("recall", recalls), ("add", adds)):
            title = f"Slowest {what} while the index of {size:,} records is fed"
            yield Row(title, "ms", max(times), "its median", median(times))


def in_bulk(bench: Bench) -> Iterator[Row]:
    count = min(_BULK_MESSAGES, max(bench.settings.sizes))
    turns = [turn.text for chat in bench.texts.chats for turn in chat.turns]
    words = (word for text in itertools.cycle(turns) for word in text.split())
    short = [" ".join(itertools.islice(words, _BULK_WORDS)) for _ in range(count)]
    title = f"Bulk write of {count:,} twenty-word messages, vectors deferred"
    figures = _write(bench, short, _BULK_BATCH)
    yield Row(title, "a second", count / figures["seconds"], target=at_least(5000))
    peak, halfway = figures["peak_mb"], figures["halfway_mb"]
    yield Row(f"{title}, peak memory", "MB", peak, "halfway", halfway, target=within(1.1))

    if long := [text for text in turns if len(text.encode()) >= _LONG_BYTES][: count // 10]:
        megabytes = sum(len(text.encode()) for text in long) / 1e6
        title = f"Bulk write of {len(long):,} messages of {_LONG_BYTES:,} bytes or more"
        yield Row(title, "MB/s", megabytes / _write(bench, long, _LONG_BATCH)["seconds"])


def _recall_after_a_write(
    bench: Bench, corpus: Corpus, copy: HarkbackStore, records: Sequence[Record], size: int
) -> Row:
    unwritten = iter(records)
    with closing(bench.harkback(corpus)) as resting:
        contestants = {
            HARKBACK: searching(copy, before=lambda: copy.add(next(unwritten))),
            "recall at rest": searching(resting),
        }
        times = race(contestants, corpus.queries)
    title = f"Recall over {size:,} records, a write before each"
    return compared(title, times, "recall at rest", within(1.5), is_peer=False)


def _adds(
    bench: Bench, corpus: Corpus, copy: HarkbackStore, records: Sequence[Record], size: int
) -> Iterator[Row]:
    with (
        _writable_copy(bench, bench.sized(SMALL_SCOPE_SIZE), records) as small,
        bench.scratch() as folder,
    ):
        contestants = {HARKBACK: Contestant(copy.add), _SMALL_STORE: Contestant(small.add)}
        if "lancedb" in bench.settings.peers:
            table, adds = LanceHybrid(folder, corpus.document_vectors(records)), itertools.count(1)

            def compact_now_and_then() -> None:
                if next(adds) % ROUND == 0:
                    table.optimize()

            contestants[_LANCEDB_ADD] = Contestant(table.add, compact_now_and_then)
        times = race(contestants, records)
    title = f"One durable add at {size:,} records"
    if _LANCEDB_ADD in times:
        yield compared(title, times, _LANCEDB_ADD, faster(2))
    if size > SMALL_SCOPE_SIZE:
        yield compared(title, times, _SMALL_STORE, within(_FLAT), is_peer=False)
    elif _LANCEDB_ADD not in times:
        yield Row(title, "ms", median(times[HARKBACK]))


@contextmanager
def _writable_copy(
    bench: Bench, corpus: Corpus, records: Sequence[Record]
) -> Iterator[HarkbackStore]:
    """A copy, so that the kept store is the same in every run."""
    [kept] = bench.folders(corpus, "harkback")
    with bench.scratch() as scratch:
        folder = shutil.copytree(kept, scratch / "store")
        os.sync()  # Or the first commits would wait for the copy to reach the disk.
        vectors = corpus.document_vectors(records)
        with closing(HarkbackStore(folder, vectors, bench.settings.index)) as copy:
            yield copy
            copy.require_vectors()


def _write(bench: Bench, texts: Sequence[str], batch: int) -> Figures:
    with bench.scratch() as scratch:
        lines = (json.dumps(texts[n : n + batch]) for n in range(0, len(texts), batch))
        (scratch / "batches").write_text("\n".join(lines))
        return in_fresh_process(write_in_bulk, scratch / "store", scratch / "batches")
