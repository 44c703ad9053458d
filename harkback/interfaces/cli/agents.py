"""Commands that an agent's client starts."""

import click

COMMANDS: tuple[click.Command, ...] = ()
