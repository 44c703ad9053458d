"""Time several contestants on the same inputs, in turns, so that drift hits them alike."""

import gc
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from eval.speed.shapes import BenchmarkError, Query, System

Input = TypeVar("Input")
Times = list[float]

ROUND = 20
PATIENCE_SECONDS = 15.0
_SETTLE_SECONDS, _SETTLE_STEPS = 0.01, 20


@dataclass(frozen=True)
class Contestant(Generic[Input]):
    timed: Callable[[Input], object]
    untimed_before: Callable[[], object] = lambda: None


def race(
    contestants: Mapping[str, Contestant[Input]],
    inputs: Sequence[Input],
    *,
    warm_up: int = ROUND,
    round_size: int = ROUND,
    patience: float = PATIENCE_SECONDS,
) -> dict[str, Times]:
    """Milliseconds of wall time for each input but the last `warm_up`, which go first, untimed.

    Each contestant sees each input once. One that has used its patience sits out the later rounds.
    """
    measured = inputs[: len(inputs) - warm_up]
    if len(inputs) <= warm_up:
        raise BenchmarkError(f"{len(inputs)} inputs are too few to warm up with and then time.")
    for contestant in contestants.values():
        for item in inputs[len(measured) :]:
            milliseconds(contestant, item)
    times: dict[str, Times] = {name: [] for name in contestants}
    order = list(contestants)
    with collector_frozen():
        for start in range(0, len(measured), round_size):
            for name in order:
                if sum(times[name]) < patience * 1000:
                    _let_threads_settle()
                    batch = measured[start : start + round_size]
                    times[name] += [milliseconds(contestants[name], item) for item in batch]
            order.append(order.pop(0))
    return times


@contextmanager
def collector_frozen() -> Iterator[None]:
    """Or the collector's walks over the benchmark's own data would be charged to a contestant."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def searching(system: System, before: Callable[[], object] = lambda: None) -> Contestant[Query]:
    def search(query: Query) -> None:
        if not system.search(query):
            raise BenchmarkError(f"{type(system).__name__} found nothing for {query}.")

    return Contestant(search, before)


def _let_threads_settle() -> None:
    """BLAS and PyTorch threads spin after their work, and would slow the next contestant."""
    for _ in range(_SETTLE_STEPS):
        before = time.process_time()
        time.sleep(_SETTLE_SECONDS)
        if time.process_time() - before < _SETTLE_SECONDS / 10:
            return


def milliseconds(contestant: Contestant[Input], item: Input) -> float:
    contestant.untimed_before()
    start = time.perf_counter()
    contestant.timed(item)
    return (time.perf_counter() - start) * 1000
