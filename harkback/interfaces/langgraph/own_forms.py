"""The filters that LangGraph's own stores take, with the meaning that they have there.

Equality is Python's and is with the whole field, a dictionary compares only the fields that it
names, and an ordering reads "10" as a number. `where` cannot say that, so it only narrows.
"""

import math
import operator
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from harkback.core.filters import has_operator

Query = dict[str, Any]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def is_own_form(wanted: object) -> bool:
    if isinstance(wanted, list | tuple):
        return all(map(is_own_form, wanted))
    if not isinstance(wanted, Mapping):
        return True
    if not has_operator(wanted):
        return all(map(is_own_form, wanted.values()))
    return all(
        name in ("$eq", "$ne") or (name in _ORDERINGS and isinstance(operand, int | float | str))
        for name, operand in wanted.items()
    )


def matches(value: Any, wanted: Any) -> bool:
    if has_operator(wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    if isinstance(wanted, Mapping):
        return has_fields(value, wanted)
    if isinstance(wanted, list | tuple):
        is_as_long = isinstance(value, list) and len(value) == len(wanted)
        return is_as_long and all(map(matches, value, wanted))
    return bool(value == wanted)


def has_fields(value: Any, fields: Mapping[str, Any]) -> bool:
    """A missing field counts as None."""
    return isinstance(value, dict) and all(matches(value.get(n), w) for n, w in fields.items())


def implied(path: str, wanted: Any) -> Iterator[Query]:
    """Yield `where` filters that hold for every field that `matches`, and for few others."""
    if has_operator(wanted):
        for name, operand in wanted.items():
            if not isinstance(operand, dict | list):
                yield _implied_by(path, name, operand)
    elif isinstance(wanted, Mapping):
        for name, member in wanted.items():
            if "." not in name:
                yield from implied(f"{path}.{name}", member)
    elif isinstance(wanted, list | tuple):
        for index, member in enumerate(wanted):
            if isinstance(member, str | int | float):
                yield _implied_by(f"{path}.{index}", "$eq", member)
    else:
        yield _implied_by(path, "$eq", wanted)


def _implied_by(path: str, name: str, operand: Any) -> Query:
    if name == "$eq":
        return {path: {"$in": [int(operand), bool(operand)] if operand in (0, 1) else [operand]}}
    if name == "$ne":  # A list that holds the value is not equal to it.
        return {"$or": [{path: {name: operand}}, {f"{path}.0": {"$exists": True}}]}
    if (number := _number(operand)) is None:
        return {path: {name: operand}}
    text_or_flag = [{path: {"$gte": ""}}, {path: {"$in": [True, False]}}]
    return {"$or": [{path: {name: number}}, *text_or_flag]}


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name not in _ORDERINGS:
        return bool(value == operand) == (name == "$eq")
    left, right = _number(value), _number(operand)
    if left is not None and right is not None:
        return bool(_ORDERINGS[name](left, right))
    # Otherwise as text, which suits ISO dates.
    return isinstance(value, str) and isinstance(operand, str) and _ORDERINGS[name](value, operand)


def _number(value: object) -> float | None:
    """Read a number, keeping a large integer exact."""
    if isinstance(value, str | bool):
        with suppress(ValueError):
            return int(value)
        with suppress(ValueError):
            return None if math.isnan(number := float(value)) else number
    return value if isinstance(value, int | float) else None
