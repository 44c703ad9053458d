"""Read records by id or by filter, now or as they were."""

from harkback.core import validation
from harkback.core.filters import Filters, Selection, checked_selection
from harkback.core.kinds import typed_record
from harkback.core.results import Record, Version
from harkback.core.state import Core
from harkback.errors import InvalidInputError, NotFoundError, shown
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals
from harkback.storage.selection import NEWEST, NEWEST_FIRST
from harkback.storage.tables.records import first_record, page_of_records, select_records


def require(tx: Transaction, id: object, where: Sql, what: str) -> RecordRow:
    """Return the record with this id. One outside `where` gets the same error as an unknown id."""
    row = first_record(tx, all_of(equals("id", validation.label(id, "id")), where))
    if row is None:
        raise missing(what, id)
    return row


def missing(what: str, id: object) -> NotFoundError:
    return NotFoundError(
        f"There is no {what} {shown(id)} here. Check the id, or restore it if it was forgotten."
    )


def get(core: Core, id: object, scope: Scope) -> Record:
    with core.reading() as (tx, space):
        row = require(tx, id, all_of(scope.contains(space), scope.current()), "record")
        if row.has_expired(scope.moment(space)):
            raise _expired(row)
    return typed_record(row)


def _expired(row: RecordRow) -> NotFoundError:
    if row.kind == "memory":
        return NotFoundError(
            f"The memory {shown(row.id)} is inactive: it has expired or been "
            "deactivated. Read it with `memories.get` or `history`, or activate it."
        )
    return NotFoundError(
        f"The {row.kind} {shown(row.id)} has expired. Read it with `history` or an earlier `as_of`."
    )


def history(core: Core, id: object, scope: Scope) -> list[Version]:
    with core.reading() as (tx, space):
        rows = select_records(tx, every_version(id, scope, space), "r.valid_from")
    if not rows:
        raise missing("record", id)
    return [as_version(row) for row in rows]


def every_version(id: object, scope: Scope, space: Space) -> Sql:
    own = equals("id", validation.label(id, "id"))
    return all_of(own, scope.contains(space), Sql("r.forgotten_at IS NULL"))


def as_version(row: RecordRow) -> Version:
    return Version(
        record=typed_record(row),
        valid_from=validation.from_stored_time(row.valid_from),
        valid_to=validation.optional_time(row.valid_to),
    )


def list_records(
    core: Core, selection: Selection, page: tuple[int, int], forgotten: bool
) -> list[Record]:
    scope, filters = checked_selection(selection)
    if validation.flag(forgotten, "forgotten") and scope.as_of is not None:
        raise InvalidInputError("A forgotten record is hidden at every as_of. Give only one.")
    with core.reading() as (tx, space):
        if forgotten:
            state = all_of(Sql("r.forgotten_at IS NOT NULL"), NEWEST)
        else:
            state = all_of(scope.current(), scope.unexpired(space))
        where = all_of(matching(tx, space, scope, filters), state)
        return [typed_record(row) for row in page_of_records(tx, where, NEWEST_FIRST, *page)]


def matching(tx: Transaction, space: Space, scope: Scope, filters: Filters) -> Sql:
    """Return the condition for versions in scope that pass the filters, current or not."""
    kinds = filters.values.get("kind")
    among = scope.of_kinds(space, kinds) if kinds else scope.contains(space, leads=True)
    return all_of(among, *filters.resolved(tx, space, scope).conditions().values())
