"""`harkback hook`. It parses its own arguments, as click's exit status would block a prompt."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from harkback.errors import InvalidInputError
from harkback.interfaces.connect.stores import locate
from harkback.interfaces.hooks import claude_code
from harkback.interfaces.hooks.running import Run, run_and_exit


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidInputError(
            f"Its command is wrong ({message}). Run `harkback connect claude-code` again."
        )


def run_hook(arguments: Sequence[str]) -> NoReturn:
    """Run the hook, given the command line without the program's name."""

    def work(run: Run) -> None:
        parser = _Parser(add_help=False, allow_abbrev=False)
        parser.add_argument("command", choices=["hook"])
        parser.add_argument("client", choices=["claude-code"])
        parser.add_argument("--store")
        parser.add_argument("--space")
        parser.add_argument("--prefix", "-p", action="append", default=[])
        parser.add_argument("--patience", type=int, choices=range(1, 61), default=1)
        parser.add_argument("--no-redact", dest="redact", action="store_false")
        parser.add_argument("--token-file", type=Path)
        parser.add_argument("--index")  # Every command takes these two.
        parser.add_argument("--json", action="store_true")
        options = parser.parse_args(arguments)
        run.patience = options.patience
        with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            event = claude_code.read_event(stream.read())
        run.event = str(event["hook_event_name"])[:40]
        if options.store is None:
            with suppress(OSError):  # The default store is the one nearest to the project.
                os.chdir(claude_code.project_of(event))
        location = locate(options.store)
        given = (options.space, options.token_file, options.prefix, options.redact)
        call = claude_code.Call(run, event, location, *given)
        claude_code.serve(call)

    run_and_exit(work)
