"""Validators for callers' input. Each returns the value to use, or raises InvalidInputError."""

import json
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, TypeVar

from harkback.errors import InvalidInputError, shown
from harkback.storage.tables.spaces import wall_clock

MAX_TEXT_LENGTH = 10_000_000
MAX_QUERY_LENGTH = 20_000
MAX_K = 1000
MAX_NAME_LENGTH = 1000
MAX_LIST_LENGTH = 256
MAX_JSON_DEPTH = 32
MAX_JSON_LENGTH = 1_000_000
MAX_COUNT = 1_000_000_000

ROLES = ("user", "assistant", "system", "tool")

OneOrMore = str | Sequence[str] | None

Moment = datetime | date | str
"""A datetime, a date or ISO 8601 text. Without a time zone it is read as UTC."""

Duration = timedelta | str
"""A timedelta, or a whole number and a unit: `90s`, `30m`, `12h`, `30d` or `8w`."""

Expiry = Moment | Duration
"""A time, or a duration from now. A bare date means the end of that day."""

_Choice = TypeVar("_Choice", bound=str)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DURATION = re.compile(r"([0-9]{1,8})([smhdw])")
_LONGEST_DURATION = timedelta(days=365_000)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_ALREADY_STORED = ContextVar("already_stored", default=False)


def text(
    value: object, field: str = "text", limit: int = MAX_TEXT_LENGTH, *, blank: bool = False
) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"{field} is {shown(value)}. Pass a string.")
    if len(value) > limit:
        raise InvalidInputError(
            f"{field} has {len(value):,} characters. Shorten or split it: the limit is {limit:,}."
        )
    if not blank and (not value or value.isspace()):
        raise InvalidInputError(f"{field} is blank. Give it some content.")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidInputError(
            f"{field} is not valid Unicode: character {error.start} is a lone surrogate. "
            "Decode its source as UTF-8, or replace that character."
        ) from None
    return str.__str__(value)


def label(value: object, field: str) -> str:
    """Validate a short name on one line, such as a space, author, type or tag."""
    name = text(value, field, MAX_NAME_LENGTH)
    if _CONTROL.search(name):
        raise InvalidInputError(f"{field} {shown(name)} has a control character. Remove it.")
    return name


def optional_label(value: object, field: str) -> str | None:
    return None if value is None else label(value, field)


def labels(value: object, field: str) -> tuple[str, ...]:
    """Validate one label or several, dropping duplicates."""
    if value is None:
        return ()
    if isinstance(value, str):
        return (label(value, field),)
    if not isinstance(value, list | tuple | set | frozenset):
        raise InvalidInputError(f"{field} is {shown(value)}. Pass a string or a list of strings.")
    if len(value) > MAX_LIST_LENGTH:
        raise InvalidInputError(
            f"{field} has {len(value):,} items. Give at most {MAX_LIST_LENGTH}."
        )
    names = [label(item, field) for item in value]
    return tuple(sorted(names) if isinstance(value, set | frozenset) else dict.fromkeys(names))


def session_name(value: object, field: str = "session") -> str:
    name = label(value, field)
    if any(segment.strip() in ("", ".", "..") for segment in name.split("/")):
        raise InvalidInputError(
            f"{field} {shown(name)} has a blank, '.' or '..' segment. "
            "Use names joined by single slashes, such as 'alice/trip'."
        )
    return name


def file_path(value: object, field: str = "path") -> str:
    """Validate a path in a scratchpad. A leading or trailing slash makes no difference."""
    path = label(value, field).removeprefix("/").removesuffix("/")
    if any(segment.strip() in ("", ".", "..") for segment in path.split("/")):
        raise InvalidInputError(
            f"{field} {shown(value)} has a blank, '.' or '..' segment. "
            "Use names joined by single slashes, such as 'notes/plan.md'."
        )
    return path


