"""Accessors for a transcript's values, which may be missing or of any type."""

import json
import re
from collections.abc import Iterable
from typing import Any

from harkback.memory.transfer.conversations import digest
from harkback.textio.json_values import Json

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PLAIN_ID = re.compile(r"\w[\w.@-]{0,99}")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def first_of(record: Json, *names: str) -> Any:
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def label(value: object) -> str | None:
    """Return the value as one line, short enough for a title or a name."""
    # Cut at a space, since redaction would not recognise half of a secret.
    text = _BLANKS.sub(" ", string(value)).strip()
    return (text if len(text) <= 900 else text[:900].rpartition(" ")[0]) or None


def safe_id(value: object) -> str:
    """Return an id that is safe in a session's name, or an empty string if there is none."""
    if type(value) not in (str, int) or value == "":
        return ""
    return text if _PLAIN_ID.fullmatch(text := str(value)) else digest(text)


def digest_of(value: object) -> str:
    """Derive an id from a JSON value, whatever the order of its keys."""
    return digest(json.dumps(value, sort_keys=True))


def is_uuid(id: str) -> bool:
    return _UUID.search(id) is not None


def turn_id(conversation_id: str, value: object) -> str:
    """Return a turn's id. A UUID is unique as it is, and other ids get their conversation's."""
    id = safe_id(value)
    return id if is_uuid(id) else f"{conversation_id}/{id}"


def latest(times: Iterable[int | None]) -> int | None:
    return max((time for time in times if time is not None), default=None)
