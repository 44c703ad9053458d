"""Output, formatted for a terminal and plain for a pipe, with control characters escaped."""

import io
import json
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from harkback import Explanation, Hit, Record

# Control characters other than tab and line feed, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RAW_NAMES = {"keyword": "BM25", "vector": "cosine"}


def prepare_streams() -> None:
    """Make the output the same on every system: line feeds, and no character that fails."""
    # On Windows, a pipe or a file would get the ANSI code page, which lacks most characters.
    is_ansi = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = "utf-8" if is_ansi else stream.encoding
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def at_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def print_json(value: Any) -> None:
    # ASCII only, so that no locale or terminal can change it.
    click.echo(json.dumps(value, indent=2 if at_terminal() else None))


def print_note(*notes: str) -> None:
    for note in notes:
        click.echo(f"note: {one_line(note)}", err=True)


def print_fields(fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if not at_terminal():
            click.echo(f"{name}\t{one_line(str('' if value is None else value))}")
        elif value is not None:
            shown = f"{value:,}" if isinstance(value, int) else one_line(str(value))
            click.echo(click.style(f"{name.replace('_', ' '):<17}", dim=True) + shown)


def print_hits(hits: Sequence[Hit]) -> None:
    for rank, hit in enumerate(hits, 1):
        if at_terminal():
            print_hit(rank, hit)
        else:
            when = hit.at.isoformat(timespec="seconds")
            cells = (hit.id, f"{hit.score:.4f}", when, hit.session, speaker(hit), _marked(hit))
            click.echo("\t".join(map(one_line, cells)))
        if hit.explanation:
            print_explanation(hit.explanation)
            click.secho(f"    score   {hit.score:.4f}  confidence {hit.confidence:.2f}", fg="cyan")


def print_explanation(explanation: Explanation) -> None:
    for reason in explanation.reasons:
        click.secho(f"    {reason}", fg="cyan")
    for name, leg in explanation.legs.items():
        rank = f"rank {leg.rank}" if leg.rank else "unranked"
        raw = "no vector" if leg.raw is None else f"{_RAW_NAMES[name]} {leg.raw:.3f}"
        boosts = "".join(f"  {boost} {size:+.2f}" for boost, size in leg.boosts.items())
        click.secho(f"    {name:<8}{rank:<10}match {leg.match:.2f} ({raw}){boosts}", fg="cyan")
    steps = "".join(f"  {step} {size:+.4f}" for step, size in explanation.adjustments.items())
    click.secho(f"    fused   {explanation.fused:.4f}{steps}", fg="cyan")


def print_hit(rank: int, hit: Hit) -> None:
    heading = click.style(f"{rank:>2}. {one_line(speaker(hit))}", bold=True)
    place = f"  {one_line(hit.session)}  {hit.at:%Y-%m-%d %H:%M} UTC  {hit.id}"
    click.echo(heading + click.style(f"{place}  confidence {hit.confidence:.2f}", dim=True))
    text = one_line(_marked(hit))
    width = min(shutil.get_terminal_size().columns, 100)
    click.echo(textwrap.fill(text, width, initial_indent="    ", subsequent_indent="    "))


def _marked(hit: Hit) -> str:
    return f"(outdated) {hit.snippet}" if hit.outdated else hit.snippet


def speaker(record: Record) -> str:
    return record.author or record.role or record.type or record.kind


@contextmanager
def progress_bar(label: str, unit: str = "chunks") -> Iterator[Callable[[int, int], object]]:
    """Yield a progress callback. A slow job shows a bar, if standard error is a terminal."""
    from tqdm import tqdm

    with tqdm(desc=label, unit=f" {unit}", disable=None, delay=0.5, leave=False) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance
