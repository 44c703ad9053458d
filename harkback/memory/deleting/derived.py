"""Make forgetting, restoring and erasing a message reach the memories derived from it.

They reach single versions, since a memory's other versions may come from other messages or from a
person. `settle` then makes the right one of those current.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from harkback.storage import RecordRow, Scope, Space, Transaction, all_of
from harkback.storage.selection import with_ids
from harkback.storage.tables.deletion import VersionInfo, describe_versions, versions_of_ids
from harkback.storage.tables.records import load_versions, select_records
from harkback.storage.tables.sessions import load_sessions
from harkback.storage.tables.sources import citing, source_ids, sources_of
from harkback.storage.tables.tombstones import Tombstones


def with_derived(tx: Transaction, space: Space, picked: Sequence[VersionInfo]) -> list[VersionInfo]:
    messages = {version.id for version in picked if version.kind == "message"}
    derived = citing(tx, space, messages)
    # Where only a message's old versions go, what its current text still supports stays.
    if derived and (edited := messages - {each.id for each in picked if each.valid_to is None}):
        current = select_records(tx, all_of(with_ids(space, edited), Scope().current()))
        texts = {row.id: row.text for row in current}
        derived -= {
            version
            for version, row in load_versions(tx, derived).items()
            if all(each["quote"] in texts.get(each["id"], "") for each in row.details["sources"])
        }
    return sorted({*picked, *describe_versions(tx, derived)})


def derived_ids(tx: Transaction, versions: Sequence[VersionInfo]) -> set[str]:
    """Return the ids of the memories of which one of these versions has a source."""
    id_of = {version.version: version.id for version in versions if version.kind == "memory"}
    return {id_of[version] for version, _ in sources_of(tx, id_of)}


def restorable(tx: Transaction, space: Space, picked: Sequence[VersionInfo]) -> list[VersionInfo]:
    """Add what was forgotten along with these messages, and hold back what still lacks a source."""
    picked_ids = {version.id for version in picked}
    versions = versions_of_ids(tx, space, derived_ids(tx, with_derived(tx, space, picked)))
    hidden_sources = _hidden_sources(tx, space, versions)
    went_along = {v for v in versions if v.forgotten_at in hidden_sources[v.version].values()}
    staying_away = _forgotten_by_themselves(tx, versions, went_along) - picked_ids
    returning = {*picked, *(each for each in went_along if each.id not in staying_away)}
    return sorted(each for each in returning if hidden_sources[each.version].keys() <= picked_ids)


def _hidden_sources(
    tx: Transaction, space: Space, versions: Sequence[VersionInfo]
) -> dict[int, dict[str, int]]:
    """Map each version to those of its sources that are forgotten, and when each was."""
    cited = sources_of(tx, [each.version for each in versions])
    forgotten_at = _forgotten_at(tx, space, {id for _, id in cited})
    hidden = defaultdict[int, dict[str, int]](dict)
    for version, id in cited:
        if id in forgotten_at:
            hidden[version][id] = forgotten_at[id]
    return hidden


def _forgotten_by_themselves(
    tx: Transaction, versions: Sequence[VersionInfo], went_along: set[VersionInfo]
) -> set[str]:
    """Return the memories that a forget of their own, or of their session, keeps hidden."""
    last = {each.id: each for each in sorted(versions, key=lambda each: each.valid_from)}.values()
    deleted_at = {s.key: s.forgotten_at for s in load_sessions(tx, {v.session for v in last})}
    return {
        each.id
        for each in last
        if (each.forgotten_at is not None and each not in went_along)
        or deleted_at[each.session] not in (None, each.forgotten_at)
    }


def as_their_sources(
    tx: Transaction, space: Space, tombstones: Tombstones, versions: Sequence[RecordRow]
) -> list[RecordRow]:
    """Drop imported versions whose source was erased here, or hide them if it is forgotten."""
    if not (ids := set().union(*map(source_ids, versions))):
        return list(versions)
    erased = {id for id in ids if tombstones.has("record", id)}
    forgotten_at = _forgotten_at(tx, space, ids)

    def hidden_from(row: RecordRow) -> int | None:
        return next(filter(None, [row.forgotten_at, *map(forgotten_at.get, source_ids(row))]), None)

    kept = (row for row in versions if erased.isdisjoint(source_ids(row)))
    return [replace(row, forgotten_at=hidden_from(row)) for row in kept]


def _forgotten_at(tx: Transaction, space: Space, ids: Iterable[str]) -> dict[str, int]:
    found = versions_of_ids(tx, space, ids)
    return {each.id: each.forgotten_at for each in found if each.forgotten_at is not None}
