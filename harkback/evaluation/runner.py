"""Run a benchmark's questions through each system, by the public `Store` only."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from harkback import Store
from harkback.errors import HarkbackError, InvalidInputError
from harkback.evaluation.baseline import Baseline
from harkback.evaluation.benchmark import Benchmark, Question, Scope
from harkback.evaluation.model_pool import ModelPool, embedder_name, reranker_name
from harkback.evaluation.progress import Progress
from harkback.evaluation.search import (
    Answer,
    Block,
    Blocks,
    RankedRecord,
    Search,
    ask,
    store_blocks,
    store_search,
)
from harkback.evaluation.storing import store_scope
from harkback.evaluation.systems import BASELINE, System
from harkback.indexes.text.passages import passages
from harkback.models.protocols import Embedder

Index = Literal["auto", "lancedb"]

_EMBED_BATCH = 64  # Records per batch. An interrupted run loses at most one batch.


@dataclass(frozen=True)
class Run:
    """One system's answers, in the order of the benchmark's questions."""

    system: System
    embedder: str | None
    reranker: str | None
    answers: list[Answer] = field(default_factory=list)


def run_benchmark(
    benchmark: Benchmark,
    systems: Sequence[System],
    *,
    k: int,
    cache: Path,
    index: Index = "auto",
    blocks: Blocks | None = None,
) -> list[Run]:
    """Load each scope into a temporary store, once for each pair of models, and query it.

    With `blocks`, each answer also has a block of context.
    """
    if blocks and any(system.mode == BASELINE for system in systems):
        raise InvalidInputError(
            "The baseline only ranks, so --context cannot score it. Use --system plain instead."
        )
    with closing(ModelPool(systems, cache)) as models:
        _fill_cache(benchmark, list(models.embedders.values()))
        embedders = [models.embedders[embedder_name(system)] for system in systems]
        runs = [_new_run(s, e.name, e.revision) for s, e in zip(systems, embedders, strict=True)]
        groups: dict[tuple[str, str], list[Run]] = {}
        for run in runs:
            pair = embedder_name(run.system), reranker_name(run.system)
            groups.setdefault(pair, []).append(run)

        with Progress("Recalling", len(benchmark.questions) * len(runs), " answers") as progress:
            for scope, group in itertools.product(benchmark.scopes, groups.values()):
                if scope.questions:
                    _run_scope(scope, group, models, index, k, blocks, progress)
    return runs


def run_on_store(
    benchmark: Benchmark,
    systems: Sequence[System],
    store: Store,
    *,
    k: int,
    blocks: Blocks | None = None,
) -> list[Run]:
    """Run the questions against an existing store, without writing any record."""
    for system in systems:
        if system.mode == BASELINE or system.embedder or system.reranker:
            raise InvalidInputError(
                f"Cannot use the system {system.name!r} on an existing store, which has its own "
                "models and indexes. Compare modes, rerank and ranking settings."
            )
    stats = store.stats()
    runs = [_new_run(system, stats.embedder, stats.revision) for system in systems]
    with Progress("Recalling", len(benchmark.questions) * len(runs), " answers") as progress:
        for run in runs:
            build = store_blocks(blocks, store, run.system) if blocks else None
            _ask_all(run, store_search(store, run.system), build, benchmark.questions, k, progress)
    return runs


def _new_run(system: System, embedder: str, revision: str | None) -> Run:
    pinned = f"{embedder}@{revision}" if revision else embedder
    return Run(system, pinned, reranker_name(system) if system.rerank else None)


def _fill_cache(benchmark: Benchmark, embedders: Sequence[Embedder]) -> None:
    """Embed everything first. Inside a store, a failing model would only leave vectors pending."""
    turns = [turn for scope in benchmark.scopes if scope.questions for turn in scope.turns]
    with Progress("Embedding", len(turns) * len(embedders), " records") as progress:
        for embedder, start in itertools.product(embedders, range(0, len(turns), _EMBED_BATCH)):
            batch = turns[start : start + _EMBED_BATCH]
            embedder.embed_documents([p for t in batch for p in passages(t.text, t.author)])
            progress.advance(len(batch))


def _run_scope(
    scope: Scope,
    runs: Sequence[Run],
    models: ModelPool,
    index: Index,
    k: int,
    blocks: Blocks | None,
    progress: Progress,
) -> None:
    """Ask the scope's questions of runs that all use the same embedder and reranker."""
    embedder = models.embedders[embedder_name(runs[0].system)]
    reranker = models.rerankers.get(reranker_name(runs[0].system))
    records = [RankedRecord(t.id, s.id, t.text) for s in scope.sessions for t in s.turns]
    for run in runs:
        if run.system.mode == BASELINE:
            search = _baseline_search(scope, records, embedder)
            _ask_all(run, search, None, scope.questions, k, progress, models.clear)
    if not (runs := [run for run in runs if run.system.mode != BASELINE]):
        return
    with (
        TemporaryDirectory(prefix="harkback-eval-") as folder,
        Store(Path(folder, "store"), embedder=embedder, reranker=reranker, index=index) as store,
    ):
        stored = dict(zip(store_scope(store, scope), records, strict=True))
        for run in runs:
            search = store_search(store, run.system, stored)
            build = store_blocks(blocks, store, run.system, stored) if blocks else None
            _ask_all(run, search, build, scope.questions, k, progress, models.clear)


def _baseline_search(scope: Scope, records: Sequence[RankedRecord], embedder: Embedder) -> Search:
    baseline = Baseline(scope.turns, embedder)
    return lambda question, k: [records[n] for n in baseline.search(question.query, k)]


def _ask_all(
    run: Run,
    search: Search,
    build: Callable[[Question], Block] | None,
    questions: Sequence[Question],
    k: int,
    progress: Progress,
    before_each: Callable[[], None] = lambda: None,
) -> None:
    with _error_context(f"{run.system.name} failed on question {questions[0].id!r}"):
        # Untimed, so that loading models and indexes is not charged to the first system.
        search(warm_up := replace(questions[0], query="warm up"), 1)
        if build:
            build(warm_up)
    for question in questions:
        before_each()
        with _error_context(f"{run.system.name} failed on question {question.id!r}"):
            answer = ask(search, question, k)
            if build:
                before_each()
                answer = replace(answer, block=build(question))
        run.answers.append(answer)
        progress.advance()


@contextmanager
def _error_context(what: str) -> Iterator[None]:
    try:
        yield
    except HarkbackError as error:
        raise HarkbackError(f"{what}: {error}") from error
