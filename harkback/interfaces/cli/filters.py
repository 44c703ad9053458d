"""The options that select records, for every command that searches or lists them."""

from typing import Any

import click

from harkback.core.filters import FILTERS, listed_filters
from harkback.interfaces.cli.options import Decorator, metadata_option, together


def _or_none(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> Any:
    return values or None


def _repeatable(*names: str, help: str, **settings: Any) -> Decorator:
    """Build an option whose value is None when absent, since an empty list is an error."""
    return click.option(
        *names, multiple=True, callback=_or_none, help=f"{help} Repeatable.", **settings
    )


def _filter_option(name: str) -> Decorator:
    spec, flag = FILTERS[name], "--tag" if name == "tags" else f"--{name.replace('_', '-')}"
    match spec.takes:
        case "labels":
            choices = click.Choice(list(spec.choices)) if spec.choices else None
            return _repeatable(flag, name, type=choices, help=spec.help)
        case "object":
            return metadata_option(spec.help)
        case _:
            metavar = "TIME" if spec.takes == "time" else None
            return click.option(flag, metavar=metavar, help=spec.help)


prefix_option = _repeatable("--prefix", "-p", help="Only this session and those under it.")
scope_options = together(
    prefix_option, click.option("--session", "-s", help="Only this exact session.")
)
kind_option, role_option = _filter_option("kind"), _filter_option("role")
author_option = _filter_option("author")
label_options = together(_filter_option("tags"), _filter_option("metadata"))
# Every filter but kind and role, which only some commands take. The times go last, by --as-of.
filter_options = together(
    *(
        _filter_option(name)
        for name in sorted(listed_filters(), key=lambda name: FILTERS[name].takes == "time")
        if name not in ("kind", "role")
    )
)
as_of_option = click.option(
    "--as-of", metavar="TIME", help="Read the store as it was at this time."
)
mode_option = click.option(
    "--mode",
    type=click.Choice(["hybrid", "keyword", "vector"]),
    default="hybrid",
    show_default=True,
    help="Search by keyword, by meaning (vector), or both.",
)
recent_option = click.option(
    "--recent",
    metavar="TEXT",
    multiple=True,
    callback=lambda _context, _option, texts: [{"text": text} for text in texts],
    help="An earlier message, used if QUERY cannot stand alone. Repeat it, oldest first.",
)
confidence_option = click.option(
    "--min-confidence",
    type=float,
    default=0.0,
    help="Leave out the hits with a lower confidence, from 0 to 1.",
)
