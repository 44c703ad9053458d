"""The steps of every change: show the plan, confirm, make sure the editor is closed, apply."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from harkback.errors import InvalidInputError
from harkback.interfaces.cli.commands.vscode import shared
from harkback.interfaces.cli.render import print_json, print_note
from harkback.textio.shell import quoted
from harkback.vscode import applying, editor
from harkback.vscode.plan import Plan, Step


def confirm_and_apply(
    planner: Callable[..., list[Plan]],
    *,
    yes: bool,
    dry_run: bool,
    close_editor: bool,
    as_json: bool,
    **arguments: object,
) -> None:
    """Show the plans, ask, and apply them. Exit with 1 if any step is left to the user."""

    def present(plans: Sequence[Plan]) -> None:
        if not as_json or not (yes or dry_run):
            shared.print_steps(plans, err=as_json)
        shared.print_notes(plans)

    plans = planner(**arguments)
    present(plans)
    folders = applying.by_data_folder([plan for plan in plans if plan.changes_anything])
    backups: list[Path] = []
    if folders and not dry_run:
        for folder in () if close_editor else folders:
            editor.refuse_if_running(folder)
        to_close = [folder for folder in folders if close_editor and editor.running(folder)]
        _confirm("Close the editor and go ahead?" if to_close else "Go ahead?", yes)
        with ExitStack() as stack:
            for folder in to_close:
                stack.enter_context(editor.closed(folder, print_note))
            if to_close:  # The editor saves as it quits, so plan again.
                agreed, plans = _steps(plans), planner(**arguments)
                if _steps(plans) != agreed:
                    print_note("The editor saved as it quit, which changed the plan.")
                    present(plans)
                    _confirm("Go ahead with this one?", yes or not _steps(plans))
            backups = applying.apply(plans, click.get_current_context().command.name or "")
    _report(_steps(plans), backups, dry_run=dry_run, as_json=as_json)


def _steps(plans: Sequence[Plan]) -> list[Step]:
    return [step for plan in plans for step in plan.steps]


def _confirm(question: str, yes: bool) -> None:
    if yes:
        return
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        click.echo(err=True)
    if answer.strip().lower() not in ("y", "yes"):
        raise InvalidInputError("Nothing was changed. To go ahead, answer y or add --yes.")


def _report(steps: list[Step], backups: list[Path], *, dry_run: bool, as_json: bool) -> None:
    left = sum(not step.automatic for step in steps)
    if as_json:
        plain = [step.to_dict() for step in steps]
        print_json({"steps": plain, "applied": bool(backups), "backups": list(map(str, backups))})
    elif backups:
        named = click.get_current_context().params["data_dir"] is not None
        for backup in backups:
            where = f" --data-dir {quoted(str(backup.parent.parent))}" if named else ""
            shared.print_summary(f"Done. To undo it: harkback vscode restore {backup.name}{where}")
    elif dry_run and len(steps) > left:
        shared.print_summary("This was a dry run. Nothing was changed.")
    else:
        shared.print_summary("Nothing to change.")
    if left:
        print_note(f"Left for you to do: {left:,}.")
        sys.exit(1)
