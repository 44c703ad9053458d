"""One scope's view of its space's columns: which rows it may see, as masks."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from harkback.core.filters import FILTERS, Filters
from harkback.core.where.conditions import Where
from harkback.indexes.columns.labels import AUTHORS, label
from harkback.indexes.columns.segment import NEVER, Segment
from harkback.indexes.columns.snapshot import Mask, Snapshot, concatenated
from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.vector.quantised import Vectors
from harkback.retrieval.candidates.field_cache import FieldCache
from harkback.retrieval.pool import SAMPLED_CHUNKS, mean_sample
from harkback.storage import Scope, Space, Sql, Transaction, all_of
from harkback.storage.tables.ranking import integer_columns, passing_versions

_CACHED_MASKS = 8


class _Part(NamedTuple):
    """What a scope holds of one segment, whatever later ones replace."""

    current: Mask
    expiring: Integers
    authors: list[str]


class Sample(NamedTuple):
    """Vectors from all over a scope, to estimate its mean and to standardise cosines by."""

    keys: Integers
    vectors: Vectors
    total: Vectors


class Parts:
    """A scope's part of each segment, kept for as long as the segment is."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.fields = FieldCache()
        self._known: WeakKeyDictionary[Segment, _Part] = WeakKeyDictionary()
        self._sample: Sample | None = None

    def of(self, tx: Transaction, space: Space, snapshot: Snapshot) -> list[_Part]:
        if new := [segment for segment in snapshot.segments if segment not in self._known]:
            sessions = None
            if listed := self.scope.sessions(space):
                source = Sql(f"({listed.text}) AS listed", listed.parameters)
                (sessions,) = integer_columns(tx, ["session"], source)
            self._known.update({segment: self._part(segment, sessions) for segment in new})
        return [self._known[segment] for segment in snapshot.segments]

    def sample(self, snapshot: Snapshot, rows: Integers) -> Sample:
        """Most writes leave the same chunks in it, and then it is not read again."""
        keys = snapshot.take(rows, "details")[0]["key"] if len(rows) else rows
        if self._sample is None or not np.array_equal(keys, self._sample.keys):
            vectors = snapshot.vectors(rows)
            self._sample = Sample(keys, vectors, vectors.sum(axis=0))
        return self._sample

    def _part(self, segment: Segment, sessions: Integers | None) -> _Part:
        rows, index, as_of = segment.rows, segment.index, self.scope.as_of
        if as_of is None:
            current = rows.valid_to == NEVER
        else:
            current = (rows.valid_from <= as_of) & (rows.valid_to > as_of)
        if sessions is not None:
            current &= np.isin(rows.session, sessions)
        numbers = index.starting_with(AUTHORS)
        held = zip(index.terms(numbers), index.count_among(numbers, current).tolist(), strict=True)
        authors = [term.removeprefix(AUTHORS) for term, count in held if count]
        return _Part(current, np.flatnonzero(current & (rows.expires_at != NEVER)), authors)


