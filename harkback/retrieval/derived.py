"""What memories say about the messages that they were derived from."""

from collections import defaultdict
from collections.abc import Collection

from harkback.core import facts
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of
from harkback.storage.selection import with_ids
from harkback.storage.tables.records import load_versions, select_records
from harkback.storage.tables.sources import citing, source_ids


def derived_versions(
    tx: Transaction, space: Space, scope: Scope, ids: Collection[str]
) -> list[RecordRow]:
    """Return the versions in scope that rest on these messages, even past and forgotten ones."""
    if not (versions := citing(tx, space, ids)):
        return []
    stored = Sql("r.valid_from <= ?", (scope.moment(space),))
    return list(load_versions(tx, versions, scope.names(space), stored).values())


def outdated_by(
    tx: Transaction, space: Space, scope: Scope, ids: Collection[str]
) -> dict[str, list[RecordRow]]:
    """Map each message whose fact was replaced to the memories that now hold instead."""
    versions = [v for v in derived_versions(tx, space, scope, ids) if v.forgotten_at is None]
    if not versions:
        return {}
    theirs = all_of(with_ids(space, {version.id for version in versions}), scope.current())
    current = {row.id: row for row in select_records(tx, theirs)}
    outdated = defaultdict[str, dict[str, RecordRow]](dict)
    for version in versions:
        if (now := current.get(version.id)) and facts.replaces(now, version):
            for id in source_ids(version).intersection(ids):
                outdated[id][now.id] = now
    return {id: list(memories.values()) for id, memories in outdated.items()}
