"""The messages on either side of one."""

from harkback.memory import lookup
from harkback.memory.conversation.shelf import Shelf
from harkback.memory.core import Core
from harkback.memory.kinds import typed_record
from harkback.memory.results import Record
from harkback.storage.records import page_of_records
from harkback.storage.selection import Scope, Sql, all_of


def with_neighbours(
    core: Core, id: object, scope: Scope, reach: tuple[int, int]
) -> tuple[list[Record], Record, list[Record]]:
    """Those before it, the record, and those after, nearest first. Only a message has any."""
    with core.reading() as (tx, space):
        row = lookup.require(tx, id, scope.visible(space), "record")
        messages = Shelf(core, row.session, "message", scope.as_of).visible(space)

        def side(comparison: str, order: str, count: int) -> list[Record]:
            where = all_of(messages, Sql(f"r.position {comparison} ?", (row.position,)))
            rows = page_of_records(tx, where, f"r.position {order}", count, 0)
            return [typed_record(each) for each in rows]

        if row.kind != "message":
            return [], typed_record(row), []
        return side("<", "DESC", reach[0]), typed_record(row), side(">", "ASC", reach[1])
