"""Commands that delete: forget, restore, erase and audit."""

import sys
from typing import Any

import click

from harkback import ErasePlan, Receipt, Store
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import (
    Target,
    current_target,
    pass_store,
    pass_target,
    together,
)
from harkback.interfaces.cli.render import one_line, print_json, print_note, printable
from harkback.interfaces.cli.tables import given, page_options, print_listing
from harkback.textio.shell import quoted

EXIT_DELAYED = 3
_SESSIONS_SHOWN = 20
_VERBS = {"forget": ("Forgot", "Would forget"), "restore": ("Restored", "Would restore")}

dry_run_option = click.option("--dry-run", is_flag=True, help="Say what it would do, and stop.")
_selection_options = together(
    click.argument("id", nargs=-1),
    filters.scope_options,
    click.option("--before", metavar="TIME", help="Only what happened before this date or time."),
    click.option(
        "--older-than", metavar="AGE", help="Only records older than this, such as 12h, 30d or 8w."
    ),
    filters.kind_option,
    filters.label_options,
    filters.where_option,
    filters.author_option,
    click.option("--expired", is_flag=True, help="Only records that expired or were deactivated."),
    click.option("--everything", is_flag=True, help="The whole space."),
)


@harkback.command()
@_selection_options
@dry_run_option
@pass_store
def forget(store: Store, as_json: bool, **options: Any) -> None:
    """Hide records until they are restored. They stay on disk: `erase` removes them.

    A record must have one of the IDs, if any are given, and match every option.

    \b
      harkback forget --prefix alice/trip --older-than 30d --dry-run
    """
    print_receipt(store.forget(**given(options)), as_json)


@harkback.command()
@_selection_options
@click.option("--receipt", metavar="ID", help="Only the records that this forget hid.")
@dry_run_option
@pass_store
def restore(store: Store, as_json: bool, **options: Any) -> None:
    """Bring back forgotten records. `harkback list --forgotten` shows them."""
    print_receipt(store.restore(**given(options)), as_json)


@harkback.command()
@_selection_options
@click.option("--old-versions", is_flag=True, help="Only versions that later ones replaced.")
@click.option("--token", help="Carry out the plan that printed this token.")
@click.option(
    "--defer",
    is_flag=True,
    help="With --token: delete now, and leave rewriting the files to `optimize` or the server.",
)
@pass_target
def erase(target: Target, token: str | None, defer: bool, as_json: bool, **options: Any) -> None:
    """Remove records from every file of the store, for good, in two steps.

    The first prints a plan and a token, and changes nothing. The second exits with 3 if a
    reader delayed it: the records are gone, and their bytes are removed when that reader ends.
    With --defer it exits with 0, though the bytes remain until the rewrite.
    On PostgreSQL, an administrator must clear the server's own files and backups.

    \b
      harkback erase --prefix alice
      harkback erase --token TOKEN
    """
    if token is not None and any(value is not False for value in given(options).values()):
        raise click.UsageError("--token says what to erase by itself. Leave the rest out.")
    if defer and token is None:
        raise click.UsageError("--defer goes with --token. Make the plan without it.")
    with target.open(create=False) as store:
        if token is None:
            plan = store.plan_erase(**given(options))
            _print_plan(plan, as_json)
            filters.explain_if_empty(plan.sessions, options)
            return
        entry = store.erase(token, defer=defer)
    if as_json:
        print_json(entry.to_dict())
    else:
        counts = (_counted(entry.versions, "version"), _counted(entry.records, "record"))
        verb = "Deleted" if defer and not entry.complete else "Erased"
        click.echo(f"{verb} {' of '.join(counts)}, and {_counted(entry.sessions, 'session')}.")
        print_note(*entry.notes)
    if not (entry.complete or defer):
        sys.exit(EXIT_DELAYED)


@harkback.command()
@page_options
@pass_store
def audit(store: Store, as_json: bool, **page: Any) -> None:
    """List the forgets, restores and erasures, newest first. No entry holds any content."""
    entries = store.audit(**page)
    heading = ("id", "at", "action", "records", "complete", "by")
    rows = [
        (e.id, e.at, e.action, e.records, "yes" if e.complete else "no", ", ".join(e.criteria))
        for e in entries
    ]
    print_listing("entries", entries, heading, rows, as_json)


def print_receipt(receipt: Receipt, as_json: bool) -> None:
    if as_json:
        print_json(receipt.to_dict())
        return
    click.echo(f"{_VERBS[receipt.action][receipt.dry_run]} {_records(receipt)}.")
    _print_sessions(receipt)
    if receipt.id and receipt.action == "forget":
        click.echo(f"To undo it: {_command()} restore --receipt {receipt.id}")
    print_note(*receipt.notes)


def _print_plan(plan: ErasePlan, as_json: bool) -> None:
    if as_json:
        print_json(plan.to_dict())
    elif not plan.sessions:
        click.echo("Nothing matches, so there is nothing to erase.")
    else:
        click.echo(f"Would erase {_counted(plan.versions, 'version')} of {_records(plan)}.")
        _print_sessions(plan)
        command = f"{_command()} erase --token {plan.token}"
        click.echo(f"This cannot be undone. To go ahead: {command}")


def _command() -> str:
    """Return the start of a command line for the same store and space."""
    target, words = current_target(), ["harkback"]
    if target.store is not None:  # A URL may hold a password.
        words += ["--store", "URL" if "://" in target.store else target.store]
    if target.space != "default":
        words += ["--space", target.space]
    return printable(" ".join(map(quoted, words)))


def _records(affected: Receipt | ErasePlan) -> str:
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in affected.kinds.items())
    return _counted(affected.records, "record") + (f" ({kinds})" if kinds else "")


def _print_sessions(affected: Receipt | ErasePlan) -> None:
    for name in affected.sessions[:_SESSIONS_SHOWN]:
        extent = "the session" if name in affected.whole_sessions else "from"
        click.echo(f"  {extent} {one_line(name)}")
    if (more := len(affected.sessions) - _SESSIONS_SHOWN) > 0:
        click.echo(f"  and {more:,} more; --json lists them all")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
