"""`harkback memories`."""

from typing import Any

import click

from harkback import Store
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.commands.write import expires_option, read_text
from harkback.interfaces.cli.options import (
    Target,
    TextCommand,
    metadata_option,
    pass_store,
    pass_target,
    together,
)
from harkback.interfaces.cli.tables import given, page_options, print_records, print_result

_choosing = together(
    filters.scope_options,
    filters.filter_options,
    filters.as_of_option,
    click.option(
        "--status",
        type=click.Choice(["active", "inactive", "all"]),
        default="active",
        show_default=True,
        help="A memory is inactive once it has expired or been deactivated.",
    ),
)


@harkback.group()
def memories() -> None:
    """List, find, pin and correct memories. `harkback remember` adds one."""


@memories.command("list")
@_choosing
@click.option("--key", help="Only those under this key.")
@page_options
@pass_store
def list_memories(store: Store, as_json: bool, **options: Any) -> None:
    """List memories, newest first."""
    print_records("memories", found := store.memories.list(**options), as_json)
    filters.explain_if_empty(found, options)


@memories.command(cls=TextCommand)
@click.argument("title")
@_choosing
@click.option("--limit", type=int, default=10, show_default=True, help="How many at most.")
@pass_store
def find(store: Store, title: str, as_json: bool, **options: Any) -> None:
    """Find the memories whose title is like TITLE, closest first."""
    print_records("memories", found := store.memories.find(title, **options), as_json)
    filters.explain_if_empty(found, options)


@memories.command(cls=TextCommand)
@click.argument("id")
@click.argument("text", required=False)
@click.option("--title", help="Its new title.")
@click.option("--type", help="Its new type.")
@click.option("--tag", "tags", multiple=True, help="A tag, in place of those it had. Repeatable.")
@metadata_option("Metadata, in place of what it had.")
@expires_option
@click.option(
    "--clear",
    type=click.Choice(["title", "tags", "metadata", "expires-at"]),
    multiple=True,
    help="A field to remove. Repeatable.",
)
@pass_target
def update(target: Target, id: str, clear: list[str], as_json: bool, **fields: Any) -> None:
    """Correct the memory ID. What is left out is kept. TEXT is - for standard input."""
    changes: dict[str, Any] = dict.fromkeys(field.replace("-", "_") for field in clear)
    changes |= given(fields)
    if not changes:
        raise click.UsageError("Give a new TEXT, or an option that says what to change.")
    if "text" in changes:
        changes["text"] = read_text(fields["text"])
    with target.open(create=False) as store:
        print_result(store.memories.update(id, **changes), as_json)


@memories.command()
@click.argument("id")
@pass_store
def deactivate(store: Store, id: str, as_json: bool) -> None:
    """Make the memory ID expire now. Its history stays visible to --as-of."""
    print_result(store.memories.deactivate(id), as_json)


@memories.command()
@click.argument("id")
@pass_store
def activate(store: Store, id: str, as_json: bool) -> None:
    """Reactivate an expired or deactivated memory."""
    print_result(store.memories.activate(id), as_json)


@memories.command()
@click.argument("id")
@pass_store
def pin(store: Store, id: str, as_json: bool) -> None:
    """Put the memory ID first in the profile."""
    print_result(store.memories.pin(id), as_json)


@memories.command()
@click.argument("id")
@pass_store
def unpin(store: Store, id: str, as_json: bool) -> None:
    """Take the pin of the memory ID away."""
    print_result(store.memories.unpin(id), as_json)


@memories.command()
@click.argument("id")
@pass_store
def revert(store: Store, id: str, as_json: bool) -> None:
    """Undo the last change to the text of the memory ID."""
    print_result(store.memories.revert(id), as_json)


@memories.command(cls=TextCommand)
@click.argument("id")
@click.argument("quote")
@pass_store
def extract(store: Store, id: str, quote: str, as_json: bool) -> None:
    """Save QUOTE from the message ID as a fact, which takes its place in the profile."""
    print_result(store.memories.extract(id, quote), as_json)
