"""Memories: the facts, preferences and notes that an agent chose to save."""

import builtins
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from harkback.core import facts, validation
from harkback.core.filters import Selection, checked_scope, checked_selection
from harkback.core.kinds import Memory, as_kind
from harkback.core.results import Record, record_fields
from harkback.core.rows import memory_row
from harkback.core.state import Core
from harkback.core.validation import Expiry, Moment, OneOrMore
from harkback.core.writer import Writer
from harkback.errors import ConflictError, InvalidInputError, shown
from harkback.memory import lookup
from harkback.memory.kinds.similarity import closest, title_scorer
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals
from harkback.storage.selection import NEWEST_FIRST, with_ids
from harkback.storage.tables.records import (
    load_versions,
    page_of_records,
    select_records,
    select_values,
)
from harkback.storage.tables.sources import citing

_STATUSES = ("active", "inactive", "all")


class MemoryChanges(TypedDict, total=False):
    text: str
    type: str
    title: str | None
    tags: str | Sequence[str] | None
    metadata: Mapping[str, Any] | None
    author: str | None
    at: Moment
    expires_at: Expiry | None


class Memories:
    """The memories of a space: `store.memories`. Add one with `store.remember`.

    A memory is inactive after its `expires_at`: recall and `list` skip it, but `get` finds it.
    """

    def __init__(self, core: Core) -> None:
        self._core = core

    def get(self, id: str, *, prefix: OneOrMore = None, as_of: Moment | None = None) -> Memory:
        """Return the memory with this id, active or not. It must be under `prefix`, if given."""
        scope = checked_scope(prefix, as_of)
        with self._core.reading() as (tx, space):
            return _as_memory(lookup.require(tx, id, _current(space, scope), "memory"))

    def update(
        self,
        id: str,
        *,
        prefix: OneOrMore = None,
        defer: bool = False,
        if_stored_at: Moment | None = None,
        **changes: Unpack[MemoryChanges],
    ) -> Memory:
        """Write a new version of a memory. Omitted fields are kept, and None clears a field.

        `learn` leaves the result alone. A derived memory with a new text loses its sources, and
        is dated now. `if_stored_at` is the `stored_at` of the version that you read: if there is
        a newer one, this raises ConflictError.
        """
        validation.known_fields(changes, "A memory", MemoryChanges.__annotations__)
        validation.json_object(changes.get("metadata"))  # Only what is kept may be over the limit.
        scope = checked_scope(prefix)

        def change(writer: Writer) -> Memory:
            old = lookup.require(writer.tx, id, _current(writer.space, scope), "memory")
            _require_version(old, if_stored_at)
            with validation.already_stored():
                new = memory_row(old.session, {**record_fields(old), **changes})
            if new.text == old.text:
                # Changing when a fact expires does not take it over from the model.
                is_learned = facts.is_learned(old) and changes.keys() <= {"expires_at"}
                new = facts.flagged(replace(new, details=old.details), learned=is_learned)
            elif "sources" in old.details and "at" not in changes:
                new.at = writer.space.clock  # The message's time is not that of a correction.
            new = facts.flagged(new, pinned=facts.is_pinned(old))
            return _as_memory(writer.revise(old, writer.draft(new)))

        return self._core.write(change, defer=defer)

    def deactivate(self, id: str, *, prefix: OneOrMore = None) -> Memory:
        """Make a memory expire now. Unlike `forget`, this leaves its history visible."""

        def ended(writer: Writer, old: RecordRow) -> RecordRow:
            now = writer.space.clock
            end = now if old.expires_at is None else min(old.expires_at, now)
            return replace(old, expires_at=end)

        return self._revise(id, prefix, ended)

    def activate(self, id: str, *, prefix: OneOrMore = None) -> Memory:
        """Undo `deactivate`: the memory expires when it would have, unless that time has passed.

        Any other expiry is cleared.
        """

        def active(writer: Writer, old: RecordRow) -> RecordRow:
            versions = select_records(writer.tx, with_ids(writer.space, [old.id]), "r.valid_from")
            return replace(old, expires_at=facts.expiry_when_active(versions, writer.space.clock))

        return self._revise(id, prefix, active)

    def pin(self, id: str, *, prefix: OneOrMore = None) -> Memory:
        """Put a memory first in the profile. The pin stays when the memory is replaced."""
        return self._revise(id, prefix, lambda _, old: facts.flagged(old, pinned=True))

    def unpin(self, id: str, *, prefix: OneOrMore = None) -> Memory:
        """Take a memory's pin away."""
        return self._revise(id, prefix, lambda _, old: facts.flagged(old, pinned=False))

    def revert(
        self, id: str, *, prefix: OneOrMore = None, if_stored_at: Moment | None = None
    ) -> Memory:
        """Undo the last change to a memory's text. `learn` leaves the result alone.

        `if_stored_at` is as for `update`.
        """
        scope = checked_scope(prefix)

        def change(writer: Writer) -> Memory:
            last = lookup.require(writer.tx, id, _current(writer.space, scope), "memory")
            _require_version(last, if_stored_at)
            versions = lookup.every_version(id, scope, writer.space)
            if not (earlier := facts.before_last_change(select_records(writer.tx, versions))):
                raise ConflictError(f"The memory {shown(id)} has no earlier text to go back to.")
            chosen = facts.flagged(earlier, pinned=facts.is_pinned(last), learned=False)
            return _as_memory(writer.reinstate(last, replace(chosen, expires_at=last.expires_at)))

        return self._core.write(change)

    def extract(self, id: str, quote: str, *, prefix: OneOrMore = None) -> Memory:
        """Save a passage of the message `id` as a fact, which takes its place in the profile.

        You can then pin, update or deactivate that memory. The message stays as it is.
        """
        scope, quote = checked_scope(prefix), validation.text(quote, "quote")

        def change(writer: Writer) -> Memory:
            tx, space = writer.tx, writer.space
            visible = all_of(scope.visible(space), equals("kind", "message"))
            message = lookup.require(tx, id, visible, "message")
            if quote not in message.text:
                raise InvalidInputError(
                    f"The message does not hold {shown(quote)}. Quote it exactly."
                )
            row = facts.derived_row(
                message, quote, session=message.session, text=quote, type="fact"
            )
            same = all_of(Scope(session=row.session).visible(space), equals("text", quote))
            if earlier := load_versions(tx, citing(tx, space, [id]), same):
                return _as_memory(earlier[min(earlier)])
            writer.append([writer.draft(row)])
            return _as_memory(row)

        return self._core.write(change)

    def find(
        self, title: str, *, limit: int = 10, status: str = "active", **selection: Unpack[Selection]
    ) -> builtins.list[Record]:
        """Return memories with a similar title, closest first, ignoring case, accents and typos."""
        similarity = title_scorer(validation.label(title, "title"))
        limit = validation.count(limit, "limit")
        with self._core.reading() as (tx, space):
            where = all_of(_selected(tx, space, selection, status), Sql("r.title IS NOT NULL"))
            titles = select_values(tx, "r.title, r.version", where)
            ranked = sorted(((similarity(text), version) for text, version in titles), reverse=True)
            best = [version for score, version in ranked[:limit] if score]
            rows = load_versions(tx, best)
        return [_as_memory(rows[version]) for version in best]

    def similar(self, id: str, *, prefix: OneOrMore = None) -> builtins.list[Record]:
        """Return a memory's near-duplicates in all sessions under `prefix`, closest first.

        This reads every active memory in scope, whereas `remember` checks only one session.
        """
        scope = checked_scope(prefix)
        with self._core.reading() as (tx, space):
            memory = lookup.require(tx, id, _current(space, scope), "memory")
            others = select_records(tx, _selected(tx, space, {"prefix": prefix}, "active"))
            return closest(tx, memory, others)

    def list(
        self,
        *,
        key: str | None = None,
        status: str = "active",
        limit: int | None = 50,
        offset: int = 0,
        **selection: Unpack[Selection],
    ) -> builtins.list[Record]:
        """Return a page of memories, newest first, under the same filters as `recall`.

        `status` is active, inactive or all.
        """
        page = validation.page(limit, offset)
        with self._core.reading() as (tx, space):
            where = [_selected(tx, space, selection, status)]
            if key is not None:
                where.append(equals("key", validation.label(key, "key")))
            rows = page_of_records(tx, all_of(*where), NEWEST_FIRST, *page)
        return [_as_memory(row) for row in rows]

    def _revise(
        self, id: str, prefix: OneOrMore, revised: Callable[[Writer, RecordRow], RecordRow]
    ) -> Memory:
        scope = checked_scope(prefix)

        def change(writer: Writer) -> Memory:
            old = lookup.require(writer.tx, id, _current(writer.space, scope), "memory")
            return _as_memory(writer.revise(old, writer.draft(revised(writer, old))))

        return self._core.write(change)


def _as_memory(row: RecordRow) -> Memory:
    return as_kind(Memory, row)


def _require_version(current: RecordRow, stored_at: Moment | None) -> None:
    if validation.stored_time(stored_at, "if_stored_at") not in (None, current.valid_from):
        raise ConflictError(
            f"The memory {shown(current.id)} has changed since you read it. "
            "Look at its new version, and try again."
        )


def _current(space: Space, scope: Scope) -> Sql:
    return all_of(scope.contains(space), scope.current(), equals("kind", "memory"))


def _selected(tx: Transaction, space: Space, selection: Selection, status: str) -> Sql:
    scope, filters = checked_selection(selection)
    if set(filters.values.get("kind", ())) - {"memory"}:
        raise InvalidInputError("These are all of kind memory. List other kinds with `records`.")
    where = all_of(
        lookup.matching(
            tx, space, scope, replace(filters, values={**filters.values, "kind": ("memory",)})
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
