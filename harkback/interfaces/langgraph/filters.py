"""LangGraph's filters on an item's value."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from harkback.core import validation
from harkback.errors import InvalidInputError, shown

Predicate = Callable[[Any], bool]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def value_predicate(filter: Mapping[str, Any]) -> Predicate:
    """Return a function that tests an item's value against a filter.

    Only the fields that the filter names are compared, and a missing field counts as None.
    """
    tests = {name: _predicate(wanted) for name, wanted in filter.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    )


def _predicate(wanted: Any) -> Predicate:
    if isinstance(wanted, Mapping):
        if not any(str(name).startswith("$") for name in wanted):
            return value_predicate(wanted)
        comparisons = [_comparison(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in comparisons)
    if isinstance(wanted, list | tuple):
        tests = [_predicate(member) for member in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(test(member) for test, member in zip(tests, value, strict=True))
        )
    return lambda value: bool(value == wanted)


def _comparison(name: str, operand: Any) -> Predicate:
    name = validation.choice(name, "A filter's operator", ("$eq", "$ne", *_ORDERINGS))
    operand = validation.json_value(operand, "filter")
    if name not in _ORDERINGS:
        return lambda value: bool(value == operand) == (name == "$eq")
    if not isinstance(operand, int | float | str):
        raise InvalidInputError(f"{name} is given {shown(operand)}. Give a number or text.")
    is_ordered = _ORDERINGS[name]

    def test(value: Any) -> bool:
        """Compare as numbers if both can be, and otherwise as text, which suits ISO dates."""
        try:
            return bool(is_ordered(float(value), float(operand)))
        except (TypeError, ValueError):
            both_text = isinstance(value, str) and isinstance(operand, str)
            return both_text and bool(is_ordered(value, operand))

    return test
