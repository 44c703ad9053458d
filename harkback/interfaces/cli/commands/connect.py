"""Commands that connect an agent's client."""

import contextlib
import os
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harkback.core import validation
from harkback.core.location import chosen_location, is_server
from harkback.errors import InvalidInputError
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import (
    Target,
    json_option,
    pass_target,
    store_options,
    together,
    token_file_option,
)
from harkback.interfaces.cli.render import one_line, print_json, print_note, printable
from harkback.interfaces.connect import stores, token_files
from harkback.transcripts.projects import is_in_repository, project_folder, project_prefix

if TYPE_CHECKING:
    from harkback.interfaces.connect.changes import Change

_NEXT_STEPS = {
    "claude-code": "Restart Claude Code, and approve the harkback server if it asks.",
    "vscode": "In VS Code, start the harkback server from `MCP: List Servers`.",
    "cursor": "In Cursor's MCP settings, turn the harkback server on.",
    "codex": "Restart Codex. It reads a project's configuration once you trust the project.",
}
# Clients give a server little of their own environment.
_PASSED_ON = ("HARKBACK_MODELS",)

_patience_option = click.option(
    "--patience",
    type=click.IntRange(1, 60),
    default=1,
    help="Multiply the hooks' deadlines by this, for a slow machine or a distant store.",
)
_no_redact_option = click.option(
    "--no-redact", is_flag=True, help="Keep API keys, private keys and passwords."
)
_client_options = together(
    click.argument("client", type=click.Choice(list(_NEXT_STEPS))),
    click.option(
        "--project",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        help="The folder that the client opens. Default: the top of this repository, else here.",
    ),
    click.option("--user", is_flag=True, help="For all projects. Claude Code and Codex only."),
    click.option("--dry-run", is_flag=True, help="Show the edits, and change nothing."),
    json_option,
)


