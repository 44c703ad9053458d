"""Restore an export in one transaction, into a space that may hold records already."""

import logging
import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from harkback.core import facts, validation
from harkback.core.kinds import KINDS
from harkback.core.redaction import redacted_details
from harkback.core.results import Imported
from harkback.core.state import Core
from harkback.core.writer import Drafter, DryRunRollback, Writer, key_holder
from harkback.errors import ConflictError, InvalidInputError, ModelError, shown
from harkback.memory.deleting import derived
from harkback.memory.kinds.learned import file_fact, settle
from harkback.memory.transfer import lines
from harkback.memory.transfer.export import File
from harkback.memory.transfer.lines import Line
from harkback.memory.transfer.reader import open_export
from harkback.storage import RecordRow, Scope, all_of, equals
from harkback.storage.selection import with_ids
from harkback.storage.tables import sessions
from harkback.storage.tables.audit import add_entry
from harkback.storage.tables.records import (
    close_version,
    first_record,
    load_versions,
    next_position,
    select_values,
)
from harkback.storage.tables.sessions import DetailsRow, SessionRow
from harkback.storage.tables.sources import citing, source_ids
from harkback.storage.tables.spaces import wall_clock
from harkback.storage.tables.tombstones import Tombstones

_OTHER_LINES = ("header", "session", "audit", "tombstones", "end")
_CLOCK_TOLERANCE = 24 * 3600 * 10**6
_PREPARED_CHARACTERS = 20_000_000
_OVERHEAD_PER_VERSION = 1000

_log = logging.getLogger("harkback")


def restore_file(
    core: Core, file: File, prefix: str | None, *, dry_run: bool, defer: bool
) -> Imported:
    prefix, dry_run = checked_prefix(prefix), validation.flag(dry_run, "dry_run")
    with open_export(file) as source:
        try:
            counts = restore(core, source, prefix, dry_run)
        except (InvalidInputError, ConflictError) as error:
            place = f"{source.name}, line {source.line}"
            raise type(error)(f"{place}: {error} Nothing was imported.") from None
    if not (dry_run or defer):
        embed_imported(core)
    return Imported(**counts)


def checked_prefix(prefix: object) -> str | None:
    return None if prefix is None else validation.prefixes(validation.label(prefix, "prefix"))[0]


def restore(
    core: Core, source: Iterable[Line], prefix: str | None, dry_run: bool
) -> dict[str, int]:
    """Restore an export's lines, leaving vectors pending. Return the counts of `Imported`.

    `source` is read twice.
    """
    drafter = _prepared(core, source)
    with suppress(DryRunRollback), core.writing(defer=True, drafter=drafter) as writer:
        restorer = Restorer(writer, prefix)
        restorer.restore(source)
        if dry_run:
            raise DryRunRollback
    return restorer.counts


def _prepared(core: Core, source: Iterable[Line]) -> Drafter:
    """Draft the export's first new versions before the lock is taken: as many as memory allows."""
    drafter, room = Drafter(redact=core.redact), _PREPARED_CHARACTERS
    with suppress(InvalidInputError), core.reading() as (tx, space):  # The restorer reports it.
        for line in source:
            if line.get("kind") in tuple(KINDS):
                versions = lines.read_record(line)
                stored = select_values(tx, "r.valid_from", with_ids(space, [versions[0].id]))
                for row in versions:
                    room -= _OVERHEAD_PER_VERSION
                    if (row.valid_from,) not in stored:
                        room -= drafter.prepare(row)
            if room < 0:
                break
    return drafter


def embed_imported(core: Core) -> None:
    """Embed the pending vectors. The import has committed, so a model's failure is only logged."""
    try:
        core.embedding.embed_pending([core.space], None)
    except ModelError as error:
        _log.warning(
            "Imported, and findable by keyword; `harkback optimize` adds the vectors. %s", error
        )


