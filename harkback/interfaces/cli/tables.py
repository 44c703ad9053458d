"""Options and output for the commands that list records and sessions."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import click

from harkback import Record
from harkback.core.results import Result
from harkback.interfaces.cli.options import together
from harkback.interfaces.cli.render import at_terminal, one_line, print_fields, print_json, speaker

_Rows = Iterable[Sequence[object]]

_MIN_LAST_COLUMN_WIDTH = 30
_PIPED_TEXT_LENGTH = 240

page_options = together(
    click.option("--limit", type=int, default=50, show_default=True, help="How many at most."),
    click.option("--offset", type=int, default=0, help="How many to skip."),
)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were given, including empty strings, which the Store rejects."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def print_table(heading: Sequence[str], rows: _Rows) -> None:
    """Print aligned columns at a terminal, or tab-separated rows without a heading in a pipe."""
    cells = [[_cell(value) for value in row] for row in rows]
    if not at_terminal():
        for row in cells:
            click.echo("\t".join(row))
        return
    if not cells:
        click.echo("Nothing found.")
        return
    widths = [max(map(len, column)) for column in zip(heading, *cells, strict=True)][:-1]
    room = max(
        shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths), _MIN_LAST_COLUMN_WIDTH
    )
    for number, (*first, last) in enumerate([heading, *cells]):
        line = "  ".join([*map(str.ljust, first, widths), _shortened(last, room)])
        click.secho(line.rstrip(), dim=number == 0)


def print_results(name: str, results: Sequence[Result]) -> None:
    print_json({name: [result.to_dict() for result in results]})


def print_listing(
    name: str, results: Sequence[Result], heading: Sequence[str], rows: _Rows, as_json: bool
) -> None:
    """Print the results as JSON under `name`, or else their rows as a table."""
    if as_json:
        print_results(name, results)
    else:
        print_table(heading, rows)


def print_records(name: str, records: Sequence[Record], as_json: bool) -> None:
    rows = ((r.id, r.at, r.session, speaker(r), gist(r)) for r in records)
    print_listing(name, records, ("id", "at", "session", "what", "text"), rows, as_json)


def print_result(result: Result, as_json: bool, *, leave_out: Sequence[str] = ()) -> None:
    if as_json:
        print_json(result.to_dict())
        return
    fields = {name: value for name, value in result.to_dict().items() if name not in leave_out}
    print_fields({name: _field(value) for name, value in fields.items()})


def gist(record: Record) -> str:
    calls = [f"[calls {call['name']}]" for call in record.details.get("tool_calls", ())]
    title = [f"{record.title}:"] if record.title else []
    return _shortened(" ".join([*title, record.text, *calls]), _PIPED_TEXT_LENGTH)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        # A pipe gets the full time, which may be passed to --as-of.
        return f"{value:%Y-%m-%d %H:%M:%S}" if at_terminal() else value.isoformat()
    return "" if value is None else one_line(str(value))


def _field(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False) if value else None
    return ("yes" if value else "no") if isinstance(value, bool) else value


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
