"""Commands that write: add and remember."""

import sys
from typing import Any, BinaryIO

import click

from harkback import Record
from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import (
    Target,
    TextCommand,
    chosen_session,
    metadata_option,
    pass_target,
    together,
)
from harkback.interfaces.cli.render import print_json, print_note
from harkback.interfaces.cli.tables import gist
from harkback.memory.batch import NewRecord
from harkback.textio import encoding_of

_MAX_INPUT_BYTES = 4 * (validation.MAX_TEXT_LENGTH + 1)
_OUTCOMES = {
    "unchanged": "This is remembered already, so nothing was added.",
    "superseded": "It supersedes the earlier version of this memory.",
    "history": "A later memory has this key, so this one went into its history.",
}

session_option = click.option(
    "--session", "-s", default="default", show_default=True, help="A path such as alice/trip."
)
defer_option = click.option(
    "--defer", is_flag=True, help="Do not embed it until `harkback optimize`."
)
expires_option = click.option(
    "--expires-at", metavar="TIME", help="When it expires: a time, or a duration such as 30d."
)
_record_options = together(
    click.argument("text"),
    session_option,
    click.option("--author", help="Who said it."),
    click.option("--at", metavar="TIME", help="When, in ISO 8601; UTC if no zone. Default: now."),
    expires_option,
    click.option("--tag", "tags", multiple=True, help="A tag. Repeatable."),
    metadata_option("Metadata to keep with it."),
    defer_option,
    pass_target,
)


@harkback.command(cls=TextCommand)
@click.option("--role", type=click.Choice(validation.ROLES), default="user", show_default=True)
@click.option("--key", help="A unique name. Adding the message again with it adds nothing.")
@_record_options
def add(target: Target, text: str, session: str, defer: bool, as_json: bool, **fields: Any) -> None:
    """Append a message to a session, and print its id. TEXT is - for standard input.

    \b
      harkback add "I'm allergic to peanuts." --session alice/trip --author Alice
    """
    text = read_text(text)
    if not target.exists:  # Validate first, so that a rejected write creates no store.
        NewRecord("message", session, {"text": text, **fields})
    with target.open() as store:
        chat = store.session(chosen_session(store, session))
        _print_written(chat.add(text, defer=defer, **fields), as_json)


@harkback.command(cls=TextCommand)
@click.option(
    "--type", default="note", show_default=True, help="fact, preference, note, task or your own."
)
@click.option("--title", help="A short name, for `harkback memories find`.")
@click.option("--key", help="Supersede the session's memory that has this key.")
@click.option("--if-newer", is_flag=True, help="If that memory is dated later, add to its history.")
@click.option("--pinned/--unpinned", default=None, help="Put it first in the profile.")
@_record_options
def remember(
    target: Target,
    text: str,
    session: str,
    if_newer: bool,
    defer: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Keep a memory, and print its id. TEXT is - for standard input.

    \b
      harkback remember "Prefers window seats" --session alice --type preference
    """
    text = read_text(text)
    if not target.exists:
        NewRecord("memory", session, {"text": text, **fields})
    with target.open() as store:
        session = chosen_session(store, session)
        memory = store.remember(text, session=session, if_newer=if_newer, defer=defer, **fields)
    _print_written(memory, as_json)
    if not as_json:
        if memory.outcome != "added":
            print_note(_OUTCOMES[memory.outcome])
        for other in memory.similar:
            print_note(f"{other.id} is similar: {gist(other)}")


def standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise InvalidInputError("Standard input is closed. Pipe something in, or do not give -.")
    return sys.stdin.buffer


def read_text(argument: str, *, exactly: bool = False) -> str:
    """Return the argument, or the text of standard input if the argument is `-`.

    With `exactly`, the input must be UTF-8, and a byte order mark stays in the text.
    """
    if argument != "-":
        return argument
    data = standard_input().read(_MAX_INPUT_BYTES)
    if len(data) == _MAX_INPUT_BYTES:
        raise InvalidInputError(
            f"Standard input is over the limit of {validation.MAX_TEXT_LENGTH:,} characters. "
            "Split it."
        )
    encoding = encoding_of(data)
    # Text may hold NULs, as from `find -print0`, so only a byte order mark makes it UTF-16 or -32.
    if exactly or encoding.endswith(("-le", "-be")):
        encoding = "utf-8"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise InvalidInputError(
            f"Standard input is not {error.encoding} at byte {error.start}. Convert it to UTF-8."
        ) from None


def _print_written(record: Record, as_json: bool) -> None:
    if as_json:
        print_json(record.to_dict())
    else:
        click.echo(record.id)
