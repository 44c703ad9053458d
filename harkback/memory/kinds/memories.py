"""Memories: the facts, preferences and notes that an agent chose to save."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack

from harkback.core import validation
from harkback.core.filters import Selection, checked_scope, checked_selection
from harkback.core.kinds import Remembered, typed_record
from harkback.core.results import Record, record_fields
from harkback.core.rows import memory_row
from harkback.core.state import Core
from harkback.core.validation import Moment, OneOrMore
from harkback.core.writer import Draft, Writer, analyse
from harkback.errors import InvalidInputError
from harkback.memory import lookup
from harkback.memory.kinds.similarity import closest, near_duplicates, title_scorer
from harkback.retrieval.results import Hits
from harkback.storage import RecordRow, Scope, Space, Sql, all_of, equals, in_session
from harkback.storage.selection import NEWEST_FIRST
from harkback.storage.tables.records import (
    checksum,
    first_record,
    load_versions,
    page_of_records,
    select_records,
    select_values,
)

_STATUSES = ("active", "inactive", "all")


class MemoryChanges(TypedDict, total=False):
    text: str
    type: str
    title: str | None
    tags: str | Sequence[str] | None
    metadata: Mapping[str, Any] | None
    author: str | None
    at: Moment
    expires_at: Moment | None


class Memories:
    """The memories of a space: `store.memories`. Add one with `store.remember`.

    A memory is inactive after its `expires_at`: recall and `list` skip it, but `get` finds it.
    """

    def __init__(self, core: Core) -> None:
        self._core = core

    def get(self, id: str, *, prefix: OneOrMore = None, as_of: Moment | None = None) -> Record:
        """Return the memory with this id, active or not. It must be under `prefix`, if given."""
        scope = checked_scope(prefix, as_of)
        with self._core.reading() as (tx, space):
            return typed_record(lookup.require(tx, id, _current(space, scope), "memory"))

    def update(
        self,
        id: str,
        *,
        prefix: OneOrMore = None,
        defer: bool = False,
        **changes: Unpack[MemoryChanges],
    ) -> Record:
        """Write a new version of a memory. Omitted fields are kept, and None clears a field."""
        validation.known_fields(changes, "A memory", MemoryChanges.__annotations__)
        validation.json_object(changes.get("metadata"))  # Only what is kept may be over the limit.
        scope = checked_scope(prefix)
        with self._core.writing(defer=defer) as writer:
            old = lookup.require(writer.tx, id, _current(writer.space, scope), "memory")
            with validation.already_stored():
                new = memory_row(old.session, {**record_fields(old), **changes})
            return typed_record(writer.revise(old, analyse(new)))

    def deactivate(self, id: str, *, prefix: OneOrMore = None) -> Record:
        """Make a memory expire now. Unlike `forget`, this leaves its history visible."""
        scope = checked_scope(prefix)
        with self._core.writing() as writer:
            now = writer.space.clock
            old = lookup.require(writer.tx, id, _current(writer.space, scope), "memory")
            ended = replace(
                old, expires_at=now if old.expires_at is None else min(old.expires_at, now)
            )
            return typed_record(writer.revise(old, analyse(ended)))

    def activate(self, id: str, *, prefix: OneOrMore = None) -> Record:
        """Clear a memory's expiry, which makes it active again."""
        return self.update(id, prefix=prefix, expires_at=None)

    def find(
        self, title: str, *, limit: int = 10, status: str = "active", **selection: Unpack[Selection]
    ) -> list[Record]:
        """Return memories with a similar title, closest first, ignoring case, accents and typos."""
        similarity = title_scorer(validation.label(title, "title"))
        limit = validation.count(limit, "limit")
        with self._core.reading() as (tx, space):
            where = all_of(_selected(space, selection, status), Sql("r.title IS NOT NULL"))
            titles = select_values(tx, "r.title, r.version", where)
            ranked = sorted(((similarity(text), version) for text, version in titles), reverse=True)
            best = [version for score, version in ranked[:limit] if score]
            rows = load_versions(tx, best)
        return [typed_record(rows[version]) for version in best]

    def similar(self, id: str, *, prefix: OneOrMore = None) -> list[Record]:
        """Return a memory's near-duplicates in all sessions under `prefix`, closest first.

        This reads every active memory in scope, whereas `remember` checks only one session.
        """
        scope = checked_scope(prefix)
        with self._core.reading() as (tx, space):
            memory = lookup.require(tx, id, _current(space, scope), "memory")
            others = select_records(tx, _selected(space, {"prefix": prefix}, "active"))
            return closest(tx, memory, others)

    def list(
        self,
        *,
        key: str | None = None,
        status: str = "active",
        limit: int | None = 50,
        offset: int = 0,
        **selection: Unpack[Selection],
    ) -> list[Record]:
        """Return a page of memories, newest first, under the same filters as `recall`.

        `status` is active, inactive or all.
        """
        page = validation.page(limit, offset)
        with self._core.reading() as (tx, space):
            where = [_selected(space, selection, status)]
            if key is not None:
                where.append(equals("key", validation.label(key, "key")))
            rows = page_of_records(tx, all_of(*where), NEWEST_FIRST, *page)
        return [typed_record(row) for row in rows]


