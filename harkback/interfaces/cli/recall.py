"""Commands that search: recall, context and why."""

from typing import Any, get_args

import click

from harkback.interfaces.cli.options import (
    Target,
    json_option,
    metadata_option,
    store_options,
    together,
)
from harkback.interfaces.cli.render import (
    at_terminal,
    one_line,
    print_explanation,
    print_hits,
    print_json,
    print_note,
    printable,
)
from harkback.memory import checks
from harkback.retrieval.request import Mode


def _or_none(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> Any:
    return values or None


_k_option = click.option("-k", type=int, default=10, show_default=True, help="How many hits.")
_search_options = together(
    click.option(
        "--prefix",
        "-p",
        multiple=True,
        callback=_or_none,
        help="Only this session and those under it. Repeatable.",
    ),
    click.option("--session", "-s", help="Only this exact session."),
    click.option("--mode", type=click.Choice(get_args(Mode)), default="hybrid", show_default=True),
    click.option("--rerank", is_flag=True, help="Reorder the best hits with the cross-encoder."),
    click.option("--reranker", metavar="MODEL", help="Another cross-encoder for --rerank."),
    click.option("--kind", type=click.Choice(checks.KINDS), multiple=True, help="Repeatable."),
    click.option("--role", type=click.Choice(checks.ROLES), multiple=True, help="Repeatable."),
    click.option("--author", multiple=True, help="Only this author's. Repeatable."),
    click.option("--type", multiple=True, help="Only memories of this type. Repeatable."),
    click.option("--tag", "tags", multiple=True, help="Only records with this tag. Repeatable."),
    click.option("--since", metavar="TIME", help="Only from this ISO 8601 date or time on."),
    click.option("--until", metavar="TIME", help="Only up to and including this date or time."),
    metadata_option("Only records with this metadata."),
    click.option("--as-of", metavar="TIME", help="Search the store as it was then."),
    click.option("--now", metavar="TIME", help='What "last week" is relative to. Default: now.'),
    json_option,
    store_options,
)


@click.command()
@click.argument("query")
@_k_option
@click.option("--explain", is_flag=True, help="Show each hit's rank per leg and every boost.")
@_search_options
def recall(target: Target, query: str, reranker: str | None, as_json: bool, **options: Any) -> None:
    """Find the messages and memories that best answer QUERY.

    In a pipe, each hit is one line of tab-separated id, score, time, session, speaker and snippet.

    \b
      harkback recall "what can't she eat?" --prefix alice -k 5
    """
    with target.open(create=False, reranker=reranker) as store:
        hits = store.recall(query, **options)
    if as_json:
        print_json(hits.to_dict())
        return
    print_hits(hits)
    if not hits and at_terminal():
        click.echo("Nothing found.")
    for note in hits.notes:
        print_note(note)


@click.command()
@click.argument("query")
@click.option("--max-tokens", type=int, default=1000, show_default=True, help="The budget.")
@click.option(
    "--min-relevance",
    type=float,
    default=1.0,
    show_default=True,
    help="Higher stays silent more often; 0 always answers.",
)
@_search_options
def context(
    target: Target, query: str, reranker: str | None, as_json: bool, **options: Any
) -> None:
    """Print a block of quoted records to put in a prompt, or nothing if none is relevant."""
    with target.open(create=False, reranker=reranker) as store:
        block = store.context(query, **options)
    if as_json:
        print_json(block.to_dict())
        return
    if block:
        click.echo(printable(block))
    for note in block.notes:
        print_note(note)


@click.command()
@click.argument("query")
@click.argument("id")
@_k_option
@_search_options
def why(
    target: Target, query: str, id: str, reranker: str | None, as_json: bool, **options: Any
) -> None:
    """Say which stage lost the record ID from a recall of QUERY with these options."""
    with target.open(create=False, reranker=reranker) as store:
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


COMMANDS = (recall, context, why)
