"""Make forgetting, restoring and erasing a message reach the memories derived from it.

They reach single versions, since a memory's other versions may come from other messages or from a
person. `settle` then makes the right one of those current.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from harkback.core import facts
from harkback.core.writer import Writer, key_holder
from harkback.memory.kinds.remembering import pinned
from harkback.storage import RecordRow, Space, Transaction
from harkback.storage.selection import with_ids
from harkback.storage.tables.deletion import VersionInfo, describe_versions, versions_of_ids
from harkback.storage.tables.records import select_records
from harkback.storage.tables.sessions import load_sessions
from harkback.storage.tables.sources import citing, source_ids, sources_of
from harkback.storage.tables.tombstones import Tombstones


def with_derived(tx: Transaction, space: Space, picked: Sequence[VersionInfo]) -> list[VersionInfo]:
    messages = {version.id for version in picked if version.kind == "message"}
    return sorted({*picked, *describe_versions(tx, citing(tx, space, messages))})


def derived_ids(tx: Transaction, versions: Sequence[VersionInfo]) -> set[str]:
    """Return the ids of the memories of which one of these versions has a source."""
    id_of = {version.version: version.id for version in versions if version.kind == "memory"}
    return {id_of[version] for version, _ in sources_of(tx, id_of)}


def restorable(tx: Transaction, space: Space, picked: Sequence[VersionInfo]) -> list[VersionInfo]:
    """Add what was forgotten along with these messages, and hold back what still lacks its source.

    A memory that was forgotten by itself or with its session comes back only if it is picked.
    """
    picked_ids = {version.id for version in picked}
    memories = derived_ids(tx, with_derived(tx, space, picked))
    versions = sorted(versions_of_ids(tx, space, memories), key=lambda each: each.valid_from)
    hidden = [each for each in versions if each.forgotten_at is not None]
    sources = defaultdict(set)
    for version, id in sources_of(tx, [each.version for each in hidden]):
        sources[version].add(id)
    hidden_at = _forgotten_at(tx, space, set().union(*sources.values()))
    with_source = {
        each
        for each in hidden
        if each.forgotten_at in {hidden_at.get(id) for id in sources[each.version]}
    }
    last = {each.id: each for each in versions}.values()
    by_itself = {each.id for each in set(hidden).intersection(last) - with_source} - picked_ids
    for session in load_sessions(tx, {each.session for each in with_source}):
        deleted = (v for v in with_source if session.forgotten_at not in (None, v.forgotten_at))
        by_itself.update({each.id for each in deleted if each.session == session.key} - picked_ids)
    candidates = {*picked, *(each for each in with_source if each.id not in by_itself)}
    still_hidden = hidden_at.keys() - picked_ids
    return sorted(each for each in candidates if still_hidden.isdisjoint(sources[each.version]))


def as_their_sources(
    tx: Transaction, space: Space, tombstones: Tombstones, versions: Sequence[RecordRow]
) -> list[RecordRow]:
    """Drop imported versions whose source was erased here, or hide them if it is forgotten."""
    if not (ids := set().union(*map(source_ids, versions))):
        return list(versions)
    erased = {id for id in ids if tombstones.has("record", id)}
    hidden_at = _forgotten_at(tx, space, ids)
    return [
        replace(row, forgotten_at=next(filter(None, times), None))
        for row in versions
        if erased.isdisjoint(source_ids(row))
        for times in [[row.forgotten_at, *map(hidden_at.get, source_ids(row))]]
    ]


def _forgotten_at(tx: Transaction, space: Space, ids: Iterable[str]) -> dict[str, int]:
    found = versions_of_ids(tx, space, ids)
    return {each.id: each.forgotten_at for each in found if each.forgotten_at is not None}


def settle(writer: Writer, ids: Iterable[str]) -> None:
    """Make each of these memories hold what it would if its hidden versions had never been."""
    for id in sorted(ids):
        versions = select_records(writer.tx, with_ids(writer.space, [id]), "r.valid_from")
        if not (visible := [each for each in versions if each.forgotten_at is None]):
            continue
        last, best = versions[-1], facts.prevailing(visible)
        if best is last and last.valid_to is None:
            continue
        holder = key_holder(writer.tx, writer.space, last)
        # If another memory has taken the key meanwhile, this one stays history.
        if (holder and holder.id == id) or not writer.claim_key(last):
            writer.reinstate(last, best, pinned(best, "pinned" in last.details).details)
