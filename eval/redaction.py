"""How many random passwords redaction lets through, and what it removes from real transcripts.

    python -m eval.redaction TRANSCRIPTS...

It needs the `test` extra. Every removal is printed, for you to judge whether it was a secret.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

import click

from harkback import Store, import_transcripts
from harkback.core.redaction import Redactor
from harkback.core.redaction.redactor import RULES
from harkback.core.redaction.rules import secrets_in
from tests.support.secrets import PASSWORD_PLACES, random_password, unmarked

PASSWORDS = 500


@click.command(help=__doc__.partition("\n")[0])
@click.argument("transcripts", nargs=-1, required=True, type=click.Path(exists=True))
def main(transcripts: tuple[str, ...]) -> None:
    random, leaks = Random(0), 0
    for place in PASSWORD_PLACES:
        for _ in range(PASSWORDS):
            cleaned = Redactor().text(place.format(random_password(random)))
            if unmarked(cleaned) != place.format("…"):
                leaks += 1
                click.echo(f"missed   {cleaned!r}")
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        import_transcripts(store, transcripts, redact=False, defer=True)
        records = store.records(limit=None)
        texts = [text for record in records for text in _content(record.to_dict())]
    removed = [(text, start, end) for text in texts for start, end, _ in secrets_in(text, RULES)]
    for text, start, end in removed:
        click.echo(f"removed  {text[start:end][:60]!r} after {text[max(start - 40, 0) : start]!r}")
    click.echo(f"{leaks} of {PASSWORDS} passwords in each of {len(PASSWORD_PLACES)} places missed")
    click.echo(
        f"{len(removed)} removals, of {sum(end - start for _, start, end in removed):,} of the "
        f"{sum(map(len, texts)):,} characters in {len(records):,} records"
    )


def _content(record: dict[str, object]) -> Iterator[str]:
    return _strings([record.get(field) for field in ("text", "title", "tool_calls")])


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


if __name__ == "__main__":
    main()
