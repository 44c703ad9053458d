"""Forget records, which hides them at every `as_of`, and restore them."""

import secrets
from collections.abc import Iterable
from dataclasses import replace

from harkback.core import validation
from harkback.core.state import Core
from harkback.core.where.mistakes import mistake_notes
from harkback.core.writer import Writer, key_holder
from harkback.errors import NotFoundError, shown
from harkback.memory.deleting import derived
from harkback.memory.deleting.receipts import Receipt, affected, audit_row
from harkback.memory.deleting.targets import Target, pick_details
from harkback.memory.kinds.learned import settle
from harkback.storage import Space, Transaction
from harkback.storage.selection import with_ids
from harkback.storage.tables import deletion
from harkback.storage.tables.audit import add_entry, find_entry
from harkback.storage.tables.deletion import Picks
from harkback.storage.tables.records import first_record
from harkback.storage.tables.sessions import (
    add_details,
    all_sessions,
    details_history,
    find_session,
    load_sessions,
)


def forget(core: Core, target: Target, *, dry_run: bool) -> Receipt:
    with core.reading() if validation.flag(dry_run, "dry_run") else core.changing() as (tx, space):
        target.require_ids(tx, space)
        versions = derived.with_derived(tx, space, target.versions(tx, space))
        sessions = all_sessions(tx, space, target.scope) if target.whole_sessions else []
        picks = Picks(
            [version for version in versions if version.forgotten_at is None],
            [session for session in sessions if session.forgotten_at is None],
            pick_details(tx, space, sessions, lambda details: details.forgotten_at is None),
        )
        return _explained(_apply(tx, space, "forget", target.criteria, picks, dry_run), target)


def restore(core: Core, target: Target, receipt: str | None, *, dry_run: bool) -> Receipt:
    with core.reading() if validation.flag(dry_run, "dry_run") else core.changing() as (tx, space):
        moment = None if receipt is None else _time_of_forget(tx, space, receipt)
        criteria = target.criteria + (["receipt"] if receipt else [])
        picks = _forgotten_rows(tx, space, target, moment)
        return _explained(_apply(tx, space, "restore", criteria, picks, dry_run), target)


def restore_session(core: Core, name: str) -> Receipt:
    """Restore what the session's deletion hid. Records forgotten earlier stay forgotten."""
    with core.changing() as (tx, space):
        session = find_session(tx, space, name)
        if session is None or session.forgotten_at is None:
            raise NotFoundError(
                f"There is no deleted session {shown(name)}. Check the name. If it has "
                "been written to since, use restore with a session or a receipt."
            )
        picks = _forgotten_rows(tx, space, Target(session=name), session.forgotten_at)
        return _apply(tx, space, "restore", ["session"], picks, dry_run=False)


def _explained(receipt: Receipt, target: Target) -> Receipt:
    return receipt if receipt.sessions else replace(receipt, notes=mistake_notes(target.metadata))


def _time_of_forget(tx: Transaction, space: Space, receipt: str) -> int:
    entry = find_entry(tx, space, validation.label(receipt, "receipt"))
    if entry is None or entry.action != "forget":
        raise NotFoundError(
            f"No forget has the receipt {shown(receipt)}. `harkback audit` lists them."
        )
    return entry.at


def _forgotten_rows(tx: Transaction, space: Space, target: Target, moment: int | None) -> Picks:
    """Select the target's forgotten rows, or only those forgotten at `moment`."""

    def wanted(forgotten_at: int | None) -> bool:
        return forgotten_at is not None and moment in (None, forgotten_at)

    target.require_ids(tx, space)
    versions = [version for version in target.versions(tx, space) if wanted(version.forgotten_at)]
    versions = derived.restorable(tx, space, versions)
    whole = all_sessions(tx, space, target.scope) if target.whole_sessions else []
    details = pick_details(tx, space, whole, lambda version: wanted(version.forgotten_at))
    # A record in a forgotten session would stay invisible, so restore its session too.
    holding = load_sessions(tx, {v.session for v in versions} | {key for key, _ in details})
    sessions = {s for s in holding if s.forgotten_at is not None}
    sessions.update(s for s in whole if wanted(s.forgotten_at))
    # However few of a session's records return, the details that went with them return too.
    deletions = {(v.session, v.forgotten_at) for v in versions}
    deletions |= {(s.key, s.forgotten_at) for s in sessions}
    details += [
        (session.key, version.valid_from)
        for session in holding
        for version in details_history(tx, space, session.key)
        if (session.key, version.forgotten_at) in deletions
    ]
    return Picks(versions, sorted(sessions, key=lambda s: s.name), sorted(set(details)))


def _apply(
    tx: Transaction, space: Space, action: str, criteria: list[str], picks: Picks, dry_run: bool
) -> Receipt:
    unsettled = derived.derived_ids(tx, picks.versions)
    notes = _superseded_notes(tx, space, picks, unsettled) if action == "restore" else []
    receipt = Receipt(id=None, action=action, dry_run=dry_run, notes=notes, **affected(tx, picks))
    if dry_run or not receipt.sessions:
        return receipt
    deletion.set_forgotten(tx, space, picks, space.clock if action == "forget" else None)
    if action == "restore":
        _fill_in_details(tx, space, picks)
    entry = audit_row(secrets.token_hex(8), action, space, criteria, picks)
    add_entry(tx, space, entry)
    settle(Writer(tx, space), unsettled)
    return replace(receipt, id=entry.id)


def _fill_in_details(tx: Transaction, space: Space, picks: Picks) -> None:
    """If details were set since a session's deletion, add the restored ones that it lacks."""
    for session, restored_from in dict(picks.details).items():
        history = details_history(tx, space, session)
        restored = next(each for each in history if each.valid_from == restored_from)
        current = history[-1]
        lacking = {
            name: value
            for name, value in vars(restored).items()
            if value and name != "valid_to" and not getattr(current, name)
        }
        if lacking and current.forgotten_at is None:
            add_details(tx, space, session, replace(current, **lacking, valid_from=space.clock))


def _superseded_notes(
    tx: Transaction, space: Space, picks: Picks, unsettled: Iterable[str]
) -> list[str]:
    open_ids = {version.id for version in picks.versions if version.valid_to is None}
    # `settle` opens a derived memory again, unless another has its key.
    for id in unsettled:
        last = first_record(tx, with_ids(space, [id]))
        holder = last and key_holder(tx, space, last)
        if not holder or holder.id == id or holder.forgotten_at is not None:
            open_ids.add(id)
    return [
        f"The key of {id} has been written again since, so it returns as history only."
        for id in dict.fromkeys(version.id for version in picks.versions)
        if id not in open_ids
    ]
