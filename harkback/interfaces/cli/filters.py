"""The options that choose records, for every command that searches or lists them."""

from typing import Any

import click

from harkback.interfaces.cli.options import metadata_option, together
from harkback.memory import checks


def _or_none(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> Any:
    return values or None


prefix_option = click.option(
    "--prefix",
    "-p",
    multiple=True,
    callback=_or_none,
    help="Only this session and those under it. Repeatable.",
)
scope_options = together(
    prefix_option, click.option("--session", "-s", help="Only this exact session.")
)
kind_option = click.option(
    "--kind", type=click.Choice(checks.KINDS), multiple=True, help="Only this kind. Repeatable."
)
role_option = click.option(
    "--role", type=click.Choice(checks.ROLES), multiple=True, help="Only this role. Repeatable."
)
label_options = together(
    click.option("--tag", "tags", multiple=True, help="Only records with this tag. Repeatable."),
    metadata_option("Only records with this metadata."),
)
filter_options = together(
    click.option("--author", multiple=True, help="Only this author's. Repeatable."),
    click.option("--type", multiple=True, help="Only memories of this type. Repeatable."),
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
