"""Parse times in the formats that other tools write."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from harkback.core import validation
from harkback.errors import InvalidInputError

_NUMBER = re.compile(r"\d{1,19}(?:\.\d+)?")
_MAX_SECONDS = 10**11  # The year 5138, or March 1973 in milliseconds.
# Outside these years, a number is likelier a count, a spreadsheet's day or a date without signs.
_UNIX_YEARS = range(1980, 2200)
_RUN_TOGETHER = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:(\d\d)(?:(\d\d)(?:(\d\d)(\d{3})?)?)?)?")
# As in files' names. ISO 8601 would read the minutes as a zone, or as a fraction.
_CLOCK_WITHOUT_COLONS = re.compile(
    r"(?P<date>\d{4}[-./]?\d\d[-./]?\d\d|[^:]*?\d\D+\d+(?:\D\d+)?,?(?: at)?(?= ))\D"
    r"(?P<hour>\d\d?)(?P<sign>[-.])(?P<minute>\d\d)"
    r"(?:(?P=sign)(?P<second>\d\d)(?:[-.](?P<fraction>\d{3}|\d{6}))?)?(?![\d:]|\.\d)"
)
_DOTTED_CLOCK = re.compile(r"(?<!\S)(\d\d?)\.(\d\d)(?![\d./])")
# In "GMT+0100" or "CET+1", dateutil would invert the sign.
_NAME_BEFORE_OFFSET = re.compile(r"(?<![A-Z])(?:UTC|(?!OCT|SEPT)[A-Z]{1,3}T)(?=[+-]\d)")
_MAX_LENGTH = 100
_TICKS = (6.21e17, 6.94e17)  # .NET's for 1970 to 2199, which as nanoseconds are around 1990.
_ZONES = {"UT": 0, "EST": -5, "EDT": -4, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}


class _UnknownZoneError(ValueError):
    pass


def stored_time(value: object) -> int | None:
    """Return microseconds since 1970, assuming UTC. Raise ValueError for an ambiguous time."""
    if isinstance(value, str) and _NUMBER.fullmatch(value := value.strip()):
        value = float(value) if "." in value else int(value)
    if value is None or value in ("", 0):
        return None
    if not isinstance(value, str):
        return _from_number(value)
    if clock := _CLOCK_WITHOUT_COLONS.match(value[:_MAX_LENGTH]):
        with_colons = "{date} {hour:0>2}:{minute}:{second:0>2}.{fraction}"
        value = with_colons.format(**clock.groupdict("0")) + value[clock.end() :]
    try:
        return validation.stored_time(value, "time")
    except InvalidInputError:
        return validation.stored_time(_parse_free_form(value[:_MAX_LENGTH]), "time")


def unix_time(number: object) -> int:
    """Read seconds, milliseconds, microseconds or nanoseconds: the magnitude says which."""
    if isinstance(number, bool) or not isinstance(number, int | float) or not 0 <= number < 10**20:
        raise ValueError("it is not a time")
    unit = next(10**power for power in (0, 3, 6, 9) if number < _MAX_SECONDS * 10**power)
    return round(number * (10**6 / unit))


def _from_number(number: object) -> int:
    stored = unix_time(number)
    unix = validation.from_stored_time(stored)
    is_likely = unix.year in _UNIX_YEARS
    digits = str(number).removesuffix(".0")
    spelled = _run_together(digits)
    if is_likely and len(digits) == 10 and unix > datetime.now(UTC) + timedelta(days=366):
        spelled = spelled or _run_together(f"20{digits}")
    if _TICKS[0] <= float(digits) < _TICKS[1]:
        raise ValueError(f"it may be .NET's ticks, or Unix time for {unix:%Y-%m-%d}")
    # From 2030 on, some Unix times spell a date and an hour too.
    if is_likely and (spelled is None or unix <= datetime.now(UTC)):
        return stored
    if spelled is None:
        raise ValueError(f"it is no date, and as Unix time it is in {unix.year}")
    if is_likely:
        raise ValueError(f"it may be {spelled:%Y-%m-%d %H:%M}, or Unix time for {unix:%Y-%m-%d}")
    return validation.microseconds(spelled)


def _run_together(digits: str) -> datetime | None:
    if parts := _RUN_TOGETHER.fullmatch(digits):
        year, month, day, hour, minute, second, millisecond = map(int, parts.groups("0"))
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, millisecond * 1000, UTC)
    return None


def _parse_free_form(text: str) -> datetime:
    from dateutil import parser

    text = _NAME_BEFORE_OFFSET.sub("", _DOTTED_CLOCK.sub(r"\1:\2", text))
    # JavaScript writes "+0100 (Central European Time)". With no zone before it, an aside counts.
    if aside := re.search(r"\(([^()]*)\)$", text):
        time = _parse_free_form(text := text[: aside.start()])
        return time if time.tzinfo else _parse_free_form(f"{text} {aside[1]}")

    def reading(default: datetime = datetime(2000, 1, 1), **order: bool) -> datetime:
        return parser.parse(text, parser.parserinfo(**order), default=default, tzinfos=_zone)

    try:
        # An ambiguous time gives two results when parsed with different defaults or orders.
        time, filled = reading(), reading(datetime(2004, 3, 3))
        reordered = [] if re.match(r"\d{4}", text) else [reading(dayfirst=True)]
        if re.match(r"\d\d([-./ ])\d\d?\1\d\d?(?!\d)|\d{6}(?!\d)", text):
            reordered.append(reading(yearfirst=True))
    except _UnknownZoneError as error:
        raise ValueError(f"its zone {error} is unknown or ambiguous") from None
    except (ValueError, ArithmeticError):
        raise ValueError("it is not a time") from None
    if time.date() != filled.date():
        raise ValueError("its year, month and day are not all clear")
    if len(days := sorted({one.date() for one in (time, *reordered)})) > 1:
        raise ValueError(f"it is ambiguous, and may be {' or '.join(map(str, days))}")
    return time


def _zone(name: str | None, offset: int | None) -> int | None:
    if offset is None and name is not None:
        if name not in _ZONES:
            raise _UnknownZoneError(name)
        return _ZONES[name] * 3600
    return offset
