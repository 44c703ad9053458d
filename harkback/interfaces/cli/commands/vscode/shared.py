"""The options and output that the `vscode` commands have in common."""

import shutil
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from harkback.interfaces.cli.options import json_option, together
from harkback.interfaces.cli.render import at_terminal, one_line, print_note

if TYPE_CHECKING:
    from harkback.vscode.locations import Workspace
    from harkback.vscode.plan import Plan

location_options = together(
    click.option(
        "--workspace",
        "-w",
        metavar="FOLDER|ID",
        help="A project's folder, a workspace's id, or empty-window.",
    ),
    click.option(
        "--data-dir",
        metavar="FOLDER",
        help="The editor's data folder, which holds User. Default: those of VS Code, Insiders "
        "and VSCodium.",
    ),
    json_option,
)


def selected_workspaces(data_dir: str | None, workspace: str | None) -> "list[Workspace]":
    from harkback.vscode import catalog

    return catalog.workspaces(catalog.data_folders(data_dir), workspace)


def print_heading(workspace: "Workspace") -> None:
    name, place = workspace.project or workspace.id, workspace.data_folder.name
    if workspace.project:
        place += f", workspace {workspace.id}"
    click.echo(
        click.style(one_line(name), bold=True) + click.style(f"  {one_line(place)}", dim=True)
    )


def print_steps(plans: "Sequence[Plan]", *, err: bool = False) -> None:
    """Print the steps: grouped by workspace at a terminal, otherwise one to a line."""
    for plan in plans:
        if err or not at_terminal():
            for step in plan.steps:
                cells = (step.workspace, step.session or "", step.kind, step.found, step.action)
                click.echo("\t".join(map(one_line, cells)), err=err)
        elif plan.steps:
            print_heading(plan.workspace)
            for step in plan.steps:
                kind = click.style(step.kind, fg="yellow" if step.automatic else "red")
                click.echo(f"  {kind}  {one_line(step.session or '')}".rstrip())
                click.echo(_wrapped(step.found))
                lead = "" if step.automatic else "For you to do: "
                click.secho(_wrapped(lead + step.action), fg="cyan")
            click.echo()


def print_notes(plans: "Sequence[Plan]") -> None:
    print_note(*dict.fromkeys(note for plan in plans for note in plan.notes))


def print_summary(sentence: str) -> None:
    """Print a closing sentence. In a pipe it goes to standard error, apart from the rows."""
    click.echo(one_line(sentence), err=not at_terminal())


def _wrapped(text: str) -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    # A path must stay in one piece, to be copied.
    lines = textwrap.wrap(one_line(text), width - 4, break_long_words=False, break_on_hyphens=False)
    return textwrap.indent("\n".join(lines), "    ")
