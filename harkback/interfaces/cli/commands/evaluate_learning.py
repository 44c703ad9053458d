"""`harkback eval learn`."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harkback.interfaces.cli.options import json_option
from harkback.interfaces.cli.render import one_line, print_json

if TYPE_CHECKING:
    from harkback.evaluation.learning import Scores

_SHOWN_LENGTH = 160


@click.command("learn")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option(
    "--llm",
    metavar="NAME",
    required=True,
    help="The model to score: openai:MODEL or anthropic:MODEL, with @URL for another server.",
)
@json_option
def evaluate_learning(file: Path | None, llm: str, as_json: bool) -> None:
    """Score a language model at learning facts from labelled messages.

    Without FILE, it uses a built-in set that a model wrote and labelled. Your store is not read.
    """
    from harkback.evaluation.datasets.learning import BUILT_IN, load_cases
    from harkback.evaluation.learning import score_model

    scores = score_model(llm, load_cases(file or BUILT_IN))
    if as_json:
        print_json(asdict(scores))
        return
    _print_misses(scores)
    source = one_line(str(file)) if file else "The built-in set, model-written and model-labelled"
    click.echo(f"{source}. Cases: {scores.cases:,}.")
    _print_figures(scores)


def _print_misses(scores: "Scores") -> None:
    for case, misses in groupby(scores.misses, lambda miss: miss.case):
        click.echo(one_line(case))
        for miss in misses:
            click.echo(f"  {miss.problem}: {one_line(miss.detail)}".removesuffix(": "))
            if miss.message:
                click.echo(f"    > {one_line(miss.message)[:_SHOWN_LENGTH]}")
        click.echo()


def _print_figures(scores: "Scores") -> None:
    shares = {
        "Current facts held": scores.held,
        "Changes handled rightly": scores.changes,
        "Dates resolved rightly": scores.dates,
        "Kept facts that are junk": scores.junk,
        "Facts wrongly replaced": scores.wrongly_replaced,
        "Proposals refused by the checks": scores.refused,
        "Messages with no usable reply": scores.unanswered,
    }
    for name, share in shares.items():
        percent = f"{share.count / share.of:.0%}" if share.of else "-"
        click.echo(f"  {name:<32}{percent:>5}  {share.count:,} of {share.of:,}")
    click.echo(f"  Tokens, estimated: {scores.tokens:,}")
