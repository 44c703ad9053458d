"""Put a benchmark's questions to systems, and keep their answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from harkback import Store
from harkback.errors import HarkbackError, InvalidInputError
from harkback.evaluation.benchmark import Benchmark, Question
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
    with_reserves,
)
from harkback.evaluation.systems import System


@dataclass(frozen=True)
class Run:
    """One system's answers, in the order of the benchmark's questions."""

    system: System
    embedder: str | None
    reranker: str | None
    answers: Sequence[Answer]

    def only(self, positions: Sequence[int]) -> "Run":
        return replace(self, answers=[self.answers[position] for position in positions])


def require_stores(systems: Sequence[System]) -> None:
    """Refuse the systems that cannot build a block of context."""
    for system in systems:
        if not system.uses_store:
            raise InvalidInputError(
                f"The {system.mode} only ranks, so --context cannot score it. Leave out --context, "
                f"or the system {system.name!r}."
            )


class Asker:
    """With `calibrate`, the first system that has confidences also gives its reserve hits."""

    def __init__(
        self,
        benchmark: Benchmark,
        systems: Sequence[System],
        k: int,
        blocks: Blocks | None = None,
        calibrate: bool = False,
    ) -> None:
        if blocks:
            require_stores(systems)
        self._questions, self._k, self._blocks = benchmark.questions, k, blocks
        self._calibrated = next((s for s in systems if s.uses_store and calibrate), None)
        self._answers: dict[str, dict[str, Answer]] = {system.name: {} for system in systems}

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        total = len(self._questions) * len(self._answers)
        with Progress("Recalling", total, " answers") as self._progress:
            yield

    def ask_store(
        self,
        system: System,
        store: Store,
        questions: Sequence[Question],
        stored: Mapping[str, RankedRecord] | None = None,
        before_each: Callable[[], None] = lambda: None,
    ) -> None:
        """`stored` maps the store's ids back to the data set's."""
        build = store_blocks(self._blocks, store, system, stored) if self._blocks else None
        self.ask(system, store_search(store, system, stored), questions, before_each, build)

    def ask(
        self,
        system: System,
        search: Search,
        questions: Sequence[Question],
        before_each: Callable[[], None] = lambda: None,
        build: Callable[[Question], Block] | None = None,
    ) -> None:
        with _naming(system, first := questions[0]):
            # Untimed, so that loading models and indexes is not charged to the first system.
            # Someone else's retriever may know no query but the real ones.
            search(warm_up := first if system.is_outside else replace(first, query="warm up"), 1)
            if build:
                build(warm_up)
        for question in questions:
            before_each()
            with _naming(system, question):
                answer = ask(search, question, self._k)
                if system is self._calibrated:
                    answer = with_reserves(answer, search, question)
                if build:
                    before_each()
                    answer = replace(answer, block=build(question))
            self._answers[system.name][question.id] = answer
            self._progress.advance()

    def run(self, system: System, embedder: str | None = None, reranker: str | None = None) -> Run:
        answers = self._answers[system.name]
        return Run(system, embedder, reranker, [answers[q.id] for q in self._questions])


@contextmanager
def _naming(system: System, question: Question) -> Iterator[None]:
    what = f"{system.name} failed on question {question.id!r}"
    try:
        yield
    except HarkbackError as error:
        raise type(error)(f"{what}: {error}") from error
    except Exception as error:  # From a caller's retriever, who needs its type and traceback.
        error.add_note(f"{what}.")
        raise
