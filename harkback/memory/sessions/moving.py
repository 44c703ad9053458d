"""Move all that is under a prefix to another, which may be in use already."""

from itertools import count, pairwise

from harkback.core import facts, validation
from harkback.core.writer import Writer
from harkback.errors import ConflictError, NotFoundError, shown
from harkback.storage import RecordRow, Scope, Space, Transaction, in_session
from harkback.storage.selection import with_ids
from harkback.storage.tables import merging
from harkback.storage.tables import sessions as table
from harkback.storage.tables.records import close_version, select_records
from harkback.storage.tables.sessions import SessionRow
from harkback.storage.tables.tombstones import Tombstones

# Records of these kinds stand alone. Those of two conversations would make no sense together.
_MERGEABLE = frozenset(["memory", "file"])


def move_all(writer: Writer, name: str, to: str, *, merge: bool) -> None:
    tx, space = writer.tx, writer.space
    if not table.count_sessions(tx, space, Scope((name,))):
        raise NotFoundError(
            f"There is no session {shown(name)}, and none under it. Check the name, or restore "
            "it if it was deleted."
        )
    _reject_delegated(tx, space, name)
    moved, taken = {name: to}, []
    # Shortest first, so that a parent's name is known, and a move upwards finds its place vacated.
    for session in sorted(table.all_sessions(tx, space, Scope((name,))), key=lambda s: len(s.name)):
        above = session.name
        while above not in moved:
            above = above.rpartition("/")[0]
        wanted = moved[above] + session.name.removeprefix(above)
        if there := table.find_session(tx, space, wanted):
            taken.append(wanted)
        moved[session.name] = _place(writer, session, wanted, there)
    if taken and not merge:  # Only now, so that merging is offered only if it would succeed.
        raise ConflictError(
            f"The session {shown(taken[0])} exists, or is deleted and not erased. Names in use: "
            f"{len(taken):,}. Nothing was moved. Choose another name, or merge the two sides for "
            "good with merge=True (--merge on the command line)."
        )
    space.moves += 1


def _reject_delegated(tx: Transaction, space: Space, name: str) -> None:
    parent, _, segment = name.rpartition("/")
    delegations = select_records(tx, in_session(space, parent, "delegation"))
    if any(row.details["name"] == segment for row in delegations):
        raise ConflictError(
            f"{shown(name)} is a delegation's child, which stays under its parent. Move the parent."
        )


def _place(writer: Writer, session: SessionRow, name: str, there: SessionRow | None) -> str:
    """Move one session to a name that `there` may have, and return the name that it gets."""
    tx, space = writer.tx, writer.space
    if there:
        if not _are_one_import(tx, space, session, there):
            _merge(writer, session, there)
            return name
        # Snapshots and memories cite each copy's own ids, so neither can stand in for the other.
        spare = (f"{name}-{number}" for number in count(2))
        name = next(each for each in spare if not table.all_sessions(tx, space, Scope((each,))))
    name = validation.session_name(name, "The new name")
    table.save_session(tx, space, session._replace(name=name))
    return name


def _are_one_import(tx: Transaction, space: Space, *sessions: SessionRow) -> bool:
    first, second = (
        {details.chat_id for details in table.details_history(tx, space, session.key)}
        for session in sessions
    )
    is_one_chat = any(first & second)
    return is_one_chat and all(merging.has_imported(tx, space, each.key) for each in sessions)


def _merge(writer: Writer, session: SessionRow, there: SessionRow) -> None:
    tx, space, both = writer.tx, writer.space, (session, there)
    plain = [each for each in both if not table.details_history(tx, space, each.key)]
    if not (plain and all(merging.kinds_in(tx, space, each.key) <= _MERGEABLE for each in both)):
        raise ConflictError(
            f"The session {shown(there.name)} exists, or is deleted and not erased, and "
            f"{shown(session.name)} cannot be merged with it. Nothing was moved. Choose another "
            "name, or move that session elsewhere first."
        )
    emptied, kept = both if plain[0] is session else both[::-1]
    ours, theirs = (merging.ids_by_key(tx, space, each.key) for each in both)
    merging.empty_into(tx, space, emptied.key, kept.key)
    deleted_at = [each.forgotten_at for each in both if each.forgotten_at is not None]
    merged = kept._replace(
        name=there.name,
        created_at=min(each.created_at for each in both),
        updated_at=max(each.updated_at for each in both),
        forgotten_at=max(deleted_at) if len(deleted_at) == len(both) else None,
    )
    table.save_session(tx, space, merged)
    for key in sorted(ours.keys() & theirs.keys()):
        _share_key(writer, ours[key], theirs[key])


def _share_key(writer: Writer, *ids: str) -> None:
    """Make one record of two that have one key, as if both had been written in one session."""
    tx, space = writer.tx, writer.space
    versions = select_records(tx, with_ids(space, ids), "r.valid_from, r.version")

    def merit(row: RecordRow) -> tuple[object, ...]:
        is_active = not row.has_expired(space.clock)
        return row.forgotten_at is None, is_active, not facts.is_learned(row), facts.said(row)

    loser, winner = sorted((row for row in versions if row.valid_to is None), key=merit)
    if loser.forgotten_at is not None:  # It gives up the key, as it would to a new write.
        close_version(tx, space, loser.version, space.clock)
        return
    Tombstones(tx, space).add("record", [loser.id])  # So that no export brings it back apart.
    for row in versions:
        row.id, row.position = winner.id, winner.position
    for earlier, later in pairwise(versions):
        later.valid_from = max(later.valid_from, earlier.valid_from + 1)
        earlier.valid_to = later.valid_from
    merging.save_places(tx, space, versions)
    holding = facts.flagged(winner, pinned=facts.is_pinned(winner) or facts.is_pinned(loser))
    if holding != versions[-1]:
        writer.reinstate(versions[-1], holding)
