"""Validate a `where` filter, and parse it into conditions."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from harkback.core import validation
from harkback.core.where.conditions import All, Condition, Either, Not, OnField, Where
from harkback.core.where.fields import MISSING, Field, key_of
from harkback.errors import InvalidInputError, shown
from harkback.storage.tables.records import to_json

MAX_DEPTH = 16
MAX_CONDITIONS = 256
MAX_VALUES = 10_000

_ORDERINGS = ("$gt", "$gte", "$lt", "$lte")
_ON_FIELDS = ("$eq", "$ne", *_ORDERINGS, "$in", "$nin", "$exists", "$contains", "$not")
_ON_FILTERS = ("$and", "$or", "$not")
OPERATORS = tuple(dict.fromkeys([*_ON_FIELDS, *_ON_FILTERS]))
# As mem0 and Qdrant spell their operators. Taken as fields, these would silently match nothing.
_BARE_ON_FIELDS = {name[1:]: name for name in _ON_FIELDS} | {"icontains": "$contains"}
_BARE_ON_FILTERS = ("AND", "OR", "NOT", "and", "or", "not")
_EXAMPLE = '{"price": {"$gte": 100}}'


def parse_where(given: object, name: str = "where") -> Where:
    """Parse a filter, which is called `name` in errors."""
    parser = _Parser(name)
    condition, copy = parser.filter(given, 0)
    if len(text := to_json(copy)) > validation.MAX_JSON_LENGTH:
        raise parser.too_long()
    return Where(text, condition, frozenset(parser.paths), parser.empty_operator)


def has_operator(value: object) -> bool:
    return isinstance(value, Mapping) and any(str(key).startswith("$") for key in value)


def bare_operator(path: str, value: object) -> str | None:
    """Return advice if a field and its value look like an operator that lacks its `$`."""
    if path in _BARE_ON_FILTERS and _is_list_of_filters(value):
        return f"has {path} for a list of filters. Write ${path.lower()}."
    if isinstance(value, Mapping) and value and all(key in _BARE_ON_FIELDS for key in value):
        bare = next(iter(value))
        return (
            f"has {shown(bare)} for {shown(path)}. Write {_BARE_ON_FIELDS[bare]}, or use $eq to "
            "match exactly this value."
        )
    return None


class _Parser:
    """Each step returns a condition, and a copy of what it read as plain JSON."""

    def __init__(self, name: str) -> None:
        self.paths: set[str] = set()
        self.empty_operator: str | None = None
        self._name = name
        self._conditions = self._values = self._length = 0

    def filter(self, given: object, depth: int) -> tuple[Condition, Any]:
        if not isinstance(given, Mapping) or not given:
            is_empty = isinstance(given, Mapping)
            problem = "an empty filter" if is_empty else f"a filter that is {shown(given)}"
            raise self._error(f"has {problem}. Give a dictionary such as {_EXAMPLE}.")
        parts, copy = [], {}
        for key, value in given.items():
            key = validation.text(key, f"A key of {self._name}", blank=True)
            read = self._logical if key.startswith("$") else self._field
            part, copy[key] = read(key, value, depth)
            parts.append(part)
        return All(parts), copy

    def too_long(self) -> InvalidInputError:
        limit = validation.MAX_JSON_LENGTH
        return self._error(f"is over {limit:,} characters as JSON. Shorten its values.")

    def _logical(self, operator: str, given: object, depth: int) -> tuple[Condition, Any]:
        if operator in _ON_FIELDS and operator not in _ON_FILTERS:
            raise self._error(
                f"has {operator} with no field. Write {{FIELD: {{{operator}: ...}}}}."
            )
        if operator not in _ON_FILTERS:
            raise self._unknown(operator)
        if operator == "$not":
            part, copy = self.filter(given, self._deeper(depth))
            return Not(part), copy
        if not isinstance(given, list | tuple) or not given:
            raise self._error(
                f"gives {operator} {shown(given)}. Give a list of one or more filters."
            )
        parts, copies = zip(
            *(self.filter(each, self._deeper(depth)) for each in given), strict=True
        )
        return All(parts) if operator == "$and" else Either(parts), copies

    def _field(self, path: str, given: Any, depth: int) -> tuple[Condition, Any]:
        if len(path) > validation.MAX_NAME_LENGTH or path.count(".") >= validation.MAX_JSON_DEPTH:
            raise self._error(
                f"has the path {shown(path)}. Use at most {validation.MAX_NAME_LENGTH:,} "
                f"characters, in {validation.MAX_JSON_DEPTH} parts."
            )
        self.paths.add(path)
        if advice := bare_operator(path, given):
            raise self._error(advice)
        if not has_operator(given):
            part, copy = self._comparison(path, "$eq", given, depth)
            return part, self._literal(path, copy)
        parts, copy = [], {}
        for operator, operand in given.items():
            part, copy[operator] = self._comparison(path, operator, operand, depth)
            parts.append(part)
        return All(parts), copy

    def _comparison(
        self, path: str, operator: object, given: object, depth: int
    ) -> tuple[Condition, Any]:
        if operator not in _ON_FIELDS:
            raise self._unknown(operator, path)

        def wrong(remedy: str) -> InvalidInputError:
            return self._error(f"gives {operator} {shown(given)} for {shown(path)}. {remedy}")

        if operator == "$not":
            if not has_operator(given):
                raise wrong("Give it operators, such as {'$gt': 5}, or use $ne.")
            part, copy = self._field(path, given, self._deeper(depth))
            return Not(part), copy
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise self._error(
                f"has over {MAX_CONDITIONS} conditions. List a field's values in $in."
            )
        if operator in ("$in", "$nin"):
            if not isinstance(given, list | tuple | set | frozenset):
                raise wrong("Give a list.")
            operand: Any = [self._literal(path, self._value(each)) for each in given]
        else:
            operand = self._value(given)
        if operator in _ORDERINGS and type(operand) not in (int, float, str):
            raise wrong("Give a number or a string.")
        if operator == "$exists" and not isinstance(operand, bool):
            raise wrong("Use True or False.")
        if (operator, operand) in (("$in", []), ("$nin", []), ("$contains", "")):
            self.empty_operator = str(operator)
        return _condition(path, str(operator), operand), operand

    def _value(self, given: object) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise self._error(f"has over {MAX_VALUES:,} values. Split it among several calls.")
        if isinstance(given, float) and math.isinf(given):  # An open end of a range.
            return float(given)
        value = validation.json_value(given, self._name)
        self._length += len(to_json(value))
        if self._length > validation.MAX_JSON_LENGTH:
            raise self.too_long()
        return value

    def _literal(self, path: str, value: Any) -> Any:
        if operator := _inner_operator(value):
            raise self._error(
                f"has {shown(operator)} inside the value for {shown(path)}. Name a nested field by "
                "a dotted path, such as 'geo.country', or use $eq to match exactly this value."
            )
        return value

    def _deeper(self, depth: int) -> int:
        if depth == MAX_DEPTH:
            raise self._error(f"nests $and, $or and $not more than {MAX_DEPTH} deep. Flatten it.")
        return depth + 1

    def _unknown(self, operator: object, path: str | None = None) -> InvalidInputError:
        if operator in _ON_FILTERS:
            return self._error(f"has {operator} inside {shown(path)}. Put it around whole filters.")
        if not str(operator).startswith("$"):
            return self._error(
                f"has {shown(operator)} among the operators for {shown(path)}. "
                "Name a nested field by a dotted path, such as 'geo.country'."
            )
        known = ", ".join(OPERATORS)
        return self._error(f"has the unknown operator {shown(operator)}. Use: {known}.")

    def _error(self, problem: str) -> InvalidInputError:
        return InvalidInputError(f"{self._name} {problem}")


def _condition(path: str, operator: str, operand: Any) -> Condition:
    match operator:
        case "$eq":
            return _condition(path, "$in", [operand])
        case "$ne":
            return Not(_condition(path, "$in", [operand]))
        case "$nin":
            return Not(_condition(path, "$in", operand))
        case "$in":
            keys = {*map(key_of, operand), *[MISSING] * (None in operand)}
            return OnField(path, partial(Field.equal_to_any, keys=keys), operand)
        case "$exists":
            return OnField(path, Field.present) if operand else Not(OnField(path, Field.present))
        case "$contains":
            return OnField(path, partial(Field.containing, key=key_of(operand)))
        case _:
            above, inclusive = operator.startswith("$gt"), operator.endswith("e")
            test = partial(Field.beyond, bound=operand, above=above, inclusive=inclusive)
            return OnField(path, test)


def _is_list_of_filters(value: object) -> bool:
    return isinstance(value, list | tuple) and any(isinstance(each, Mapping) for each in value)


def _inner_operator(value: object) -> str | None:
    """Return the first key in a value that starts with `$`, and was surely meant as an operator."""
    if isinstance(value, dict):
        found = (key if key.startswith("$") else _inner_operator(v) for key, v in value.items())
        return next(filter(None, found), None)
    return next(filter(None, map(_inner_operator, value)), None) if type(value) is list else None
