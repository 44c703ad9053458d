"""How much of what an agent should know the profile holds, and how often it would mislead.

    python -m eval.profile everyday.json

It takes a file or folder in the everyday format. A scope's `profile.current` lists what to hold.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import click

from harkback import HarkbackError, Store
from harkback.evaluation.benchmark import Scope
from harkback.evaluation.blocks import folded
from harkback.evaluation.datasets.everyday import load_everyday
from harkback.evaluation.storing import store_scope
from harkback.evaluation.vector_cache import CachedEmbedder, default_cache
from harkback.models.loading import load_embedder
from harkback.models.protocols import Embedder
from harkback.models.spec import DEFAULT_EMBEDDER, ModelSpec

_WITH_CONTEXT_TOKENS = 800


def stores(scopes: Iterable[Scope], embedder: Embedder) -> Iterator[tuple[Scope, Store, list[str]]]:
    """Yield each scope with a temporary store of it, and the id of each of its turns."""
    for scope in scopes:
        with TemporaryDirectory() as folder, Store(folder, embedder=embedder) as store:
            yield scope, store, store_scope(store, scope)


def outcomes(scope: Scope, store: Store) -> Iterator[tuple[str, bool]]:
    profile = folded(store.profile())
    yield from (("Lasting facts held", folded(quote) in profile) for quote in scope.profile)
    for question in scope.questions:
        if question.category == "update":
            is_stale = any(folded(quote) in profile for quote in question.outdated)
            is_current = any(folded(quote) in profile for quote in question.quotes)
            yield "Changed facts that mislead", is_stale and not is_current
        elif question.category == "preference":
            options = {"max_tokens": _WITH_CONTEXT_TOKENS, "profile": True, **question.arguments}
            block = folded(store.context(question.query, **options))
            for quote in question.quotes:
                yield "Preferences held by context(profile=True)", folded(quote) in block


def summary(results: Iterable[tuple[str, bool]]) -> str:
    by_name = defaultdict(list)
    for name, outcome in results:
        by_name[name].append(outcome)
    return "\n".join(f"{name}: {mean(each):.1%} of {len(each):,}" for name, each in by_name.items())


@click.command(help=__doc__)
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--embedder", default=DEFAULT_EMBEDDER, show_default=True)
@click.option("--cache", type=click.Path(path_type=Path), default=default_cache, help="Of vectors.")
def main(path: Path, embedder: str, cache: Path) -> None:
    try:
        scopes = load_everyday(path).scopes
        with closing(CachedEmbedder(load_embedder(ModelSpec.parse(embedder)), cache)) as model:
            each = (outcomes(scope, store) for scope, store, _ in stores(scopes, model))
            click.echo(summary(result for results in each for result in results))
    except HarkbackError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
