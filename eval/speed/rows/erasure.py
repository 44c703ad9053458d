"""What an erasure costs, against a bare VACUUM, and what it does to another process's recalls."""

import itertools
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import apsw
import numpy as np

from eval.speed import probe
from eval.speed.bench import Bench, Corpus
from eval.speed.results import HARKBACK, Row, compared, faster, within
from eval.speed.shapes import BenchmarkError, Query
from eval.speed.systems.harkback_store import HarkbackStore, Index
from eval.speed.texts import session_of
from eval.speed.timing import Contestant, Times, collector_frozen, milliseconds, searching

_LARGEST = 200_000
_MESSAGES, _COMPLETE, _DEFERRED = 10, 3, 100
_QUERIES = 200
_DATABASE = "harkback.db"
_VACUUM = "a bare VACUUM"


class _Recall(NamedTuple):
    start: float
    end: float


def against_vacuum(bench: Bench) -> Iterator[Row]:
    for size in [size for size in bench.settings.large_sizes if size <= _LARGEST]:
        corpus, index = bench.sized(size), bench.settings.index
        [kept] = bench.folders(corpus, "harkback")
        with bench.scratch() as scratch:
            folder = shutil.copytree(kept, scratch / "store")
            with closing(HarkbackStore(folder, corpus.query_vectors, index)) as copy:
                copy.store.optimize()  # So that no erasure pays for work that was left over.
            bare = shutil.copyfile(folder / _DATABASE, scratch / _DATABASE)
            os.sync()  # Or the first commits would wait for the copies to reach the disk.
            with closing(HarkbackStore(folder, corpus.query_vectors, index)) as copy:
                copy.search(corpus.queries[0])  # An erasure must reach the caches too.
                plans = _plans(copy, size)
                times = _in_turns(copy, plans, bare)
                title = f"Erasing {_MESSAGES} of {size:,} messages"
                yield compared(f"{title}, completely", times, _VACUUM, within(1.5), is_peer=False)
                yield from _disturbance(copy, corpus, folder, index, next(plans))
                yield from _deferred(copy, plans, size, title, median(times[_VACUUM]))


def _plans(copy: HarkbackStore, size: int) -> Iterator[str]:
    """Tokens, each for a message from every tenth of the store."""
    stride = size // _MESSAGES
    for turn in itertools.count():
        numbers = range(turn * stride // _DEFERRED % stride, stride * _MESSAGES, stride)
        ids = [copy.store.session(session_of(n)).messages(last=1)[0].id for n in numbers]
        plan = copy.store.plan_erase(ids)
        if plan.records != _MESSAGES:
            raise BenchmarkError(f"A plan covers {plan.records} records, not {_MESSAGES}.")
        yield plan.token


def _in_turns(copy: HarkbackStore, plans: Iterator[str], bare: Path) -> dict[str, Times]:
    times: dict[str, Times] = {HARKBACK: [], _VACUUM: []}
    for token in itertools.islice(plans, _COMPLETE):
        times[HARKBACK].append(milliseconds(Contestant(copy.erase), token))
        # The file keeps its journal mode. Closing removes the log, so each VACUUM starts alike.
        with closing(apsw.Connection(str(bare))) as connection:
            times[_VACUUM].append(milliseconds(Contestant(connection.execute), "VACUUM"))
    return times


def _deferred(
    copy: HarkbackStore, plans: Iterator[str], size: int, title: str, vacuum: float
) -> Iterator[Row]:
    count = min(_DEFERRED, size // 100)  # A trial's store must keep most of its messages.
    erase = Contestant[str](partial(copy.erase, defer=True))
    times = [milliseconds(erase, token) for token in itertools.islice(plans, count)]
    samples = {HARKBACK: times}
    title = f"{title}, deferred"
    yield Row(title, "ms", median(times), _VACUUM, vacuum, target=faster(10), samples=samples)
    spent = milliseconds(Contestant(lambda _: copy.store.optimize()), None)
    if not all(entry.complete for entry in copy.store.audit(limit=None)):
        raise BenchmarkError("`optimize` left an erasure unfinished.")
    title = f"One `optimize` of {size:,} records after {count} deferred erasures"
    yield Row(title, "ms", spent, _VACUUM, vacuum)


def _disturbance(
    reader: HarkbackStore, corpus: Corpus, folder: Path, index: Index, token: str
) -> Iterator[Row]:
    """This process recalls without a pause, while a new one erases."""
    queries, vectors = corpus.queries[:_QUERIES], corpus.query_vectors
    with collector_frozen(), ThreadPoolExecutor(1) as pool:
        # Every query has been seen before in each phase, so that the phases are alike.
        list(_recalls(reader, queries))
        usual = list(_recalls(reader, queries))
        erasure = pool.submit(probe.in_fresh_process, probe.erase, folder, vectors, index, token)
        unfinished = itertools.takewhile(lambda _: not erasure.done(), itertools.cycle(queries))
        later = [*_recalls(reader, unfinished), *_recalls(reader, queries)]
    start, end = erasure.result()["start"], erasure.result()["end"]
    phases = {
        "during": [recall for recall in later if recall.end > start and recall.start < end],
        "after": [recall for recall in later if recall.start >= end],
    }
    for phase, recalls in phases.items():
        title = f"Another process's recall {phase} an erasure from {int(corpus.name):,} records"
        ours, theirs = ([1000 * (r.end - r.start) for r in each] for each in (recalls, usual))
        # One stall can hide below p99. The slowest shows it, but is too noisy to have a target.
        for name, percentile in (("median", 50), ("p99", 99), (f"slowest of {len(ours):,}", 100)):
            figure, other = (float(np.percentile(each, percentile)) for each in (ours, theirs))
            target = within(2) if percentile < 100 else None
            yield Row(f"{title}, {name}", "ms", figure, "the same before it", other, target=target)


def _recalls(reader: HarkbackStore, queries: Iterable[Query]) -> Iterator[_Recall]:
    search = searching(reader).timed
    for query in queries:
        start = time.monotonic()
        search(query)
        yield _Recall(start, time.monotonic())
