"""`harkback vscode`: look into VS Code's chat storage, and mend it.

Each command imports what it needs when it runs, so that other commands start no slower.
"""

import click

from harkback.interfaces.cli.commands.vscode import changing, looking


@click.group()
def vscode() -> None:
    """Find and bring back Copilot chats that have vanished from VS Code.

    Start with `harkback vscode doctor`. Every change shows its plan, asks, and makes a backup
    first. No Harkback store is involved: `harkback import` brings chats into one.
    """


for command in (*looking.COMMANDS, *changing.COMMANDS):
    vscode.add_command(command)

COMMANDS = (vscode,)
