"""Commands that get data out, back in, and verified: export, import, backup and check."""

import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace

import click

from harkback.errors import HarkbackError, ModelError
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.deleting import dry_run_option
from harkback.interfaces.cli.options import Target, json_option, store_options
from harkback.interfaces.cli.render import one_line, print_json, print_note, progress_bar
from harkback.interfaces.cli.tables import print_result
from harkback.memory.results import Imported
from harkback.memory.store import Store
from harkback.storage.folder import DATABASE


@click.command()
@filters.prefix_option
@json_option
@store_options
def export(target: Target, prefix: tuple[str, ...] | None, as_json: bool) -> None:
    """Write the space to standard output as JSON Lines, history and forgotten records included.

    \b
      harkback export > memory.jsonl
    """
    with target.open(create=False) as store:
        store.export(sys.stdout.buffer, prefix=prefix)


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--prefix", "-p", help="Put this in front of each session's name.")
@click.option("--no-embed", is_flag=True, help="Leave the vectors for `harkback optimize`.")
@dry_run_option
@json_option
@store_options
def import_(
    target: Target,
    paths: list[str],
    prefix: str | None,
    no_embed: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Restore what `harkback export` wrote. PATH is - for standard input.

    Each file goes in whole or not at all. What is here already is kept, and what was forgotten
    or erased here does not come back.
    """
    results = []
    with ExitStack() as stack:
        if dry_run and not (target.location / DATABASE).exists():
            target = replace(target, store=stack.enter_context(tempfile.TemporaryDirectory()))
        store = stack.enter_context(target.open())
        for path in paths:
            file = sys.stdin.buffer if path == "-" else path
            try:
                results.append(store.import_(file, prefix=prefix, dry_run=dry_run, defer=True))
            except HarkbackError as error:
                click.echo(f"error: {one_line(str(error))}", err=True)
        if results:
            counts = {name: sum(vars(one)[name] for one in results) for name in vars(results[0])}
            print_result(Imported(**counts), as_json)
            if dry_run:
                print_note("This was a dry run. Nothing was imported.")
            elif not no_embed:
                _embed_pending(store)
    if len(results) < len(paths):
        sys.exit(1)


@click.command()
@click.argument("folder")
@json_option
@store_options
def backup(target: Target, folder: str, as_json: bool) -> None:
    """Copy the store, with every space, to a new FOLDER. Others may keep writing.

    The copy is a store: use it with --store, or move it in place of a damaged one.
    """
    with target.open(create=False) as store:
        path = store.backup(folder)
    if as_json:
        print_json({"backup": str(path)})
    else:
        click.echo(one_line(str(path)))


@click.command()
@click.option("--repair", is_flag=True, help="Rebuild what is derived: indexes, chunks, vectors.")
@json_option
@store_options
def check(target: Target, repair: bool, as_json: bool) -> None:
    """Verify every space of the store. Exits with 1 if any damage is left."""
    with target.open(create=False) as store:
        report = store.check(repair=repair)
        if report.ok and report.repaired:
            _embed_pending(store)
    if as_json:
        print_json(report.to_dict())
    else:
        for state, problems in (("repaired", report.repaired), ("damaged", report.problems)):
            for problem in problems:
                click.echo(f"{state}: {problem.part}: {one_line(problem.message)}")
        if report.ok:
            click.echo(f"The store is sound. Versions of records read: {report.records:,}.")
        elif not repair and any(problem.repairable for problem in report.problems):
            print_note("`harkback check --repair` rebuilds what is derived.")
    if not report.ok:
        sys.exit(1)


def _embed_pending(store: Store) -> None:
    try:
        with progress_bar("Embedding") as progress:
            store.optimize(progress=progress)
    except ModelError as error:
        print_note(f"Findable by keyword; `harkback optimize` adds the vectors. {error}")


COMMANDS = (export, import_, backup, check)
