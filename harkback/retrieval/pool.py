"""The records that one recall ranks, as arrays: a whole small scope, or a large one's best."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers, Matches, Statistics
from harkback.retrieval.networks import default_centre
from harkback.retrieval.query.cues import Cues
from harkback.retrieval.request import Request
from harkback.storage.tables.records import checksum

NO_ROW = -1
# Session credit is shared within segments of this many messages, or one long chat would get it all.
SEGMENT_LENGTH = 100
# The default embedder's centre counts as this many vectors in a scope's mean. Otherwise the records
# of a scope of two would be each other's opposite.
_PRIOR_WEIGHT = 6
_MEAN_SAMPLE = 1000
# Only this many of a record's chunks count towards what is usual in its scope. Otherwise beside one
# very long record all the others would seem alike, and each would seem to match every query.
SAMPLED_CHUNKS = 32


RECORD = np.dtype(
    [
        ("version", np.int64),
        ("at", np.int64),
        ("expires_at", np.int64),
        ("segment", np.intp),  # Shared by the messages of one segment of a session.
        ("author", np.intp),
        ("previous", np.intp),  # The rows of the messages on either side, or NO_ROW.
        ("next", np.intp),
        ("first_chunk", np.intp),  # A record's chunks are consecutive, and it has at least one.
        ("chunks", np.intp),
        ("length", np.int64),
        ("checksum", np.int64),
        ("fingerprint", np.int64),  # The same for copies of a text by one author.
        ("weight", np.float64),
        ("by_machine", np.bool_),
        ("is_tool_output", np.bool_),
        ("is_question", np.bool_),
        ("is_memory", np.bool_),
        ("current", np.bool_),
    ],
    align=True,
)
CHUNK = np.dtype(
    [
        ("key", np.int64),
        ("record", np.intp),
        ("start", np.int32),
        ("stop", np.int32),
        ("terms", np.int32),
        ("pending", np.bool_),
        ("embedded", np.bool_),
    ],
    align=True,
)


class Mean(NamedTuple):
    """The mean of a scope's vectors, and its product with the vector of each chunk of a pool."""

    vector: NDArray[np.float32] = np.empty(0, np.float32)
    products: Floats = np.empty(0)
    square: float = 0.0
    """Its product with itself."""


def mean_sample(embedded: NDArray[np.bool_]) -> Integers:
    """Return the rows that a scope's mean vector is estimated from, spread evenly over these."""
    rows = np.flatnonzero(embedded)
    return rows[:: len(rows) // _MEAN_SAMPLE | 1]  # Odd, since speakers alternate.


def mean_vector(total: NDArray[np.float32], count: int, request: Request) -> NDArray[np.float32]:
    """Estimate a scope's mean vector from the sum of `count` of its vectors."""
    if request.has_default_embedder:
        total, count = total + _PRIOR_WEIGHT * default_centre(), count + _PRIOR_WEIGHT
    return total / np.float32(max(count, 1))


class Pool(NamedTuple):
    """Records, and their chunks."""

    records: NDArray[Any]
    chunks: NDArray[Any]
    vectors_of: Callable[[Integers], NDArray[np.float32]] | None
    """Returns chunks' vectors, given their rows, with zeros for those without. None if all are."""
    authors: dict[str | None, int]

    def row_of(self, version: int) -> int | None:
        (rows,) = (self.records["version"] == version).nonzero()
        return rows.item(0) if len(rows) else None


@dataclass(frozen=True)
class Candidates:
    """A pool with its raw matches and cosines: what every source hands to ranking."""

    pool: Pool
    eligible: NDArray[np.bool_]
    """For each record, whether it is visible and passes the filters."""
    matches: Matches
    """The query's terms in the chunks of eligible records."""
    statistics: Statistics
    cosines: Floats | None
    """One for each chunk. None if the query, or everything in the pool, has no vector."""
    background: Floats
    """The cosines of the whole scope, or of a fixed sample of it, to standardise by."""
    mean: Mean
    cues: Cues
    terms_of: Callable[[list[int]], list[str]]
    """Returns the analysed text of chunks, given their rows."""
    pending: int
    """How many eligible chunks have no vector yet."""

    def without(self, texts: Iterable[str]) -> "Candidates":
        """Exclude the records that have one of these texts."""
        records, eligible = self.pool.records, self.eligible.copy()
        for text in texts:
            eligible &= (records["checksum"] != checksum(text)) | (records["length"] != len(text))
        matches = self.matches.among(eligible[self.pool.chunks["record"]])
        return replace(self, eligible=eligible, matches=matches)
