"""Parse times in the formats that other tools write."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from harkback.core import validation
from harkback.errors import InvalidInputError

_NUMBER = re.compile(r"\d{1,19}(?:\.\d+)?")
_MAX_SECONDS = 10**11  # The year 5138, or March 1973 in milliseconds.
# Outside these years, a number is likelier a count, a spreadsheet's day or a date without signs.
_UNIX_YEARS = range(1980, 2200)
_RUN_TOGETHER = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:(\d\d)(?:(\d\d)(?:(\d\d)(\d{3})?)?)?)?")
# As in files' names. ISO 8601 would read the minutes as a zone, or as a fraction.
_CLOCK_WITHOUT_COLONS = re.compile(r"\A(\d{4}-\d\d-\d\d)\D(\d\d)([-.])(\d\d)(?:\3(\d\d))?(?=Z?\Z)")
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
    if clock := _CLOCK_WITHOUT_COLONS.match(value):
        value = f"{clock[1]}T{clock[2]}:{clock[4]}:{clock[5] or '00'}"
    try:
        return validation.stored_time(value, "time")
    except InvalidInputError:
        return validation.stored_time(_parse_free_form(value), "time")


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
    spelled = _run_together(str(number).removesuffix(".0"))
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

    # JavaScript writes "GMT+0100 (Central European Time)", whose sign dateutil would invert.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\([^)]*\)$", "", text[:100])

    def reading(default: datetime = datetime(2000, 1, 1), **order: bool) -> datetime:
        return parser.parse(text, parser.parserinfo(**order), default=default, tzinfos=_zone)

    try:
        # An ambiguous time gives two results when parsed with different defaults or orders.
        time, filled = reading(), reading(datetime(2004, 3, 3))
        reordered = [] if re.match(r"\d{4}", text) else [reading(dayfirst=True)]
        if re.match(r"\d\d-\d\d-\d\d\b|\d{6}\b", text):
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
