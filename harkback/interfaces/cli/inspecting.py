"""The command that opens the inspector."""

import click

COMMANDS: tuple[click.Command, ...] = ()
