"""A space's columns at one change: its segments, with their rows numbered straight through."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.columns import building
from harkback.indexes.columns.segment import Segment
from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.vector.quantised import Codes, Vectors, restore
from harkback.storage import Space

Mask = NDArray[np.bool_]

# A segment is merged into the one before it once that is no more than this many times as large.
MERGE_RATIO = 4
_ALWAYS_MERGED = 128
# This many vectors stay in a core's cache as they are scored.
_BLOCK = 320


class Snapshot:
    """It never changes, so threads may share it. A row is live unless a later one replaces it."""

    def __init__(self, segments: Sequence[Segment] = (), live: Sequence[Mask] = ()) -> None:
        self.segments, self.live = tuple(segments), tuple(live)
        self.starts = [0, *itertools.accumulate(map(len, segments))]
        self._dimensions = max((each.rows.codes.shape[1] for each in segments), default=0)

    def __len__(self) -> int:
        return self.starts[-1]

    def __iter__(self) -> Iterator[tuple[int, Segment]]:
        """Yield each segment after the number of its first row."""
        return zip(self.starts, self.segments, strict=False)

    @property
    def last_version(self) -> int:
        return max((each.last_version for each in self.segments), default=0)

    def followed_by(self, later: Iterable[Segment]) -> "Snapshot":
        segments, live = list(self.segments), list(self.live)
        for segment in later:
            for number, earlier in enumerate(segments if len(segment.links.replaces) else ()):
                if len(rows := rows_with(earlier.rows.version, segment.links.replaces)):
                    live[number] = live[number].copy()
                    live[number][rows] = False
            segments.append(segment)
            live.append(np.ones(len(segment), bool))
        return Snapshot(segments, live)

    def live_sizes(self) -> list[int]:
        return [int(np.count_nonzero(live)) for live in self.live]

    def merged(self, run: range, space: Space, known_to: int) -> Segment:
        """Return one segment with the live rows of a run, to take the run's place.

        The segments before the run have no version above `known_to`.
        """
        replaces = np.unique(np.concatenate([self.segments[n].links.replaces for n in run]))
        parts = [(self.segments[n], self.live[n]) for n in run]
        return building.merge(parts, replaces[replaces <= known_to], space)

    def joined(self, of: Callable[[Segment], NDArray[Any]], dtype: Any = np.bool_) -> NDArray[Any]:
        """Concatenate an array from each segment."""
        return concatenated([of(segment) for segment in self.segments], dtype)

    def split(self, rows: Integers) -> Iterator[tuple[Segment, Integers]]:
        """Yield each segment that has some of these ascending rows, with its numbers for them."""
        cuts = rows.searchsorted(self.starts).tolist()
        for (start, segment), first, stop in zip(self, cuts, cuts[1:], strict=False):
            if first < stop:
                yield segment, rows[first:stop] - start

    def take(self, rows: Integers, *columns: str) -> list[NDArray[Any]]:
        """Return these columns' values in these ascending rows, of which there must be some."""
        parts = list(self.split(rows))
        return [
            concatenated([getattr(segment.rows, name).take(its) for segment, its in parts])
            for name in columns
        ]

    def vectors(self, rows: Integers) -> Vectors:
        """Return the vectors of these ascending rows, with zeros for those that have none."""
        return restore(*self._compact(rows))

    def products(self, rows: Integers, *queries: Vectors) -> list[Vectors]:
        """Return the product of each query with the vectors of these ascending rows."""
        if not len(rows):
            return [np.empty(0, np.float32) for _ in queries]
        codes, factors = self._compact(rows)
        found = np.empty((len(queries), len(rows)), np.float32)
        for at in range(0, len(rows), _BLOCK):
            block = codes[at : at + _BLOCK].astype(np.float32)
            for query, out in zip(queries, found, strict=True):
                np.vecdot(block, query, out=out[at : at + _BLOCK])
        return list(found * factors)

    def _compact(self, rows: Integers) -> tuple[Codes, Vectors]:
        codes, factors = [np.empty((0, self._dimensions), np.int8)], [np.empty(0, np.float32)]
        for segment, its in self.split(rows):
            has_any = segment.rows.codes.size
            shape = len(its), self._dimensions
            codes.append(segment.rows.codes.take(its, 0) if has_any else np.zeros(shape, np.int8))
            factors.append(segment.rows.factor.take(its))
        return concatenated(codes[1:] or codes), concatenated(factors[1:] or factors)

    def terms_starting_with(self, prefix: str) -> list[str]:
        indexes = (segment.index for segment in self.segments)
        listed = (each.terms(each.starting_with(prefix)) for each in indexes)
        return list(dict.fromkeys(itertools.chain.from_iterable(listed)))

    def rows_of(self, versions: Integers) -> Integers:
        """Return the rows of these distinct versions, live or not."""
        return concatenated(
            [start + rows_with(each.rows.version, versions) for start, each in self]
        )

    def rows_of_chunks(self, keys: Integers) -> Integers:
        """Return the rows of these chunks, live or not."""
        found = ((start, *each.by_key) for start, each in self)
        return concatenated([start + rows[rows_with(its, keys)] for start, its, rows in found])

    def rows_placed(self, firsts: NDArray[np.uint64], lasts: NDArray[np.uint64]) -> Integers:
        """Return the rows whose place is in any of these ranges, some of them more than once."""
        return concatenated(
            [
                start + each.links.by_place[_within(each.links.places, firsts, lasts)]
                for start, each in self
            ]
        )


def merge_runs(sizes: Sequence[int], ratio: float = MERGE_RATIO) -> list[range]:
    """Group segments of these sizes into the runs that are due to become one."""
    runs: list[tuple[range, int]] = []
    for number, size in enumerate(sizes):
        start = number
        while runs and runs[-1][1] <= min(
            max(_ALWAYS_MERGED, ratio * max(size, 1)), building.MAX_ROWS - size
        ):
            before, its_size = runs.pop()
            start, size = before.start, size + its_size
        runs.append((range(start, number + 1), size))
    return [run for run, _ in runs]


def concatenated(arrays: Sequence[NDArray[Any]], dtype: Any = np.intp) -> NDArray[Any]:
    """Concatenate arrays, without copying a single one. `dtype` is for when there are none."""
    if len(arrays) == 1:
        return arrays[0]
    return np.concatenate(arrays) if arrays else np.empty(0, dtype)


def span_of(mask: Mask) -> tuple[int, int]:
    """Return the first true row and the one after the last, which are equal if there is none."""
    # These stop at the first that they find, as `argmax` does only forwards.
    flags = mask.tobytes()
    return max(flags.find(1), 0), flags.rfind(1) + 1


def rows_with(ordered: Integers, wanted: Integers) -> Integers:
    return _within(ordered, wanted, wanted)


def _within(ordered: Integers, firsts: Integers, lasts: Integers) -> Integers:
    """Return the indexes of the values from each first to its last, inclusive."""
    stops = ordered.searchsorted(lasts, "right")
    sizes = stops - ordered.searchsorted(firsts)
    found: Integers = (stops - sizes.cumsum()).repeat(sizes)
    found += np.arange(len(found))
    return found
