"""The commands that only read: list, show and doctor."""

import sys
import textwrap
from typing import TYPE_CHECKING, Any

import click

from harkback.interfaces.cli.commands.vscode import shared
from harkback.interfaces.cli.render import (
    at_terminal,
    print_fields,
    print_json,
    print_note,
    printable,
)
from harkback.interfaces.cli.tables import print_table

if TYPE_CHECKING:
    from harkback.vscode.catalog import Summary, Turn
    from harkback.vscode.locations import Workspace

_SEE_DOCTOR = "`harkback vscode doctor` says what is wrong, and how it would be repaired."


@click.command("list")
@shared.location_options
def list_(workspace: str | None, data_dir: str | None, as_json: bool) -> None:
    """List the chats of workspaces and empty windows. The newest come first."""
    from harkback.vscode import catalog

    listing = {
        one: catalog.summaries(one) for one in shared.selected_workspaces(data_dir, workspace)
    }
    listing = {one: chats for one, chats in listing.items() if chats or workspace is not None}
    if as_json:
        described = [
            _workspace_fields(one) | {"sessions": [chat.to_dict() for chat in chats]}
            for one, chats in listing.items()
        ]
        print_json({"workspaces": described})
        return
    if not listing:
        print_table((), ())
    for one, chats in listing.items():
        if at_terminal():
            shared.print_heading(one)
            heading = ("session", "last message", "format", "requests", "state", "title")
            print_table(heading, map(_terminal_row, chats))
            click.echo()
        else:
            print_table((), [(one.id, one.project, *_piped_row(chat)) for chat in chats])
    if any(_state(chat) != "listed" for chats in listing.values() for chat in chats):
        print_note(_SEE_DOCTOR)


@click.command()
@click.argument("session")
@shared.location_options
def show(session: str, workspace: str | None, data_dir: str | None, as_json: bool) -> None:
    """Print a chat, or what can be read of it. SESSION is its id, or the start of that."""
    from harkback.vscode import catalog

    workspaces = shared.selected_workspaces(data_dir, workspace)
    id = catalog.whole_id(workspaces, session)
    home = catalog.only(catalog.holding(workspaces, [id]), f"Session {id}")
    chat, turns = catalog.conversation(home, id)
    fields = chat.to_dict() | {"workspace": home.id, "project": home.project}
    if as_json:
        print_json(fields | {"turns": [turn.to_dict() for turn in turns]})
    else:
        del fields["indexed"], fields["damaged"]
        print_fields(fields | {"state": _state(chat)})
        for turn in turns:
            _print_turn(turn)
    if chat.damaged:
        print_note(f"The file is damaged. {_SEE_DOCTOR}")


@click.command()
@shared.location_options
def doctor(workspace: str | None, data_dir: str | None, as_json: bool) -> None:
    """Name each problem and its repair, and change nothing. Exits with 1 if there is one."""
    from harkback.vscode import editor
    from harkback.vscode.problems import quantity
    from harkback.vscode.repair import plan_repair

    plans = []
    for one in shared.selected_workspaces(data_dir, workspace):
        plans.append(plan_repair(one))
        plans[-1].files.clear()  # Only the findings are wanted, and these can be large.
    problems = [step for plan in plans for step in plan.steps]
    checked = sum(len(plan.session_files) for plan in plans)
    if as_json:
        print_json({"sessions": checked, "problems": [step.to_dict() for step in problems]})
    else:
        shared.print_steps(plans)
        repairable = sum(step.automatic for step in problems)
        count = quantity(len(problems), "problem") if problems else "No problems"
        advice = f" `harkback vscode repair` fixes {repairable:,}." if repairable else ""
        shared.print_summary(f"{count} in {quantity(checked, 'session')}.{advice}")
    shared.print_notes(plans)
    if any(map(editor.running, {plan.workspace.data_folder for plan in plans if plan.steps})):
        print_note("The editor is running, so what it has yet to save may look like a problem.")
    if problems:
        sys.exit(1)


def _workspace_fields(workspace: "Workspace") -> dict[str, Any]:
    folder = str(workspace.data_folder)
    return {"id": workspace.id, "project": workspace.project, "data_dir": folder}


def _state(chat: "Summary") -> str:
    return "damaged" if chat.damaged else "listed" if chat.indexed else "unlisted"


def _terminal_row(chat: "Summary") -> tuple[object, ...]:
    day = chat.last_message_at and chat.last_message_at.date()
    form = f"{chat.format} v{chat.version}" if chat.version else chat.format
    return (chat.id, day, form, chat.requests, _state(chat), chat.title)


def _piped_row(chat: "Summary") -> tuple[object, ...]:
    sizes = (chat.format, chat.version, chat.requests)
    return (chat.id, chat.last_message_at, *sizes, _state(chat), chat.title)


def _print_turn(turn: "Turn") -> None:
    when = f"{turn.at:%Y-%m-%d %H:%M} UTC" if turn.at else ""
    outcome = "" if turn.state == "complete" else turn.state
    for speaker, remark, text in (("user", when, turn.prompt), ("assistant", outcome, turn.reply)):
        heading = click.style(speaker, bold=True)
        click.echo(f"\n{heading}  {click.style(remark, dim=True)}" if remark else f"\n{heading}")
        if text.strip():
            click.echo(textwrap.indent(printable(text.replace("\r\n", "\n").strip()), "    "))


COMMANDS = (list_, show, doctor)
