"""Make the pool of a large scope's candidates and their neighbours, from the columns alone."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.core.touched.exchanges import Exchanges
from harkback.indexes.columns.labels import AUTHORS
from harkback.indexes.columns.segment import NO_AUTHOR, POSITION_BITS
from harkback.indexes.columns.snapshot import Mask, Snapshot, concatenated
from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.vector.quantised import Vectors
from harkback.retrieval.pool import CHUNK, NO_ROW, RECORD, SEGMENT_LENGTH, Pool

# How many messages before and after a record come with it, from each rank in its list on. A hit's
# signals read the two before it and the one after. A good match also lifts those that follow it,
# and the very best lift their whole session.
_FROM_RANKS = np.array([0, 5, 20])
_REACHES = np.array([(12, 12), (2, 3), (2, 1)], np.uint64)


def with_neighbours(snapshot: Snapshot, lists: list[Integers], is_wanted: bool) -> Integers:
    """Return, in order, every row of these rows' records and of the messages around them."""
    rows = concatenated(lists)
    if not len(rows):
        return rows
    order = rows.argsort()
    ranks = concatenated([np.arange(len(each)) for each in lists])[order]
    before, after = (_REACHES[_FROM_RANKS.searchsorted(ranks, "right") - 1] * is_wanted).T
    places = snapshot.take(rows[order], "details")[0]["place"]
    found = np.sort(snapshot.rows_placed(places - before, places + after))
    distinct: Integers = found[_differs_from_previous(found)]
    return distinct


def ends_of_exchanges(snapshot: Snapshot, rows: Integers, exchanges: Exchanges) -> Integers:
    """Return, in order, the rows of the prompts and last replies of these rows' exchanges."""
    (versions,) = snapshot.take(rows, "version")
    return np.sort(snapshot.rows_of(np.unique(exchanges.ends[exchanges.numbers_of(versions)])))


def pool_of(snapshot: Snapshot, rows: Integers) -> Pool:
    """The ascending rows must include every chunk of each of their records."""
    if not len(rows):
        return Pool(np.empty(0, RECORD), np.empty(0, CHUNK), None, {})
    version, details, terms, is_embedded = snapshot.take(
        rows, "version", "details", "terms", "is_embedded"
    )
    is_first = _differs_from_previous(version)
    (firsts,) = is_first.nonzero()
    chunks = np.zeros(len(rows), CHUNK)
    for name in ("key", "start", "stop"):
        chunks[name] = details[name]
    chunks["record"] = is_first.cumsum() - 1
    chunks["terms"], chunks["embedded"] = terms, is_embedded
    vectors_of = partial(_vectors, snapshot, rows) if is_embedded.any() else None

    records, rows, details = np.zeros(len(firsts), RECORD), rows[firsts], details.take(firsts)
    for name in ("length", "weight", "is_tool_output", "is_question", "is_memory"):
        records[name] = details[name]
    records["at"], records["checksum"], records["by_machine"] = snapshot.take(
        rows, "at", "checksum", "by_machine"
    )
    records["version"], records["first_chunk"] = version[firsts], firsts
    records["chunks"] = np.bincount(chunks["record"])
    authors, records["author"] = _authors(snapshot, rows, details["author"])
    records["fingerprint"] = records["checksum"] ^ records["length"] << 32 ^ records["author"] << 48
    _link(records, details["place"].astype(np.int64))
    return Pool(records, chunks, vectors_of, authors)


def _differs_from_previous(values: Integers) -> Mask:
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def _vectors(snapshot: Snapshot, rows: Integers, chunks: Integers) -> Vectors:
    order = chunks.argsort()
    return snapshot.vectors(rows[chunks[order]]).take(order.argsort(), axis=0)


def _authors(
    snapshot: Snapshot, rows: Integers, labels: Integers
) -> tuple[dict[str | None, int], Integers | int]:
    """Number the authors anew, since each segment has its own numbers for their labels."""
    if labels.max() == NO_AUTHOR:
        return {None: 0}, 0
    authors: dict[str | None, int] = {}
    numbers, done = [], 0
    for segment, its in snapshot.split(rows):
        distinct, places = np.unique(labels[done : (done := done + len(its))], return_inverse=True)
        names = (
            None if n == NO_AUTHOR else segment.index.terms(range(n, n + 1))[0][len(AUTHORS) :]
            for n in distinct.tolist()
        )
        numbers.append(np.array([authors.setdefault(name, len(authors)) for name in names])[places])
    return authors, concatenated(numbers)


def _link(records: NDArray[Any], places: Integers) -> None:
    """Give each record its neighbours, and the first record of its part of the session."""
    order = places.argsort()
    places = places[order]
    (adjacent,) = (places[1:] == places[:-1] + 1).nonzero()
    records["previous"] = records["next"] = NO_ROW
    records["next"][order[adjacent]] = order[adjacent + 1]
    records["previous"][order[adjacent + 1]] = order[adjacent]
    segments = places - (places & 2**POSITION_BITS - 1) % SEGMENT_LENGTH
    records["segment"][order] = order[segments.searchsorted(segments)]
