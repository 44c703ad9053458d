"""`harkback vscode`: look into VS Code's chat storage, and mend it."""

import click


@click.group()
def vscode() -> None:
    """Find and bring back Copilot chats that have vanished from VS Code."""
