"""Make a segment: from rows of SQL, or from what is left of other segments."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.columns.labels import AUTHORS, LABELLED, facet_labels, own_labels
from harkback.indexes.columns.segment import (
    DETAILS,
    NEVER,
    NO_AUTHOR,
    POSITION_BITS,
    Links,
    Rows,
    Segment,
)
from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.keyword.inverted import InvertedIndex, Occurrences
from harkback.indexes.vector.quantised import Sketch, quantise
from harkback.storage import Space, Transaction
from harkback.storage.database import Row
from harkback.storage.tables.ranking import (
    ChunkFacts,
    count_unforgotten_chunks,
    load_chunk_facts,
    load_facets,
)
from harkback.storage.tables.vectors import unpack

# Bounds the memory that a merge takes, and how much an erasure rewrites for one record.
MAX_ROWS = 2**18
# Scoring this many vectors takes as long as scanning their sketch.
LEAST_SKETCHED = 1000
_BATCH = 4096
# The terms of this many chunks are counted at a time, which bounds the memory that takes.
_COUNTED = 2048
_NO_SKETCH = Sketch(np.empty(0, "f4"), np.empty(0, "f4"), np.empty(0, "i1"), np.empty(0, "u8"))


class Contents(NamedTuple):
    """Rows and their postings, before they are indexed."""

    rows: Rows
    occurrences: list[Occurrences]


def read_segments(
    tx: Transaction, space: Space, versions: NDArray[np.int64], known_to: int
) -> Iterator[Segment]:
    """Yield segments of these versions as they now stand, if they are not forgotten or erased.

    Earlier segments have no version above `known_to`, so only those up to it replace any.
    """
    parts: list[Contents] = []
    replaces = versions[versions <= known_to]
    batches = (versions[start : start + _BATCH] for start in range(0, len(versions), _BATCH))
    for facts in (part for batch in batches for part in _load(tx, batch)):
        if parts and sum(len(part.rows.version) for part in parts) + len(facts) > MAX_ROWS:
            yield _assemble(parts, replaces, space)
            parts, replaces = [], replaces[:0]
        parts.append(_contents(tx, facts, space))
    if parts:
        yield _assemble(parts, replaces, space)


def reading_cost(tx: Transaction, versions: NDArray[np.int64], limit: int) -> int:
    """Return the work of `read_segments`, in chunks. It may stop counting at `limit`."""
    # A version that is forgotten or erased has no rows to read, and is only looked up.
    if (lookups := len(versions) // 10) >= limit or not len(versions):
        return lookups
    return lookups + count_unforgotten_chunks(tx, versions, limit)


def _load(tx: Transaction, versions: NDArray[np.int64]) -> Iterator[list[Row]]:
    """Yield the versions' chunks, in several parts if the records are long."""
    most = min(2 * _BATCH, MAX_ROWS)
    if len(versions) > 1 and count_unforgotten_chunks(tx, versions, most + 1) > most:
        for half in np.array_split(versions, 2):
            yield from _load(tx, half)
    else:
        yield load_chunk_facts(tx, versions.tolist())


def merge(
    parts: Sequence[tuple[Segment, NDArray[np.bool_]]], replaces: NDArray[np.int64], space: Space
) -> Segment:
    """Join the rows that each mask keeps. Nothing of another row remains, even in a mean."""
    kept = [_kept(segment, mask) for segment, mask in parts]
    if len(kept) == 1:  # As after an erasure, whose rows and postings are in order already.
        return _completed(*kept[0], replaces)
    contents = [Contents(rows, [index.occurrences()]) for rows, index in kept]
    return _assemble(contents, replaces, space)


def _kept(segment: Segment, mask: NDArray[np.bool_]) -> tuple[Rows, InvertedIndex]:
    columns = (getattr(segment.rows, each.name).compress(mask, axis=0) for each in fields(Rows))
    return Rows(*columns), segment.index if mask.all() else segment.index.among(mask)


