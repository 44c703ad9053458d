"""The values that a dotted path reaches in many records' metadata, sorted for quick comparisons."""

import itertools
import json
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.storage.selection import digest

Mask = NDArray[np.bool_]
Key = int | float | str | bytes
"""Stands for a JSON value. Python compares integers and floats exactly, whatever their size."""

MISSING: Key = b"missing"
_CONSTANTS = {None: b"null", True: b"true", False: b"false", MISSING: MISSING}
_LONGEST_INDEX = 9


def key_of(value: Any) -> Key:
    """Return a key that is equal for equal values, where 1 is 1.0 and is not True."""
    if type(value) in (str, int, float):
        key: Key = value
        return key
    return digest(value).encode() if isinstance(value, list | dict) else _CONSTANTS[value]


class Field:
    """One path's values in a run of records. Each test returns a mask of those records.

    A list counts both as a whole and as each of its elements.
    """

    def __init__(self, found: "_Found", size: int) -> None:
        self._size = size
        keys = [*found.keys, *found.elements]
        self._first_element = len(found.keys)
        self._rows = np.array([*found.rows, *found.element_rows], np.int32)
        groups: tuple[list[Any], ...] = ([], [], [])
        for key in set(keys):
            groups[_group(key)].append(key)
        # A value's code is its place here, so the values of a range have a range of codes.
        self._distinct: list[Any] = [key for group in groups for key in sorted(group)]
        self._starts = [0, *itertools.accumulate(map(len, groups))]
        codes = {key: code for code, key in enumerate(self._distinct)}
        self._codes = np.fromiter(map(codes.__getitem__, keys), np.int32, len(keys))
        held = sys.getsizeof(self._distinct) + sum(map(sys.getsizeof, self._distinct))
        self.nbytes = held + self._rows.nbytes + self._codes.nbytes

    def equal_to_any(self, keys: Iterable[Key]) -> Mask:
        return self._having(self._among(keys))

    def beyond(self, bound: float | str, *, above: bool, inclusive: bool) -> Mask:
        """Test for a value of the bound's own type on one side of it."""
        first, stop = self._span(bound)
        cut = (bisect_left if above == inclusive else bisect_right)(
            self._distinct, bound, first, stop
        )
        wanted = self._among([])
        wanted[slice(cut, stop) if above else slice(first, cut)] = True
        return self._having(wanted)

    def containing(self, key: Key) -> Mask:
        """Test for a list with this element, or a string with this substring."""
        mask = self._having(self._among([key]), slice(self._first_element, None))
        if isinstance(key, str):
            texts, wanted = slice(*self._span(key)), self._among([])
            wanted[texts] = [key in text for text in self._distinct[texts]]
            mask |= self._having(wanted, slice(self._first_element))
        return mask

    def present(self) -> Mask:
        return self._having(~self._among([MISSING]))

    def _span(self, key: Key) -> tuple[int, int]:
        group = _group(key)
        return self._starts[group], self._starts[group + 1]

    def _among(self, keys: Iterable[Key]) -> Mask:
        wanted = np.zeros(len(self._distinct), bool)
        for key in keys:
            first, stop = self._span(key)
            code = bisect_left(self._distinct, key, first, stop)
            if code < stop and self._distinct[code] == key:
                wanted[code] = True
        return wanted

    def _having(self, wanted: Mask, entries: slice = slice(None)) -> Mask:
        mask = np.zeros(self._size, bool)
        mask[self._rows[entries].compress(wanted.take(self._codes[entries]))] = True
        return mask


def _group(key: Key) -> int:
    return 1 if type(key) is str else 2 if type(key) is bytes else 0


def read_fields(documents: Iterable[Any], paths: Collection[str]) -> dict[str, Field]:
    """Gather the paths' values in one pass, keeping nothing else of the documents."""
    gathered, size = {path: _Found(path) for path in paths}, 0
    for document in documents:
        for found in gathered.values():
            found.add(size, document)
        size += 1
    return {path: Field(found, size) for path, found in gathered.items()}


def parsed(texts: Sequence[str]) -> list[Any]:
    """Parse JSON texts in one call, which takes a third of the time."""
    documents: list[Any] = json.loads(f"[{','.join(texts)}]")
    return documents


class _Found:
    def __init__(self, path: str) -> None:
        self.keys: list[Key] = []
        self.rows: list[int] = []
        self.elements: list[Key] = []
        self.element_rows: list[int] = []
        self._path, self._parts = path, path.split(".")
        # A key may itself hold dots. The longest that leads to a value is the one meant.
        count = len(self._parts)
        self._keys_from = [
            [(stop, ".".join(self._parts[start:stop])) for stop in range(count, start, -1)]
            for start in range(count)
        ]

    def add(self, row: int, document: dict[str, Any]) -> None:
        is_plain = len(self._parts) == 1
        for value in (document.get(self._path, MISSING),) if is_plain else self._walk(document, 0):
            self.keys.append(key_of(value))
            self.rows.append(row)
            if type(value) is list:
                self.elements += map(key_of, value)
                self.element_rows += [row] * len(value)

    def _walk(self, value: Any, step: int) -> list[Any]:
        """Return what the parts from `step` on reach in a value, with MISSING where they stop."""
        if step == len(self._parts):
            return [value]
        if type(value) is dict:
            reached: list[Any] = [MISSING]
            for after, key in self._keys_from[step]:
                if key in value:
                    reached = self._walk(value[key], after)
                    if any(each is not MISSING for each in reached):
                        break
            return reached
        if type(value) is not list:
            return [MISSING]
        if (index := _index(self._parts[step])) is not None:
            return self._walk(value[index], step + 1) if index < len(value) else [MISSING]
        return [each for item in value if type(item) is dict for each in self._walk(item, step)]


def _index(part: str) -> int | None:
    return int(part) if part.isascii() and part.isdigit() and len(part) <= _LONGEST_INDEX else None
