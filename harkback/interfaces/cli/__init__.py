"""The `harkback` command."""

import sys
from itertools import pairwise

__all__ = ["main"]

_OPTIONS_WITH_VALUES = ("--store", "--space", "--index")


def main() -> None:
    if _is_hook(arguments := sys.argv[1:]):
        # A hook skips click: importing the commands is too slow, and their error exit codes would
        # disturb the client.
        from harkback.interfaces.hooks.command import run_hook

        run_hook(arguments)
    from harkback.interfaces.cli import app

    app.main()


def _is_hook(arguments: list[str]) -> bool:
    words = (
        word
        for previous, word in pairwise(["", *arguments])
        if not word.startswith("-") and previous not in _OPTIONS_WITH_VALUES
    )
    return next(words, None) == "hook" and {"-h", "--help"}.isdisjoint(arguments)
