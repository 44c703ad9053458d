"""Commands that connect an agent's client."""

import contextlib
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from harkback import Store
from harkback.core import validation
from harkback.core.location import chosen_location, is_server
from harkback.errors import InvalidInputError
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import (
    Target,
    json_option,
    no_redact_option,
    patience_option,
    project_option,
    store_options,
    together,
)
from harkback.interfaces.cli.render import one_line, print_json, print_note, printable
from harkback.interfaces.connect import cautions, launch, stores, token_files
from harkback.interfaces.connect.changes import Change
from harkback.interfaces.connect.clients import CLIENTS
from harkback.interfaces.connect.connections import Connection
from harkback.interfaces.connect.reach import Reach
from harkback.memory import hooks
from harkback.transcripts.projects import reached_prefixes

_client_options = together(
    project_option,
    click.option("--user", is_flag=True, help="For all projects. Not for Cursor or VS Code."),
    click.option("--dry-run", is_flag=True, help="Show the edits, and change nothing."),
    json_option,
)


@harkback.command()
@click.argument("client", type=click.Choice(list(CLIENTS)), required=False)
@_client_options
@click.option("--yes", "-y", is_flag=True, help="With no name, connect every agent that is found.")
@click.option(
    "--personal",
    metavar="NAME",
    help="Use the prefix personal/NAME, not personal, for memories shared between projects.",
)
@patience_option
@no_redact_option
@store_options
def connect(
    target: Target,
    client: str | None,
    project: Path | None,
    user: bool,
    yes: bool,
    personal: str | None,
    patience: int,
    no_redact: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Give a coding agent memory. With no name, it offers the agents that it finds.

    The agent gets the MCP tools, under the project's prefix and a personal one. All but VS Code
    also get hooks, which keep their conversations and remind them of what is relevant. Both remove
    secrets from what they save. Everything else in the files stays as it is. Run it again to
    change the options, and `harkback doctor` to see whether it works.

    For a server, give its URL as --store. Its token is $HARKBACK_TOKEN, or else is asked for. It is
    kept in your data folder, and never in the client's configuration.

    \b
      harkback connect claude-code --dry-run
    """
    folder = _folder(project, user)
    found = [] if client else _installed(folder)
    chosen = [Connection(CLIENTS[client], folder)] if client else _accepted(found, yes or dry_run)
    if not chosen:
        return _offer(found, as_json)
    projects = reached_prefixes(folder) if folder else []
    prefixes = [*projects, _personal_prefix(personal)]
    location = _location(target, folder)
    store = stores.store_argument(location)
    options = ["--store", store]
    options += ["--space", validation.label(target.space, "space")] * (target.space != "default")
    token = _token(chosen, location)
    launches = {
        one.client.name: launch.Launch(
            launch.program(),
            options
            + ["--token-file", str(_token_file(one, location))] * bool(token)
            + [word for prefix in prefixes for word in ("--prefix", prefix)],
            launch.pinned_environment(),
            launch.secret_variables(location),
            finds_project=folder is None,
            patience=patience,
            redact=not no_redact,
        )
        for one in chosen
    }
    planned = [change for one in chosen for change in one.plan_connect(launches[one.client.name])]
    notes = list(cautions.about_store(location, folder))
    for one in chosen:
        notes += cautions.about_client(one, launches[one.client.name], chosen)
    if not dry_run:
        notes += _prepare(replace(target, store=str(location)), token, prefixes)
        planned = []
        for one in chosen:
            if token:
                token_files.save(_token_file(one, location), token)
            # Plan again: a model can take minutes, and a running client keeps writing its files.
            planned += _applied(one, one.plan_connect(launches[one.client.name]))
            one.vouch()
            notes.append(one.client.next_step)
    fields: dict[str, object] = {"store": store, "prefixes": prefixes}
    fields |= {} if client else {"clients": list(launches)}
    return _report(planned, fields, notes, dry_run, as_json)


@harkback.command()
@click.argument("client", type=click.Choice(list(CLIENTS)))
@_client_options
def disconnect(client: str, project: Path | None, user: bool, dry_run: bool, as_json: bool) -> None:
    """Take Harkback out of a client's configuration. The store stays, with all that is in it."""
    connection = Connection(CLIENTS[client], _folder(project, user))
    planned = connection.plan_disconnect()
    notes = [
        f"The server stays in {connection.paths.server.name}, which {other.client.title} uses too."
        for other in connection.sharing()
    ]
    if all(change.action == "unchanged" for change in planned):
        notes.append("It was not connected. Give the --project or --user that connect was given.")
    _report(planned if dry_run else _applied(connection, planned), {}, notes, dry_run, as_json)


def reach_in(store: Store, target: Target) -> Reach:
    address = stores.store_argument(target.location)
    options = ["--store", address] * (target.store is not None)
    return Reach(store, address, options + ["--space", target.space] * bool(target.named_space))


def _folder(project: Path | None, user: bool) -> Path | None:
    if user and project:
        raise click.UsageError("Give --project or --user, but not both.")
    folder = None if user else stores.chosen_project(project)
    if folder is None and not user:
        raise click.UsageError("The home folder is no project. Run this in one, or give --user.")
    return folder


def _installed(folder: Path | None) -> list[Connection]:
    if found := [one for one in Connection.possible(folder) if one.client.is_installed]:
        return found
    raise InvalidInputError(f"No agent was found here. Name one: {', '.join(CLIENTS)}.")


def _accepted(found: list[Connection], without_asking: bool) -> list[Connection]:
    if without_asking:
        return found
    if not sys.stdin.isatty():
        return []
    return [one for one in found if click.confirm(f"Connect {one.client.title}?", True, err=True)]


def _offer(found: Sequence[Connection], as_json: bool) -> None:
    if as_json:
        print_json({"found": [one.client.name for one in found]})
    else:
        for one in found:
            click.echo(f"found {one.client.title}: harkback connect {one.arguments}")
    print_note("Nothing was changed. To connect them all, add --yes.")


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


def _token_file(connection: Connection, location: Path | str) -> Path:
    return token_files.file_for(connection.client.name, connection.project, str(location))


def _token(chosen: Sequence[Connection], location: Path | str) -> str | None:
    """Return a server's token: a new one, or else the one saved."""
    if not is_server(location):
        return None
    files, folder = [_token_file(one, location) for one in chosen], chosen[0].project
    saved = (token_files.read(file) for file in files if file.exists())
    token = token_files.from_environment() or next(saved, None)
    if token is None and sys.stdin.isatty():
        question = "The server's token, if it needs one"
        token = click.prompt(question, "", hide_input=True, show_default=False, err=True) or None
    if token and folder and stores.is_inside(files[0], folder):
        raise InvalidInputError(
            "Your data folder is inside this project, so the token would be too: "
            f"{files[0].parent}. Point XDG_DATA_HOME elsewhere."
        )
    return token


def _prepare(target: Target, token: str | None, prefixes: list[str]) -> list[str]:
    """Create the store and fetch its models now, since a hook never downloads. Returns notes."""
    with target.open(token=token) as store:
        notes = hooks.prepare(store)
        reached = [hooks.within_reach(store, prefix) for prefix in prefixes]
        notes += reach_in(store, target).after_connect(prefixes)
    if reached != prefixes:
        notes.append(f"The token is bound to a prefix, so the agent uses {', '.join(reached)}.")
    elif is_server(target.location) and stores.PERSONAL in prefixes:
        notes.append(
            "Others on this server may use `personal` too. Give --personal NAME for your own."
        )
    return notes


def _applied(connection: Connection, planned: list[Change]) -> list[Change]:
    for change in planned:
        change.apply()
    connection.delete_unused_tokens()
    return planned


def _report(
    planned: list[Change], fields: dict[str, object], notes: list[str], dry_run: bool, as_json: bool
) -> None:
    notes += ["This was a dry run. Nothing was changed."] * dry_run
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
        click.echo(one_line(f"{name}: {', '.join(value) if isinstance(value, list) else value}"))
    print_note(*notes)
