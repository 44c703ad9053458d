"""Options that several commands share."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import click

from harkback import Store
from harkback.core import validation
from harkback.core.location import checked_location, default_location, store_exists
from harkback.errors import InvalidInputError

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    """Combine several decorators into one."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


class TextCommand(click.Command):
    """A command with free text among its arguments, which can be mistaken for an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        dashed_phrase = any(text.startswith("-") and len(text.split()) > 1 for text in args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            unknown = isinstance(error, click.NoSuchOption) and not error.possibilities
            if not (unknown or dashed_phrase):
                raise
            raise click.UsageError(
                f"{error.format_message()}\nIf it is text that starts with a dash, put the "
                f'options first, and -- before it: {ctx.command_path} [OPTIONS] -- "-text"',
                ctx,
            ) from None


@dataclass(frozen=True)
class Target:
    """The store that a command works on."""

    store: str | None = field(repr=False)
    space: str
    index: Literal["auto", "lancedb"]

    @property
    def location(self) -> Path | str:
        """The folder or URL. A URL includes its password, so print only `shown_location`."""
        return default_location() if self.store is None else checked_location(self.store)

    @property
    def exists(self) -> bool:
        return store_exists(self.location)

    def open(self, *, create: bool = True, **options: Any) -> Store:
        return Store(self.location, space=self.space, index=self.index, create=create, **options)


target_options = together(
    click.option(
        "--store",
        metavar="FOLDER|URL",
        help="The store: a folder or a postgresql:// URL. Default: $HARKBACK_STORE, else the "
        "nearest .harkback/ from here up, else your data folder.",
    ),
    click.option("--space", metavar="NAME", help="The tenant within the store. Default: default."),
    click.option(
        "--index",
        type=click.Choice(["auto", "lancedb"]),
        help="auto, the default, holds small scopes in memory; lancedb never does.",
    ),
)


def store_options(command: Command) -> Command:
    """Add the store options, passed as `target`. They may also precede the command's name."""

    @functools.wraps(command)
    def with_target(**arguments: Any) -> None:
        outer = click.get_current_context().find_root().params

        def chosen(name: str, default: str | None) -> Any:
            given = (arguments.pop(name), outer.get(name))
            return next((value for value in given if value is not None), default)

        target = Target(chosen("store", None), chosen("space", "default"), chosen("index", "auto"))
        command(target=target, **arguments)

    return target_options(with_target)


json_option: Decorator = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _parse_metadata(
    _: click.Context, __: click.Parameter, items: tuple[str, ...]
) -> dict[str, Any] | None:
    metadata: dict[str, Any] = {}
    for item in items:
        key, equals, value = item.partition("=")
        try:
            if item.lstrip().startswith("{"):
                metadata |= json.loads(item)
            elif key and equals:
                metadata[key] = value
            else:
                raise ValueError("no = in it")
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(
                f"--metadata {validation.shown(item)} cannot be read ({error}). "
                "Give KEY=TEXT, or a JSON object such as '{\"page\": 3}'."
            ) from None
    return metadata if items else None


def metadata_option(purpose: str) -> Decorator:
    return click.option(
        "--metadata",
        metavar="KEY=TEXT|JSON",
        multiple=True,
        callback=_parse_metadata,
        help=f"{purpose} Repeatable.",
    )
