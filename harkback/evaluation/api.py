"""`evaluate`, the public way to compare retrievers from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from harkback import Store
from harkback.core import validation
from harkback.errors import InvalidInputError, shown
from harkback.evaluation.benchmark import Benchmark
from harkback.evaluation.comparison import Comparison, Settings
from harkback.evaluation.datasets.catalogue import FORMATS
from harkback.evaluation.datasets.questions import given_questions, load_questions
from harkback.evaluation.results import Evaluation
from harkback.evaluation.search import MAX_K
from harkback.evaluation.systems import (
    Retriever,
    System,
    beside_harkback,
    parse_system,
    retriever_system,
)
from harkback.memory.store import checked_store


def evaluate(
    questions: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    systems: str | Retriever | Sequence[str | Retriever] | Mapping[str, str | Retriever] = "hybrid",
    *,
    store: Store | None = None,
    dataset: str | None = None,
    k: int = 10,
    context: int | None = None,
    skip: int = 0,
    limit: int | None = None,
    out: str | os.PathLike[str] | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Score retrievers on labelled questions, and compare each with the first.

    With a `store`, `questions` is a question file or a list of its entries, and the store is only
    read. With a `dataset`, such as `locomo` or `beir`, `questions` is the path of that data set.

    A system is what `harkback eval --system` takes, or any function from a query to ids, best
    first. A function also gets whichever of these it has parameters for: `k`, the question's
    filters, `now`, `recent`, and `corpus`, which maps the ids that the question may see to their
    texts. A dictionary gives the systems names. A function or a run on its own is compared with
    `hybrid`. The other arguments are the command's options.
    """
    chosen = beside_harkback(_systems(systems))
    settings = Settings(
        k=validation.whole_number(k, "k", 1, MAX_K),
        store=store,
        context=validation.optional_count(context, "context", 1),
        out=None if out is None else validation.path(out, "out"),
        cache=None if cache is None else validation.path(cache, "cache"),
    )
    skip, limit = validation.count(skip, "skip"), validation.optional_count(limit, "limit", 1)
    benchmark = _load(questions, store, dataset, slice(skip, limit and skip + limit))
    return Comparison(benchmark, chosen, settings).run()


def _load(questions: object, store: Store | None, dataset: str | None, part: slice) -> Benchmark:
    if (store is None) == (dataset is None):
        raise InvalidInputError(
            "Give either store=, for your own questions, or dataset=, for one of "
            f"{', '.join(FORMATS)}."
        )
    if store is None:
        load = FORMATS[validation.choice(dataset, "dataset", FORMATS)]
        return load(validation.path(questions, "questions"), part)
    checked_store(store)
    if isinstance(questions, str | os.PathLike):
        return load_questions(validation.path(questions, "questions"), store, part)
    return given_questions(validation.items(questions, "questions"), store, part)


def _systems(given: object) -> list[System]:
    if isinstance(given, Mapping):
        systems = [
            replace(_system(each), name=validation.label(name, "A system's name"))
            for name, each in given.items()
        ]
    elif isinstance(given, Sequence) and not isinstance(given, str):
        systems = [_system(each) for each in given]
    else:
        systems = [_system(given)]
    if not systems:
        raise InvalidInputError("systems is empty. Give one or more, or leave it out for hybrid.")
    return systems


def _system(given: object) -> System:
    if isinstance(given, str):
        return parse_system(given)
    if not callable(given):
        raise InvalidInputError(
            f"A system is {shown(given)}. Give a function, or a text such as 'keyword' or "
            "'run=FILE'."
        )
    return retriever_system(given)
