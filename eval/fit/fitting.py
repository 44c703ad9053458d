"""Fit the three networks in turn. The later two learn from what the first one ranks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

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
from eval.fit.training import Arrays, Example, Examples, Recipe, calibration, ensemble, merged
from harkback.models.spec import DEFAULT_EMBEDDER, JUDGE
from harkback.retrieval import networks
from harkback.retrieval.query.centre import centre_of

RECIPES: dict[networks.Purpose, Recipe] = {
    "ranking": Recipe(hidden=24, steps=700, probes={"content": 4, "prompt": 2}, listwise=2),
    "replacement": Recipe(hidden=12, steps=400, probes={"old": 1, "new": 2}, listwise=0.5),
    "judge": Recipe(hidden=8, steps=400, probes={}, listwise=0.5),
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
    examples, shipped = [], networks.FILE
    with TemporaryDirectory() as folder, np.load(shipped) as arrays:
        for fold, its_arrays in by_fold.items():
            np.savez(Path(folder, f"{fold}.npz"), allow_pickle=False, **{**arrays, **its_arrays})
        try:
            for case in cases(source, cache):
                _use(Path(folder, f"{case.fold}.npz") if by_fold else shipped)
                examples += read(case)
        finally:
            _use(shipped)
    return Examples(source, examples)


def named(purpose: networks.Purpose, arrays: Arrays) -> Arrays:
    return {f"{purpose}/{name}": array for name, array in arrays.items()}


def _use(file: Path) -> None:
    if file != networks.FILE:
        networks.FILE = file
        networks.network.cache_clear()
