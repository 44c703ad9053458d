"""Render results for a model: dated, with ids, quoted, and within a budget of tokens."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from harkback import Hit, Record
from harkback.core.tokens import estimate_tokens, fitted
from harkback.retrieval.context import render

# No token is longer, so text past this many characters for each cannot fit.
CHARACTERS_PER_TOKEN = 8


class Entry(NamedTuple):
    heading: str
    text: str = ""
    session: str | None = None
    """Named above each run of entries that share it."""


def entry(record: Record, text: str, remark: str = "") -> Entry:
    heading = render.heading(record, record.at.date())
    return Entry(f"{heading} ({remark}):" if remark else f"{heading}:", text, record.session)


def excerpt(record: Record, text: str, length: int) -> Entry:
    """Show all of a short `text`. Of a long one, show its length, and its snippet or start."""
    remarks = [f"confidence {record.confidence:.2f}"] if isinstance(record, Hit) else []
    if isinstance(record, Hit) and record.outdated:
        remarks.append("outdated")
    if len(text) > length:
        remarks.append(f"part of {len(text):,} characters")
        text = (isinstance(record, Hit) and record.snippet) or f"{text[:length]}…"
    return entry(record, text, ", ".join(remarks))


def block(entries: Sequence[Entry], *after: str) -> str:
    headed, session = [], None
    for heading, text, its_session in entries:
        if its_session not in (None, session):
            heading = f"Session {session_name(session := str(its_session))}\n{heading}"
        headed.append((heading, text))
    return "\n".join([render.render_block(headed), *filter(None, after)])


def session_name(name: str) -> str:
    """Render a session's name, cut later than other names, since the model passes it back."""
    return render.name(name, 200)


def as_many_as_fit(
    entries: Sequence[Entry], budget: int, after: Callable[[int], Sequence[str]]
) -> str:
    """Render the entries that fit, shortening the first if need be.

    `after` returns the closing lines for a number of entries.
    """

    def first_only(length: int) -> str:
        return block([entries[0]._replace(text=f"{entries[0].text[:length]}…")], *after(1))

    for count in range(len(entries), 0, -1):
        if fits(text := block(entries[:count], *after(count)), budget):
            return text
    return longest(first_only, len(entries[0].text), budget) or first_only(0)


def longest(cut: Callable[[int], str], length: int, budget: int) -> str:
    """Return the longest `cut(n)` that fits, with n up to `length`, or "" if none does."""
    most = min(length, budget * CHARACTERS_PER_TOKEN)
    return fitted(cut, most, lambda text: fits(text, budget))


def fits(text: str, budget: int) -> bool:
    return estimate_tokens(text) <= budget


def within(text: str, budget: int) -> str:
    """Truncate to the budget: the last resort, where even a heading or an error does not fit."""
    return text if fits(text, budget) else longest(lambda n: f"{text[:n]}…", len(text), budget)