def _assemble(parts: Sequence[Contents], replaces: NDArray[np.int64], space: Space) -> Segment:
    order = np.concatenate([part.rows.version for part in parts]).argsort(kind="stable")
    ends = np.cumsum([len(part.rows.version) for part in parts])
    targets = np.split(order.argsort().astype(np.int32), ends[:-1])
    rows = Rows(
        *(_placed([getattr(p.rows, each.name) for p in parts], targets) for each in fields(Rows))
    )
    moved = [
        each._replace(rows=its[each.rows])
        for part, its in zip(parts, targets, strict=True)
        for each in part.occurrences
    ]
    index = InvertedIndex.of(moved, rows.terms, space.terms / max(space.chunks, 1))
    return _completed(rows, index, replaces)


def _completed(rows: Rows, index: InvertedIndex, replaces: NDArray[np.int64]) -> Segment:
    authors = index.starting_with(AUTHORS)
    starts = index.starts[authors.start : authors.stop + 1]
    rows.details["author"] = NO_AUTHOR
    rows.details["author"][index.rows[starts[0] : starts[-1]]] = np.repeat(authors, np.diff(starts))
    by_place = rows.details["place"].argsort(kind="stable")
    links = Links(replaces, rows.details["place"][by_place], by_place.astype(np.int32))
    if np.count_nonzero(rows.is_embedded) < LEAST_SKETCHED:
        return Segment(rows, links, index, _NO_SKETCH)
    return Segment(rows, links, index, Sketch.of(rows.codes, rows.factor, rows.is_embedded))


def _placed(arrays: list[NDArray[Any]], targets: Sequence[Integers]) -> NDArray[Any]:
    """Join arrays, putting their rows at the targets. One without columns leaves zeros."""
    shape = max(array.shape[1:] for array in arrays)
    joined = np.zeros((sum(map(len, targets)), *shape), arrays[0].dtype)
    for array, its in zip(arrays, targets, strict=True):
        if array.size:
            joined[its] = array
    return joined


def _contents(tx: Transaction, facts: list[Row], space: Space) -> Contents:
    columns: dict[str, Any] = dict.fromkeys(ChunkFacts._fields, ())
    columns |= zip(ChunkFacts._fields, zip(*facts, strict=True), strict=False)

    def array(name: str, dtype: Any = np.int64) -> NDArray[Any]:
        return np.array(columns[name], dtype)

    def time(name: str) -> NDArray[np.int64]:
        return np.array([NEVER if each is None else each for each in columns[name]], np.int64)

    version, session, embedded_at = array("version"), array("session"), array("embedded_at")
    found, its_factors = quantise(unpack(list(filter(None, columns["vector"]))))
    codes, factor = np.zeros((len(facts), found.shape[1]), np.int8), np.zeros(len(facts), "f4")
    codes[embedded_at > 0], factor[embedded_at > 0] = found, its_factors
    details = np.zeros(len(facts), DETAILS)
    for name in set(DETAILS.names or ()) - {"place", "author"}:
        details[name] = columns[name]
    # Any other record is placed by its own key, which no session has, and so has no neighbours.
    is_message = array("is_message", np.bool_) & (array("position") < 2 ** (POSITION_BITS - 1))
    owners = (np.where(is_message, session, version) - space.first_key + 1).astype(np.uint64)
    details["place"] = (owners << POSITION_BITS) + array("position", np.uint64) * is_message
    rows = Rows(
        *(version, session, array("at"), array("valid_from"), time("valid_to"), time("expires_at")),
        *(embedded_at, array("checksum", np.uint32), array("term_count", np.int32)),
        *(array("by_machine", np.bool_), array("is_pending", np.bool_), embedded_at > 0),
        *(factor, codes, details),
    )
    counted = [
        Occurrences.of(columns["terms"][start : start + _COUNTED], first_row=start)
        for start in range(0, len(facts), _COUNTED)
    ]
    return Contents(rows, [*counted, Occurrences.of(_labels(tx, columns), "\n")])


def _labels(tx: Transaction, columns: dict[str, Any]) -> list[str]:
    """Return each row's labels, a line each. Only a version's first row has those of its facets."""
    values = list(zip(*(columns[name] for name in LABELLED), strict=True))
    own = {each: "\n".join(own_labels(each)) for each in set(values)}
    facets = load_facets(tx, set(columns["version"]))
    return [
        "\n".join([own[its], *facet_labels(facets.pop(version, ""))])
        for its, version in zip(values, columns["version"], strict=True)
    ]
