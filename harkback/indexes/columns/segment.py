"""A segment: a row for each chunk of some versions, as they stood at one moment."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.inverted import InvertedIndex
from harkback.indexes.vector.quantised import Sketch

# Raise it when the arrays or their meaning change. Segments of another layout are made again.
LAYOUT = 3
NEVER = np.iinfo(np.int64).max
POSITION_BITS = 24
NO_AUTHOR = -1
_ALIGNMENT = 64

# What only a candidate needs, side by side so that reading it takes one cache line.
DETAILS = np.dtype(
    [
        ("key", np.int64),
        ("place", np.uint64),  # A message's session and position. See `building.py`.
        ("weight", np.float64),
        ("start", np.int32),
        ("stop", np.int32),
        ("length", np.int32),  # Of the whole record, in characters.
        ("author", np.int32),  # The number of the author's label, or NO_AUTHOR.
        ("is_tool_output", np.bool_),
        ("is_question", np.bool_),
        ("is_memory", np.bool_),
    ],
    align=True,
)


@dataclass(frozen=True)
class Rows:
    """The columns that have an entry for each chunk, in the order of versions."""

    version: NDArray[np.int64]
    session: NDArray[np.int64]
    at: NDArray[np.int64]
    valid_from: NDArray[np.int64]
    valid_to: NDArray[np.int64]
    expires_at: NDArray[np.int64]
    embedded_at: NDArray[np.int64]
    """The change that gave the chunk its vector, or 0."""
    checksum: NDArray[np.uint32]
    terms: NDArray[np.int32]
    by_machine: NDArray[np.bool_]
    is_pending: NDArray[np.bool_]
    is_embedded: NDArray[np.bool_]
    factor: NDArray[np.float32]
    codes: NDArray[np.int8]
    """The vectors, with zeros for those that are missing. Without any, it has no columns."""
    details: NDArray[Any]


@dataclass(frozen=True)
class Links:
    replaces: NDArray[np.int64]
    """The versions whose rows in earlier segments no longer count, in order."""
    places: NDArray[np.uint64]
    """Every row's place, in order, so that a message's neighbours are adjacent."""
    by_place: NDArray[np.int32]
    """The row of each of those."""


@dataclass(frozen=True, eq=False)
class Segment:
    rows: Rows
    links: Links
    index: InvertedIndex
    """Of the rows' terms, and of the labels that filters select by."""
    sketch: Sketch
    """Empty in a segment with too few vectors to need one."""

    def __len__(self) -> int:
        return len(self.rows.version)

    @property
    def last_version(self) -> int:
        return int(self.rows.version[-1:].sum())

    @cached_property
    def last_embedded_at(self) -> int:
        return int(self.rows.embedded_at.max(initial=0))

    @cached_property
    def time_span(self) -> tuple[int, int]:
        return int(self.rows.at.min(initial=NEVER)), int(self.rows.at.max(initial=-NEVER))

    @cached_property
    def later_rows(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows that are not the first of their version, and that first row for each."""
        versions = self.rows.version
        rows = np.flatnonzero(versions[1:] == versions[:-1]) + 1
        return rows, versions.searchsorted(versions[rows])

    @cached_property
    def by_key(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """The chunks' keys in order, and their rows. Only a vector table's results need them."""
        rows = self.rows.details["key"].argsort(kind="stable")
        return self.rows.details["key"][rows], rows

    def pieces(self) -> Iterator[memoryview]:
        """Yield the segment's bytes: the shape of each array, and then the arrays."""
        parts = (getattr(self, part.name) for part in fields(self))
        arrays = [getattr(part, each.name) for part in parts for each in fields(part)]
        shapes = np.array([(*array.shape, -1)[:2] for array in arrays], np.int64)
        for array in (shapes, *arrays):
            yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
            yield memoryview(bytes(-array.nbytes % _ALIGNMENT))

    @classmethod
    def over(cls, buffer: memoryview) -> Self:
        """Return the segment whose `pieces` are in a buffer, without copying them."""
        offset = 0

        def array(dtype: Any, rows: int, columns: int) -> NDArray[Any]:
            nonlocal offset
            found: NDArray[Any] = np.ndarray(
                (rows,) if columns < 0 else (rows, columns), dtype, buffer, offset
            )
            offset += found.nbytes + -found.nbytes % _ALIGNMENT
            return found

        shapes = iter(array(np.int64, sum(map(len, _TYPES.values())), 2).tolist())
        return cls(*(part(*(array(t, *next(shapes)) for t in of)) for part, of in _TYPES.items()))


def _element_types(part: type) -> list[Any]:
    # `NDArray[T]` stays as it is in newer numpy, and is `ndarray[shape, dtype[T]]` in older.
    last = (get_args(hint)[-1] for hint in get_type_hints(part).values())
    types = (get_args(each)[0] if get_origin(each) is np.dtype else each for each in last)
    return [DETAILS if each is Any else each for each in types]


_TYPES: dict[Any, list[Any]] = {
    part: _element_types(part) for part in (Rows, Links, InvertedIndex, Sketch)
}
