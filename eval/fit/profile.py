"""Fit the profile's scorer and its network of replacements, and print cross-validated figures.

    python -m eval.fit.profile DATA

DATA is as for `python -m eval.fit`. This needs the `torch` extra, and takes about five minutes.
Stores keep the scorer's results, so a release with a new scorer needs a migration.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from eval.fit import reports
from eval.fit.examples import Cached
from eval.fit.fitting import named, save, using, weights_from
from eval.fit.lasting import Graded, fit_scorer, graded, graded_in_public, grades
from eval.fit.planting import planted_scopes
from eval.fit.sources import OWN_SCOPES, SMALL_EMBEDDER, Source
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
from eval.profile import outcomes, stores, summary
from harkback import HarkbackError, Store
from harkback.evaluation.benchmark import Scope
from harkback.evaluation.datasets.everyday import load_everyday
from harkback.evaluation.vector_cache import default_cache
from harkback.indexes.text import lasting
from harkback.memory.store import core_of
from harkback.models.spec import DEFAULT_EMBEDDER
from harkback.retrieval import networks
from harkback.retrieval.profile.candidates import Statement, load_statements, shortlist
from harkback.retrieval.profile.replacements import pairs
from harkback.storage import Scope as Everything
from harkback.storage.tables.statements import embedded_chunks

RECIPE = Recipe(16, 600, {"old": 1, "new": 1}, 0.5, probe_decay=8, affinity_decay=0.2)
_LOADED, _CHECKED = 200, 40


def _fold(scope: Scope) -> int:
    return zlib.crc32(scope.name.encode()) % FOLDS


def _replaces(scope: Scope, ids: Sequence[str]) -> Callable[[Statement, Statement], bool]:
    """Return the test of a pair. Our own scopes are labelled by quote, and planted ones by turn."""
    quoted = {(row[1], row[2]) for row in grades(scope) if row[2:]}
    quoted |= {(old, new) for q in scope.questions for old in q.outdated for new in q.quotes}
    id_of = dict(zip((turn.id for turn in scope.turns), ids, strict=True))
    planted = {
        (id_of[old], id_of[new])
        for question in scope.questions
        if not question.outdated
        for old in question.outdated_ids
        for new in question.gold["record"]
    }
    return lambda first, second: (
        (first.record.id, second.record.id) in planted
        or any(old in first.text and new in second.text for old, new in quoted)
    )


def _examples(
    scope: Scope, store: Store, ids: Sequence[str], *, can_probe: bool
) -> Iterator[Example]:
    with core_of(store).reading() as (tx, space):
        rows = shortlist(tx, space, Everything(), Everything().alive(space), _LOADED)
        statements, vectors = load_statements(
            tx, space, Everything(), rows, embedded_chunks(tx, rows)
        )
    replaces = _replaces(scope, ids)
    for given in [vectors] if len(statements) % 3 else [vectors, {}]:  # Vectors may be pending.
        if found := pairs(statements, given, _CHECKED, can_probe=can_probe):
            for earlier in np.unique(found.earlier):
                (own,) = (found.earlier == earlier).nonzero()
                labels = np.array(
                    [replaces(statements[earlier], statements[n]) for n in found.later[own]]
                )
                # Planted scopes borrow turns from others, whose replacements are not labelled.
                is_filler = scope.questions[0].category == "planted" and (
                    scope.turns[ids.index(statements[earlier].record.id)].id.count(":") > 1
                )
                if not is_filler:
                    yield Example(_part(found.inputs, own), labels, _fold(scope), "", labels.sum())


def _part(inputs: networks.Inputs, rows: np.ndarray) -> networks.Inputs:
    signals: dict[str, networks.Signals] = {
        group: {name: np.broadcast_to(values, inputs.size)[rows] for name, values in each.items()}
        for group, each in inputs.signals.items()
    }
    vectors = {name: each[rows] for name, each in inputs.vectors.items()}
    return networks.Inputs(len(rows), signals, vectors)


def _by_fold(
    source: Source, scorers: Sequence[Path], cache: Path
) -> Iterator[tuple[Scope, Store, list[str]]]:
    """Store each scope with the scorer that never saw it."""
    with closing(Cached(source.embedder, cache)) as embedder:
        for fold, scorer in enumerate(scorers):
            with weights_from(scorer, lasting, lasting._weights.cache_clear):
                yield from stores([s for s in source.scopes if _fold(s) == fold], embedder)


def _with_profile(scope: Scope) -> Scope:
    current = [row[1] for row in grades(scope) if row[0] in ("rule", "core") and not row[2:]]
    return replace(scope, profile=current)


def fit(
    scopes: Sequence[Scope],
    public: Sequence[Graded],
    planted: Sequence[Scope],
    cache: Path,
    echo: Callable[[str], None],
) -> Arrays:
    """Return the network of replacements, fitted with scorers that never saw the scope at hand."""
    own = [_with_profile(s) for s in scopes if s.language == "en" and s.kind != "people"]
    sources = [
        Source("own", "own", own, 64),
        Source("planted", "own", planted, 40),
        Source("small model", "own", [*own[::2], *planted[::4]], 16, SMALL_EMBEDDER),
    ]
    with TemporaryDirectory() as folder, np.load(networks.FILE) as shipped:
        scorers = [Path(folder, f"scorer-{fold}.npz") for fold in range(FOLDS)]
        for fold, file in enumerate(scorers):
            fit_scorer(
                [*graded([scope for scope in scopes if _fold(scope) != fold]), *public], file
            )
        examples = [
            Examples(
                source,
                [
                    example
                    for stored in _by_fold(source, scorers, cache)
                    for example in _examples(*stored, can_probe=source.embedder == DEFAULT_EMBEDDER)
                ],
            )
            for source in sources
            if source.scopes
        ]
        members = ensemble(examples, RECIPE)
        scaling = calibration(members, examples)
        echo(reports.cross_validation("profile", members, examples, scaling))
        files = [Path(folder, f"{fold}.npz") for fold in range(FOLDS)]
        for file, member in zip(files, members, strict=True):
            np.savez(file, **{**shipped, **named("profile", merged([member], *scaling))})
        results: list[tuple[str, bool]] = []
        for scope, store, _ in _by_fold(sources[0], scorers, cache):
            with using(files[_fold(scope)]):
                results += outcomes(scope, store)
        echo(summary(results))
    return named("profile", merged(members, *scaling))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--cache", type=click.Path(path_type=Path), default=default_cache, help="Of vectors.")
def main(data: Path, cache: Path) -> None:
    try:
        public = graded_in_public(data)
    except HarkbackError as error:
        raise click.ClickException(str(error)) from error
    scopes = load_everyday(OWN_SCOPES).scopes
    planted = [*planted_scopes([scope for scope in scopes if scope.language == "en"])]
    save(fit(scopes, public, planted, cache, click.echo))
    fit_scorer([*graded(scopes), *public], lasting.FILE)


if __name__ == "__main__":
    main()
