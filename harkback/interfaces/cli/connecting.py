"""Commands that connect an agent's client."""

import click

COMMANDS: tuple[click.Command, ...] = ()
