"""Notice a `metadata` filter that was meant as a `where`, to explain an empty result."""

from collections.abc import Mapping
from typing import Any

from harkback.core.where.syntax import has_operator
from harkback.errors import shown


def mistake_notes(metadata: Mapping[str, Any]) -> list[str]:
    """Return a note on the first key that looks mistaken, if there is one."""
    for key, value in metadata.items():
        if mistake := _mistake(key, value):
            taken_as, example = mistake
            return [
                f"`metadata` matches top-level keys and whole values exactly, so {taken_as}. "
                f"Use `where` instead, as in {example}."
            ]
    return []


def _mistake(key: str, value: object) -> tuple[str, str] | None:
    if key.startswith("$"):
        return f"{shown(key)} is not an operator there", '{"$or": [{"size": 1}, {"size": 2}]}'
    if has_operator(value):
        return f"{shown(key)} cannot take an operator", '{"price": {"$gte": 100}}'
    if isinstance(value, list):
        return f"{shown(key)} must be that very list", '{"colour": {"$in": ["red", "blue"]}}'
    if "." in key:
        return f"{shown(key)} is one key, and not a path", '{"geo.country": "PT"}'
    if isinstance(value, dict):
        return f"{shown(key)} must be that very object", '{"geo.altitude": {"$gte": 100}}'
    return None
