"""Run a benchmark's questions through Harkback's own systems, by the public `Store`."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from harkback import Store
from harkback.core.location import is_server
from harkback.errors import InvalidInputError
from harkback.evaluation.asking import Asker, Run
from harkback.evaluation.baseline import Baseline
from harkback.evaluation.benchmark import Benchmark, Scope
from harkback.evaluation.corpus import ranked_records, scopes_of, visible_scopes
from harkback.evaluation.model_pool import ModelPool, pinned_name, reranker_name
from harkback.evaluation.progress import Progress
from harkback.evaluation.search import Blocks, Search
from harkback.evaluation.storing import copy_records, store_scope
from harkback.evaluation.systems import BASELINE, System
from harkback.indexes.text.passages import passages
from harkback.memory.store import core_of
from harkback.models.protocols import Embedder

Index = Literal["auto", "lancedb"]

_EMBED_BATCH = 64  # Records per batch. An interrupted run loses at most one batch.


def run_benchmark(
    benchmark: Benchmark,
    systems: Sequence[System],
    *,
    k: int,
    cache: Path,
    index: Index = "auto",
    blocks: Blocks | None = None,
    calibrate: bool = False,
) -> list[Run]:
    """Load each scope into a temporary store, once for each pair of models, and query it.

    With `blocks`, each answer also has a block of context.
    """
    asker = Asker(benchmark, systems, k, blocks, calibrate)
    scopes = scopes_of(benchmark, None)
    with closing(ModelPool(systems, cache)) as models:
        _fill_cache(scopes, list(models.embedders.values()))
        with asker.showing_progress():
            for scope in scopes:
                _ask_baselines(asker, systems, scope, models)
                for group in _by_models(systems):
                    with _temporary_store(group[0], models, index) as store:
                        ids = store_scope(store, scope)
                        stored = dict(zip(ids, ranked_records(scope), strict=True))
                        for system in group:
                            asker.ask_store(system, store, scope.questions, stored, models.clear)
        return [asker.run(system, *models.names(system)) for system in systems]


def run_on_store(
    benchmark: Benchmark,
    systems: Sequence[System],
    store: Store,
    *,
    k: int,
    cache: Path | None = None,
    index: Index = "auto",
    blocks: Blocks | None = None,
    calibrate: bool = False,
) -> list[Run]:
    """Run the questions against an existing store, which is only read.

    A system with other models gets a temporary copy. With no `cache`, no vector is kept, since
    those of private records would outlive their erasure.
    """
    asker, questions = Asker(benchmark, systems, k, blocks, calibrate), benchmark.questions
    apart = [s for s in systems if s.mode == BASELINE or s.embedder or s.reranker]
    with (
        TemporaryDirectory(prefix="harkback-eval-") as scratch,
        closing(ModelPool(apart, cache or Path(scratch), lambda: _embedder_of(store))) as models,
    ):
        baselines = [models.embedders[s.embedder] for s in systems if s.mode == BASELINE]
        scopes = visible_scopes(store, questions) if baselines else []
        _fill_cache(scopes, baselines)
        with asker.showing_progress():
            for system in systems:
                if system not in apart:
                    asker.ask_store(system, store, questions)
            for scope in scopes:
                _ask_baselines(asker, apart, scope, models)
            for group in _by_models(apart):
                with _temporary_store(group[0], models, index) as copy:
                    copy_records(store, copy, questions)
                    for system in group:
                        asker.ask_store(system, copy, questions, None, models.clear)
        stats = store.stats()
        own = pinned_name(stats.embedder, stats.revision)
        return [
            asker.run(system, *models.names(system))
            if system in apart
            else asker.run(system, own, reranker_name(system))
            for system in systems
        ]


def _embedder_of(store: Store) -> Embedder:
    """Return the model itself: one that a program passed in cannot be loaded by its name."""
    if is_server(store.location):
        raise InvalidInputError(
            "A server's model cannot be borrowed. Name one, as in `baseline,embedder=NAME`."
        )
    return core_of(store).embedding.current()[0]


def _fill_cache(scopes: Sequence[Scope], embedders: Sequence[Embedder]) -> None:
    """Embed everything first. Inside a store, a failing model would only leave vectors pending."""
    turns = list(dict.fromkeys(turn for scope in scopes for turn in scope.turns))
    with Progress("Embedding", len(turns) * len(embedders), " records") as progress:
        for embedder, start in itertools.product(embedders, range(0, len(turns), _EMBED_BATCH)):
            batch = turns[start : start + _EMBED_BATCH]
            texts = [text for t in batch for text in passages(t.text, t.author, t.title)]
            embedder.embed_documents(texts)
            progress.advance(len(batch))


def _by_models(systems: Sequence[System]) -> list[list[System]]:
    """Group the systems that can share a store."""
    groups: dict[tuple[str | None, str | None], list[System]] = {}
    for system in systems:
        if system.uses_store:
            groups.setdefault((system.embedder, system.reranker), []).append(system)
    return list(groups.values())


@contextmanager
def _temporary_store(system: System, models: ModelPool, index: Index) -> Iterator[Store]:
    embedder, reranker = models.embedders[system.embedder], models.rerankers.get(system.reranker)
    with (
        TemporaryDirectory(prefix="harkback-eval-") as folder,
        Store(Path(folder, "store"), embedder=embedder, reranker=reranker, index=index) as store,
    ):
        yield store


def _ask_baselines(
    asker: Asker, systems: Sequence[System], scope: Scope, models: ModelPool
) -> None:
    for system in systems:
        if system.mode == BASELINE:
            search = _baseline_search(scope, models.embedders[system.embedder])
            asker.ask(system, search, scope.questions, models.clear)


def _baseline_search(scope: Scope, embedder: Embedder) -> Search:
    if not (records := ranked_records(scope)):  # A question's filters can leave nothing.
        return lambda question, k: []
    baseline = Baseline(scope.turns, embedder)
    return lambda question, k: [records[n] for n in baseline.search(question.query, k)]
