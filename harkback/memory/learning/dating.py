"""Resolve a fact's words for time against the time of its message."""

import re
from datetime import datetime

from harkback.memory.learning.grounding import split_sentences
from harkback.retrieval.query.dates import find_dates

_PERIOD = r"(?:week(?:end)?|month|year|spring|summer|autumn|fall|winter|\w{3,6}day)"
# "The last week of each month" and "USA Today" are not dates.
_PAST = re.compile(
    rf"\b(?:(?<!the )[Ll]ast (?:{_PERIOD}|night)|(?:the day before )?[Yy]esterday|^Today|today"
    r"|(?:a few|a couple of|half an?|[\w-]+) (?:day|week|month|year)s? ago)\b(?!['’]s)"
)
# These may lie ahead, and a date phrase is always read as past.
_OPEN = re.compile(rf"\b(?:(?:this|next) {_PERIOD}|tomorrow|tonight)\b", re.IGNORECASE)
_AHEAD = re.compile(
    r"(?:\b(?:will|going to|next|starts?|starting|begins?|moving|leaving|due)|['’]ll)\b"
)
_DURATION = re.compile(r"for (?:about |over |almost |nearly |the (?:last|past) )?(.+?)(?: now)?")
# "Before May" names a period with no real start.
_EARLIEST_YEAR = 1900
_LONGEST_PHRASE = 300


def became_true(when: str, fact: str, message: str, said: datetime) -> datetime:
    """Return the time that the message's own words give, or else when it was said."""
    in_fact = _PAST.search(fact)
    for phrase in (when.strip()[:_LONGEST_PHRASE].lower(), in_fact[0].lower() if in_fact else ""):
        sentence = next((s for s in split_sentences(message.lower()) if phrase in s), None)
        # "I start on Monday" does not mean last Monday.
        is_past = sentence and (_PAST.search(phrase) or not _AHEAD.search(sentence))
        if is_past and (start := _start(phrase, said)):
            return start
    return said


def without_relative_dates(fact: str, said: datetime) -> str:
    """Put a date in place of "last week", which would be wrong by the time that it is read."""

    def dated(phrase: re.Match[str]) -> str:
        if not (start := _start(words := phrase[0].lower(), said)):
            return phrase[0]
        # No more exact than the words were.
        length = 4 if "year" in words else 7 if "month" in words else 10
        return f"around {start.isoformat()[:length]}"

    return _OPEN.sub(rf"\g<0> (as of {said.date()})", _PAST.sub(dated, fact))


def _start(phrase: str, said: datetime) -> datetime | None:
    if duration := _DURATION.fullmatch(phrase):
        phrase = f"{duration[1]} ago"
    # A bare month, year or weekday is a date only after such a word.
    readings = (find_dates(f"{lead}{phrase}", said).periods for lead in ("", "in ", "on "))
    periods = next(filter(None, readings), None)
    if not periods or (period := periods[0]).start.year <= _EARLIEST_YEAR:
        return None
    if _OPEN.search(phrase) and period.start.year < said.year:  # In March, "this summer" is ahead.
        return None
    middle = period.start + (period.stop - period.start) / 2
    return min(middle if phrase.endswith(" ago") else period.start, said)
