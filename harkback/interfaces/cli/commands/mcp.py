"""`harkback mcp`, which an agent's client starts."""

import os
from pathlib import Path

import click

from harkback import project_prefix
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Target, store_options, token_file_option
from harkback.interfaces.connect import token_files
from harkback.interfaces.tools.memory_tools import DEFAULT_MAX_TOKENS, MemoryTools
from harkback.memory.hooks import may_write, within_reach
from harkback.transcripts.projects import is_in_repository


@harkback.command()
@click.option(
    "--prefix",
    "-p",
    "prefixes",
    multiple=True,
    help="Reach only this session and those under it. Repeatable; the first is written to.",
)
@click.option("--project", is_flag=True, help="Add this folder's project prefix, as the first.")
@click.option("--read-only", is_flag=True, help="Offer no tool that changes anything.")
@click.option("--redact", is_flag=True, help="Take keys and passwords out of what is written.")
@click.option(
    "--max-tokens",
    type=int,
    default=DEFAULT_MAX_TOKENS,
    show_default=True,
    help="The longest that a tool's result may be.",
)
@token_file_option
@store_options
def mcp(
    target: Target,
    prefixes: tuple[str, ...],
    project: bool,
    read_only: bool,
    redact: bool,
    max_tokens: int,
    token_file: Path | None,
) -> None:
    """Give an agent memory tools: an MCP server on standard input and output.

    `harkback connect` sets a client up to run this. With no prefix it reaches the whole space,
    and writes to the project of the repository that it runs in, or else to the session `default`.
    """
    from harkback.interfaces.mcp.stdio import serve

    folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()).absolute()
    if project:
        prefixes = (project_prefix(folder), *prefixes)
    session = project_prefix(folder) if not prefixes and is_in_repository(folder) else None
    token = token_files.read(token_file) if token_file else None
    with target.open(create=not read_only, redact=redact, token=token) as store:
        tools = MemoryTools(
            store,
            prefix=[within_reach(store, prefix) for prefix in prefixes] or None,
            session=session and within_reach(store, session),
            read_only=read_only or not may_write(store),
            max_tokens=max_tokens,
        )
        serve(store, tools)
