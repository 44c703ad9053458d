"""A filter on items' values: LangGraph's own forms, and the rest of the language of `where`."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harkback import Record
from harkback.core import validation
from harkback.core.filters import OPERATORS, bare_operator, has_operator, parse_where
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.langgraph import items, own_forms
from harkback.interfaces.langgraph.own_forms import Query

# LangGraph sets no limit on a filter's size, and `where` does.
_MOST_IMPLIED = 16


class ItemFilter:
    """`where` narrows a search before ranking, and `passing` settles what it had to let through."""

    def __init__(self, filter: object) -> None:
        if not isinstance(filter, Mapping | None):
            raise InvalidInputError(f"filter is {shown(filter)}. Pass a dictionary.")
        try:
            own = {n: wanted for n, wanted in (filter or {}).items() if _is_langgraphs(n, wanted)}
            self._own = _plain(own)
            others = [*_clauses({n: w for n, w in (filter or {}).items() if n not in own})]
        except RecursionError:
            raise InvalidInputError("filter is nested too deep. Flatten it.") from None
        self._others = parse_where({"$and": others}, "filter") if others else None
        fields = ((name, wanted) for name, wanted in self._own.items() if name[:1] != "$")
        implied = itertools.chain.from_iterable(itertools.starmap(own_forms.implied, fields))
        narrowing = [*others, *itertools.islice(implied, _MOST_IMPLIED)]
        self.where = {"$and": [*map(_on_metadata, narrowing)]} if narrowing else None

    def passing(self, records: Sequence[Record]) -> list[Record]:
        values = [items.value_of(record) for record in records]
        passes = self._others.passing(values) if self._others else itertools.repeat(True)
        return [
            record
            for record, value, is_passed in zip(records, values, passes, strict=False)
            if is_passed and own_forms.has_fields(value, self._own)
        ]


def likely_mistakes(filter: object) -> Iterator[str]:
    """Advise on operators without their `$`. `where` refuses those, but here they may be fields."""
    if isinstance(filter, list | tuple):
        for member in filter:
            yield from likely_mistakes(member)
    elif isinstance(filter, Mapping):
        for name, wanted in filter.items():
            if name in ("$eq", "$ne", "$in", "$nin", "$contains"):  # These take values.
                continue
            advice = bare_operator(name, wanted)
            yield from [advice] if advice else likely_mistakes(wanted)


def _is_langgraphs(name: object, wanted: object) -> bool:
    if not isinstance(name, str) or "." in name:
        return False
    if name.startswith("$"):  # A field such as `$ref`, unless it is plainly meant as an operator.
        return name not in OPERATORS and isinstance(wanted, str | int | float)
    return own_forms.is_own_form(wanted)


def _plain(wanted: Any) -> Any:
    """Validate as JSON, except that a bound may be infinite."""
    if isinstance(wanted, Mapping):
        names = [validation.text(name, "A key of filter", blank=True) for name in wanted]
        return dict(zip(names, map(_plain, wanted.values()), strict=True))
    if isinstance(wanted, list | tuple):
        return [*map(_plain, wanted)]
    return wanted if isinstance(wanted, float) else validation.json_value(wanted, "filter")


def _clauses(filter: Mapping[Any, Any]) -> Iterator[Query]:
    """Turn nested dictionaries into dotted paths. What is malformed is left for the parser."""
    for name, wanted in filter.items():
        if name in ("$and", "$or") and isinstance(wanted, list | tuple):
            yield {name: [*map(_flattened, wanted)]}
        elif name == "$not":
            yield {name: _flattened(wanted)}
        elif isinstance(wanted, Mapping) and wanted and not has_operator(wanted):
            yield from _clauses({f"{name}.{key}": member for key, member in wanted.items()})
        else:
            yield {name: wanted}


def _flattened(filter: object) -> object:
    if not (isinstance(filter, Mapping) and filter):
        return filter
    first, *rest = _clauses(filter)
    return {"$and": [first, *rest]} if rest else first


def _on_metadata(clause: Query) -> Query:
    """Also let through the records whose metadata does not tell whether they pass."""
    fields = sorted({path.partition(".")[0] for path in parse_where(clause, "filter").paths})
    doubtful = [each for field in fields for each in items.kept_outside_metadata(field)]
    return {"$or": [clause, *doubtful]} if doubtful else clause