def remember(
    core: Core, recall: Callable[..., Hits], session: str, given: Mapping[str, Any], *, defer: bool
) -> Remembered:
    draft = analyse(memory_row(session, given))
    with core.writing(defer=defer) as writer:
        row, outcome = _write(writer, draft, dated=given["at"] is not None)
    similar = near_duplicates(core, recall, row, by_meaning=not defer)
    return Remembered(**record_fields(row), outcome=outcome, similar=similar)


def _write(
    writer: Writer, draft: Draft, *, dated: bool
) -> tuple[RecordRow, Literal["added", "superseded", "unchanged"]]:
    row = draft.row
    if old := writer.claim_key(row):
        if not dated and row.text == old.text:
            row.at = old.at
        written = writer.revise(old, draft)
        return written, "unchanged" if written is old else "superseded"
    # A keyed memory is never deduplicated, because its key must end up naming a record.
    if row.key is None and (same := _find_duplicate(writer, row)):
        if _expiry(row) <= _expiry(same):
            return same, "unchanged"
        # Extend the duplicate's expiry, or it would expire sooner than the caller asked.
        return writer.revise(same, analyse(replace(same, expires_at=row.expires_at))), "superseded"
    writer.append([draft])
    return row, "added"


def _expiry(memory: RecordRow) -> float:
    return math.inf if memory.expires_at is None else memory.expires_at


def _find_duplicate(writer: Writer, row: RecordRow) -> RecordRow | None:
    """Find an active duplicate. The same text under another author or title is a different fact."""
    same = Sql(
        "r.kind = 'memory' AND r.checksum = ? AND r.text = ? AND r.author IS NOT DISTINCT FROM ?",
        (checksum(row.text), row.text, row.author),
    )
    if row.title is not None:
        same = all_of(same, Sql("r.title IS NULL OR r.title = ?", (row.title,)))
    active = all_of(Scope().current(), Scope().unexpired(writer.space))
    return first_record(
        writer.tx, all_of(in_session(writer.space, row.session, "memory"), same, active)
    )


def _current(space: Space, scope: Scope) -> Sql:
    return all_of(scope.contains(space), scope.current(), equals("kind", "memory"))


def _selected(space: Space, selection: Selection, status: str) -> Sql:
    scope, filters = checked_selection(selection)
    if set(filters.values.get("kind", ())) - {"memory"}:
        raise InvalidInputError("These are all of kind memory. List other kinds with `records`.")
    where = all_of(
        lookup.matching(
            space, scope, replace(filters, values={**filters.values, "kind": ("memory",)})
        ),
        scope.current(),
    )
    match validation.choice(status, "status", _STATUSES):
        case "active":
            return all_of(where, scope.unexpired(space))
        case "inactive":
            return all_of(where, Sql("r.expires_at <= ?", (scope.moment(space),)))
        case _:
            return where
