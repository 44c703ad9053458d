"""A parsed `where`: a tree of conditions, each of which gives a mask of the records that pass."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harkback.core.where.fields import Field, Mask, parsed, read_fields
from harkback.storage import Sql, all_of
from harkback.storage.residual import metadata_passes
from harkback.storage.selection import any_of
from harkback.storage.tables.records import to_json

_MOST_PATTERNS, _LONGEST_PATTERN = 8, 100


@dataclass(frozen=True)
class OnField:
    path: str
    test: Callable[[Field], Mask]
    one_of: Sequence[Any] = ()
    """If there are any, a record that passes has one of these values."""


@dataclass(frozen=True)
class All:
    parts: Sequence["Condition"]


@dataclass(frozen=True)
class Either:
    parts: Sequence["Condition"]


@dataclass(frozen=True)
class Not:
    part: "Condition"


Condition = OnField | All | Either | Not


@dataclass(frozen=True)
class Where:
    text: str
    """The filter as JSON. Filters are equal if this is."""
    condition: Condition = field(compare=False)
    paths: frozenset[str] = field(compare=False)
    empty_operator: str | None = field(compare=False)
    """An operator that was given an empty list or string, which may be an unset variable."""

    def mask(self, fields: Mapping[str, Field]) -> Mask:
        """Test a run of records, given their values for each of `paths`."""
        return _mask(self.condition, fields)

    def passing(self, documents: Sequence[Mapping[str, Any]]) -> Mask:
        return self.mask(read_fields(documents, self.paths))

    def passes(self, document: Mapping[str, Any]) -> bool:
        return bool(self.passing([document])[0])

    def sql(self) -> Sql:
        """Return it as a condition on `records r`. SQL only rules out what cannot pass."""
        hints = _hints(self.condition)[:_MOST_PATTERNS]
        return all_of(*hints, metadata_passes(lambda texts: self.passing(parsed(texts)).tolist()))


def _mask(condition: Condition, fields: Mapping[str, Field]) -> Mask:
    match condition:
        case OnField(path, test):
            return test(fields[path])
        case Not(part):
            return ~_mask(part, fields)
        case All(parts) | Either(parts):
            join = np.logical_and if isinstance(condition, All) else np.logical_or
            mask: Mask = join.reduce([_mask(part, fields) for part in parts])
            return mask


def _hints(condition: Condition) -> list[Sql]:
    """A string that a record must have is somewhere in its JSON, where SQL finds it quickly."""
    match condition:
        case All(parts):
            return [hint for part in parts for hint in _hints(part)]
        case OnField(one_of=values) if 0 < len(values) <= _MOST_PATTERNS:
            if all(isinstance(value, str) for value in values):
                return [any_of(*map(_mentions, values))]
    return []


def _mentions(text: str) -> Sql:
    # The databases escape differently, so any character may stand for a special one.
    pattern = re.sub(r"[%\\]", "_", to_json(text)[:_LONGEST_PATTERN])
    return Sql("r.metadata LIKE ?", (f"%{pattern}%",))
