"""Commands that maintain a store and its models: init, stats, optimize, reindex and models."""

from dataclasses import replace

import click

from harkback import Stats, Store
from harkback.core.location import PROJECT_FOLDER, chosen_location
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Target, json_option, pass_store, pass_target
from harkback.interfaces.cli.render import print_fields, print_json, progress_bar
from harkback.models.cache import models_folder
from harkback.models.loading import fetch_model
from harkback.models.spec import DEFAULT_EMBEDDER, DEFAULT_RERANKER, JUDGE, ModelSpec

_MODEL = "A Hugging Face name, with @REVISION if you like; a folder; or openai:MODEL@URL."
_RERANKER = "A Hugging Face name, with @REVISION if you like, or a folder."


@harkback.command()
@click.argument("folder", required=False)
@click.option("--embedder", metavar="MODEL", help=f"{_MODEL} Default: {DEFAULT_EMBEDDER}.")
@pass_target
def init(target: Target, folder: str | None, embedder: str | None, as_json: bool) -> None:
    """Create a store. Running it again changes nothing.

    The store is FOLDER, else --store, else $HARKBACK_STORE, else .harkback/ here, which
    commands in this folder and below it then find by themselves.
    """
    chosen = (folder, target.store, chosen_location(), PROJECT_FOLDER)
    target = replace(target, store=next(name for name in chosen if name is not None))
    if embedder is not None and not target.exists:
        # A store remembers its embedder, so catch a misspelt name before creating it.
        fetch_model(ModelSpec.parse(embedder), scorer=False)
    with target.open(embedder=embedder) as store:
        _print_stats(store, store.stats(), as_json)


@harkback.command()
@pass_store
def stats(store: Store, as_json: bool) -> None:
    """Count what the space holds, and name the store's embedder."""
    _print_stats(store, store.stats(), as_json)


@harkback.command()
@pass_store
def optimize(store: Store, as_json: bool) -> None:
    """Embed what is pending, update the indexes and compact. Safe to stop and rerun."""
    with progress_bar("Embedding") as progress:
        after = store.optimize(progress=progress)
    _print_stats(store, after, as_json)


@harkback.command()
@click.option("--embedder", metavar="MODEL", help=f"{_MODEL} Leave it out to resume.")
@pass_store
def reindex(store: Store, embedder: str | None, as_json: bool) -> None:
    """Change the store's embedder, and embed every space again.

    If it is stopped, run it again and it resumes. Until it ends, records without a vector are
    found by keyword.
    """
    with progress_bar("Embedding") as progress:
        after = store.reindex(embedder, progress=progress)
    _print_stats(store, after, as_json)


@harkback.group()
def models() -> None:
    """Manage the downloaded models."""


@models.command()
@click.option(
    "--embedder", metavar="MODEL", default=DEFAULT_EMBEDDER, show_default=True, help=_MODEL
)
@click.option(
    "--reranker", metavar="MODEL", default=DEFAULT_RERANKER, show_default=True, help=_RERANKER
)
@json_option
def fetch(embedder: str, reranker: str, as_json: bool) -> None:
    """Download and prepare the models, so that later commands need no network.

    They go to $HARKBACK_MODELS, else your cache folder. One that is damaged there is rebuilt.
    The default embedder comes with the judge, a second model that `context` and the hooks use.
    """
    fields = {"folder": str(models_folder())}
    specs = {"embedder": ModelSpec.parse(embedder), "reranker": ModelSpec.parse(reranker)}
    if specs["embedder"].name == DEFAULT_EMBEDDER:
        specs["judge"] = ModelSpec(JUDGE)
    for purpose, spec in specs.items():
        revision = fetch_model(spec, scorer=purpose == "reranker")
        fields[purpose] = f"{spec.name}@{revision}" if revision else spec.name
    (print_json if as_json else print_fields)(fields)


def _print_stats(store: Store, counts: Stats, as_json: bool) -> None:
    (print_json if as_json else print_fields)({"store": str(store.location), **counts.to_dict()})