class View:
    """It holds until the space changes or a record expires. It keeps no segment open."""

    def __init__(self, tx: Transaction, space: Space, snapshot: Snapshot, parts: Parts) -> None:
        self._in_scope = parts.scope.contains(space, leads=True)
        self._masks: dict[Hashable, Mask] = {}
        self._fields = parts.fields
        self.authors: set[str] = set()
        """Some may have no visible record."""
        self.since, self.until = parts.scope.moment(space), NEVER
        masks, length = [], 0
        for segment, live, part in zip(
            snapshot.segments, snapshot.live, parts.of(tx, space, snapshot), strict=True
        ):
            masks.append(mask := part.current & live)
            expiries = segment.rows.expires_at[part.expiring]
            mask[part.expiring[expiries <= self.since]] = False
            self.until = int(expiries[expiries > self.since].min(initial=self.until))
            length += int((segment.rows.terms * mask).sum())
            self.authors.update(part.authors)
        self.visible: Mask = concatenated(masks, np.bool_)
        self.count = int(np.count_nonzero(self.visible))
        self.mean_length = length / max(self.count, 1)
        self.embedded: Mask = self.visible & snapshot.joined(lambda each: each.rows.is_embedded)
        self.by_people: Mask = ~snapshot.joined(lambda each: each.rows.by_machine)
        self.pending = np.flatnonzero(self.visible & snapshot.joined(lambda s: s.rows.is_pending))
        self.has_memories = self.has(snapshot, label("kind", "memory"))
        sampled = self.embedded.copy()
        for start, segment in snapshot:
            later, firsts = segment.later_rows
            sampled[start + later[later - firsts >= SAMPLED_CHUNKS]] = False
        self.sample = parts.sample(snapshot, mean_sample(sampled))

    @property
    def nbytes(self) -> int:
        masks = 5 + len(self._masks)  # With those of the parts.
        held = self.sample.vectors.nbytes + self._fields.nbytes
        return masks * len(self.visible) + held + 100 * len(self.authors)

    def passing(self, tx: Transaction, snapshot: Snapshot, filters: Filters, among: Mask) -> Mask:
        """Return those of the rows `among` that pass the filters."""
        for name, condition in filters.conditions().items():
            spec, value = FILTERS[name], filters.values[name]
            if spec.labels:
                for group in map(tuple, spec.labels(value)):
                    among = among & self._cached(group, partial(_labelled, snapshot, group))
            elif compare := spec.compare_time:
                among = among & snapshot.joined(partial(_in_time, compare, value))
            elif spec.find:
                among = among & _of_versions(snapshot, filters.found[name].versions)
            elif spec.takes == "query":
                among = among & self._cached(value, partial(self._by_fields, tx, snapshot, value))
            else:
                evaluate = partial(_by_sql, tx, snapshot, all_of(self._in_scope, condition))
                among = among & (
                    self._cached(condition, evaluate) if spec.cacheable else evaluate()
                )
        return among

    def has(self, snapshot: Snapshot, term: str) -> bool:
        """Return whether a visible row has a term or a label."""
        return any(
            self.visible[start:].take(each.index.rows[each.index.postings(term)]).any()
            for start, each in snapshot
        )

    def has_author(self, snapshot: Snapshot, author: str) -> bool:
        return self.has(snapshot, label("author", author))

    def _by_fields(self, tx: Transaction, snapshot: Snapshot, where: Where) -> Mask:
        versions = snapshot.joined(lambda segment: segment.rows.version, np.int64)
        mask = self.visible.copy()
        mask[self.visible] = self._fields.passing(tx, where, versions[self.visible])
        return mask

    def _cached(self, key: Hashable, make: Callable[[], Mask]) -> Mask:
        mask = self._masks.pop(key, None)
        self._masks[key] = mask = make() if mask is None else mask
        if len(self._masks) > _CACHED_MASKS:
            del self._masks[next(iter(self._masks))]
        return mask


def _labelled(snapshot: Snapshot, labels: Sequence[str]) -> Mask:
    mask = np.zeros(len(snapshot), bool)
    for start, segment in snapshot:
        for each in labels:
            mask[start:][segment.index.rows[segment.index.postings(each)]] = True
        # A record may have thousands of facets and of chunks, so only its first row has them.
        later, firsts = segment.later_rows
        mask[start + later] = mask[start + firsts]
    return mask


def _by_sql(tx: Transaction, snapshot: Snapshot, where: Sql) -> Mask:
    return _of_versions(snapshot, passing_versions(tx, where))


def _of_versions(snapshot: Snapshot, versions: Integers) -> Mask:
    mask = np.zeros(len(snapshot), bool)
    mask[snapshot.rows_of(versions)] = True
    return mask


def _in_time(compare: Callable[[Any, int], Any], time: int, segment: Segment) -> Mask:
    """Most segments lie wholly on one side of a time, and need no scan."""
    earliest, latest = (compare(each, time) for each in segment.time_span)
    if earliest == latest:
        return np.full(len(segment), earliest)
    mask: Mask = compare(segment.rows.at, time)
    return mask
