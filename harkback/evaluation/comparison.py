"""One comparison of systems on one benchmark, for both `evaluate` and the command."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harkback import Store
from harkback.evaluation.asking import Run, require_stores
from harkback.evaluation.benchmark import Benchmark
from harkback.evaluation.corpus import scopes_of
from harkback.evaluation.outside import run_outside
from harkback.evaluation.reports.files import prepare_folder, write_files
from harkback.evaluation.results import Evaluation, summarise
from harkback.evaluation.runner import Index, run_benchmark, run_on_store
from harkback.evaluation.search import within_budget
from harkback.evaluation.systems import System
from harkback.evaluation.vector_cache import default_cache


@dataclass(frozen=True, kw_only=True)
class Settings:
    k: int
    store: Store | None = None
    """The user's own, if the benchmark's questions are about that."""
    context: int | None = None
    out: Path | None = None
    cache: Path | None = None
    index: Index = "auto"


class Comparison:
    """Making one checks the settings and asks the outside systems. `run` does the rest.

    Harkback's own systems can take hours, so every mistake should show before they start.
    """

    def __init__(self, benchmark: Benchmark, systems: Sequence[System], settings: Settings) -> None:
        self._systems, self._settings = systems, settings
        if settings.context:
            require_stores(systems)
        else:
            benchmark.answerable()  # Raises if that leaves no question.
        if settings.out:
            prepare_folder(settings.out)
        outside = [system for system in systems if system.is_outside]
        scopes = scopes_of(benchmark, settings.store) if outside else []
        self._outside = [run_outside(benchmark, scopes, s, k=settings.k) for s in outside]
        self._asked = [question.id for question in benchmark.questions]
        notes = [note for each in self._outside for note in each.notes]
        self.benchmark = replace(benchmark, notes=[*benchmark.notes, *notes])
        if names := [each.run.system.name for each in self._outside if each.level == "session"]:
            why = f"Only sessions are scored, since {names[0]} ranks no records."
            self.benchmark = self.benchmark.of_sessions(why)

    def run(self) -> Evaluation:
        settings, benchmark = self._settings, self.benchmark
        kept = {question.id for question in benchmark.questions}
        positions = [n for n, id in enumerate(self._asked) if id in kept]
        runs = [*self._own_runs(), *(each.run.only(positions) for each in self._outside)]
        runs.sort(key=lambda run: self._systems.index(run.system))
        results = summarise(
            benchmark, runs, k=settings.k, index=settings.index, context=settings.context
        )
        if settings.out:
            write_files(settings.out, benchmark, runs, results)
        return results

    def _own_runs(self) -> list[Run]:
        settings = self._settings
        if not (systems := [system for system in self._systems if not system.is_outside]):
            return []
        if settings.store is None:
            run = partial(run_benchmark, cache=settings.cache or default_cache())
        else:
            run = partial(run_on_store, store=settings.store, cache=settings.cache)
        blocks = within_budget(settings.context) if settings.context else None
        return run(
            self.benchmark,
            systems,
            k=settings.k,
            index=settings.index,
            blocks=blocks,
            calibrate=True,
        )
