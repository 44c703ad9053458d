"""`harkback import`."""

import functools
import glob
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import click

from harkback import ImportReport, Store
from harkback.core import validation
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.commands.backup import embed_pending
from harkback.interfaces.cli.commands.delete import dry_run_option
from harkback.interfaces.cli.commands.write import standard_input
from harkback.interfaces.cli.options import Target, pass_target
from harkback.interfaces.cli.render import one_line, print_fields, print_json, print_note
from harkback.transcripts.api import is_index_behind

_SKIPS_SHOWN = 10


@harkback.command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--discover", is_flag=True, help="Find the chats of this machine's coding agents.")
@click.option("--prefix", "-p", help="Put this in front of each session's name.")
@click.option("--no-embed", is_flag=True, help="Leave the vectors for `harkback optimize`.")
@click.option("--no-redact", is_flag=True, help="Keep API keys, private keys and passwords.")
@dry_run_option
@pass_target
def import_(
    target: Target,
    paths: list[str],
    discover: bool,
    prefix: str | None,
    no_embed: bool,
    no_redact: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Bring in chats, notes, mem0's memories or a Harkback export. PATH is a file, a folder, a ZIP,
    or - for standard input.

    It reads Claude Code, Codex, VS Code Copilot Chat, Cursor, Gemini CLI, Antigravity, OpenCode,
    Copilot CLI, Cline, Roo, Continue, Goose, Aider, ChatGPT, Claude.ai, OpenAI or Anthropic
    message lists, ShareGPT and Markdown. Run it again to add what is new: what was forgotten or
    erased does not come back. Exits with 1 if a file or a line could not be read.

    \b
      harkback import --discover
      harkback import chatgpt-export.zip --prefix alice
    """
    from tqdm import tqdm

    from harkback.interfaces.cli.commands.connect import reach_in
    from harkback.transcripts.importer import Importer

    if not (paths or discover):
        raise click.UsageError("Give a PATH, or --discover.")
    validation.label(target.space, "space")
    given = [standard_input() if path == "-" else path for path in _expanded(paths)]
    found = _discovered() if discover else []
    with ExitStack() as stack:
        if dry_run and not target.exists:
            target = replace(target, store=stack.enter_context(tempfile.TemporaryDirectory()))
        store = functools.cache(lambda: stack.enter_context(target.open()))
        if target.exists:
            store()  # If the store cannot be opened, fail before reading anything.
        try:
            with tqdm(desc="Reading", unit=" turns", disable=None, delay=0.5, leave=False) as bar:
                importer = Importer(
                    store,
                    prefix=prefix,
                    redact=not no_redact,
                    dry_run=dry_run,
                    is_new=not target.exists,
                    progress=bar.update,
                )
                report = importer.run(given, found=found)
            _print(report, as_json)
            if importer.prefixes and target.exists:
                reach = reach_in(store(), target)
                print_note(*reach.after_import(prefix, importer.prefixes, report.sessions))
            if dry_run:
                print_note("This was a dry run. Nothing was imported.")
            elif target.exists and not no_embed:
                _finish_vectors(store())
        except KeyboardInterrupt:
            print_note("Stopped. What was done is kept, and the same command goes on from there.")
            sys.exit(130)
    if report.errors:
        sys.exit(1)


def _finish_vectors(store: Store) -> None:
    stats = store.stats()
    if stats.pending_vectors or is_index_behind(stats):
        embed_pending(store)


def _discovered() -> list[Path]:
    from harkback.transcripts.discovery import discover

    found = discover()
    counts = ", ".join(f"{tool} {len(files):,}" for tool, files in found.items() if files)
    print_note(f"Transcripts found: {counts or 'none'}.")
    return [file for files in found.values() for file in files]


def _print(report: ImportReport, as_json: bool) -> None:
    for error in report.errors:
        click.echo(f"error: {one_line(str(error))}", err=True)
    if as_json:
        print_json(report.to_dict())
        return
    print_note(*map(str, report.skipped[:_SKIPS_SHOWN]))
    if len(report.skipped) > _SKIPS_SHOWN:
        print_note(f"And {len(report.skipped) - _SKIPS_SHOWN:,} more, which --json lists.")
    print_fields({name: len(v) if isinstance(v, list) else v for name, v in vars(report).items()})


def _expanded(paths: list[str]) -> Iterator[str]:
    """Expand patterns such as `*.json`, which Windows' shells leave to the program."""
    for path in paths:
        is_literal = os.path.lexists(named := os.path.expanduser(path))
        yield from [path] if is_literal else sorted(glob.glob(named)) or [path]
