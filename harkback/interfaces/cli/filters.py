"""The options that choose records, for every command that searches or lists them."""

from typing import Any

import click

from harkback.core import validation
from harkback.core.kinds import KINDS
from harkback.interfaces.cli.options import Decorator, metadata_option, together


def _or_none(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> Any:
    return values or None


def _repeatable(*names: str, help: str, **settings: Any) -> Decorator:
    """None when it is not given: an empty list of values would be refused."""
    return click.option(
        *names, multiple=True, callback=_or_none, help=f"{help} Repeatable.", **settings
    )


prefix_option = _repeatable("--prefix", "-p", help="Only this session and those under it.")
scope_options = together(
    prefix_option, click.option("--session", "-s", help="Only this exact session.")
)
kind_option = _repeatable("--kind", type=click.Choice(KINDS), help="Only this kind.")
role_option = _repeatable("--role", type=click.Choice(validation.ROLES), help="Only this role.")
label_options = together(
    _repeatable("--tag", "tags", help="Only records with this tag."),
    metadata_option("Only records with this metadata."),
)
filter_options = together(
    click.option("--chat-id", help="Only the sessions of this chat."),
    _repeatable("--author", help="Only this author's."),
    _repeatable("--type", help="Only memories of this type."),
    label_options,
    click.option("--since", metavar="TIME", help="Only from this ISO 8601 date or time on."),
    click.option("--until", metavar="TIME", help="Only up to and including this date or time."),
)
as_of_option = click.option("--as-of", metavar="TIME", help="The store as it was then.")
mode_option = click.option(
    "--mode",
    type=click.Choice(["hybrid", "keyword", "vector"]),
    default="hybrid",
    show_default=True,
)
