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
from harkback.interfaces.cli.render import at_terminal, print_hits, print_json, print_note
from harkback.memory import checks
from harkback.retrieval.request import Mode


def _or_none(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> Any:
    return values or None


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
@click.option("-k", type=int, default=10, show_default=True, help="How many hits.")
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


COMMANDS = (recall,)
