"""Plan an erasure, then delete exactly what the plan showed.

A token encodes the future audit entry's id, a digest of the selected rows, and the target. Plans
are not stored, so a token works in any process and the target is never written to disk.
"""

import base64
import hashlib
import json
import secrets
from collections import Counter
from dataclasses import replace
from typing import Any, cast

from harkback.core import validation
from harkback.core.state import Core
from harkback.core.writer import Writer
from harkback.errors import ConflictError, InvalidInputError, shown
from harkback.memory.deleting import derived
from harkback.memory.deleting.receipts import (
    AuditEntry,
    ErasePlan,
    affected,
    audit_entry,
    audit_row,
)
from harkback.memory.deleting.scrubbing import DELAYED, Scrubber
from harkback.memory.deleting.targets import (
    Target,
    TargetOptions,
    checked_target,
    pick_details,
    require_criteria,
)
from harkback.memory.kinds.learned import settle
from harkback.storage import Space, Transaction
from harkback.storage.tables import deletion
from harkback.storage.tables.audit import (
    DEFERRED,
    REWRITE,
    AuditRow,
    add_entry,
    find_entry,
    set_steps_left,
)
from harkback.storage.tables.chunks import chunks_of, delete_chunks
from harkback.storage.tables.deletion import Picks
from harkback.storage.tables.sessions import all_sessions, load_sessions
from harkback.storage.tables.tombstones import Tombstones

_BATCH = 2000


def plan(core: Core, target: Target) -> ErasePlan:
    with core.reading() as (tx, space):
        target = replace(target, now=space.now())
        target.require_ids(tx, space)
        picks = _picks(tx, space, target)
        id = secrets.token_hex(8)
        token = _token(id, _digest(tx, core, target, picks), target)
        return ErasePlan(token=token, **affected(tx, picks))


def erase(core: Core, token: object, scrubber: Scrubber, *, defer: bool) -> AuditEntry:
    steps = DEFERRED if validation.flag(defer, "defer") else REWRITE
    entry = _delete_planned(core, token, steps)
    if not entry.steps_left:  # The plan was empty.
        return audit_entry(entry)
    complete = not defer and scrubber.finish()
    notes = [] if complete or entry.steps_left == DEFERRED else [DELAYED]
    if caveat := core.database.erasure_caveat:
        notes.append(caveat)
    return audit_entry(entry._replace(steps_left=0) if complete else entry, *notes)


def _delete_planned(core: Core, token: object, steps: int) -> AuditRow:
    """Delete the planned rows in one transaction. Scrubbing the files comes afterwards."""
    id, digest, target = read_token(token)
    with core.changing() as (tx, space):
        if earlier := find_entry(tx, space, id):
            if earlier.steps_left > steps:  # No longer deferred, even if this call is interrupted.
                set_steps_left(tx, [(space.key, id)], steps)
                return earlier._replace(steps_left=steps)
            if earlier.steps_left:
                return earlier
            raise ConflictError("This plan has been carried out. Make a new one to erase more.")
        picks = _picks(tx, space, target)
        if _digest(tx, core, target, picks) != digest:
            raise ConflictError(
                "What this plan covers has changed since it was made, or it is for another store "
                "or space. Nothing was erased; plan again."
            )
        entry = audit_row(id, "erase", space, target.criteria, picks)
        if picks.versions or picks.sessions or picks.details:
            _delete(tx, space, picks)
            add_entry(tx, space, entry := entry._replace(steps_left=steps))
        return entry


def _picks(tx: Transaction, space: Space, target: Target) -> Picks:
    versions = derived.with_derived(tx, space, target.versions(tx, space))
    if not target.sessions_by_age:
        return Picks(versions, [], [])
    sessions = all_sessions(tx, space, target.scope)
    if target.old_versions:
        old = pick_details(tx, space, sessions, lambda details: target.is_old(details.valid_to))
        return Picks(versions, [], old)
    if target.before is not None:
        # Also erase sessions that this leaves empty, since their names and titles are content.
        erased = Counter(version.session for version in versions)
        sessions = [
            session
            for session in sessions
            if (erased[session.key] or session.updated_at < target.before)
            and erased[session.key] == deletion.count_versions(tx, space, session.key)
        ]
    return Picks(versions, sessions, pick_details(tx, space, sessions, lambda _: True))


def _delete(tx: Transaction, space: Space, picks: Picks) -> None:
    unsettled = derived.derived_ids(tx, picks.versions)
    for start in range(0, len(picks.versions), _BATCH):
        versions = [version.version for version in picks.versions[start : start + _BATCH]]
        delete_chunks(tx, space, chunks_of(tx, versions))
    deletion.delete_rows(tx, space, picks)
    settle(Writer(tx, space), unsettled)
    _add_tombstones(tx, space, picks)


def _add_tombstones(tx: Transaction, space: Space, picks: Picks) -> None:
    """Tombstone whatever has no version left, so that an import cannot bring it back."""
    left = deletion.existing_ids(tx, space, {version.id for version in picks.versions})
    gone = [version for version in picks.versions if version.id not in left]
    tombstones = Tombstones(tx, space)
    tombstones.add("record", {version.id for version in gone})
    tombstones.add("source", {version.source_id for version in gone if version.source_id})
    tombstones.add("session", [session.id for session in picks.sessions])


def _digest(tx: Transaction, core: Core, target: Target, picks: Picks) -> str:
    """Hash the selected rows by id. Row keys would leak how many writes the whole space has had."""
    rows = [[version.id, version.valid_from] for version in picks.versions]
    ids = {s.key: s.id for s in load_sessions(tx, {key for key, _ in picks.details})}
    details = [[ids[key], valid_from] for key, valid_from in picks.details]
    sessions = [session.id for session in picks.sessions]
    planned = json.dumps([core.space, target.old_versions, rows, sessions, details])
    return hashlib.blake2b(planned.encode(), digest_size=12).hexdigest()


def _token(id: str, digest: str, target: Target) -> str:
    fields: dict[str, Any] = {name: getattr(target, name) for name in target.criteria}
    if target.where:
        fields["where"] = json.loads(target.where.text)
    if target.expired:  # What expires after the plan neither voids it nor is erased unseen.
        fields["now"] = target.now
    encoded = base64.urlsafe_b64encode(json.dumps(fields, separators=(",", ":")).encode())
    return f"{id}.{digest}.{encoded.decode().rstrip('=')}"


def read_token(token: object) -> tuple[str, str, Target]:
    """Decode a token. It is untrusted input, so its target is validated again."""
    try:
        id, digest, encoded = validation.text(token, "token").strip().split(".")
        fields = {**json.loads(base64.urlsafe_b64decode(f"{encoded}=="))}
        if "before" in fields:
            fields["before"] = validation.from_stored_time(fields["before"])
        ids, old_versions = fields.pop("id", None), fields.pop("old_versions", False)
        now = validation.from_stored_time(fields.pop("now")) if "now" in fields else None
        target = checked_target(ids, cast(TargetOptions, fields), old_versions=old_versions)
        target = replace(target, now=validation.stored_time(now, "token"))
        return validation.label(id, "token"), digest, require_criteria(target, "erase")
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise InvalidInputError(
            f"token is {shown(token)}, which no plan gave. Pass a plan's whole token."
        ) from None
