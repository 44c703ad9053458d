"""The `harkback` command."""

from harkback.interfaces.cli.app import main

__all__ = ["main"]
