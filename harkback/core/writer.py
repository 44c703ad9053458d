"""The one write path. A record and its terms commit first, and its vectors afterwards."""

import json
import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from harkback.core.embedding import PendingChunk
from harkback.core.kinds import spec_of
from harkback.core.redaction import Redactor
from harkback.core.statements import placed, undated_statements
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.chunking import chunk_spans
from harkback.indexes.text.passages import PLACEHOLDERS, passage, searched_text
from harkback.storage import RecordRow, Space, Sql, Transaction, all_of, equals, in_session
from harkback.storage.tables.chunks import ChunkRow, insert_chunks, spans_of
from harkback.storage.tables.records import (
    close_version,
    first_record,
    insert_records,
    next_position,
    to_json,
)
from harkback.storage.tables.sessions import touch_session
from harkback.storage.tables.sources import insert_sources
from harkback.storage.tables.statements import StatementRow, insert_statements
from harkback.storage.tables.vectors import load_vectors, queue_vectors, save_vectors

# Tool output is bulky and seldom asked for by meaning. Its later chunks get keywords only.
_EMBEDDED_TOOL_CHUNKS = 1
_REDACTED_FIELDS = ("text", "title", "author", "tags", "metadata", "details")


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
    undated_statements: list[StatementRow]
    """Their priority lacks the row's time, which may change until the row is written."""
    is_redacted: bool = False

    @property
    def statements(self) -> list[StatementRow]:
        return [placed(each, self.row) for each in self.undated_statements]


def analyse(row: RecordRow, *, redact: bool = False) -> Draft:
    """Return the row's draft. With `redact`, its secrets are first removed in place."""
    if redact:
        Redactor().row(row)
    return Draft(row, _chunks(row), list(undated_statements(row)), redact)


class TooMuchToDraftError(Exception):
    """The rows would take too long to draft under the write lock."""


class Drafter:
    """Drafts the rows of one call. Content prepared before the lock costs nothing under it."""

    def __init__(self, *, redact: bool, room: float = math.inf) -> None:
        self.redact = redact
        self.room = room
        """How many more characters it may analyse."""
        self._prepared: dict[tuple[str, str], Draft] = {}

    def prepare(self, row: RecordRow) -> int:
        """Draft a row for later, and return its size in characters."""
        if (content := _content(row)) not in self._prepared:
            draft = self._prepared[content] = analyse(replace(row), redact=self.redact)
            if self.redact:  # A rehearsal may leave the caller's row redacted.
                self._prepared[_content(draft.row)] = draft
        return sum(map(len, content))

    def draft(self, row: RecordRow) -> Draft:
        content = _content(row)
        if prepared := self._prepared.get(content):
            for name in _REDACTED_FIELDS:
                setattr(row, name, getattr(prepared.row, name))
            return replace(prepared, row=row)
        self.room -= sum(map(len, content))
        if self.room < 0:
            raise TooMuchToDraftError
        return analyse(row, redact=self.redact)


def _content(row: RecordRow) -> tuple[str, str]:
    """Return all that redaction and analysis read."""
    labels = row.kind, row.role, row.type, row.author, row.title, row.tags, bool(row.source_id)
    return row.text, to_json([labels, row.metadata, row.details])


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

    def __init__(self, tx: Transaction, space: Space, drafter: Drafter | None = None) -> None:
        self.tx = tx
        self.space = space
        self.wanting_vectors: list[PendingChunk] = []
        self.most_chunks = 0
        """Those of the longest version written."""
        self._drafter = drafter or Drafter(redact=False)

    @property
    def redacts(self) -> bool:
        return self._drafter.redact

    def draft(self, row: RecordRow) -> Draft:
        """Analyse a row, and redact it in place if the store does so."""
        return self._drafter.draft(row)

    def _redacted(self, draft: Draft) -> Draft:
        return self.draft(draft.row) if self.redacts and not draft.is_redacted else draft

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
        draft = self._redacted(draft)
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
        earlier = len(self.wanting_vectors)
        self.insert(touch_session(self.tx, self.space, old.session), [draft])
        self.wanting_vectors[earlier:] = self._carry(like or old, self.wanting_vectors[earlier:])
        return new

    def reinstate(self, last: RecordRow, earlier: RecordRow) -> RecordRow:
        """Write a copy of an earlier version after the record's `last`."""
        return self.supersede(last, self.draft(replace(earlier, valid_to=None)), like=earlier)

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
        drafts = [*map(self._redacted, drafts)]
        for draft in drafts:
            draft.row.version = self.space.new_key()
        insert_records(self.tx, self.space, session, [draft.row for draft in drafts])
        self.index(drafts)

    def index(self, drafts: Sequence[Draft]) -> None:
        """Give stored versions all that is derived from them, and queue their vectors."""
        chunks, wanted = [], []
        for draft in drafts:
            self.most_chunks = max(self.most_chunks, len(draft.chunks))
            for start, stop, terms, wants_vector in draft.chunks:
                chunks.append(ChunkRow(self.space.new_key(), draft.row.version, start, stop, terms))
                if wants_vector:
                    wanted.append(PendingChunk(chunks[-1].chunk, draft.row, start, stop))
        insert_chunks(self.tx, self.space, chunks)
        queue_vectors(self.tx, self.space, [(each.chunk, each.row.at) for each in wanted])
        self.wanting_vectors += wanted
        insert_statements(self.tx, [each for draft in drafts for each in draft.statements])
        insert_sources(self.tx, self.space, [draft.row for draft in drafts])

    def _carry(self, old: RecordRow, wanted: list[PendingChunk]) -> list[PendingChunk]:
        """Reuse the vectors of the passages that did not change, and return the other chunks."""
        before = {chunk: span for chunk, *span in spans_of(self.tx, old.version)}
        embedded, vectors = load_vectors(self.tx, before)
        known = {
            PendingChunk(chunk, old, *before[chunk]).passage: number
            for number, chunk in enumerate(embedded)
        }
        carried = {each.chunk: known[text] for each in wanted if (text := each.passage) in known}
        save_vectors(self.tx, self.space, list(carried), vectors[list(carried.values())])
        return [each for each in wanted if each.chunk not in carried]


class Rehearsal(Writer):
    """Writes nothing, and so needs no lock. It has the drafter prepare what it would write."""

    def draft(self, row: RecordRow) -> Draft:
        self._drafter.prepare(row)
        return super().draft(row)

    def append(self, drafts: Sequence[Draft]) -> None:
        pass

    def supersede(self, old: RecordRow, draft: Draft, like: RecordRow | None = None) -> RecordRow:
        return draft.row

    def claim_key(self, row: RecordRow) -> RecordRow | None:
        holder = key_holder(self.tx, self.space, row)
        return holder if holder and holder.forgotten_at is None else None


def key_holder(tx: Transaction, space: Space, row: RecordRow) -> RecordRow | None:
    """Return the one open version with `row`'s key, forgotten or not."""
    if row.key is None:
        return None
    among = in_session(space, row.session, row.kind)
    return first_record(tx, all_of(among, equals("key", row.key), Sql("r.valid_to IS NULL")))


def _same(old: RecordRow, new: RecordRow) -> bool:
    if replace(new, version=old.version, valid_from=old.valid_from) != old:
        return False
    # As JSON too, since Python holds that 1 equals True.
    return len({json.dumps([r.metadata, r.details], sort_keys=True) for r in (old, new)}) == 1
