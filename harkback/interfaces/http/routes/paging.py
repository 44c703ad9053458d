"""Pages of one session's records of one kind."""

from pydantic import Field

from harkback.core.results import Record
from harkback.errors import InvalidInputError
from harkback.interfaces.http.arguments import MAX_PAGE, SessionPaged, following
from harkback.interfaces.http.operations import Call
from harkback.memory import listing
from harkback.memory.kinds.session_records import SessionRecords
from harkback.memory.store import core_of


class ListInOrder(SessionPaged):
    """Oldest first. Give at most one of `offset`, `last` and `around`."""

    last: int | None = Field(None, ge=1, le=MAX_PAGE)
    """Only the last so many, in place of `limit`."""
    around: str | None = None
    """The id of a record to have in the middle of the page."""


def page_of(
    call: Call, arguments: ListInOrder, kind: str
) -> tuple[list[Record], int, int, int | None]:
    """The records, where they start, how many the session has, and where the next page starts."""
    if sum((arguments.offset > 0, arguments.last is not None, arguments.around is not None)) > 1:
        raise InvalidInputError("offset, last and around each say where to start. Give only one.")
    shelf = SessionRecords(core_of(call.store), call.session(arguments).name, kind).at(
        arguments.as_of
    )
    limit, start = (arguments.last, None) if arguments.last else (arguments.limit, arguments.offset)
    records, offset, total = listing.stretch(shelf, limit, start, arguments.around)
    return records, offset, total, following(offset, limit, total)
