"""`harkback qa`."""

from typing import Any

import click

from harkback import Store
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.commands.write import session_option
from harkback.interfaces.cli.options import pass_store
from harkback.interfaces.cli.render import print_json, printable
from harkback.interfaces.cli.tables import print_result


@harkback.group()
def qa() -> None:
    """Read and rate answers. `harkback list --kind qa` gives their ids."""


@qa.command()
@session_option
@click.option("--last", type=int, default=10, show_default=True, help="How many pairs.")
@click.option("--with-context", is_flag=True, help="Add what each answer was drawn from.")
@filters.as_of_option
@pass_store
def history(store: Store, session: str, as_json: bool, **options: Any) -> None:
    """Print a session's last questions and answers, after its graph context."""
    earlier = store.session(session).qa.history(**options)
    if as_json:
        print_json(earlier.to_dict())
    elif earlier.text:
        click.echo(printable(earlier.text))


@qa.command()
@click.argument("id")
@click.argument("score", type=int)
@click.argument("feedback", required=False)
@pass_store
def rate(store: Store, id: str, score: int, feedback: str | None, as_json: bool) -> None:
    """Give the answer ID a SCORE from 1 to 5. At 1 or 2 it ranks lower in recall."""
    print_result(store.session(store.get(id).session).qa.rate(id, score, feedback), as_json)
