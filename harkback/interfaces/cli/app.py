"""Gather the commands, and turn Harkback's errors into one line each."""

import io
import logging
import sys

import click

from harkback.errors import HarkbackError
from harkback.interfaces.cli import (
    agents,
    browse,
    connecting,
    copying,
    deleting,
    demo,
    evaluate,
    files,
    importing,
    memories,
    qa,
    recall,
    safety,
    serving,
    sessions,
    upkeep,
    vscode,
    write,
)
from harkback.interfaces.cli.options import target_options
from harkback.interfaces.cli.render import one_line, print_note


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@target_options
@click.version_option(package_name="harkback", message="harkback %(version)s")
def harkback(**_: object) -> None:
    """Memory for LLM agents: keep what was said, and recall it by meaning and by keyword.

    Start with `harkback demo`. Every command takes --help and --json.
    """


for command in (
    *(demo.demo, *write.COMMANDS, *recall.COMMANDS, *browse.COMMANDS),
    *(sessions.sessions, memories.memories, files.files, qa.qa),
    *(*deleting.COMMANDS, importing.import_, *safety.COMMANDS),
    *(*agents.COMMANDS, *connecting.COMMANDS, *serving.COMMANDS, *copying.COMMANDS),
    *(*upkeep.COMMANDS, vscode.vscode, evaluate.evaluate),
):
    harkback.add_command(command)


class _AsNotes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_note(record.getMessage())


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # For locales that lack a character.
    logging.getLogger("harkback").addHandler(_AsNotes())
    try:
        harkback(prog_name="harkback")
    except (HarkbackError, OSError) as error:
        click.echo(f"error: {one_line(str(error))}", err=True)
        sys.exit(1)
