"""Queries over one session's records of one kind, shared by the session's handles."""

import builtins
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from harkback.core import validation
from harkback.core.filters import checked_scope
from harkback.core.rows import common_fields
from harkback.core.state import Core
from harkback.memory import lookup
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals, in_session
from harkback.storage.tables.records import first_record, stream_records


@dataclass(frozen=True)
class SessionRecords:
    core: Core
    session: str
    kind: str
    as_of: int | None = None

    def at(self, as_of: object) -> "SessionRecords":
        return replace(self, as_of=checked_scope(as_of=as_of).as_of)

    def new_row(self, text: str, common: Mapping[str, object], **fields: Any) -> RecordRow:
        """Build a row of this kind. `common` has any of the caller's at, tags and metadata."""
        fields |= common_fields(common)
        return RecordRow(session=self.session, kind=self.kind, text=text, **fields)

    def visible(self, space: Space) -> Sql:
        alive = Scope(as_of=self.as_of).alive(space)
        return all_of(in_session(space, self.session, self.kind), alive)

    def require(self, tx: Transaction, space: Space, id: object) -> RecordRow:
        # Not `visible`: its condition would make the database scan the session, not look up the id.
        scope = Scope(session=self.session, as_of=self.as_of)
        where = all_of(scope.visible(space), equals("kind", self.kind))
        return lookup.require(tx, id, where, f"{self.kind} record")

    def with_key(self, tx: Transaction, space: Space, key: str) -> RecordRow | None:
        return first_record(tx, all_of(self.visible(space), equals("key", key)))

    def newest_first(self, tx: Transaction, space: Space, *only: Sql) -> Generator[RecordRow]:
        return stream_records(tx, all_of(self.visible(space), *only), "r.position DESC")

    def rows(
        self, tx: Transaction, space: Space, last: int | None = None
    ) -> builtins.list[RecordRow]:
        """Return the `last` rows, or all of them, in the order written."""
        with closing(self.newest_first(tx, space)) as rows:
            return list(islice(rows, last))[::-1]

    def get(self, id: object) -> RecordRow:
        with self.core.reading() as (tx, space):
            return self.require(tx, space, id)

    def list(self, last: object = None) -> builtins.list[RecordRow]:
        with self.core.reading() as (tx, space):
            return self.rows(tx, space, validation.optional_count(last, "last"))
