"""Moving a store."""

import click

COMMANDS: tuple[click.Command, ...] = ()
