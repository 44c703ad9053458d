"""Fit the three networks in turn. The later two learn from what the first one ranks."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from eval.fit import reports
from eval.fit.examples import (
    Cached,
    Case,
    cases,
    judge_examples,
    ranking_examples,
    replacement_examples,
)
from eval.fit.sources import Source
from eval.fit.training import (
    FOLDS,
    Arrays,
    Example,
    Examples,
    Recipe,
    calibration,
    ensemble,
    merged,
)
from harkback.models.spec import DEFAULT_EMBEDDER, JUDGE
from harkback.retrieval import networks
from harkback.retrieval.query.centre import centre_of

RECIPES: dict[networks.Purpose, Recipe] = {
    "ranking": Recipe(24, 1000, {"prompt": 3, "content": 6}, 2, probe_decay=2.5, affinity_decay=1),
    "replacement": Recipe(16, 1000, {"old": 1, "new": 1}, 0.5, probe_decay=8, affinity_decay=0.2),
    "judge": Recipe(8, 400, {}, 0.5),
}
# Other data sets have replacements that are not labelled, which would count as wrong guesses.
_WITH_REPLACEMENTS = ("own", "locomo", "beam", "scifact")


def fit(
    sources: Sequence[Source], cache: Path, echo: Callable[[str], None], *, leave_out: bool
) -> Arrays:
    with closing(Cached(DEFAULT_EMBEDDER, cache)) as embedder:
        fitted: Arrays = {"centre": centre_of(embedder)}
    # What each fold's cases are asked with: at first, the networks that are there already.
    by_fold: dict[int, Arrays] = {}

    def step(
        purpose: networks.Purpose, read: Callable[[Case], Iterator[Example]], of: Sequence[Source]
    ) -> None:
        examples = [collect(source, cache, read, by_fold) for source in of]
        members = ensemble(examples, RECIPES[purpose])
        scaling = calibration(members, examples)
        fitted.update(named(purpose, merged(members, *scaling)))
        for fold, member in enumerate(members):
            by_fold.setdefault(fold, {}).update(named(purpose, merged([member], *scaling)))
        echo(reports.cross_validation(purpose, members, examples, scaling))
        if leave_out and purpose == "ranking":
            echo(reports.left_out(examples, RECIPES[purpose]))

    step("ranking", ranking_examples, sources)
    labelled = [source for source in sources if source.data_set in _WITH_REPLACEMENTS]
    step("replacement", replacement_examples, labelled)
    with closing(Cached(JUDGE, cache)) as model:
        judged = [source for source in sources if source.embedder == DEFAULT_EMBEDDER]
        english = [source for source in judged if source.scopes[0].language == "en"]
        step("judge", partial(judge_examples, model=model), english)
    return fitted


def collect(
    source: Source,
    cache: Path,
    read: Callable[[Case], Iterator[Example]],
    by_fold: dict[int, Arrays],
) -> Examples:
    """Read each case with the networks that never saw it, as a new user's query would be."""
    examples: list[Example] = []
    with TemporaryDirectory() as folder, np.load(networks.FILE) as shipped:
        files = [Path(folder, f"{fold}.npz") for fold in range(FOLDS)]
        for fold, file in enumerate(files):
            np.savez(file, allow_pickle=False, **{**shipped, **by_fold.get(fold, {})})
        for fold, its_cases in itertools.groupby(cases(source, cache), lambda case: case.fold):
            with using(files[fold]):
                examples += (example for case in its_cases for example in read(case))
    return Examples(source, examples)


def named(purpose: networks.Purpose, arrays: Arrays) -> Arrays:
    return {f"{purpose}/{name}": array for name, array in arrays.items()}


def save(fitted: Arrays) -> None:
    """Write these networks to the package, keeping the others that it has."""
    purposes = {name.partition("/")[0] for name in fitted}
    with np.load(networks.FILE) as shipped:
        kept = {name: shipped[name] for name in shipped if name.partition("/")[0] not in purposes}
    np.savez(networks.FILE, allow_pickle=False, **kept, **fitted)


def using(file: Path) -> AbstractContextManager[None]:
    """Rank with the networks in this file, in the whole process."""
    return weights_from(file, networks, networks.network.cache_clear)


@contextmanager
def weights_from(file: Path, module: Any, unload: Callable[[], None]) -> Iterator[None]:
    """Have a module read this file in place of its `FILE`."""
    shipped, module.FILE = module.FILE, file
    unload()
    try:
        yield
    finally:
        module.FILE = shipped
        unload()
