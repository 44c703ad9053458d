"""Commands that read records: get, history, list and messages."""

from typing import Any

import click

from harkback import Message, Store
from harkback.core.kinds import arguments_text
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Target, pass_store, pass_target
from harkback.interfaces.cli.render import one_line, print_json, printable, speaker
from harkback.interfaces.cli.tables import (
    gist,
    page_options,
    print_listing,
    print_records,
    print_result,
    print_results,
)


@harkback.command()
@click.argument("id")
@filters.as_of_option
@pass_store
def get(store: Store, id: str, as_of: str | None, as_json: bool) -> None:
    """Print the record ID in full."""
    record = store.get(id, as_of=as_of)
    print_result(record, as_json, leave_out=["text"])
    if not as_json:
        click.echo(f"\n{printable(record.text)}")


@harkback.command()
@click.argument("id")
@pass_store
def history(store: Store, id: str, as_json: bool) -> None:
    """List the versions of the record ID, oldest first."""
    versions = store.history(id)
    # Print the full time, so that it can be passed to --as-of.
    rows = [(v.valid_from.isoformat(), v.valid_to, gist(v.record)) for v in versions]
    print_listing("versions", versions, ("from", "to", "text"), rows, as_json)


@harkback.command("list")
@filters.scope_options
@filters.kind_option
@filters.role_option
@filters.filter_options
@filters.as_of_option
@click.option("--forgotten", is_flag=True, help="List the forgotten records instead.")
@page_options
@pass_store
def list_records(store: Store, as_json: bool, **options: Any) -> None:
    """List records of any kind, newest first.

    \b
      harkback list --session alice/trip --kind trace --kind delegation
    """
    records = store.records(**options)
    print_records("records", records, as_json)
    filters.explain_if_empty(records, options)


@harkback.command()
@click.argument("session")
@click.option("--last", type=int, help="Only this many, from the end.")
@click.option(
    "--format",
    type=click.Choice(["openai", "anthropic"]),
    help="Print a request's JSON for this API, in whole tool exchanges.",
)
@click.option("--max-tokens", type=int, help="With --format: only as many as fit.")
@click.option("--snapshot", metavar="ID", help="The messages of this snapshot.")
@filters.as_of_option
@pass_target
def messages(
    target: Target,
    session: str,
    format: str | None,
    snapshot: str | None,
    as_json: bool,
    **limits: Any,
) -> None:
    """Print a session's conversation, in order."""
    if snapshot is not None and (format or any(value is not None for value in limits.values())):
        raise click.UsageError("--snapshot takes no other option that picks messages.")
    if limits["max_tokens"] is not None and not format:
        raise click.UsageError("--max-tokens needs --format.")
    with target.open(create=False) as store:
        store.sessions.get(session)
        chat = store.session(session)
        if format == "openai":
            print_json({"messages": chat.window(**limits).to_openai()})
        elif format == "anthropic":
            window = chat.window(**limits)
            system = {"system": window.system} if window.system else {}
            print_json({**system, "messages": window.to_anthropic()})
        elif snapshot is not None:
            _print_conversation(chat.snapshots.read(snapshot), as_json)
        else:
            _print_conversation(chat.messages(last=limits["last"], as_of=limits["as_of"]), as_json)


def _print_conversation(conversation: list[Message], as_json: bool) -> None:
    if as_json:
        print_results("messages", conversation)
        return
    for message in conversation:
        result_of = f"  {message.tool_call_id} {message.status}" if message.tool_call_id else ""
        place = one_line(f"{message.at:%Y-%m-%d %H:%M} UTC  {message.id}{result_of}")
        click.echo(
            f"{click.style(one_line(speaker(message)), bold=True)}  {click.style(place, dim=True)}"
        )
        calls = [f"{c['id']}: {c['name']} {arguments_text(c)}" for c in message.tool_calls]
        # Indented, so that no stored line can pass for the heading of a message.
        for line in printable("\n".join([message.text, *calls]).strip("\n")).splitlines():
            click.echo(f"    {line}")
