"""Commands that search: recall, context and why."""

from typing import Any

import click

from harkback import Store
from harkback.interfaces.cli import filters
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Target, TextCommand, pass_target, together
from harkback.interfaces.cli.render import (
    at_terminal,
    one_line,
    print_explanation,
    print_hits,
    print_json,
    print_note,
    printable,
)

_k_option = click.option("-k", type=int, default=10, show_default=True, help="How many hits.")
_search_options = together(
    filters.scope_options,
    filters.mode_option,
    filters.recent_option,
    click.option("--rerank", is_flag=True, help="Reorder the best hits with the cross-encoder."),
    click.option("--reranker", metavar="MODEL", help="Rerank with this cross-encoder instead."),
    filters.kind_option,
    filters.role_option,
    filters.filter_options,
    filters.as_of_option,
    click.option("--now", metavar="TIME", help='What "last week" is relative to. Default: now.'),
    pass_target,
)


@harkback.command(cls=TextCommand)
@click.argument("query")
@_k_option
@filters.confidence_option
@click.option("--explain", is_flag=True, help="Say what put each hit where it is.")
@_search_options
def recall(target: Target, query: str, as_json: bool, **options: Any) -> None:
    """Find the messages and memories that best answer QUERY.

    In a pipe, each hit is one line of tab-separated id, score, time, session, speaker and snippet.
    --explain and --json add its confidence.

    \b
      harkback recall "what can't she eat?" --prefix alice -k 5
      harkback recall "hotels" --where '{"price": {"$lt": 100}}'
    """
    with _open(target, options) as store:
        hits = store.recall(query, **options)
    if as_json:
        print_json(hits.to_dict())
        return
    print_hits(hits)
    if not hits and at_terminal():
        click.echo("Nothing found.")
    print_note(*hits.notes)


@harkback.command(cls=TextCommand)
@click.argument("query")
@click.option("--max-tokens", type=int, default=1000, show_default=True, help="The budget.")
@click.option(
    "--min-relevance",
    type=float,
    default=1.0,
    show_default=True,
    help="Higher prints nothing more often; 0 keeps every hit.",
)
@click.option(
    "--profile/--no-profile",
    default=None,
    help='Start with the profile. By default only a query such as "who am I?" gets it.',
)
@_search_options
def context(target: Target, query: str, as_json: bool, **options: Any) -> None:
    """Print a block of quoted records to put in a prompt, or nothing if none is relevant."""
    with _open(target, options) as store:
        block = store.context(query, **options)
    if as_json:
        print_json(block.to_dict())
        return
    if block:
        click.echo(printable(block))
    print_note(*block.notes)


@harkback.command(cls=TextCommand)
@click.argument("query")
@click.argument("id")
@_k_option
@filters.confidence_option
@_search_options
def why(target: Target, query: str, id: str, as_json: bool, **options: Any) -> None:
    """Explain why a recall of QUERY with these options does or does not return the record ID."""
    with _open(target, options) as store:
        diagnosis = store.why(query, id, **options)
    if as_json:
        print_json(diagnosis.to_dict())
        return
    click.echo(f"{diagnosis.stage.replace('_', ' ')}: {one_line(diagnosis.reason)}")
    if diagnosis.explanation:
        print_explanation(diagnosis.explanation)
    if diagnosis.outranked_by:
        click.echo("\nAhead of it:")
        print_hits(diagnosis.outranked_by)


def _open(target: Target, options: dict[str, Any]) -> Store:
    """Open the store, popping `reranker` from `options`. Naming a reranker implies --rerank."""
    reranker = options.pop("reranker")
    options["rerank"] |= reranker is not None
    return target.open(create=False, reranker=reranker)
