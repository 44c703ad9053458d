"""Find the periods that an English query names: "in May 2023", "last week", "two months ago"."""

import functools
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from harkback.indexes.text.english import STOP_WORDS
from harkback.retrieval.query import periods as read
from harkback.retrieval.query.periods import DAY, Parts, Period


class Dates(NamedTuple):
    periods: list[Period]
    rest: str
    """The query in lower case, without its date phrases."""


class _Phrase(NamedTuple):
    start: int
    stop: int
    periods: list[Period]


def _any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


_FOUR_DIGITS = r"(?:19|20)\d\d"
_YEAR = rf"(?P<year>{_FOUR_DIGITS}|this year|last year)"
_MONTH = rf"(?P<month>{_any_of(read.MONTHS)})\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DAYS = rf"{_DAY}(?: ?(?:-|–|to|and) ?(?P<last_day>\d\d?)(?:st|nd|rd|th)?)?"
_SEASON = rf"(?P<season>{_any_of(read.SEASONS)})"
_UNIT = rf"(?P<unit>{_any_of(read.UNIT_DAYS)})"
_SPAN = (
    rf"(?:(?P<tens>{_any_of(read.TENS)})[ -])?(?P<count>{_any_of(read.COUNTS)}|\d{{1,4}}) {_UNIT}s?"
)
_TO = r"(?:and|to|through|until|-|–)"
# A bare month or year needs one of these, as "may I" and "port 2049" are not dates.
_DURING = (
    r"(?:in|during|since|from|before|after|until|between|early|mid|late|(?P<which>last)"
    r"|this(?! may)|(?:week|weekend|month|start|beginning|middle|end|half|quarter|as) of)[ -]"
)
# "last Spring Boot upgrade" and "2 may fail" continue with a word that cannot follow a date.
_ENDS_THERE = rf"(?! (?!(?:{_any_of(STOP_WORDS)})\b)[a-z])"
_COUNTS_NOTHING = r"(?! ?(?:%|ms|px|[kmg]b)\b| (?!(?:was|is|has|does|as)\b)[a-z]+s\b)"
_PART = r"(?P<part>[qh])(?P<number>[1-4])"
_QUARTER = r"(?P<part>q)(?P<number>[1-4])"
_NTH_PART = rf"(?P<ordinal>{_any_of(read.ORDINALS)})[ -](?P<part>quarter|half)"
_OF_YEAR = rf"(?:,? (?:of |in )?|[-/]){_YEAR}"

_Reader = Callable[[Parts, datetime], list[Period]]

# Most specific first: each rule takes its words out of the query before the next one looks.
_RULES: list[tuple[str, _Reader]] = [
    (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?:t[\d:.]+z?)?", read.one_day),
    (rf"{_DAYS} (?:of )?{_MONTH},? ?{_YEAR}", read.one_day),
    (rf"{_MONTH} (?:the )?{_DAYS}(?:, ?| ){_YEAR}", read.one_day),
    (
        rf"(?:between|from) (?P<first_month>{_any_of(read.MONTHS)}) {_TO} {_MONTH}"
        rf"(?! \d\d?\b)(?:,? {_YEAR})?",
        read.run_of_months,
    ),
    (rf"(?:mid-)?{_MONTH},? (?:of )?{_YEAR}", read.one_month),
    (rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])", read.one_month),
    (rf"{_MONTH} (?:the )?{_DAYS}", read.one_day),
    (
        rf"(?:(?<=on )|(?=\d\d?[a-z])|(?=\d\d? (?:may{_ENDS_THERE}|(?!may))))"
        rf"{_DAY} (?:of )?{_MONTH}",
        read.one_day,
    ),
    (
        rf"{_DURING}(?P<month>{_any_of(read.FULL_MONTHS)})(?!['’]s| (?:be|have|not)\b)",
        read.one_month,
    ),
    (rf"(?:in|during|since) {_MONTH}(?!['’]s)", read.one_month),
    (
        rf"(?:(?:between|from) q(?=\d {_TO} )|q(?=\d[-–]))(?P<first_number>[1-4]) ?{_TO} ?"
        rf"{_QUARTER}(?:{_OF_YEAR})?",
        read.part_of_year,
    ),
    (rf"{_PART}(?:{_OF_YEAR}| ?['’](?P<short_year>\d\d))", read.part_of_year),
    (rf"{_YEAR}(?:['’]s |[-/ ])?{_PART}", read.part_of_year),
    (rf"(?P<number>[1-4])(?P<part>q) ?(?:{_YEAR}|(?P<short_year>\d\d))", read.part_of_year),
    (rf"{_NTH_PART}{_OF_YEAR}", read.part_of_year),
    (rf"{_NTH_PART} of the year", read.part_of_year),
    # A bare "H1" is a heading, and a bare "first half" is of a match.
    (rf"(?:(?P<which>last) )?{_QUARTER}(?![./]\w)", read.part_of_year),
    (rf"(?!last|final){_NTH_PART}(?<!half)(?! of)", read.part_of_year),
    (rf"{_SEASON},? (?:of )?{_YEAR}", read.one_season),
    (rf"(?P<which>last|this|in the|during the|over the) {_SEASON}{_ENDS_THERE}", read.one_season),
    (
        rf"(?:between|from) (?P<first_year>{_FOUR_DIGITS}) {_TO} (?P<year>{_FOUR_DIGITS})",
        read.run_of_years,
    ),
    (rf"{_DURING}(?P<year>{_FOUR_DIGITS}){_COUNTS_NOTHING}", read.run_of_years),
    (rf"{_SPAN} (?:ago|back)", read.ago),
    (rf"(?:last|past|previous) {_SPAN}", read.up_to_now),
    (rf"(?:past|in the last|over the last) {_UNIT}(?! of)", read.up_to_now),
    (r"(?P<which>this|last|past) (?P<unit>weekend|week|month|year)(?! of)", read.calendar_unit),
    (r"(?P<which>this|last|previous) (?P<unit>quarter)(?! of)", read.calendar_unit),
    (rf"(?:last|on|past|since) (?P<weekday>{_any_of(read.WEEKDAYS)})", read.weekday),
    (r"day before yesterday", read.days_back(2)),
    (r"yesterday|last night", read.days_back(1)),
    (r"today|tonight|this (?:morning|afternoon|evening)", read.days_back(0)),
]
# Most queries name no date, and this one search lets them skip the rules.
_MAY_NAME_A_DATE = re.compile(
    r"\d|day|week|month|quarter|year|hour|night|morning|afternoon|evening|"
    rf"\b(?:{_any_of([*read.MONTHS, *read.SEASONS])})\b"
)
_RELATION = re.compile(
    r"(?P<near>(?:day|days|week|weekend|night|just|right|shortly) )?"
    r"\b(?P<word>since|before|until|after) (?:the )?$"
)
_NEAR = 7 * DAY
# Each period costs a pass over the scope, and a pasted log may name thousands.
_MAX_PERIODS = 30


