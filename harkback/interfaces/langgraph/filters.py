"""Translate a filter on items' values into `where`.

The language is that of `recall`. For the forms that LangGraph's own stores have, their meaning is
spelt out in it: equality with the whole field, nested dictionaries, and numbers written as text.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from harkback import Record
from harkback.core import validation
from harkback.core.filters import ORDERINGS, has_operator, parse_where
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.langgraph import items

Query = dict[str, Any]

# An item is tested with a copy of its value under this key, where "10" and True are numbers.
_AS_NUMBERS = "langgraph:numbers"
_MOST_SPELLINGS = 64


class ItemFilter:
    """`where` narrows a search before ranking, and `passing` settles what it had to let through."""

    def __init__(self, filter: object) -> None:
        if not isinstance(filter, Mapping | None):
            raise InvalidInputError(f"filter is {shown(filter)}. Pass a dictionary.")
        try:
            clauses = [_Clause(name, wanted) for name, wanted in (filter or {}).items()]
        except RecursionError:
            raise InvalidInputError("filter is nested too deep. Flatten it.") from None
        self.where = _all([each.for_store() for each in clauses]) if clauses else None
        self._exact = parse_where(_all([c.exact for c in clauses]), "filter") if clauses else None

    def passing(self, records: Sequence[Record]) -> list[Record]:
        if self._exact is None:
            return list(records)
        values = [
            {**value, _AS_NUMBERS: _as_numbers(value)} for value in map(items.value_of, records)
        ]
        return list(itertools.compress(records, self._exact.passing(values)))


class _Clause:
    """One key of a filter. What is malformed is passed on as it is, for the parser to refuse."""

    def __init__(self, name: object, wanted: object) -> None:
        self._doubtful: list[Query] = []
        """Filters for the records whose metadata does not tell whether they pass."""
        self.exact = self._filter({name: wanted})

    def for_store(self) -> Query:
        doubtful = {repr(each): each for each in self._doubtful}.values()
        return {"$or": [self.exact, *doubtful]} if doubtful else self.exact

    def _filter(self, filter: Any) -> Any:
        if not isinstance(filter, Mapping) or not filter:
            return filter
        parts = []
        for name, wanted in filter.items():
            if name in ("$and", "$or") and isinstance(wanted, list | tuple):
                parts.append({name: [self._filter(each) for each in wanted]})
            elif name == "$not":
                parts.append({name: self._filter(wanted)})
            elif not isinstance(name, str) or name.startswith("$"):
                parts.append({name: wanted})
            else:
                self._doubtful += items.kept_outside_metadata(name.partition(".")[0])
                parts.append(self._field(name, wanted))
        return _all(parts)

    def _field(self, path: str, wanted: Any) -> Query:
        if has_operator(wanted):
            return _all([self._comparison(path, *pair) for pair in wanted.items()])
        if isinstance(wanted, Mapping):  # Only the fields that it names are compared.
            names = (validation.text(name, "A key of filter", blank=True) for name in wanted)
            members = [self._field(f"{path}.{name}", wanted[name]) for name in names]
            return _all([_is_object(path), *members])
        if isinstance(wanted, list | tuple) and any(isinstance(m, Mapping) for m in wanted):
            members = [self._field(f"{path}.{index}", each) for index, each in enumerate(wanted)]
            last, beyond = f"{path}.{len(wanted) - 1}", f"{path}.{len(wanted)}"
            return _all([{last: {"$exists": True}, beyond: {"$exists": False}}, *members])
        return _equals(path, wanted)

    def _comparison(self, path: str, operator: object, operand: Any) -> Query:
        if operator == "$eq":
            return _equals(path, operand)
        if operator == "$ne":
            return {"$not": _equals(path, operand)}
        if operator == "$not" and has_operator(operand):
            return {"$not": self._field(path, operand)}
        if operator in ORDERINGS and isinstance(number := _as_numbers(operand), int | float):
            self._doubtful += [{path: {"$gte": ""}}, {path: {"$in": [True, False]}}]
            copy = f"{_AS_NUMBERS}.{path}"
            as_text = [{copy: {operator: operand}}] if isinstance(operand, str) else []
            return {"$or": [{path: {operator: number}}, {copy: {operator: number}}, *as_text]}
        return {path: {operator: operand}}


def _all(parts: list[Query]) -> Query:
    return parts[0] if len(parts) == 1 else {"$and": parts}


def _equals(path: str, value: object) -> Query:
    """Match the whole field, and not an element of a list."""
    spellings = list(itertools.islice(_spellings(value), _MOST_SPELLINGS))
    if isinstance(value, Mapping | list | tuple):
        others = [{path: {"$in": spellings[1:]}}] if spellings[1:] else []
        return {"$or": [{path: {"$eq": value}}, *others], path: {"$not": {"$contains": value}}}
    return {path: {"$in": spellings}, f"{path}.0": {"$exists": False}}


def _spellings(value: Any) -> Iterator[Any]:
    """Yield the value, and then the others that Python holds equal, with True for 1."""
    if isinstance(value, Mapping):
        yield from (dict(zip(value, m, strict=True)) for m in _spellings([*value.values()]))
    elif isinstance(value, list | tuple):
        members = (itertools.islice(_spellings(member), _MOST_SPELLINGS) for member in value)
        yield from itertools.product(*members)
    elif isinstance(value, int | float) and value in (0, 1):
        yield from (value, int(value) if isinstance(value, bool) else bool(value))
    else:
        yield value


def _is_object(path: str) -> Query:
    is_ordered = [{path: bound} for bound in ({"$gte": ""}, {"$gte": 0}, {"$lt": 0})]
    return {path: {"$nin": [None, True, False, []]}, "$not": {"$or": is_ordered}}


def _as_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_numbers(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_as_numbers(member) for member in value]
    if isinstance(value, str | bool):
        for read in (int, float):
            with suppress(ValueError, OverflowError):
                if not math.isnan(number := read(value)):
                    return number
    return value
