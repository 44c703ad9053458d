"""`harkback mcp`, which an agent's client starts."""

from pathlib import Path

import click

from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Target, store_options, token_file_option
from harkback.interfaces.connect import token_files
from harkback.interfaces.tools.memory_tools import DEFAULT_MAX_TOKENS


@harkback.command()
@click.option(
    "--prefix",
    "-p",
    "prefixes",
    multiple=True,
    help="Reach only this session and those under it. Repeatable; the first is written to.",
)
@click.option("--project", is_flag=True, help="Add the client's project, as the first prefix.")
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
    from harkback.interfaces.mcp.projects import ProjectTools
    from harkback.interfaces.mcp.stdio import serve

    token = token_files.read(token_file) if token_file else None
    with target.open(create=not read_only, redact=redact, token=token) as store:
        options = {"adds_project": project, "read_only": read_only}
        serve(ProjectTools(store=store, prefixes=prefixes, max_tokens=max_tokens, **options))
