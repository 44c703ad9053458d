"""Commands for the HTTP service."""

import click

COMMANDS: tuple[click.Command, ...] = ()
