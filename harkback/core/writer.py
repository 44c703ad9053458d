"""The one write path. A record and its terms commit first, and its vectors afterwards."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from harkback.core.embedding import PendingChunk
from harkback.core.kinds import spec_of
from harkback.core.redaction import Redactor
from harkback.core.statements import find_statements
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.chunking import chunk_spans
from harkback.indexes.text.passages import PLACEHOLDERS, passage, searched_text
from harkback.storage import RecordRow, Space, Sql, Transaction, all_of, equals, in_session
from harkback.storage.tables.chunks import ChunkRow, chunks_of, insert_chunks
from harkback.storage.tables.records import (
    close_version,
    first_record,
    insert_records,
    next_position,
)
from harkback.storage.tables.sessions import touch_session
from harkback.storage.tables.sources import insert_sources
from harkback.storage.tables.statements import StatementRow, insert_statements
from harkback.storage.tables.vectors import load_vectors, queue_vectors, save_vectors

# Tool output is bulky and seldom asked for by meaning. Its later chunks get keywords only.
_EMBEDDED_TOOL_CHUNKS = 1


class DryRunRollback(Exception):  # noqa: N818
    """Raised at the end of a dry run, to roll its transaction back."""


class AnalysedChunk(NamedTuple):
    start: int
    stop: int
    terms: str
    wants_vector: bool


@dataclass(frozen=True)
class Draft:
    """A record that is already analysed, so that the write lock is held only to insert it."""

    row: RecordRow
    chunks: list[AnalysedChunk]
    statements: list[StatementRow]


def analyse(row: RecordRow) -> Draft:
    return Draft(row, _chunks(row), list(find_statements(row)))


def _chunks(row: RecordRow) -> list[AnalysedChunk]:
    chunks: list[AnalysedChunk] = []
    if (indexing := spec_of(row).indexing) == "none":
        return chunks
    is_bulk = row.role == "tool" or indexing == "bulk"
    # Imported tool output gets no vector, since it is most of a coding agent's transcript.
    embedded = 0 if row.source_id else _EMBEDDED_TOOL_CHUNKS
    is_blank = not row.text.strip() or (row.text in PLACEHOLDERS and not (row.title or row.tags))
    for number, (start, stop) in enumerate(() if is_blank else chunk_spans(row.text)):
        if content := passage(row.text[start:stop], title=row.title):
            # The author is left out of the terms: a named author is a cue, not a match.
            terms = index_terms(" ".join([content, *row.tags]) if not chunks else content)
            wants_vector = not is_bulk or number < embedded
            chunks.append(AnalysedChunk(start, stop, " ".join(terms), wants_vector))
    end = len(row.text)
    if calls := searched_text(row)[end:]:  # Found by keyword only.
        for start, stop in chunk_spans(calls):
            terms = index_terms(calls[start:stop])
            chunks.append(AnalysedChunk(end + start, end + stop, " ".join(terms), False))
    return chunks


class Writer:
    """The writes of one transaction. Its methods fill in the ids and times of the drafts' rows."""

    def __init__(self, tx: Transaction, space: Space, redactor: Redactor | None = None) -> None:
        self.tx = tx
        self.space = space
        self.wanting_vectors: list[PendingChunk] = []
        self.redactor = redactor

    def redact(self, draft: Draft) -> None:
        """Redact a draft if the store does so. Call this before comparing it with stored rows."""
        if self.redactor and self.redactor.row(draft.row):
            redacted = analyse(draft.row)
            draft.chunks[:], draft.statements[:] = redacted.chunks, redacted.statements

    def append(self, drafts: Sequence[Draft]) -> None:
        """Write new records of one session and kind."""
        if not drafts:
            return
        first = drafts[0].row
        session = touch_session(self.tx, self.space, first.session)
        start = next_position(self.tx, self.space, session, first.kind)
        for position, draft in enumerate(drafts, start):
            row = draft.row
            row.id, row.position, row.valid_from = secrets.token_hex(8), position, self.space.clock
        self.insert(session, drafts)

    def revise(self, old: RecordRow, draft: Draft) -> RecordRow:
        """Replace `old` with a new version, unless nothing would change."""
        new = draft.row
        new.id, new.position, new.source_id = old.id, old.position, old.source_id
        self.redact(draft)
        return old if _same(old, new) else self.supersede(old, draft)

    def supersede(self, old: RecordRow, draft: Draft, like: RecordRow | None = None) -> RecordRow:
        """Write the next version of `old`, closing `old` if it is still open.

        Vectors are reused from the version `like`, which by default is `old`.
        """
        new = draft.row
        # A version from earlier in this transaction needs a lifetime too.
        new.valid_from = self.space.clock = max(self.space.clock, old.valid_from + 1)
        if old.valid_to is None:
            close_version(self.tx, self.space, old.version, self.space.clock)
        self.insert(touch_session(self.tx, self.space, old.session), [draft])
        self._carry_vectors(like or old, new)
        return new

    def reinstate(self, last: RecordRow, earlier: RecordRow) -> RecordRow:
        """Write a copy of an earlier version after the record's `last`."""
        return self.supersede(last, analyse(replace(earlier, valid_to=None)), like=earlier)

    def claim_key(self, row: RecordRow) -> RecordRow | None:
        """Return the record that has `row`'s key. A forgotten one gives up the key instead."""
        holder = key_holder(self.tx, self.space, row)
        if holder is None or holder.forgotten_at is None:
            return holder
        # Closed, so that restoring it gives history and not a second record under this key.
        close_version(self.tx, self.space, holder.version, self.space.clock)
        return None

    def insert(self, session: int, drafts: Sequence[Draft]) -> None:
        """Write versions whose ids, positions and store times are set already."""
        for draft in drafts:
            self.redact(draft)
            draft.row.version = self.space.new_key()
        insert_records(self.tx, self.space, session, [draft.row for draft in drafts])
        self.index(drafts)

    def index(self, drafts: Sequence[Draft]) -> None:
        """Give stored versions all that is derived from them, and queue their vectors."""
        chunks, wanted = [], []
        for draft in drafts:
            for start, stop, terms, wants_vector in draft.chunks:
                chunks.append(ChunkRow(self.space.new_key(), draft.row.version, start, stop, terms))
                if wants_vector:
                    wanted.append(PendingChunk(chunks[-1].chunk, draft.row, start, stop))
        insert_chunks(self.tx, self.space, chunks)
        queue_vectors(self.tx, self.space, [(each.chunk, each.row.at) for each in wanted])
        self.wanting_vectors += wanted
        statements = [s._replace(version=d.row.version) for d in drafts for s in d.statements]
        insert_statements(self.tx, statements)
        insert_sources(self.tx, self.space, [draft.row for draft in drafts])

    def _carry_vectors(self, old: RecordRow, new: RecordRow) -> None:
        """Reuse the vectors of the passages that did not change."""
        before, after = self._passages(old), self._passages(new)
        embedded, vectors = load_vectors(self.tx, before)
        known = {before[chunk]: number for number, chunk in enumerate(embedded)}
        carried = {chunk: known[text] for chunk, text in after.items() if text in known}
        save_vectors(self.tx, self.space, list(carried), vectors[list(carried.values())])
        self.wanting_vectors = [each for each in self.wanting_vectors if each.chunk not in carried]

    def _passages(self, row: RecordRow) -> dict[int, str]:
        return {
            chunk.chunk: passage(row.text[chunk.start : chunk.stop], row.author, row.title)
            for chunk in chunks_of(self.tx, [row.version])
        }


def key_holder(tx: Transaction, space: Space, row: RecordRow) -> RecordRow | None:
    """Return the one open version with `row`'s key, forgotten or not."""
    if row.key is None:
        return None
    among = in_session(space, row.session, row.kind)
    return first_record(tx, all_of(among, equals("key", row.key), Sql("r.valid_to IS NULL")))


def _same(old: RecordRow, new: RecordRow) -> bool:
    # As JSON too, since Python holds that 1 equals True.
    old_json, new_json = (json.dumps([r.metadata, r.details], sort_keys=True) for r in (old, new))
    return (
        old_json == new_json and replace(new, version=old.version, valid_from=old.valid_from) == old
    )
