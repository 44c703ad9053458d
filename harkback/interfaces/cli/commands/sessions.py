"""`harkback sessions`."""

from typing import Any

import click

from harkback import Store
from harkback.core import validation
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.commands.delete import dry_run_option, print_receipt
from harkback.interfaces.cli.options import (
    Target,
    TextCommand,
    current_target,
    metadata_option,
    pass_store,
    pass_target,
)
from harkback.interfaces.cli.render import print_json, print_note
from harkback.interfaces.cli.tables import (
    given,
    page_options,
    print_listing,
    print_result,
    print_table,
)


@harkback.group()
def sessions() -> None:
    """List, search, describe and delete sessions. `harkback messages` prints one."""


@sessions.command("list")
@filters.prefix_option
@click.option("--chat-id", help="Only this chat's. A * marks the active one.")
@click.option("--source", help="Only those from this source.")
@click.option("--project", help="Only those of this project.")
@click.option("--deleted", is_flag=True, help="List the deleted sessions instead.")
@filters.as_of_option
@page_options
@pass_store
def list_sessions(store: Store, as_json: bool, **options: Any) -> None:
    """List sessions, the last active first. An untitled one shows its opening prompt."""
    found = store.sessions.list(**options)
    heading = ("name", "", "last active", "messages", "tokens", "title")
    rows = [
        (s.name, "*" * s.active, s.last_active_at, s.messages, s.tokens, s.title or s.opening)
        for s in found
    ]
    print_listing("sessions", found, heading, rows, as_json)


@sessions.command()
@click.argument("name")
@filters.as_of_option
@pass_store
def get(store: Store, name: str, as_of: str | None, as_json: bool) -> None:
    """Print a session's details and counts."""
    print_result(store.sessions.get(name, as_of=as_of), as_json)


@sessions.command(cls=TextCommand)
@click.argument("query")
@click.option("-k", type=int, default=10, show_default=True, help="How many sessions.")
@filters.confidence_option
@filters.mode_option
@filters.recent_option
@filters.prefix_option
@filters.role_option
@filters.filter_options
@filters.as_of_option
@pass_store
def search(store: Store, query: str, as_json: bool, **options: Any) -> None:
    """Find the sessions that best match QUERY, each with a snippet."""
    found = store.sessions.search(query, **options)
    if as_json:
        print_json(found.to_dict())
        return
    rows = [
        (hit.session.name, hit.session.title or hit.session.opening, hit.snippet) for hit in found
    ]
    print_table(("name", "title", "snippet"), rows)
    print_note(*found.notes)


@sessions.command()
@filters.prefix_option
@filters.as_of_option
@pass_store
def count(store: Store, as_json: bool, **options: Any) -> None:
    """Count sessions, messages and tokens."""
    print_result(store.sessions.count(**options), as_json)


@sessions.command("set")
@click.argument("name")
@click.option("--title", help="What people call it.")
@click.option("--model", help="The model that answers in it.")
@click.option("--source", help="Where it takes place, such as slack or cli.")
@click.option("--project", help="The path of its project.")
@click.option("--chat-id", help="The chat that it belongs to. It becomes that chat's active one.")
@metadata_option("Metadata, in place of what it had.")
@click.option(
    "--clear",
    type=click.Choice(["title", "model", "source", "project", "chat-id", "metadata"]),
    multiple=True,
    help="A detail to remove. Repeatable.",
)
@pass_target
def set_details(target: Target, name: str, clear: list[str], as_json: bool, **details: Any) -> None:
    """Set a session's details, creating it if need be. Those left out are kept."""
    cleared = dict.fromkeys(detail.replace("-", "_") for detail in clear)
    with target.open() as store:
        print_result(store.sessions.set(name, **cleared | given(details)), as_json)


@sessions.command(cls=TextCommand)
@click.argument("name")
@click.argument("title")
@pass_store
def rename(store: Store, name: str, title: str, as_json: bool) -> None:
    """Give a session a new title. `move` changes its name."""
    print_result(store.sessions.rename(name, title), as_json)


@sessions.command()
@click.argument("name")
@click.argument("to")
@click.option("--merge", is_flag=True, help="Merge memories and files where a name is in use.")
@pass_store
def move(store: Store, name: str, to: str, merge: bool, as_json: bool) -> None:
    """Give a session or a prefix a new name, and take the sessions under it along.

    TO may have sessions under it already, as a project's new prefix does. If a session's new name
    is in use, nothing is moved without --merge, and a merge cannot be undone.
    """
    from harkback.interfaces.cli.commands.connect import reach_in

    shared = _shared_keys(store, name, to) if merge else []
    # An earlier release's server refuses the argument, even if it is false.
    info = store.sessions.move(name, to, merge=True) if merge else store.sessions.move(name, to)
    if as_json or info.name == to:
        print_result(info, as_json)
    print_note(f"Moved. Sessions now under {to}: {store.sessions.count(prefix=to).sessions:,}.")
    for session, kind, key in shared:
        print_note(f"Both sides had the {kind} {key} in {session}. One is now an earlier version.")
    print_note(*reach_in(store, current_target()).after_move(name, to))


def _shared_keys(store: Store, name: str, to: str) -> list[tuple[str, str, str]]:
    """Return the session, the kind and the key or path of each record that a merge supersedes."""
    name, to = validation.session_name(name), validation.session_name(to, "to")
    moved, there = set(), set()
    for record in store.records(prefix=[name, to], kind=["memory", "file"], limit=None):
        if record.key and validation.covers(name, record.session):
            moved.add((to + record.session.removeprefix(name), record.kind, record.key))
        elif record.key:
            there.add((record.session, record.kind, record.key))
    return sorted(moved & there)


@sessions.command()
@click.argument("name")
@pass_store
def activate(store: Store, name: str, as_json: bool) -> None:
    """Make a session the active one of its chat."""
    print_result(store.sessions.activate(name), as_json)


@sessions.command()
@click.argument("name")
@dry_run_option
@pass_store
def delete(store: Store, name: str, dry_run: bool, as_json: bool) -> None:
    """Forget a session and all that it holds. The sessions under it stay."""
    print_receipt(store.sessions.delete(name, dry_run=dry_run), as_json)


@sessions.command()
@click.argument("name")
@pass_store
def restore(store: Store, name: str, as_json: bool) -> None:
    """Undo a session's deletion."""
    print_receipt(store.sessions.restore(name), as_json)
