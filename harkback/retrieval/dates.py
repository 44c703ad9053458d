"""Find the periods that an English query names: "in May 2023", "last week", "two months ago"."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

_DAY = timedelta(days=1)
_YEARS_BACK = 10
_EARLIER_YEAR_STRENGTH = 0.5


@dataclass(frozen=True)
class Period:
    """From `start` up to, but not at, `stop`."""

    start: datetime
    stop: datetime
    strength: float = 1.0


def _numbered(words: str, first: int = 1) -> dict[str, int]:
    return {word: number for number, word in enumerate(words.split(), first)}


_FULL_MONTHS = _numbered(
    "january february march april may june july august september october november december"
)
_MONTHS = _FULL_MONTHS | {name[:3]: n for name, n in _FULL_MONTHS.items()} | {"sept": 9}
_WEEKDAYS = _numbered("monday tuesday wednesday thursday friday saturday sunday", 0)
# The first month of each season, as in the northern hemisphere.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = _numbered("one two three four five six seven eight nine ten eleven twelve") | {
    "a": 1,
    "an": 1,
    "a couple": 2,
    "a couple of": 2,
    "couple of": 2,
    "a few": 3,
    "few": 3,
    "several": 4,
    "twenty": 20,
    "thirty": 30,
}
_UNIT_DAYS = {"day": 1.0, "week": 7.0, "month": 30.44, "year": 365.25}


def _choice(name: str, words: dict[str, int] | dict[str, float], extra: str = "") -> str:
    return f"(?P<{name}>{'|'.join(sorted(words, key=len, reverse=True))}{extra})"


_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = _choice("month", _MONTHS) + r"\b\.?"
_DATE = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_SPAN = _choice("count", _COUNTS, r"|\d{1,4}") + " " + _choice("unit", _UNIT_DAYS) + "s?"
_DURING = (
    r"(?:in|during|since|from|before|after|until|between|early|mid|late|last|this(?! may)"
    r"|(?:week|weekend|month|start|beginning|middle|end|half|quarter|as) of)[ -]"
)
_NOT_A_QUANTITY = r"(?! ?(?:%|ms|px|[kmg]b|bytes|rows|lines|words|tokens|steps|seconds)\b)"

_Parts = dict[str, str]


def _in_year(parts: _Parts, now: datetime, period_in: Callable[[int], Period]) -> list[Period]:
    """With no year, the latest such period that has begun, and more faintly those before it."""
    if "year" in parts:
        return [period_in(int(parts["year"]))]
    begun = []
    for year in range(now.year, now.year - _YEARS_BACK, -1):
        with suppress(ValueError):  # Most years have no 29 February.
            if (period := period_in(year)).start <= now:
                begun.append(period)
    return begun[:1] + [Period(p.start, p.stop, _EARLIER_YEAR_STRENGTH) for p in begun[1:]]


def _months(now: datetime, year: int, month: int, count: int) -> Period:
    def first_day(number: int) -> datetime:
        return datetime(year + (number - 1) // 12, (number - 1) % 12 + 1, 1, tzinfo=now.tzinfo)

    return Period(first_day(month), first_day(month + count))


def _days(first: datetime, count: int = 1) -> Period:
    start = first.replace(hour=0, minute=0, second=0, microsecond=0)
    return Period(start, start + count * _DAY)


def _month_number(parts: _Parts) -> int:
    return _MONTHS.get(parts["month"]) or int(parts["month"])


def _one_day(parts: _Parts, now: datetime) -> list[Period]:
    month, day = _month_number(parts), int(parts["day"])
    return _in_year(parts, now, lambda year: _days(datetime(year, month, day, tzinfo=now.tzinfo)))


def _one_month(parts: _Parts, now: datetime) -> list[Period]:
    return _in_year(parts, now, lambda year: _months(now, year, _month_number(parts), 1))


def _one_season(parts: _Parts, now: datetime) -> list[Period]:
    periods = _in_year(parts, now, lambda year: _months(now, year, _SEASONS[parts["season"]], 3))
    if parts.get("which") == "last":
        return [Period(p.start, p.stop) for p in periods if p.stop <= now][:1]
    return periods


def _one_year(parts: _Parts, now: datetime) -> list[Period]:
    return [_months(now, int(parts["year"]), 1, 12)]


def _span(parts: _Parts) -> tuple[timedelta, timedelta]:
    """The length of "three weeks", and of its unit."""
    count = parts.get("count", "1")
    unit = _UNIT_DAYS[parts["unit"]] * _DAY
    return unit * (_COUNTS.get(count) or int(count)), unit


def _ago(parts: _Parts, now: datetime) -> list[Period]:
    length, unit = _span(parts)
    if unit == _DAY:
        return [_days(now - length)]
    return [Period(now - length - unit / 2, now - length + unit / 2)]


def _up_to_now(parts: _Parts, now: datetime) -> list[Period]:
    return [Period(now - _span(parts)[0], now)]


def _calendar_unit(parts: _Parts, now: datetime) -> list[Period]:
    back = 0 if parts["which"] == "this" else 1
    monday = now - (now.weekday() + 7 * back) * _DAY
    match parts["unit"]:
        case "week":
            return [_days(monday, 7)]
        case "weekend":
            return [_days(monday + calendar.SATURDAY * _DAY, 2)]
        case "month":
            return [_months(now, now.year, now.month - back, 1)]
        case _:
            return [_months(now, now.year - back, 1, 12)]


def _weekday(parts: _Parts, now: datetime) -> list[Period]:
    return [_days(now - ((now.weekday() - _WEEKDAYS[parts["weekday"]] - 1) % 7 + 1) * _DAY)]


def _days_back(count: int) -> Callable[[_Parts, datetime], list[Period]]:
    return lambda _, now: [_days(now - count * _DAY)]


# Most specific first: each rule takes its words out of the query before the next one looks.
# A bare month or year needs a preposition, as "may I" and "port 2049" are not dates.
_RULES = [
    (re.compile(rf"(?<![\w.-])(?:{pattern})(?![\w-])"), read)
    for pattern, read in [
        (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?:t[\d:.]+z?)?", _one_day),
        (rf"{_DATE} (?:of )?{_MONTH},? ?{_YEAR}", _one_day),
        (rf"{_MONTH} (?:the )?{_DATE}(?:, ?| ){_YEAR}", _one_day),
        (rf"(?:mid-)?{_MONTH},? (?:of )?{_YEAR}", _one_month),
        (rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])", _one_month),
        (rf"{_MONTH} (?:the )?{_DATE}", _one_day),
        (rf"(?:(?:on|the|since|from|by|to|and) |(?=\d\d?[a-z])){_DATE} (?:of )?{_MONTH}", _one_day),
        (_DURING + _choice("month", _FULL_MONTHS) + r"(?!['’]s| (?:be|have|not)\b)", _one_month),
        (rf"{_choice('season', _SEASONS)},? (?:of )?{_YEAR}", _one_season),
        (
            rf"(?P<which>last|this|in the|during the|over the) {_choice('season', _SEASONS)}",
            _one_season,
        ),
        (_DURING + _YEAR + _NOT_A_QUANTITY, _one_year),
        (rf"{_SPAN} (?:ago|back)", _ago),
        (rf"(?:last|past|previous) {_SPAN}", _up_to_now),
        (rf"(?:past|in the last|over the last) {_choice('unit', _UNIT_DAYS)}(?! of)", _up_to_now),
        (r"(?P<which>this|last|past) (?P<unit>weekend|week|month|year)(?! of)", _calendar_unit),
        (rf"(?:last|on|past|since) {_choice('weekday', _WEEKDAYS)}", _weekday),
        (r"day before yesterday", _days_back(2)),
        (r"yesterday|last night", _days_back(1)),
        (r"today|tonight|this (?:morning|afternoon|evening)", _days_back(0)),
    ]
]
# Most queries name no date, and this one search spares them every rule.
_MAY_NAME_A_DATE = re.compile(
    r"\d|day|week|month|year|night|morning|afternoon|evening|"
    + "|".join([*_FULL_MONTHS, *_SEASONS])
)


def find_periods(query: str, now: datetime) -> list[Period]:
    """Days begin and end in the time zone of `now`."""
    text = " ".join(query.lower().split())
    if not _MAY_NAME_A_DATE.search(text):
        return []
    found = sorted(_phrases(text, now), key=lambda phrase: phrase[0].span())
    periods = []
    for number, (match, named) in enumerate(found):
        lead = text[: match.start() + len("between ")]
        if re.search(r"\bsince .{0,12}$", lead):
            named = [Period(named[0].start, max(now, named[0].stop))]
        elif number + 1 < len(found) and re.search(r"\b(between|from) .{0,12}$", lead):
            named = [_reaching(named, found[number + 1][1][0])]
        periods += named
    return periods


def _phrases(text: str, now: datetime) -> Iterator[tuple[re.Match[str], list[Period]]]:
    for pattern, read in _RULES:
        for match in pattern.finditer(text):
            parts = {name: value for name, value in match.groupdict().items() if value}
            # "31 February" and "9999 years ago" are words, not dates.
            with suppress(ValueError, OverflowError):
                if periods := read(parts, now):
                    yield match, periods
                    text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]


def _reaching(starts: list[Period], end: Period) -> Period:
    """The range from the latest of `starts` that is not after `end`."""
    start = next((period for period in starts if period.start <= end.start), end)
    return Period(start.start, end.stop)
