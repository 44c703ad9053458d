"""`harkback files`."""

import sys
from typing import Any

import click

from harkback import Store
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.commands.delete import dry_run_option, print_receipt
from harkback.interfaces.cli.commands.write import defer_option, read_text, session_option
from harkback.interfaces.cli.options import (
    Target,
    TextCommand,
    chosen_session,
    pass_store,
    pass_target,
)
from harkback.interfaces.cli.render import at_terminal, print_json, print_note, printable
from harkback.interfaces.cli.tables import print_table
from harkback.memory.kinds.files import FilesView


@harkback.group()
def files() -> None:
    """Read and write a session's scratchpad."""


@files.command(cls=TextCommand)
@click.argument("path")
@click.argument("text")
@click.option("--at", metavar="TIME", help="The date of its content. Default: now.")
@defer_option
@session_option
@pass_target
def write(
    target: Target, session: str, path: str, text: str, as_json: bool, **options: Any
) -> None:
    """Create or replace a file, and print the change counter. TEXT is - for standard input.

    \b
      harkback files write notes/plan.md - --session build < plan.md
    """
    text = read_text(text, exactly=True)
    with target.open() as store:
        session = chosen_session(store, session)
        _print_change(store.session(session).files.write(path, text, **options), as_json)


@files.command(cls=TextCommand)
@click.argument("path")
@click.argument("old")
@click.argument("new")
@session_option
@pass_store
def edit(store: Store, session: str, path: str, old: str, new: str, as_json: bool) -> None:
    """Replace OLD, which must occur exactly once, with NEW, and print the change counter."""
    _print_change(store.session(session).files.edit(path, old, new), as_json)


@files.command()
@click.argument("path")
@filters.as_of_option
@session_option
@pass_store
def read(store: Store, session: str, path: str, as_of: str | None, as_json: bool) -> None:
    """Print a file: byte for byte in a pipe, with control characters escaped at a terminal."""
    file = _view(store, session, as_of).get(path)
    if as_json:
        print_json(file.to_dict())
    elif at_terminal():
        click.echo(printable(file.text.replace("\r\n", "\n")), nl=not file.text.endswith("\n"))
    else:
        sys.stdout.buffer.write(file.text.encode())


@files.command()
@click.argument("folder", required=False)
@filters.as_of_option
@session_option
@pass_store
def ls(store: Store, session: str, folder: str | None, as_of: str | None, as_json: bool) -> None:
    """List every path, or every path under FOLDER."""
    paths = _view(store, session, as_of).ls(folder)
    if as_json:
        print_json({"paths": paths})
        return
    for path in paths:
        click.echo(printable(path))


@files.command(cls=TextCommand)
@click.argument("query")
@click.option("-k", type=int, default=10, show_default=True, help="How many files.")
@filters.mode_option
@filters.as_of_option
@session_option
@pass_store
def grep(
    store: Store, session: str, query: str, as_of: str | None, as_json: bool, **options: Any
) -> None:
    """Find this session's files that best match QUERY, by meaning and by keyword."""
    hits = _view(store, session, as_of).grep(query, **options)
    if as_json:
        print_json(hits.to_dict())
        return
    print_table(("path", "snippet"), [(hit.key, hit.snippet) for hit in hits])
    print_note(*hits.notes)


@files.command()
@click.argument("path", required=False)
@dry_run_option
@session_option
@pass_store
def forget(store: Store, session: str, path: str | None, dry_run: bool, as_json: bool) -> None:
    """Hide a file, a folder or, with no PATH, the whole scratchpad."""
    print_receipt(store.session(session).files.forget(path, dry_run=dry_run), as_json)


def _view(store: Store, session: str, as_of: str | None) -> FilesView:
    scratchpad = store.session(session).files
    return scratchpad if as_of is None else scratchpad.as_of(as_of)


def _print_change(change: int, as_json: bool) -> None:
    print_json({"change": change} if as_json else change)
