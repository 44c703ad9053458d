"""The options that select records, for every command that searches or lists them."""

import json
import os
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

import click

from harkback.core.filters import FILTERS, listed_filters, mistake_notes
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.cli.options import Decorator, metadata_option, together
from harkback.interfaces.cli.render import print_note
from harkback.transcripts.projects import is_in_repository, project_folder


def explain_if_empty(found: Sized, options: Mapping[str, Any]) -> None:
    """Point out a mistaken --metadata, for a result that has no notes of its own."""
    if not len(found):
        print_note(*mistake_notes(options["metadata"] or {}))


def _or_none(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> Any:
    return values or None


def _repeatable(*names: str, help: str, **settings: Any) -> Decorator:
    """Build an option whose value is None when absent, since an empty list is an error."""
    return click.option(
        *names, multiple=True, callback=_or_none, help=f"{help} Repeatable.", **settings
    )


def _parse_paths(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Any:
    return [path for text in texts for path in _from_this_folder(text)] or None


def _from_this_folder(text: str) -> list[str]:
    """Return what a path means outside this shell. A name that is not here may be anywhere."""
    if os.path.isdir(text):
        raise InvalidInputError(f"--file {shown(text)} is a folder. Give the path of a file.")
    typed = Path(text)
    is_here = os.path.lexists(text) or text.startswith(("./", "../", ".\\", "..\\"))
    if typed.is_absolute() or not is_here:
        return [text]
    path = Path(os.path.abspath(text))
    root = project_folder(path.parent)
    if is_in_repository(root):  # From its root, the path holds in every clone and worktree.
        return [str(path), f"./{path.relative_to(root).as_posix()}"]
    return [str(path), *[text] * (len(typed.parts) > 1 and ".." not in typed.parts)]


def _parse_query(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    """Parse each as JSON. A record must pass all of them."""
    queries = []
    for text in texts:
        try:
            query = json.loads(text, object_pairs_hook=_without_repeats)
            if not isinstance(query, dict):  # `null` would otherwise mean no filter.
                raise ValueError("not an object")
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(
                f"{option.opts[0]} {shown(text)} cannot be read ({error}). Give a JSON object, in "
                """single quotes so that the shell leaves $ alone: '{"price": {"$gte": 100}}'."""
            ) from None
        queries.append(query)
    return {"$and": queries} if len(queries) > 1 else next(iter(queries), None)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, since dropping one of its conditions would select too much."""
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    if "" in members:
        raise ValueError("a key is empty, as if the shell had replaced an operator")
    return members


def _filter_option(name: str) -> Decorator:
    spec, flag = FILTERS[name], "--tag" if name == "tags" else f"--{name.replace('_', '-')}"
    match spec.takes:
        case "labels":
            choices = click.Choice(list(spec.choices)) if spec.choices else None
            return _repeatable(flag, name, type=choices, help=spec.help)
        case "paths":
            described = f"{spec.help} Repeatable."
            return click.option(
                flag, metavar="PATH", multiple=True, callback=_parse_paths, help=described
            )
        case "object":
            return metadata_option(spec.help)
        case "query":
            described = f"{spec.help} Repeatable."
            return click.option(
                flag, metavar="JSON", multiple=True, callback=_parse_query, help=described
            )
        case _:
            metavar = "TIME" if spec.takes == "time" else None
            return click.option(flag, metavar=metavar, help=spec.help)


prefix_option = _repeatable("--prefix", "-p", help="Only this session and those under it.")
scope_options = together(
    prefix_option, click.option("--session", "-s", help="Only this exact session.")
)
kind_option, role_option = _filter_option("kind"), _filter_option("role")
author_option = _filter_option("author")
where_option = _filter_option("where")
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
