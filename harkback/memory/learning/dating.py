"""Resolve a fact's words for time against the time of its message."""

import re
from datetime import datetime

from harkback.retrieval.query.dates import find_dates

_RELATIVE = re.compile(
    r"\b(?:(?:last|this) (?:week(?:end)?|month|year|night|morning|spring|summer|autumn|fall|winter)"
    r"|last \w{3,6}day|yesterday|today|(?:a few|a couple of|\w+) (?:day|week|month|year)s? ago)\b",
    re.IGNORECASE,
)
_DURATION = re.compile(r"for (?:about |over |the (?:last|past) )?(.+?)(?: now)?")
# "Before May" names a period with no real start.
_EARLIEST_YEAR = 1900


def became_true(when: str, fact: str, message: str, said: datetime) -> datetime:
    """Return the time that the message's own words give, or else when it was said."""
    in_fact = _RELATIVE.search(fact)
    for phrase in (when.strip().lower(), in_fact[0].lower() if in_fact else ""):
        if phrase in message.lower() and (start := _start(phrase, said)):
            return start
    return said


def without_relative_dates(fact: str, said: datetime) -> str:
    """Put a date in place of "last week", which would be wrong by the time that it is read."""

    def dated(phrase: re.Match[str]) -> str:
        start = _start(phrase[0].lower(), said)
        return f"around {start.date().isoformat()}" if start else phrase[0]

    return _RELATIVE.sub(dated, fact)


def _start(phrase: str, said: datetime) -> datetime | None:
    if duration := _DURATION.fullmatch(phrase):
        phrase = f"{duration[1]} ago"
    # A bare month or year is a date only after such a word.
    periods = find_dates(phrase, said).periods or find_dates(f"in {phrase}", said).periods
    if not periods or (period := periods[0]).start.year < _EARLIEST_YEAR:
        return None
    middle = period.start + (period.stop - period.start) / 2
    return min(middle if phrase.endswith(" ago") else period.start, said)
