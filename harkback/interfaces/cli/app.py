"""The root command. It loads subcommands lazily, and prints each error as one line."""

import importlib
import logging
import sys

import click

from harkback.errors import HarkbackError
from harkback.interfaces.cli.options import target_options
from harkback.interfaces.cli.render import one_line, prepare_streams, print_note

# The modules in `commands/`, most used first. Importing one adds its commands to the root.
_MODULES = (
    *("recall", "profile", "write", "mcp", "browse", "maintenance", "delete", "backup"),
    *("sessions", "memories", "files", "qa", "demo", "import_", "connect", "serve", "vscode"),
    *("doctor", "exclude", "hook", "evaluate"),
)


class _LazyGroup(click.Group):
    """A group that imports command modules only until it finds the requested command."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self._load(until=cmd_name)
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._load(until=None)
        return super().list_commands(ctx)

    def _load(self, until: str | None) -> None:
        for name in _MODULES:
            if until in self.commands:
                return
            importlib.import_module(f"{__package__}.commands.{name}")


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@target_options
@click.version_option(package_name="harkback", message="harkback %(version)s")
def harkback(**_: object) -> None:
    """Memory for LLM agents: keep what was said, and recall it by meaning and by keyword.

    Start with `harkback demo`. Every command takes --help and --json.
    """


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_note(record.getMessage())


def main() -> None:
    prepare_streams()
    logging.getLogger("harkback").addHandler(_NoteHandler())
    try:
        # On Windows, click would expand `*`, `~` and `$NAME` in every argument, even a quoted text.
        harkback(prog_name="harkback", windows_expand_args=False)
    except (HarkbackError, OSError) as error:
        click.echo(f"error: {one_line(str(error))}", err=True)
        sys.exit(1)
