"""The one write path. A record and its terms commit first; its vectors follow."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harkback.indexes.analysis import index_terms
from harkback.indexes.chunking import chunk_spans
from harkback.indexes.keyword_index import index_chunks
from harkback.indexes.passages import passage
from harkback.storage.chunks import ChunkRow, insert_chunks
from harkback.storage.database import Transaction
from harkback.storage.records import RecordRow, insert_records, next_position
from harkback.storage.sessions import touch_session
from harkback.storage.spaces import Space
from harkback.storage.vectors import queue_vectors

# Tool output is bulky and seldom asked for by meaning. Its later chunks get keywords only.
_EMBEDDED_TOOL_CHUNKS = 1


class AnalysedChunk(NamedTuple):
    start: int
    stop: int
    terms: str
    wants_vector: bool


@dataclass(frozen=True)
class Draft:
    """A record that is analysed already, so that the write lock is held only to insert it."""

    row: RecordRow
    chunks: list[AnalysedChunk]


def analyse(row: RecordRow) -> Draft:
    chunks: list[AnalysedChunk] = []
    for number, (start, stop) in enumerate(chunk_spans(row.text)):
        if content := passage(row.text[start:stop], title=row.title):
            # The author is left out of the terms: a named author is a cue, not a match.
            terms = index_terms(" ".join([content, *row.tags]) if not chunks else content)
            wants_vector = row.role != "tool" or number < _EMBEDDED_TOOL_CHUNKS
            chunks.append(AnalysedChunk(start, stop, " ".join(terms), wants_vector))
    return Draft(row, chunks)


def append(tx: Transaction, space: Space, drafts: Sequence[Draft]) -> list[int]:
    """Write new records of one session and kind. Return the chunks that want a vector."""
    first = drafts[0].row
    session = touch_session(tx, space, first.session)
    for position, draft in enumerate(drafts, next_position(tx, space, session, first.kind)):
        draft.row.id = secrets.token_hex(8)
        draft.row.position = position
    return write_versions(tx, space, session, drafts)


def write_versions(
    tx: Transaction, space: Space, session: int, drafts: Sequence[Draft]
) -> list[int]:
    """Write each draft as a version that is current from now. Its id and position are set."""
    chunks, wanted = [], []
    for draft in drafts:
        row = draft.row
        row.version, row.valid_from = space.new_key(), space.clock
        for start, stop, terms, wants_vector in draft.chunks:
            chunks.append(ChunkRow(space.new_key(), row.version, start, stop, terms))
            if wants_vector:
                wanted.append((chunks[-1].chunk, row.at))
    insert_records(tx, space, session, [draft.row for draft in drafts])
    insert_chunks(tx, space, chunks)
    index_chunks(tx, space, chunks)
    queue_vectors(tx, space, wanted)
    return [chunk for chunk, _ in wanted]
