"""`harkback demo`: a small conversation in a temporary store, and three recalls."""

import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import click

from harkback import Store
from harkback.errors import ModelError
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import json_option
from harkback.interfaces.cli.render import print_hit, print_json, print_note

# In each session the person speaks first, and the assistant answers.
_SESSIONS = {
    "alice/trip": [
        "I'm off to Lisbon on the 14th of April, for five nights.",
        "Lovely. Shall I look for a hotel in Alfama or nearer the river?",
        "Alfama, please, and somewhere with a lift. My knee still hurts.",
        "Noted. Anything that restaurants should know?",
        "I'm allergic to peanuts and shellfish.",
        "I'll mention that with every booking.",
    ],
    "alice/work": [
        "The nightly export has failed twice this week.",
        "The log shows error PAY-4417 from parseInvoiceHeader, on files with a blank first line.",
        "Is that the same as PAY-4471?",
        "No, that one was a time-out at the bank, and it is fixed.",
    ],
    "bob/home": [
        "My daughter's birthday party is on Saturday.",
        "How many guests, and what shall I put on the shopping list?",
        "Twelve. No dairy for me, as I'm lactose intolerant.",
        "I'll find a cake that is made with oat milk.",
    ],
}
_RECALLS = [
    ("A paraphrase: no word in common with the answer", "which foods make me ill?", "alice"),
    ("An exact identifier, among look-alikes", "PAY-4417", "alice"),
    (
        "A prefix: the first question again, in Bob's sessions only",
        "which foods make me ill?",
        "bob",
    ),
]


@harkback.command()
@json_option
def demo(as_json: bool) -> None:
    """Show recall at work on a small conversation, in a temporary store."""
    with tempfile.TemporaryDirectory() as folder, Store(folder) as store:
        _load(store)
        results = [store.recall(query, prefix=prefix, k=1) for _, query, prefix in _RECALLS]
    if as_json:
        print_json(
            [
                {"query": query, "prefix": prefix, **hits.to_dict()}
                for (_, query, prefix), hits in zip(_RECALLS, results, strict=True)
            ]
        )
        return
    click.echo(f"Stored {sum(map(len, _SESSIONS.values()))} messages in {', '.join(_SESSIONS)}.")
    for (title, query, prefix), hits in zip(_RECALLS, results, strict=True):
        click.secho(f"\n{title}", bold=True)
        click.secho(f'$ harkback recall "{query}" --prefix {prefix} -k 1', fg="cyan")
        for rank, hit in enumerate(hits, 1):
            print_hit(rank, hit)
        if not hits:
            click.echo("Nothing found.")
    print_note(*dict.fromkeys(note for hits in results for note in hits.notes))
    click.echo('\nThat store is gone. Start your own: harkback add "Hello" --session me/first')


def _load(store: Store) -> None:
    start = datetime(2025, 3, 3, 9, tzinfo=UTC)
    for day, (name, turns) in enumerate(_SESSIONS.items()):
        person = {"role": "user", "author": name.partition("/")[0].title()}
        messages = [
            {"text": text, "at": start + timedelta(days=day, minutes=number)}
            | ({"role": "assistant"} if number % 2 else person)
            for number, text in enumerate(turns)
        ]
        store.session(name).add_many(messages, defer=True)
    with suppress(ModelError):  # The recalls' notes say why there is no model.
        store.optimize()
