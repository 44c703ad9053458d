"""`harkback vscode`: inspect and repair VS Code's chat storage.

Each command imports what it needs when it runs, to keep `--help` fast.
"""

import click

from harkback.interfaces.cli.commands.vscode import read, write


@click.group()
def vscode() -> None:
    """Find and bring back Copilot chats that have vanished from VS Code.

    Start with `harkback vscode doctor`. Every change shows its plan, asks, and makes a backup
    first. No Harkback store is involved: `harkback import` brings chats into one.
    """


for command in (*read.COMMANDS, *write.COMMANDS):
    vscode.add_command(command)

COMMANDS = (vscode,)
