"""Read a parsed JSON value as an object or an array of objects. Any other value reads as empty."""

from typing import Any

Json = dict[str, Any]


def obj(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
