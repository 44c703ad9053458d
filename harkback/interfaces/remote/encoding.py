"""Turn a call's arguments into the JSON of its request. What a Store refuses stays refused."""

import json
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

from harkback import Ranking
from harkback.core import rows, validation
from harkback.core.where.syntax import parse_where
from harkback.errors import InvalidInputError, shown

_TIMES = ("at", "as_of", "since", "until", "now", "before", "expires_at", "if_stored_at")
_DURATIONS = ("older_than", "expires_at")
_SECONDS_IN_TEXT = 10**8  # A duration's text has at most eight digits.


def encoded(arguments: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return {name: _argument(name, value) for name, value in arguments.items()}
    except RecursionError:
        raise InvalidInputError("An argument is nested too deeply. Flatten it.") from None


def messages(given: object, *, imported: bool = False, name: str = "messages") -> list[Any]:
    """Validate messages, and return them as the arguments of `add`, so that no image is sent."""
    known = rows.IMPORTED_FIELDS if imported else rows.MESSAGE_FIELDS
    return rows.plain_messages(given, known, name)


def as_jsonl(lines: Iterable[object]) -> str:
    return "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines)


def _argument(name: str, value: Any) -> Any:
    if name in _TIMES and isinstance(value, date):
        return value.isoformat()
    if name in _DURATIONS and isinstance(value, timedelta):
        seconds = math.ceil(validation.duration(value, name) / 1e6)
        return f"{seconds}s" if seconds < _SECONDS_IN_TEXT else f"{math.ceil(seconds / 3600)}h"
    if isinstance(value, Ranking):
        return asdict(value)
    if isinstance(value, set | frozenset) and name != "result":  # That one is stored as JSON.
        return _json(name, list(value))
    if name in ("messages", "memories", "recent") and _is_list(value):
        return [encoded(each) if isinstance(each, Mapping) else _json(name, each) for each in value]
    if name == "tool_calls" and _is_list(value):
        value = [each.model_dump() if hasattr(each, "model_dump") else each for each in value]
    if isinstance(value, numbers.Real) and not isinstance(value, int | float):  # NumPy's.
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if name == "where" and isinstance(value, Mapping) and value:
        return json.loads(parse_where(value).text)  # A set for `$in` becomes a list.
    return _json(name, value)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _json(name: str, value: object) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_json(name, member) for member in value]
    if not isinstance(value, Mapping):
        raise InvalidInputError(
            f"{name} holds a value ({shown(value)}) that JSON cannot. Use strings, numbers, "
            "booleans, None, lists and dictionaries."
        )
    if not all(isinstance(key, str) for key in value):  # `json` would make text of it.
        raise InvalidInputError(f"{name} has a key that is not a string. Convert it.")
    return {key: _json(name, member) for key, member in value.items()}
