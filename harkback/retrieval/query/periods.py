"""Turn the parts of a date phrase into periods. `dates.py` finds the phrases."""

import calendar
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

DAY = timedelta(days=1)
_YEARS_BACK = 10
_YEARS_AHEAD = 3
_EARLIER_YEAR_STRENGTH = 0.5

Parts = dict[str, str]


@dataclass(frozen=True)
class Period:
    """A span of time that includes `start` and excludes `stop`."""

    start: datetime
    stop: datetime
    strength: float = 1.0


def _numbered(words: str, first: int = 1) -> dict[str, int]:
    return {word: number for number, word in enumerate(words.split(), first)}


FULL_MONTHS = _numbered(
    "january february march april may june july august september october november december"
)
MONTHS = FULL_MONTHS | {name[:3]: number for name, number in FULL_MONTHS.items()} | {"sept": 9}
WEEKDAYS = _numbered("monday tuesday wednesday thursday friday saturday sunday", 0)
# The first month of each season, as in the northern hemisphere.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
UNIT_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.44, "quarter": 91.31, "year": 365.25}
# The last of a year's quarters or halves is counted from its end.
ORDINALS = (
    _numbered("first second third fourth") | _numbered("1st 2nd 3rd 4th") | {"last": 0, "final": 0}
)
TENS = {
    word: 10 * n
    for word, n in _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 2).items()
}
COUNTS: dict[str, float] = {
    **_numbered("one two three four five six seven eight nine ten eleven twelve thirteen"),
    **_numbered("fourteen fifteen sixteen seventeen eighteen nineteen", 14),
    "a": 1,
    "an": 1,
    "half a": 0.5,
    "half an": 0.5,
    "a couple": 2,
    "a couple of": 2,
    "couple of": 2,
    "a few": 3,
    "few": 3,
    "several": 4,
    **TENS,
}


def one_day(parts: Parts, now: datetime) -> list[Period]:
    month, first = _month_number(parts["month"]), int(parts["day"])
    count = max(int(parts.get("last_day", first)) - first, 0) + 1
    return _in_year(
        parts, now, lambda year: _days(datetime(year, month, first, tzinfo=now.tzinfo), count)
    )


def one_month(parts: Parts, now: datetime) -> list[Period]:
    return _in_year(parts, now, lambda year: _months(now, year, _month_number(parts["month"]), 1))


def run_of_months(parts: Parts, now: datetime) -> list[Period]:
    """Read a range of months. A year, given or implied, is that of the last month."""
    first, last = MONTHS[parts["first_month"]], MONTHS[parts["month"]]
    count = (last - first) % 12 + 1
    return _in_year(parts, now, lambda year: _months(now, year, last - count + 1, count))


def one_season(parts: Parts, now: datetime) -> list[Period]:
    return _in_year(parts, now, lambda year: _months(now, year, SEASONS[parts["season"]], 3))


def part_of_year(parts: Parts, now: datetime) -> list[Period]:
    """Read a quarter or a half of the calendar year, or a range of them."""
    length = 3 if parts["part"].startswith("q") else 6
    in_year = 12 // length
    last = ORDINALS[parts["ordinal"]] or in_year if "ordinal" in parts else int(parts["number"])
    first = int(parts.get("first_number", last))
    if max(first, last) > in_year:
        return []
    if short := parts.get("short_year"):
        parts = parts | {"year": f"20{short}"}
    count = length * ((last - first) % in_year + 1)
    return _in_year(parts, now, lambda year: _months(now, year, length * last - count + 1, count))


def run_of_years(parts: Parts, now: datetime) -> list[Period]:
    first, last = sorted([int(parts.get("first_year", parts["year"])), int(parts["year"])])
    return (
        [] if last > now.year + _YEARS_AHEAD else [_months(now, first, 1, 12 * (last - first + 1))]
    )


def ago(parts: Parts, now: datetime) -> list[Period]:
    length, unit = _span(parts)
    if unit == DAY:
        return [_days(now - length)]
    slack = min(unit, length) / 2
    return [Period(now - length - slack, now - length + slack)]


def up_to_now(parts: Parts, now: datetime) -> list[Period]:
    return [Period(now - _span(parts)[0], now)]


def calendar_unit(parts: Parts, now: datetime) -> list[Period]:
    back = 0 if parts["which"] == "this" else 1
    monday = now - (now.weekday() + 7 * back) * DAY
    match parts["unit"]:
        case "week":
            return [_days(monday, 7)]
        case "weekend":
            return [_days(monday + calendar.SATURDAY * DAY, 2)]
        case "month":
            return [_months(now, now.year, now.month - back, 1)]
        case "quarter":
            return [_months(now, now.year, now.month - (now.month - 1) % 3 - 3 * back, 3)]
        case _:
            return [_months(now, now.year - back, 1, 12)]


def weekday(parts: Parts, now: datetime) -> list[Period]:
    return [_days(now - ((now.weekday() - WEEKDAYS[parts["weekday"]] - 1) % 7 + 1) * DAY)]


def days_back(count: int) -> Callable[[Parts, datetime], list[Period]]:
    return lambda _, now: [_days(now - count * DAY)]


def _in_year(parts: Parts, now: datetime, period_in: Callable[[int], Period]) -> list[Period]:
    """Place a period in its year. Without one, use the latest that has begun, then earlier ones."""
    if year := parts.get("year"):
        return [
            period_in({"this year": now.year, "last year": now.year - 1}.get(year) or int(year))
        ]
    begun = []
    for number in range(now.year, now.year - _YEARS_BACK, -1):
        with suppress(ValueError):  # Most years have no 29 February.
            if (period := period_in(number)).start <= now:
                begun.append(period)
    if parts.get("which") == "last":
        return [period for period in begun if period.stop <= now][:1]
    return begun[:1] + [replace(period, strength=_EARLIER_YEAR_STRENGTH) for period in begun[1:]]


def _months(now: datetime, year: int, month: int, count: int) -> Period:
    def first_day(number: int) -> datetime:
        return datetime(year + (number - 1) // 12, (number - 1) % 12 + 1, 1, tzinfo=now.tzinfo)

    return Period(first_day(month), first_day(month + count))


def _days(first: datetime, count: int = 1) -> Period:
    start = first.replace(hour=0, minute=0, second=0, microsecond=0)
    return Period(start, start + count * DAY)


def _month_number(month: str) -> int:
    return MONTHS.get(month) or int(month)


def _span(parts: Parts) -> tuple[timedelta, timedelta]:
    """Return the length of a span such as "twenty-one weeks", and the length of its unit."""
    count, unit = parts.get("count", "1"), UNIT_DAYS[parts["unit"]] * DAY
    return unit * (TENS.get(parts.get("tens", ""), 0) + (COUNTS.get(count) or int(count))), unit