@harkback.command()
@_client_options
@click.option(
    "--personal",
    metavar="NAME",
    help="Use the prefix personal/NAME, not personal, for memories shared between projects.",
)
@_patience_option
@_no_redact_option
@store_options
def connect(
    target: Target,
    client: str,
    project: Path | None,
    user: bool,
    personal: str | None,
    patience: int,
    no_redact: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Give an agent's client memory, by adding Harkback to its configuration.

    The agent gets the MCP tools, under the project's prefix and a personal one. Claude Code
    also gets hooks, which keep its conversations and remind it of what is relevant. Both remove
    secrets from what they save. Everything else in the files stays as it is. Run it again to
    change the options.

    For a server, give its URL as --store. Its token is $HARKBACK_TOKEN, or else is asked for. It is
    kept in your data folder, and never in the client's configuration.

    \b
      harkback connect claude-code --dry-run
    """
    from harkback.interfaces.connect import changes, clients

    folder = _folder(project, user)
    prefixes = [*([project_prefix(folder)] if folder else []), _personal_prefix(personal)]
    location = _location(target, folder)
    store = stores.store_argument(location)
    options = ["--store", store]
    options += ["--space", validation.label(target.space, "space")] * (target.space != "default")
    token_file, token = _token(client, folder, location)
    options += ["--token-file", str(token_file)] * bool(token)
    options += [word for prefix in prefixes for word in ("--prefix", prefix)]
    passed_on = {n: str(validation.path(os.environ[n], n)) for n in _PASSED_ON if os.environ.get(n)}
    launch = clients.Launch(
        _program(),
        options,
        passed_on,
        finds_project=folder is None,
        patience=patience,
        redact=not no_redact,
    )
    files = clients.config_files(client, folder)
    planned = [changes.plan_connect(file, launch) for file in files]
    notes = _cautions(location, folder)
    if client == "claude-code" and clients.has_hooks(
        None if folder else project_folder(Path.cwd())
    ):
        other = "--user" if folder else "this project"
        notes.append(f"It is also connected for {other}, so hooks run twice. Disconnect one.")
    if not dry_run:
        notes += _prepare(replace(target, store=str(location)), token, prefixes)
        if token:
            token_files.save(token_file, token)
        notes.append(_NEXT_STEPS[client])
        # Fetching a model can take minutes, and a running client keeps writing its files.
        planned = [changes.plan_connect(file, launch) for file in files]
    _carry_out(planned, {"store": store, "prefixes": prefixes}, notes, dry_run, as_json)
    if not dry_run:
        token_files.delete(client, folder, but=token_file if token else None)


@harkback.command()
@_client_options
def disconnect(client: str, project: Path | None, user: bool, dry_run: bool, as_json: bool) -> None:
    """Take Harkback out of a client's configuration. The store stays, with all that is in it."""
    from harkback.interfaces.connect import changes, clients

    files = clients.config_files(client, folder := _folder(project, user))
    planned, notes = [changes.plan_disconnect(file) for file in files], []
    if all(change.action == "unchanged" for change in planned):
        notes.append("It was not connected. Give the --project or --user that connect was given.")
    _carry_out(planned, {}, notes, dry_run, as_json)
    if not dry_run:
        token_files.delete(client, folder)


@harkback.command()
@click.argument("client", type=click.Choice(["claude-code"]))
@click.option(
    "--prefix",
    "-p",
    multiple=True,
    help="Recall from here as well as from the project's prefix. Repeatable. Default: personal.",
)
@_patience_option
@_no_redact_option
@token_file_option
@pass_target
def hook(**_: object) -> None:
    """Serve one of a client's hooks, given its event on standard input. `connect` installs them.

    It always exits with 0, within its deadline. `harkback check` shows any failures.
    """
    from harkback.interfaces.hooks.command import run_hook

    run_hook(sys.argv[1:])


def _folder(project: Path | None, user: bool) -> Path | None:
    if user and project:
        raise click.UsageError("Give --project or --user, but not both.")
    if user:
        return None
    folder = project or project_folder(Path.cwd())
    if folder == Path.home().resolve():  # Its files are the user's, and hold for every project.
        if project is None and Path.cwd() != folder:
            return Path.cwd()
        raise click.UsageError("The home folder is no project. Run this in one, or give --user.")
    return folder


def _personal_prefix(name: str | None) -> str:
    if name is None:
        return stores.PERSONAL
    is_whole = name.partition("/")[0] == stores.PERSONAL
    return validation.session_name(name if is_whole else f"{stores.PERSONAL}/{name}")


def _location(target: Target, folder: Path | None) -> Path | str:
    """Return the given store, or else the one that every other command finds in that folder."""
    if target.store is not None or chosen_location():
        return target.location
    with contextlib.chdir(folder or Path(Path.home().anchor)):
        return target.location


def _program() -> list[str]:
    """Return the command that starts Harkback, by absolute path, since a client's PATH differs."""
    script = Path(sysconfig.get_path("scripts"), "harkback.exe" if os.name == "nt" else "harkback")
    # With -P, a project's own modules cannot stand in for those that Harkback imports.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "harkback"]


def _cautions(location: Path | str, folder: Path | None) -> list[str]:
    notes = []
    if isinstance(location, str) and stores.store_argument(location) != location:
        notes.append("The URL is written without its password. Put that in ~/.pgpass.")
    if folder and stores.is_inside(location, folder):
        notes.append(
            "The store is inside this project, so personal memories stay with it. "
            "For them to follow you, give every project the same --store."
        )
    if folder and is_in_repository(folder):
        notes.append("The configuration names paths on this machine, so do not commit it.")
    return notes


def _token(client: str, folder: Path | None, location: Path | str) -> tuple[Path, str | None]:
    """Return the file for a server's token, and the token: a new one, or else the one saved."""
    file = token_files.file_for(client, folder, str(location))
    if not is_server(location):
        return file, None
    token = token_files.from_environment() or (token_files.read(file) if file.exists() else None)
    if token is None and sys.stdin.isatty():
        question = "The server's token, if it needs one"
        token = click.prompt(question, "", hide_input=True, show_default=False, err=True) or None
    if token and folder and stores.is_inside(file, folder):
        raise InvalidInputError(
            f"Your data folder is inside this project, so the token would be too: {file.parent}. "
            "Point XDG_DATA_HOME elsewhere."
        )
    return file, token


def _prepare(target: Target, token: str | None, prefixes: list[str]) -> list[str]:
    """Create the store and fetch its models now, since a hook never downloads. Returns notes."""
    from harkback.memory import hooks

    with target.open(token=token) as store:
        notes = hooks.prepare(store)
        reached = [hooks.within_reach(store, prefix) for prefix in prefixes]
    if reached != prefixes:
        notes.append(f"The token is bound to a prefix, so the agent uses {', '.join(reached)}.")
    elif is_server(target.location) and stores.PERSONAL in prefixes:
        notes.append(
            "Others on this server may use `personal` too. Give --personal NAME for your own."
        )
    return notes


def _carry_out(
    planned: "list[Change]",
    fields: dict[str, object],
    notes: list[str],
    dry_run: bool,
    as_json: bool,
) -> None:
    if dry_run:
        notes.append("This was a dry run. Nothing was changed.")
    else:
        for change in planned:
            change.apply()
    if as_json:
        files = [{"path": str(c.path), "action": c.action, "diff": c.diff} for c in planned]
        print_json({**fields, "files": files, "dry_run": dry_run, "notes": notes})
        return
    for change in planned:
        if dry_run and (diff := change.diff):
            click.echo(printable(diff))
        else:
            click.echo(one_line(f"{change.action}: {change.path}"))
    for name, value in fields.items():
        if value:
            click.echo(
                one_line(f"{name}: {', '.join(value) if isinstance(value, list) else value}")
            )
    print_note(*notes)
