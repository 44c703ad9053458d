"""The commands that write: repair, compact, trim, add, remove, backup and restore."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harkback.errors import NotFoundError
from harkback.interfaces.cli.commands.delete import dry_run_option
from harkback.interfaces.cli.commands.vscode.shared import location_options, selected_workspaces
from harkback.interfaces.cli.options import Command, together
from harkback.interfaces.cli.render import one_line, print_json, print_note
from harkback.interfaces.cli.tables import print_table

if TYPE_CHECKING:
    from harkback.vscode.plan import Plan

_change_options = together(
    click.option("--yes", "-y", is_flag=True, help="Do not ask."),
    dry_run_option,
    click.option(
        "--close-editor", is_flag=True, help="Ask a running editor to quit, and reopen it after."
    ),
    location_options,
)
_sessions_argument = click.argument("sessions", metavar="[SESSION]...", nargs=-1)


def _change(planner: "Callable[..., list[Plan]]") -> Command:
    """Turn a function that returns plans into a command that confirms and applies them."""

    @functools.wraps(planner)
    def command(**options: Any) -> None:
        from harkback.interfaces.cli.commands.vscode.confirm import confirm_and_apply

        confirm_and_apply(planner, **options)

    return _change_options(command)


@click.command()
@_change
def repair(workspace: str | None, data_dir: str | None) -> "list[Plan]":
    """Repair what `doctor` finds. Exits with 1 if a problem is left."""
    from harkback.vscode.repair import plan_repair

    return [plan_repair(one) for one in selected_workspaces(data_dir, workspace)]


@click.command()
@_sessions_argument
@_change
def compact(sessions: list[str], workspace: str | None, data_dir: str | None) -> "list[Plan]":
    """Shrink logs and keep every request. With no SESSION, it does so in every chat."""
    from harkback.vscode import catalog, edits

    workspaces = catalog.holding(selected_workspaces(data_dir, workspace), sessions)
    return [edits.plan_compact(one, sessions) for one in workspaces]


@click.command()
@_sessions_argument
@click.option(
    "--keep", type=click.IntRange(min=1), metavar="N", required=True, help="How many to keep."
)
@_change
def trim(
    sessions: list[str], keep: int, workspace: str | None, data_dir: str | None
) -> "list[Plan]":
    """Keep only the last N requests. With no SESSION, it trims every chat."""
    from harkback.vscode import catalog, edits

    workspaces = catalog.holding(selected_workspaces(data_dir, workspace), sessions)
    return [edits.plan_trim(one, sessions, keep) for one in workspaces]


@click.command()
@click.argument("file")
@_change
def add(file: str, workspace: str | None, data_dir: str | None) -> "list[Plan]":
    """Put a chat into the --workspace. FILE is a session's .json or .jsonl, or an export.

    \b
      harkback vscode add chat.json --workspace ~/code/shop
    """
    from harkback.vscode import catalog, edits

    if workspace is None:
        raise click.UsageError("Say where it goes: --workspace FOLDER, ID or empty-window.")
    home = catalog.only(selected_workspaces(data_dir, workspace), workspace)
    return [edits.plan_add(home, Path(file))]


@click.command()
@click.argument("session")
@_change
def remove(session: str, workspace: str | None, data_dir: str | None) -> "list[Plan]":
    """Take a chat out of the editor. The backup keeps it."""
    from harkback.vscode import catalog, edits

    workspaces = catalog.holding(selected_workspaces(data_dir, workspace), [session])
    return [edits.plan_remove(catalog.only(workspaces, f"Session {session}"), session)]


@click.command()
@click.option("--list", "listing", is_flag=True, help="List the backups instead, newest first.")
@location_options
def backup(listing: bool, workspace: str | None, data_dir: str | None, as_json: bool) -> None:
    """Copy the chats and their index. They go to harkback-backups in the editor's data folder."""
    from harkback.vscode import applying, backups
    from harkback.vscode.plan import Plan

    workspaces = selected_workspaces(data_dir, workspace)
    if listing:
        folders = {one.data_folder for one in workspaces}
        found = [path for folder in folders for path in backups.existing(folder)]
        if workspace is not None:
            ids = {one.id for one in workspaces}
            found = [path for path in found if any(part.id in ids for part in backups.read(path))]
        found.sort(key=lambda path: path.name, reverse=True)
    else:
        plans = [plan for plan in map(Plan, workspaces) if plan.stamps]
        if not plans:
            raise NotFoundError("There are no chats to back up. Check --data-dir and --workspace.")
        found = [backups.back_up_all(same) for same in applying.by_data_folder(plans).values()]
        for error in filter(None, (plan.database_error for plan in plans)):
            print_note(f"{error} It was copied as it is.")
    if as_json:
        print_json({"backups": list(map(str, found))})
    elif listing:
        print_table(("backup", "in"), [(path.name, path.parent) for path in found])
    else:
        click.echo("\n".join(one_line(str(path)) for path in found))


@click.command()
@click.argument("backup", required=False)
@_change
def restore(backup: str | None, workspace: str | None, data_dir: str | None) -> "list[Plan]":
    """Go back to a BACKUP, or else the newest. Give its name or path. Newer chats stay."""
    from harkback.vscode import backups, catalog
    from harkback.vscode.restore import plan_restore

    path, folder = catalog.backup(catalog.data_folders(data_dir), backup)
    parts = backups.read(path)
    if workspace is not None:
        ids = {one.id for one in catalog.workspaces([folder], workspace)}
        if not (parts := [part for part in parts if part.id in ids]):
            raise NotFoundError(f"{path.name} has nothing of that workspace. Name another backup.")
    plans = [plan_restore(folder, path, part) for part in parts]
    if backup is None:
        print_note(f"The newest backup is {path.name}.")
    return plans


COMMANDS = (repair, compact, trim, add, remove, backup, restore)
