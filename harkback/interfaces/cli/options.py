"""Options that several commands share."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import click

from harkback import Store
from harkback.core.location import is_server, store_exists
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.connect import token_files
from harkback.interfaces.connect.stores import locate, open_store

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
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
    named_space: str | None
    index: Literal["auto", "lancedb"]

    @property
    def space(self) -> str:
        return "default" if self.named_space is None else self.named_space

    @property
    def location(self) -> Path | str:
        """The folder or URL. A URL includes its password, so print only `shown_location`."""
        return locate(self.store)

    @property
    def exists(self) -> bool:
        return is_server(self.location) or store_exists(self.location)

    def open(self, *, create: bool = True, token: str | None = None, **options: Any) -> Store:
        token, options = token or token_files.from_environment(), options | {"index": self.index}
        return open_store(self.location, self.named_space, token, create=create, **options)


target_options = together(
    click.option(
        "--store",
        metavar="FOLDER|URL",
        help="The store: a folder, a postgresql:// URL, or a server's URL, whose token is "
        "$HARKBACK_TOKEN. Default: $HARKBACK_STORE, else the nearest .harkback/ from here up, "
        "else your data folder.",
    ),
    click.option("--space", metavar="NAME", help="The tenant within the store. Default: default."),
    click.option(
        "--index",
        type=click.Choice(["auto", "lancedb"]),
        help="auto (the default) chooses by size; lancedb uses a vector table at any size.",
    ),
)


token_file_option: Decorator = click.option(
    "--token-file",
    type=click.Path(path_type=Path),
    help="A file that holds the server's token, in place of $HARKBACK_TOKEN.",
)
project_option: Decorator = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder that the client opens. Default: the top of this repository, else here.",
)
patience_option: Decorator = click.option(
    "--patience",
    type=click.IntRange(1, 60),
    default=1,
    help="Multiply the hooks' deadlines by this, for a slow machine or a distant store.",
)
no_redact_option: Decorator = click.option(
    "--no-redact", is_flag=True, help="Keep API keys, private keys and passwords."
)
json_option: Decorator = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def current_target() -> Target:
    """Return the running command's store. Its options may also precede the command's name."""
    context = click.get_current_context()

    def chosen(name: str, default: str | None) -> Any:
        given = (context.params[name], context.find_root().params.get(name))
        return next((value for value in given if value is not None), default)

    return Target(chosen("store", None), chosen("space", None), chosen("index", "auto"))


def store_options(command: Command) -> Command:
    """Add the store options, and pass them as `target`."""

    @functools.wraps(command)
    def with_target(store: object, space: object, index: object, **arguments: Any) -> None:
        command(target=current_target(), **arguments)

    return target_options(with_target)


pass_target = together(json_option, store_options)


def chosen_session(store: Store, session: str) -> str:
    """Return `--session`, whose default is the prefix of a server's token if it has one."""
    source = click.get_current_context().get_parameter_source("session")
    prefix: str | None = getattr(store, "prefix", None)
    return prefix if prefix and source is click.core.ParameterSource.DEFAULT else session


def pass_store(command: Command) -> Command:
    """Add --json and the store options, and pass the open `store`, which must exist already."""

    @functools.wraps(command)
    def with_store(target: Target, **arguments: Any) -> None:
        with target.open(create=False) as store:
            if arguments.get("session"):
                arguments["session"] = chosen_session(store, arguments["session"])
            command(store=store, **arguments)

    return pass_target(with_store)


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
                f"--metadata {shown(item)} cannot be read ({error}). "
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
