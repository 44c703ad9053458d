"""Parse times in the formats that other tools write."""

import re
from datetime import datetime

from harkback.core import validation
from harkback.errors import InvalidInputError

_NUMBER = re.compile(r"\d{9,19}(?:\.\d+)?")
_MAX_SECONDS = 10**11  # The year 5138, or March 1973 in milliseconds.
_ZONES = {"UT": 0, "EST": -5, "EDT": -4, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}


def stored_time(value: object) -> int | None:
    """Return microseconds since 1970, assuming UTC. Raise ValueError for an ambiguous time."""
    if isinstance(value, str) and _NUMBER.fullmatch(value := value.strip()):
        value = float(value)
    if value is None or value in ("", 0):
        return None
    if isinstance(value, str):
        try:
            return validation.stored_time(value, "time")
        except InvalidInputError:
            return validation.stored_time(_parse_free_form(value), "time")
    if type(value) in (int, float) and isinstance(value, int | float) and 0 < value < 10**20:
        # Seconds, milliseconds, microseconds or nanoseconds: the magnitude says which.
        unit = next(10**power for power in (0, 3, 6, 9) if value < _MAX_SECONDS * 10**power)
        return round(value * (10**6 / unit))
    raise ValueError("it is not a time")


def _parse_free_form(text: str) -> datetime:
    from dateutil import parser

    # JavaScript writes "GMT+0100 (Central European Time)", whose sign dateutil would invert.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\([^)]*\)$", "", text[:100])
    day_first = not re.match(r"\d{4}", text)
    try:
        # An ambiguous time gives two results when parsed with different defaults and day order.
        one = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
        other = parser.parse(text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=day_first)
    except (ValueError, ArithmeticError):
        raise ValueError("it is not a time") from None
    if one != other:
        raise ValueError("its year, month and day are not all clear")
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if offset is None and name is not None:
        if name not in _ZONES:
            raise ValueError(name)
        return _ZONES[name] * 3600
    return offset
