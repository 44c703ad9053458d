"""`harkback copy`."""

import click

from harkback.interfaces.cli.options import json_option
from harkback.interfaces.cli.render import one_line, print_json, progress_bar
from harkback.memory.maintenance.copy import copy_store


@click.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@json_option
def copy(source: str, target: str, as_json: bool) -> None:
    """Copy a whole store to a new folder or PostgreSQL database, and verify the copy.

    Every space goes, with its history, vectors and access tokens, as it was when the copy began.
    FROM is not changed. TO must hold no store, and gets a whole one or none.

    \b
      harkback copy .harkback postgresql://localhost/memory
    """
    with progress_bar("Copying") as progress:
        copied = copy_store(source, target, progress)
    if as_json:
        print_json(copied.to_dict())
        return
    rows = copied.rows
    click.echo(
        f"Copied to {one_line(copied.target)} and verified. Spaces: {rows['spaces']:,}. "
        f"Versions of records: {rows['records']:,}. Vectors: {rows['vectors']:,}."
    )


COMMANDS = (copy,)