@functools.cache
def _compiled_rules() -> list[tuple[re.Pattern[str], _Reader]]:
    return [(re.compile(rf"(?<![\w.-])(?:{rule})(?![\w-])"), reader) for rule, reader in _RULES]


def find_dates(query: str, now: datetime) -> Dates:
    """Find the periods in a query. Days begin and end in the time zone of `now`."""
    text = rest = " ".join(query.lower().split())
    if not _MAY_NAME_A_DATE.search(text):
        return Dates([], text)
    phrases = []

    def take(reader: _Reader, match: re.Match[str]) -> str:
        parts = {name: value for name, value in match.groupdict().items() if value}
        # "31 February" and "9999 years ago" are words, not dates.
        with suppress(ValueError, OverflowError):
            if named := reader(parts, now):
                phrases.append(_Phrase(*match.span(), named))
                return "\0" * len(match[0])
        return match[0]

    for pattern, reader in _compiled_rules():
        rest = pattern.sub(functools.partial(take, reader), rest)
    periods = []
    for phrase in _with_ranges(sorted(phrases, key=lambda phrase: phrase.start), text):
        with suppress(OverflowError):
            periods += _related(phrase, text, now)
    return Dates(
        list(dict.fromkeys(periods))[:_MAX_PERIODS], " ".join(rest.replace("\0", " ").split())
    )


def _with_ranges(phrases: list[_Phrase], text: str) -> list[_Phrase]:
    """Join the two ends of "between … and …" or "from … to …"."""
    joined: list[_Phrase] = []
    for phrase in phrases:
        if (
            joined
            and re.fullmatch(rf",? {_TO} (?:the )?", text[joined[-1].stop : phrase.start])
            and re.search(r"\b(?:between|from) (?:the )?$", _lead(joined[-1], text))
        ):
            first, end = joined.pop(), phrase.periods[0]
            begin = next((period for period in first.periods if period.start <= end.start), end)
            phrase = _Phrase(first.start, phrase.stop, [Period(begin.start, end.stop)])
        joined.append(phrase)
    return joined


def _related(phrase: _Phrase, text: str, now: datetime) -> list[Period]:
    """Apply a "since", "before", "until" or "after" that leads the phrase."""
    if not (relation := _RELATION.search(_lead(phrase, text))):
        return phrase.periods
    start, stop = phrase.periods[0].start, phrase.periods[0].stop
    earliest = min(start, datetime(1900, 1, 1, tzinfo=now.tzinfo))
    match relation["word"], bool(relation["near"]):
        case "before", True:
            return [Period(start - _NEAR, stop)]
        case "after", True:
            return [Period(start, stop + _NEAR)]
        case "before", _:
            return [Period(earliest, start)]
        case "until", _:
            return [Period(earliest, stop)]
        case "after", _:
            return [Period(stop, max(now, stop))]
        case _:
            return [Period(start, max(now, stop))]


def _lead(phrase: _Phrase, text: str) -> str:
    """Return the words before a phrase, and its own first word if that is a preposition."""
    own = re.match(r"(?:since|before|until|after|between|from) ", text[phrase.start : phrase.stop])
    return text[max(phrase.start - 30, 0) : phrase.start] + (own[0] if own else "")
