"""`harkback hook`, for its help. `hooks/command.py` parses a real call, before click is loaded."""

import sys

import click

from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import (
    no_redact_option,
    pass_target,
    patience_option,
    token_file_option,
)
from harkback.interfaces.connect import stores
from harkback.interfaces.hooks.agents import AGENTS


@harkback.command()
@click.argument("client", type=click.Choice(list(AGENTS)))
@click.option(
    "--prefix",
    "-p",
    multiple=True,
    help="Recall from here as well as from the project's prefix. Repeatable. Default: personal.",
)
@click.option("--event", metavar="NAME", help="The event's name, if the input does not give it.")
@click.option(
    "--env",
    metavar="NAME=VALUE",
    multiple=True,
    help=f"Set {' or '.join(stores.PINNED_VARIABLES)}, which the client may lack. Repeatable.",
)
@patience_option
@no_redact_option
@token_file_option
@pass_target
def hook(**_: object) -> None:
    """Serve one of a client's hooks, given its event on standard input. `connect` installs them.

    It always exits with 0, within its deadline. `harkback doctor` shows any failures.
    """
    from harkback.interfaces.hooks.command import run_hook

    run_hook(sys.argv[1:])
