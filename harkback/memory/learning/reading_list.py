"""The store's side of `learn`: which messages are unread, and the filing of what was found in them.

No lock is held while the model runs. So filing checks again that each message is still there and
unread, and a forget or a second run in between leaves nothing wrong behind.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from harkback.core import facts
from harkback.core.kinds import Remembered
from harkback.core.results import record_fields
from harkback.core.state import Core
from harkback.core.writer import DryRunRollback
from harkback.errors import ConflictError, shown
from harkback.memory.kinds.learned import file_fact
from harkback.memory.learning import keys, protocol
from harkback.memory.learning.grounding import UngroundedError
from harkback.memory.learning.protocol import Proposal, Reading
from harkback.memory.learning.report import Refusal, refusal
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals
from harkback.storage.selection import with_ids
from harkback.storage.tables import sources
from harkback.storage.tables.ranking import neighbouring_versions
from harkback.storage.tables.records import load_versions, select_records, select_values
from harkback.storage.tables.sessions import count_sessions

Entry = dict[str, str]


@dataclass
class Unread:
    references: list[str]
    """Oldest first. Each names one version of a message, as `ID@STORE_TIME`."""
    notes: list[str]


@dataclass
class Filed:
    facts: list[Remembered] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)


class ReadingList(Protocol):
    """A prefix's unread messages, in a store or on a server."""

    def unread(self) -> Unread: ...

    def entries(self, references: Sequence[str]) -> dict[str, Entry]:
        """Return what a model is shown of each message that is still unread."""

    def known(self, references: Sequence[str]) -> list[Entry]:
        """Return the facts that these messages are likeliest to change."""

    def file(self, references: Sequence[str], proposals: Sequence[Proposal]) -> Filed:
        """Mark the messages as read, and keep the facts that they bear out, in one transaction.

        A proposal's `message` counts in `references`, from 1.
        """


def id_in(reference: str) -> str:
    return reference.rpartition("@")[0]


@dataclass(frozen=True)
class StoredReadingList:
    core: Core
    session: str
    reread: bool
    dry_run: bool

    def unread(self) -> Unread:
        scope = Scope((self.session,))
        self.core.database.require_writable()
        if self.reread and not self.dry_run:
            with self.core.changing() as (tx, space):
                sources.mark_unread(tx, scope.contains(space, leads=True))
        with self.core.reading() as (tx, space):
            where = all_of(scope.of_kinds(space, ["message"]), self._is_unread(space))
            found = select_values(tx, "r.at, r.version, r.id, r.valid_from", where)
            is_known = count_sessions(tx, space, scope)
        notes = [] if is_known else [f"There is no session under {shown(self.session)}."]
        return Unread([f"{id}@{stored}" for _, _, id, stored in sorted(found)], notes)

    def entries(self, references: Sequence[str]) -> dict[str, Entry]:
        with self.core.reading() as (tx, space):
            readings = self._readings(tx, space, references)
        return {reference: reading.entry for reference, reading in readings.items()}

    def known(self, references: Sequence[str]) -> list[Entry]:
        with self.core.reading() as (tx, space):
            readings = [
                r for r in self._readings(tx, space, references).values() if "text" in r.entry
            ]
            return keys.known_facts(tx, space, self.session, readings)

    def file(self, references: Sequence[str], proposals: Sequence[Proposal]) -> Filed:
        filed = Filed()
        rows = self._grounded(references, proposals, filed.refused)
        with suppress(DryRunRollback), self.core.writing() as writer:
            unread = self._load(writer.tx, writer.space, references).values()
            if not self.dry_run:
                sources.mark_read(writer.tx, writer.space, [each.version for each in unread])
            ids = {message.id for message in unread}
            for row in (row for row in rows if sources.source_ids(row) <= ids):
                try:
                    memory, outcome = file_fact(writer, row)
                except ConflictError as error:
                    filed.refused.append(refusal(row.text, error))
                else:
                    fields = record_fields(memory)
                    filed.facts.append(Remembered(**fields, outcome=outcome, similar=[]))
            if self.dry_run:
                raise DryRunRollback
        return filed

    def _grounded(
        self, references: Sequence[str], proposals: Sequence[Proposal], refused: list[Refusal]
    ) -> list[RecordRow]:
        with self.core.reading() as (tx, space):
            messages = self._load(tx, space, references)
        numbered, rows = dict(enumerate(references, 1)), []
        for fact in proposals:
            try:
                if fact.message not in numbered:
                    raise UngroundedError("It names no message that the model was shown.")
                if message := messages.get(numbered[fact.message]):
                    rows.append(keys.fact_row(fact, message, self.session))
            except UngroundedError as error:
                refused.append(refusal(fact.text, error))
        return sorted(keys.told_apart(rows), key=facts.said)

    def _is_unread(self, space: Space) -> Sql:
        marks = [] if self.reread and self.dry_run else [sources.UNREAD]
        return all_of(
            Scope().alive(space),
            equals("role", "user"),
            sources.without_facts_in(self.session),
            *marks,
        )

    def _load(
        self, tx: Transaction, space: Space, references: Sequence[str]
    ) -> dict[str, RecordRow]:
        named = with_ids(space, [id_in(reference) for reference in references])
        where = all_of(named, Scope((self.session,)).names(space), self._is_unread(space))
        rows = {f"{row.id}@{row.valid_from}": row for row in select_records(tx, where)}
        return {reference: rows[reference] for reference in references if reference in rows}

    def _readings(
        self, tx: Transaction, space: Space, references: Sequence[str]
    ) -> dict[str, Reading]:
        messages = self._load(tx, space, references)
        versions = [message.version for message in messages.values()]
        around = neighbouring_versions(tx, versions, (1, 0), Scope().alive(space))
        at_place = {(r.session, r.position): r for r in load_versions(tx, around).values()}
        return {
            reference: protocol.reading(each, at_place.get((each.session, each.position - 1)))
            for reference, each in messages.items()
        }
