"""`harkback hook`. It parses its own arguments, as click's exit status would block a prompt."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from harkback.errors import InvalidInputError
from harkback.interfaces.connect.stores import PINNED_VARIABLES, locate
from harkback.interfaces.hooks import serving
from harkback.interfaces.hooks.agents import AGENTS, CLAUDE_CODE
from harkback.interfaces.hooks.running import Run, run_and_exit
from harkback.textio import decode
from harkback.textio.json_values import Json

PROBE = "harkback_doctor"
"""A field of the events that `harkback doctor` sends, whose failures it reports by itself."""
# The input is not quoted, since erasing a record would not reach the log.
_NO_EVENT = "Its input is not a JSON object with a hook_event_name."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidInputError(f"Its command is wrong ({message}). Run `harkback connect` again.")


def run_hook(arguments: Sequence[str]) -> NoReturn:
    """Run the hook, given the command line without the program's name."""

    def work(run: Run) -> None:
        options = _parser().parse_args(arguments)
        os.environ.update(options.env)
        agent, run.agent, run.patience = AGENTS[options.client], options.client, options.patience
        with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            event = _read_event(stream.read())
        if agent.is_foreign(event):
            return
        if not (name := options.event or event.get("hook_event_name")):
            raise InvalidInputError(_NO_EVENT)
        run.event, run.is_logged = str(name)[:40], PROBE not in event
        if options.store is None:
            with suppress(OSError):  # The default store is the one nearest to the project.
                os.chdir(agent.folders(event)[0])
        given = (options.space, options.token_file, options.prefix, options.redact)
        serving.serve(serving.Call(run, agent, event, locate(options.store), *given))

    run_and_exit(work)


def run_without_arguments(data: bytes) -> NoReturn:
    """End a Claude Code hook that a program ran without its `args`."""

    def work(run: Run) -> None:
        if not CLAUDE_CODE.is_foreign(_read_event(data)):
            run.agent = CLAUDE_CODE.name
            run.fail("It was run without its arguments. Update Claude Code to 2.1.139 or later.")

    run_and_exit(work)


def _parser() -> _Parser:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("command", choices=["hook"])
    parser.add_argument("client", choices=AGENTS)
    parser.add_argument("--event")
    parser.add_argument("--env", type=_variable, action="append", default=[])
    parser.add_argument("--store")
    parser.add_argument("--space")
    parser.add_argument("--prefix", "-p", action="append", default=[])
    parser.add_argument("--patience", type=int, choices=range(1, 61), default=1)
    parser.add_argument("--no-redact", dest="redact", action="store_false")
    parser.add_argument("--token-file", type=Path)
    parser.add_argument("--index")  # Every command takes these two.
    parser.add_argument("--json", action="store_true")
    return parser


def _variable(setting: str) -> tuple[str, str]:
    name, _, value = setting.partition("=")
    if name not in PINNED_VARIABLES or not value:
        raise argparse.ArgumentTypeError(f"it sets only {' and '.join(PINNED_VARIABLES)}")
    return name, value


def _read_event(data: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(decode(data)), dict):
            return event
    raise InvalidInputError(_NO_EVENT)
