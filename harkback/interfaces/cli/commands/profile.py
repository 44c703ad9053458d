"""Commands for what is lasting: profile and learn."""

import sys
from typing import Any

import click

from harkback import Store
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import pass_store
from harkback.interfaces.cli.render import (
    at_terminal,
    print_json,
    print_note,
    printable,
    progress_bar,
)
from harkback.interfaces.cli.tables import print_table


@harkback.command()
@click.option("--max-tokens", type=int, default=500, show_default=True, help="The budget.")
@click.option("--ids", is_flag=True, help="List the lines with their records' ids instead.")
@filters.scope_options
@filters.kind_option
@filters.filter_options
@filters.as_of_option
@pass_store
def profile(store: Store, ids: bool, as_json: bool, **options: Any) -> None:
    """Print a block of what an agent should know unasked. It needs no model.

    \b
      harkback profile --prefix alice
    """
    block = store.profile(**options)
    if as_json:
        print_json(block.to_dict())
        return
    if ids:
        rows = ((e.id, e.at, "pinned" if e.pinned else e.kind, e.text) for e in block.lines)
        print_table(("id", "at", "what", "text"), rows)
    elif block:
        click.echo(printable(block))
    elif at_terminal():
        click.echo("Nothing lasting is known.")
    print_note(*block.notes)


@harkback.command()
@click.option("--prefix", "-p", required=True, help="One person's or project's sessions.")
@click.option(
    "--llm",
    metavar="MODEL",
    help="openai:MODEL or anthropic:MODEL, followed by @URL for another server than theirs. "
    "Its key goes in $HARKBACK_LLM_API_KEY.",
)
@click.option(
    "--max-tokens", type=int, default=200_000, show_default=True, help="Stop at about this many."
)
@click.option("--reread", is_flag=True, help="Also read the messages that gave no fact before.")
@click.option("--dry-run", is_flag=True, help="Save nothing. Without --llm, send nothing either.")
@pass_store
def learn(store: Store, as_json: bool, **options: Any) -> None:
    """Have a language model turn new messages into facts. Run it again to go on.

    The exit status is 1 if the model gave no usable reply for some message.

    \b
      harkback learn --prefix alice --llm openai:qwen3@http://localhost:11434/v1
    """
    if options["llm"] is None and not options["dry_run"]:
        raise click.UsageError("Give --llm, or --dry-run to see how much it would be sent.")
    with progress_bar("Learning", unit="messages") as progress:
        learned = store.learn(progress=progress, **options)
    if as_json:
        print_json(learned.to_dict())
    else:
        if learned.facts:
            rows = (
                ("" if learned.dry_run else fact.id, fact.outcome, fact.key, fact.text)
                for fact in learned.facts
            )
            print_table(("id", "outcome", "key", "text"), rows)
        print_note(*(f'Refused "{each.text}": {each.reason}' for each in learned.refused))
        print_note(*learned.notes)
        if learned.failed:
            print_note(f"No usable reply, so left for the next run: {' '.join(learned.failed)}")
        print_note(
            f"{'A dry run, which saved nothing. ' * learned.dry_run}Messages read: "
            f"{learned.messages:,}. Left: {learned.remaining:,}. Tokens: about {learned.tokens:,}."
        )
    sys.exit(1 if learned.failed else 0)
