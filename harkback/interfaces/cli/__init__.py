"""The `harkback` command."""

import os
import sys
import threading
from itertools import pairwise

__all__ = ["main"]

_OPTIONS_WITH_VALUES = ("--store", "--space", "--index")
_SECONDS_FOR_AN_EVENT = 2.0


def main() -> None:
    if _is_hook(arguments := sys.argv[1:]):
        # A hook skips click: importing the commands is too slow, and their error exit codes would
        # disturb the client.
        from harkback.interfaces.hooks.command import run_hook

        run_hook(arguments)
    if not arguments and (event := _piped_event()):
        # Cursor, Continue, Copilot CLI and VS Code run Claude Code's hooks without their `args`.
        # They would take the help for context, and its exit status for a veto.
        from harkback.interfaces.hooks.command import run_without_arguments

        run_without_arguments(event)
    from harkback.interfaces.cli import app

    app.main()


def _piped_event() -> bytes:
    """Return standard input if it is a hook's event. A script may leave it open, and silent."""
    blocks: list[bytes] = []

    def read() -> None:
        blocks.extend(iter(lambda: os.read(0, 1 << 16), b""))

    if sys.stdin and not sys.stdin.isatty():
        (reader := threading.Thread(target=read, daemon=True)).start()
        reader.join(_SECONDS_FOR_AN_EVENT)
    data = b"".join(blocks)
    return data if b'"hook_event_name"' in data or b'"hookEventName"' in data else b""


def _is_hook(arguments: list[str]) -> bool:
    words = (
        word
        for previous, word in pairwise(["", *arguments])
        if not word.startswith("-") and previous not in _OPTIONS_WITH_VALUES
    )
    return next(words, None) == "hook" and {"-h", "--help"}.isdisjoint(arguments)