class Restorer:
    def __init__(self, writer: Writer, prefix: str | None) -> None:
        self.counts = dict.fromkeys(("added", "updated", "present", "forgotten", "erased"), 0)
        self._writer, self._tx, self._space = writer, writer.tx, writer.space
        self._prefix = prefix
        self._tombstones = Tombstones(self._tx, self._space)
        self._was_empty = not sessions.count_sessions(self._tx, self._space, Scope())
        self._latest_time = max(self._space.clock, wall_clock() + _CLOCK_TOLERANCE)
        # A session is not written until its first new record, so that a session whose records
        # were all erased does not get its name and title back.
        self._pending_session: tuple[SessionRow, list[DetailsRow]] | None = None
        self._pending_had_records = False
        self._unsettled: set[str] = set()

    def restore(self, source: Iterable[Line]) -> None:
        started, in_export = False, False
        for line in source:
            if not in_export:
                lines.read_header(line)
                started = in_export = True
                continue
            kind = validation.choice(line.get("kind"), "kind", (*KINDS, *_OTHER_LINES))
            if kind in KINDS:
                self.counts[self._restore_record(lines.read_record(line))] += 1
                continue
            if self._pending_session and not self._pending_had_records:
                self._restore_session(*self._pending_session)
            self._pending_session = None
            if kind == "header":
                break
            self._restore_other(kind, line)
            in_export = kind != "end"
        if in_export or not started:
            raise InvalidInputError(
                "The export is empty or cut off: it has no line of kind end. Export it again."
            )
        # Only now is it known which keys are taken.
        settle(self._writer, self._unsettled)

    def _restore_other(self, kind: str, line: Line) -> None:
        if kind == "audit":
            entry = lines.read_audit(line)
            self._advance_clock([entry.at])
            add_entry(self._tx, self._space, entry)
        elif kind == "tombstones":
            self._tombstones.add_digests(*lines.read_tombstones(line))
        elif kind == "session":
            session, details = lines.read_session(line)
            session = session._replace(name=self._prefixed(session.name))
            if self._tombstones.has("session", session.id):
                return
            if sessions.find_session(self._tx, self._space, session.name):
                self._restore_session(session, details)
            else:
                self._pending_session, self._pending_had_records = (session, details), False

    def _restore_session(self, theirs: SessionRow, details: Sequence[DetailsRow]) -> SessionRow:
        times = [time for one in details for time in (one.valid_from, one.activated_at)]
        self._advance_clock([theirs.created_at, theirs.updated_at, theirs.forgotten_at, *times])
        ours = sessions.find_session(self._tx, self._space, theirs.name)
        if ours and ours.forgotten_at is not None:
            return ours
        merged = (ours or theirs._replace(key=self._space.new_key()))._replace(
            created_at=min(theirs.created_at, (ours or theirs).created_at),
            updated_at=max(theirs.updated_at, (ours or theirs).updated_at),
        )
        sessions.save_session(self._tx, self._space, merged)
        known = sessions.details_history(self._tx, self._space, merged.key)
        for version in details:
            if ours and version.forgotten_at is not None:
                continue  # It would close the details of a session that is alive here.
            if self._writer.redacts:
                version = DetailsRow(**redacted_details(asdict(version)))
            if not known or version.valid_from > known[-1].valid_from:
                sessions.add_details(self._tx, self._space, merged.key, version)
        return merged

    def _restore_record(self, given: list[RecordRow]) -> str:
        self._pending_had_records = True
        versions = derived.as_their_sources(self._tx, self._space, self._tombstones, given)
        outcome = self._merge(versions) if versions else "erased"
        is_altered = outcome == "updated" or (outcome == "added" and versions != given)
        if is_altered and any(map(source_ids, given)):
            self._unsettled.add(versions[-1].id)
        return outcome

    def _merge(self, versions: list[RecordRow]) -> str:
        newest = versions[-1]
        ours = first_record(
            self._tx, all_of(equals("space", self._space.key), equals("id", newest.id))
        )
        if ours is not None:
            return self._update(ours, versions)
        erased = self._tombstones.has
        if erased("record", newest.id) or erased("source", newest.source_id):
            return "erased"
        name = self._prefixed(newest.session)
        is_learned = newest.valid_to is None and all(map(facts.is_learned, versions))
        if is_learned and (
            holder := key_holder(self._tx, self._space, replace(newest, session=name))
        ):
            return self._learn(holder, versions)
        self.add(versions)
        return "added"

    def add(self, versions: list[RecordRow]) -> None:
        """Write a record that the space lacks, with its own id and store times."""
        newest = versions[-1]
        name = self._prefixed(newest.session)
        session = self._session_for(name, versions)
        position = max(newest.position, next_position(self._tx, self._space, session, newest.kind))
        self._insert(session, [replace(row, session=name, position=position) for row in versions])

    def _learn(self, ours: RecordRow, theirs: list[RecordRow]) -> str:
        """File what another store has learned under one of our keys, as `learn` would."""
        outcome = "present"
        for row in sorted(theirs, key=facts.said):
            cited = citing(self._tx, self._space, source_ids(row))
            is_known = load_versions(self._tx, cited, equals("key", row.key))
            if row.forgotten_at is None and not is_known:
                self._space.clock += 1
                with suppress(ConflictError):  # A person's memory stays.
                    new = replace(row, session=ours.session, valid_to=None)
                    if file_fact(self._writer, new)[0].valid_from > ours.valid_from:
                        outcome = "updated"
        return outcome

    def _update(self, ours: RecordRow, theirs: list[RecordRow]) -> str:
        """Add only the later versions, so that no edit is undone and no erased version returns."""
        if ours.kind != theirs[-1].kind:
            raise ConflictError(
                f"The id {ours.id} is that of a {ours.kind} here. Use another space."
            )
        if ours.forgotten_at is not None:
            return "forgotten" if theirs[-1].forgotten_at is None else "present"
        if facts.is_learned(theirs[-1]) and not facts.is_learned(ours):
            return "present"  # No model overwrites a person, even from another store.
        later = [row for row in theirs if row.valid_from > ours.valid_from]
        ended = later[0].valid_from if later else theirs[-1].valid_to
        if ended is None or ended <= ours.valid_from:
            return "present"
        if ours.valid_to is None:
            self._advance_clock([ended])
            close_version(self._tx, self._space, ours.version, ended)
        elif not (later and ours.key is None and ended >= ours.valid_to):
            return "present"  # Only a rewound turn, which has no key, is ever opened again.
        if later:
            position = max(ours.position, theirs[-1].position) if ours.source_id else ours.position
            later = [replace(row, session=ours.session, position=position) for row in later]
            for row in later:
                # The record is not forgotten here. Only a version's source can keep that hidden.
                row.forgotten_at = row.forgotten_at if source_ids(row) else None
            self._insert(self._session_for(ours.session, later), later)
        return "updated"

    def _insert(self, session: int, versions: list[RecordRow]) -> None:
        newest = versions[-1]
        self._advance_clock([newest.valid_from, newest.valid_to, newest.forgotten_at])
        if newest.valid_to is None and key_holder(self._tx, self._space, newest):
            self._space.clock += 1  # The version that loses the key needs a nonzero lifetime.
            if newest.forgotten_at is not None:
                newest.valid_to = self._space.clock
            elif self._writer.claim_key(newest):
                raise ConflictError(
                    f"Another {newest.kind} has the key {shown(newest.key)} in "
                    f"{shown(newest.session)}. Forget it, or import under a prefix."
                )
        self._writer.insert(session, [self._writer.draft(row) for row in versions])
        self._writer.wanting_vectors.clear()  # They are queued in SQL, and memory stays flat.

    def _session_for(self, name: str, versions: list[RecordRow]) -> int:
        """Return the key of the record's session, creating or updating the session as needed."""
        if self._pending_session and self._pending_session[0].name == name:
            self._restore_session(*self._pending_session)
            self._pending_session = None
        first, last = versions[0].valid_from, versions[-1].valid_from
        hidden = versions[-1].forgotten_at
        found = sessions.find_session(self._tx, self._space, name)
        ours = found or SessionRow(
            self._space.new_key(), name, secrets.token_hex(8), first, last, hidden
        )
        updated = ours._replace(
            created_at=min(ours.created_at, first),
            updated_at=max(ours.updated_at, last),
            forgotten_at=None if hidden is None else ours.forgotten_at,
        )
        if updated != found:
            sessions.save_session(self._tx, self._space, updated)
        return updated.key

    def _prefixed(self, session: str) -> str:
        return validation.session_name(f"{self._prefix}/{session}") if self._prefix else session

    def _advance_clock(self, times: Iterable[int | None]) -> None:
        """Advance store time. It never goes back, so a date far in the future is rejected."""
        latest = max(time for time in times if time is not None)
        if latest > self._latest_time and not self._was_empty:
            raise InvalidInputError(
                f"It was stored at {validation.from_stored_time(latest).isoformat()}, which is "
                "in the future. Check this machine's clock, or import into an empty space."
            )
        self._space.clock = max(self._space.clock, latest)
