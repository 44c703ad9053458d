"""Commands that get data out, and verify it: export, backup, copy and check."""

import sys
from dataclasses import asdict

import click

from harkback import Store
from harkback.errors import HarkbackError, ModelError
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Target, json_option, pass_store, pass_target
from harkback.interfaces.cli.render import one_line, print_json, print_note, progress_bar
from harkback.interfaces.connect.stores import store_name
from harkback.interfaces.hooks import failures
from harkback.memory.maintenance.copy import copy_store
from harkback.models.pauses import FOR_A_BACKLOG, with_patience

_FAILURES_SHOWN = 10


@harkback.command()
@filters.prefix_option
@pass_store
def export(store: Store, prefix: tuple[str, ...] | None, as_json: bool) -> None:
    """Write the space to standard output as JSON Lines, history and forgotten records included.

    \b
      harkback export > memory.jsonl
    """
    store.export(sys.stdout.buffer, prefix=prefix)


@harkback.command()
@click.argument("folder")
@pass_store
def backup(store: Store, folder: str, as_json: bool) -> None:
    """Copy the store, with every space, to a new FOLDER. Others may keep writing.

    The copy is a store: use it with --store, or move it in place of a damaged one.
    """
    path = store.backup(folder)
    if as_json:
        print_json({"backup": str(path)})
    else:
        click.echo(one_line(str(path)))


@harkback.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@json_option
def copy(source: str, target: str, as_json: bool) -> None:
    """Copy a whole store to a new folder or PostgreSQL database, and verify the copy.

    It copies every space, with its history, vectors and access tokens, as it was at the start.
    FROM is not changed. TO must hold no store, and a failed copy leaves none there.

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


@harkback.command()
@click.option("--repair", is_flag=True, help="Rebuild what is derived: indexes, chunks, vectors.")
@pass_target
def check(target: Target, repair: bool, as_json: bool) -> None:
    """Verify every space of the store. Exits with 1 if any damage is left.

    It also shows the hooks' failures of the last week.
    """
    failed = failures.recent(store_name(target.location))
    if not as_json:
        _print_failures(failed)  # Print these first, in case the store cannot be opened.
    try:
        store = target.open(create=False)
    except HarkbackError:
        if as_json:
            print_note(*map(str, failed[:_FAILURES_SHOWN]))
        raise
    with store:
        report = store.check(repair=repair)
        if report.ok and report.repaired:
            embed_pending(store, every_space=True)
    if as_json:
        print_json({**report.to_dict(), "hook_failures": list(map(asdict, failed))})
    else:
        for state, problems in (("repaired", report.repaired), ("damaged", report.problems)):
            for problem in problems:
                click.echo(f"{state}: {problem.part}: {one_line(problem.message)}")
        if report.ok:
            click.echo(f"The store is sound. Versions of records read: {report.versions:,}.")
        elif not repair and any(problem.repairable for problem in report.problems):
            print_note("`harkback check --repair` rebuilds what is derived.")
    if not report.ok:
        sys.exit(1)


def _print_failures(failed: list[failures.Failure]) -> None:
    for failure in failed[:_FAILURES_SHOWN]:
        click.echo(one_line(str(failure)))
    if failed:
        print_note(f"The hooks' whole log is {failures.log_file()}. Delete it to clear these.")


def embed_pending(store: Store, *, every_space: bool = False) -> None:
    job = store.reindex if every_space else store.optimize
    try:
        with progress_bar("Embedding") as progress, with_patience(FOR_A_BACKLOG):
            job(progress=progress)
    except ModelError as error:
        print_note(f"Findable by keyword; `harkback optimize` adds the vectors. {error}")
