"""`harkback doctor`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Target, pass_target, project_option
from harkback.interfaces.cli.render import one_line, print_json
from harkback.interfaces.connect import stores, token_files
from harkback.interfaces.connect.connections import Connection
from harkback.interfaces.doctor import checks
from harkback.interfaces.doctor.findings import Finding, has_problem, note, problem

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@harkback.command()
@project_option
@pass_target
def doctor(target: Target, project: Path | None, as_json: bool) -> None:
    """Check that each connected agent has its memory, and name the remedy if not.

    For the project's agents and those connected with --user, it checks the configuration, the
    agent's approval, the store, the model and the last capture, and it runs the server and the
    hooks. It saves nothing. It exits with 1 if it finds a problem.
    """
    folder = stores.chosen_project(project)
    examined = checks.examine(folder)
    sections = {one.arguments: findings for one, findings in examined.items()}
    connected = {one.client.name for one in examined}
    general = [
        note(
            "agents",
            f"{one.client.title} is not connected.",
            f"Run `harkback connect {one.arguments}`.",
        )
        for one in Connection.possible(folder)
        if one.client.is_installed and one.client.name not in connected
    ]
    if not examined:
        general.insert(
            0, problem("agents", "No agent is connected here.", "Run `harkback connect`.")
        )
    if target.store is not None or (not examined and target.exists):
        token = token_files.from_environment()
        general += checks.check_store(target.location, target.named_space, token)
    sections |= {"general": general} if general else {}
    is_ok = not any(map(has_problem, sections.values()))
    if as_json:
        found = [{"about": name, **asdict(one)} for name, each in sections.items() for one in each]
        print_json({"ok": is_ok, "findings": found})
    else:
        for name, findings in sections.items():
            _print_section(name, findings)
    if not is_ok:
        sys.exit(1)


def _print_section(name: str, findings: list[Finding]) -> None:
    click.secho(name, bold=True)
    for finding in findings:
        status = click.style(f"{finding.status:<8}", fg=_COLOURS[finding.status])
        click.echo(f"  {status}{finding.check}: {one_line(finding.message)}")
        if finding.remedy:
            click.echo(f"  {'':<8}{one_line(finding.remedy)}")
