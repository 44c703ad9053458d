"""`harkback eval all`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harkback.interfaces.cli.commands.evaluate_plan import (
    FOLDER,
    print_text,
    sliced,
    temporary_store_options,
)
from harkback.interfaces.cli.options import json_option
from harkback.interfaces.cli.render import print_json, printable

if TYPE_CHECKING:
    from harkback.evaluation.runner import Index

_SETS = (
    "locomo",
    "beam",
    "longmemeval",
    "memora",
    "prefeval",
    "everyday",
    "scifact",
    "devmembench",
)


def _counts(
    context: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, int]:
    """Parse each SET=N."""
    counts = {}
    for text in texts:
        name, _, number = text.partition("=")
        if name not in _SETS:
            raise click.BadParameter(f"Write SET=N, where SET is one of {', '.join(_SETS)}.")
        counts[name] = click.IntRange(0)(number, option, context)
    return counts


@click.command("all")
@click.argument("folder", type=FOLDER)
@click.option(
    "--system",
    "systems",
    metavar="SYSTEM",
    multiple=True,
    help="What to evaluate. Repeat it for more columns.  [default: hybrid]",
)
@click.option(
    "--only",
    type=click.Choice(_SETS),
    metavar="SET",
    multiple=True,
    help="Run only this data set. Repeatable.",
)
@click.option(
    "--skip",
    metavar="SET=N",
    multiple=True,
    callback=_counts,
    help="Skip this many of a data set, counted as by its own command. Repeatable.",
)
@click.option(
    "--limit",
    metavar="SET=N",
    multiple=True,
    callback=_counts,
    help="Take at most this many of a data set. 0 leaves it out. Repeatable.",
)
@click.option("--no-rerank", is_flag=True, help="Leave out LoCoMo's second, reranked run.")
@json_option
@temporary_store_options
def all_sets(
    folder: Path,
    systems: Sequence[str],
    only: Sequence[str],
    skip: dict[str, int],
    limit: dict[str, int],
    no_rerank: bool,
    as_json: bool,
    index: "Index",
    cache: Path | None,
) -> None:
    """Print the main figures of every data set in a folder.

    \b
    A SET is found by its name in FOLDER, and may be compressed:
      locomo                  locomo10.json
      longmemeval             longmemeval_s*.json
      beam, memora, prefeval  a folder or a tar archive of that name
      everyday                everyday.json, or a folder of that name
      scifact, devmembench    a folder of that name
    """
    from harkback.evaluation.overview import run_overview
    from harkback.evaluation.reports.text import overview_text
    from harkback.evaluation.systems import parse_systems
    from harkback.evaluation.vector_cache import default_cache

    names = [name for name in _SETS if name in (only or _SETS) and limit.get(name) != 0]
    if not names:
        raise click.UsageError("--only and --limit leave no data set to run.")
    overview = run_overview(
        folder,
        {name: sliced(skip.get(name, 0), limit.get(name)) for name in names},
        parse_systems(systems or ["hybrid"]),
        rerank=not no_rerank,
        cache=cache or default_cache(),
        index=index,
        announce=lambda line: click.echo(printable(line), err=True),
    )
    if as_json:
        print_json(asdict(overview))
    else:
        print_text(overview_text(overview))
