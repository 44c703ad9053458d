"""Rebuild what is derived. No record is ever changed or dropped."""

from harkback.indexes.keyword_index import keyword_index
from harkback.memory.core import Core
from harkback.memory.deleting.scrubbing import remove_old_indexes, scrub
from harkback.memory.integrity import CheckReport, Findings, examine
from harkback.memory.writing import Writer, analyse
from harkback.storage import consistency
from harkback.storage.database import Database
from harkback.storage.records import load_versions
from harkback.storage.selection import all_of
from harkback.storage.spaces import next_change, space_names


def check(core: Core, *, repair: bool) -> CheckReport:
    before = after = examine(core.database)
    # Writing to a database whose own pages are damaged could spread the damage.
    unsafe = any(p.part == "database" and not p.repairable for p in before.problems)
    if repair and not unsafe and (parts := {p.part for p in before.problems if p.repairable}):
        if parts != {"erasure"}:
            _rebuild(core.database, before)
        scrub(core.database, wait=True)
        after = examine(core.database)
    return CheckReport(
        ok=not after.problems,
        versions=after.versions_read,
        problems=after.problems,
        repaired=[p for p in before.problems if p.repairable and p not in after.problems],
    )


def _rebuild(database: Database, findings: Findings) -> None:
    with database.write() as tx:
        consistency.rebuild_sql_indexes(tx)
        keyword_index(tx).clear(tx)
        consistency.drop_stray_rows(tx)
        for name in space_names(tx):
            with next_change(tx, name) as space:
                consistency.catch_up_counters(tx, space)
                for version in findings.misindexed.get(name, ()):
                    for row in load_versions(tx, [version], all_of()).values():
                        consistency.clear_derived(tx, row)
                        Writer(tx, space).index([analyse(row)])
                consistency.recount(tx, space)
                space.epoch += 1
        keyword_index(tx).rebuild(tx)
    with database.locked("vectors"):
        remove_old_indexes(database)
