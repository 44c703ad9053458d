"""`harkback vscode`: inspect and repair VS Code's chat storage.

Each command imports what it needs when it runs, to keep `--help` fast.
"""

from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.commands.vscode import read, write


@harkback.group(commands=[*read.COMMANDS, *write.COMMANDS])
def vscode() -> None:
    """Find and bring back Copilot chats that have vanished from VS Code.

    Start with `harkback vscode doctor`. Every change shows its plan, asks, and makes a backup
    first. No Harkback store is involved: `harkback import` brings chats into one.
    """