def prefixes(value: object) -> tuple[str, ...]:
    """Validate prefixes. None is the whole space; "" is refused, as it may be an unset variable."""
    names = labels(value, "prefix")
    if value is not None and not names:
        raise InvalidInputError("prefix is an empty list. Leave it out to cover every session.")
    return tuple(sorted({session_name(name.removesuffix("/") or name, "prefix") for name in names}))


def covers(prefix: str, session: str) -> bool:
    """Return whether a session is the prefix itself or lies under it."""
    return session == prefix or session.startswith(f"{prefix}/")


def choice(value: object, field: str, allowed: Collection[_Choice]) -> _Choice:
    for option in allowed:
        if isinstance(value, str) and value == option:
            return option
    raise InvalidInputError(f"{field} is {shown(value)}. Use one of: {', '.join(allowed)}.")


def whole_number(value: Any, field: str, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not lowest <= value <= highest:
        raise InvalidInputError(
            f"{field} is {shown(value)}. Use a whole number from {lowest:,} to {highest:,}."
        )
    return int(value)


def count(value: object, field: str, lowest: int = 0) -> int:
    return whole_number(value, field, lowest, MAX_COUNT)


def optional_count(value: object, field: str, lowest: int = 0) -> int | None:
    return None if value is None else count(value, field, lowest)


def page(limit: object, offset: object) -> tuple[int, int]:
    """Validate `limit` and `offset`. A `limit` of None means no limit."""
    return MAX_COUNT if limit is None else count(limit, "limit"), count(offset, "offset")


def flag(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInputError(f"{field} is {shown(value)}. Use True or False.")
    return value


def items(value: object, field: str, limit: int = MAX_COUNT) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise InvalidInputError(f"{field} is {shown(value)}. Pass a list.")
    if len(value) > limit:
        raise InvalidInputError(f"{field} has {len(value):,} items. Give at most {limit:,}.")
    return list(value)


def path(value: object, field: str) -> Path:
    """Validate a path on disk, and make it absolute."""
    name = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise InvalidInputError(f"{field} is {shown(name)}. Give a path.")
    return Path(os.path.expanduser(text(name, field))).absolute()


def known_fields(value: object, what: str, known: Collection[str]) -> Mapping[str, Any]:
    """Reject unknown fields, so that a misspelt one is not silently dropped."""
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"{what} is {shown(value)}. Pass a dictionary.")
    if unknown := [name for name in value if name not in known]:
        raise InvalidInputError(
            f"{what} has no field {shown(unknown[0])}. Use: {', '.join(known) or 'none'}."
        )
    return value


def require_known(arguments: Mapping[str, object], known: Collection[str]) -> None:
    """Reject unknown keyword arguments, so that a misspelt filter cannot widen a search."""
    if unknown := [name for name in arguments if name not in known]:
        raise InvalidInputError(f"There is no argument {unknown[0]!r}. Use: {', '.join(known)}.")


def duration(value: object, field: str) -> int:
    """Validate a duration, and return it in microseconds."""
    length = value
    if isinstance(value, str) and (match := _DURATION.fullmatch(value.strip())):
        length = timedelta(**{_UNITS[match[2]]: int(match[1])})
    if not isinstance(length, timedelta) or not timedelta(0) < length <= _LONGEST_DURATION:
        raise InvalidInputError(
            f"{field} is {shown(value)}. Give a positive timedelta of up to 1,000 years, or text "
            "such as '90s', '30m', '12h', '30d' or '8w'."
        )
    return length // _MICROSECOND


def moment(value: object, field: str, *, end_of_day: bool = False) -> datetime:
    """Return an aware datetime. A bare date means that day's first moment, or its last."""
    try:
        parsed = _parse_moment(value) if isinstance(value, str) else value
        if isinstance(parsed, date):
            if not isinstance(parsed, datetime):
                parsed = datetime.combine(parsed, time.max if end_of_day else time.min)
            aware = parsed.replace(tzinfo=UTC) if parsed.utcoffset() is None else parsed
            aware.astimezone(UTC)  # Overflows within hours of the years 1 and 9999.
            return aware
    except (ValueError, OverflowError):
        pass
    raise InvalidInputError(
        f"{field} is {shown(value)}, which is not a time. "
        "Give a datetime, a date or ISO 8601 text such as '2025-03-14T09:30:00Z'."
    )


def _parse_moment(value: str) -> date:
    value = value.strip()
    return (
        date.fromisoformat(value)
        if len(value) <= len("2025-03-14")
        else datetime.fromisoformat(value)
    )


def stored_time(value: object, field: str, *, end_of_day: bool = False) -> int | None:
    """Validate a time, and return it as microseconds since 1970."""
    if value is None:
        return None
    return microseconds(moment(value, field, end_of_day=end_of_day))


def expiry(value: object, field: str = "expires_at") -> int | None:
    """Validate a time or a duration from now, and return the time as microseconds since 1970."""
    if isinstance(value, timedelta) or (
        isinstance(value, str) and _DURATION.fullmatch(value.strip())
    ):
        return wall_clock() + duration(value, field)
    try:
        return stored_time(value, field, end_of_day=True)
    except InvalidInputError as error:
        raise InvalidInputError(
            f"{error} Or give a duration: a timedelta, or text such as '12h' or '30d'."
        ) from None


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_stored_time(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def optional_time(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else from_stored_time(microseconds)


def json_object(value: object, field: str = "metadata") -> dict[str, Any]:
    """Return a copy of a JSON object as it will read back: tuples become lists."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"{field} is {shown(value)}. Pass a dictionary.")
    copy: dict[str, Any] = json_value(value, field)
    return copy


def json_value(value: object, field: str, limit: int = MAX_JSON_LENGTH) -> Any:
    """Return a copy of a JSON value that is at most `limit` characters long as compact JSON."""
    room, exact = limit, not _ALREADY_STORED.get()

    def count_in(length: int, depth: int) -> None:
        nonlocal room
        # Counted on the way, so that a huge or self-referring value is refused early.
        room -= length
        if depth > MAX_JSON_DEPTH or room < 0:
            raise InvalidInputError(
                f"{field} is nested more than {MAX_JSON_DEPTH} deep, or is over {limit:,} "
                "characters as JSON. Flatten it, or move the bulk into the text."
            )

    def plain(item: object, depth: int) -> Any:
        if isinstance(item, str):
            count_in(len(item) + 2, depth)
            count_in(escaped_length(item) - len(item) if exact else 0, depth)
            return text(item, f"A string in {field}", blank=True)
        if isinstance(item, list | tuple):
            count_in(max(len(item), 1) + 1 if exact else 1, depth)  # Brackets and commas.
            return [plain(member, depth + 1) for member in item]
        if isinstance(item, Mapping):
            count_in(max(2 * len(item), 1) + 1 if exact else 1, depth)  # Colons too.
            if not all(isinstance(key, str) for key in item):
                raise InvalidInputError(f"{field} has a key that is not a string. Convert it.")
            return {plain(key, depth): plain(member, depth + 1) for key, member in item.items()}
        if item is None or (isinstance(item, int | float) and _is_json_number(item)):
            copy = item if type(item) in (int, bool, float) else json.loads(json.dumps(item))
            count_in(len(repr(copy)) if exact else 1, depth)  # `None` is as long as `null`.
            return copy
        raise InvalidInputError(
            f"{field} holds a value ({shown(item)}) that JSON cannot. Use strings, finite "
            "numbers, booleans, None, lists and dictionaries."
        )

    return plain(value, 0)


def escaped_length(string: str) -> int:
    """Return the length of a string as stored in JSON, without its quotes."""
    return len(json.encoder.encode_basestring(string)) - 2


@contextmanager
def already_stored() -> Iterator[None]:
    """Leave digits, escapes and punctuation out of the size of JSON values.

    Earlier releases did not count them, so a store or an export can hold values over the limit.
    """
    token = _ALREADY_STORED.set(True)
    try:
        yield
    finally:
        _ALREADY_STORED.reset(token)


def _is_json_number(number: float) -> bool:
    return number.bit_length() < 1024 if isinstance(number, int) else math.isfinite(number)
