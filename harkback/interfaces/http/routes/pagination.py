"""Pages of one session's records of one kind."""

from pydantic import Field

from harkback import Record
from harkback.errors import InvalidInputError
from harkback.interfaces.http.arguments import MAX_PAGE, SessionPaged, following
from harkback.interfaces.http.operations import Call
from harkback.memory import listing


class ListInOrder(SessionPaged):
    """Oldest first. Give at most one of `offset`, `last` and `around`."""

    last: int | None = Field(None, ge=1, le=MAX_PAGE)
    """Only the last so many, in place of `limit`."""
    around: str | None = None
    """The id of a record to have in the middle of the page."""


def page_of(
    call: Call, arguments: ListInOrder, kind: str
) -> tuple[list[Record], int, int, int | None]:
    """Return a page of records, its offset, the session's total and the next page's offset."""
    if sum((arguments.offset > 0, arguments.last is not None, arguments.around is not None)) > 1:
        raise InvalidInputError("offset, last and around each say where to start. Give only one.")
    session = call.access.session(arguments.session)
    limit, start = (arguments.last, None) if arguments.last else (arguments.limit, arguments.offset)
    records, offset, total = listing.session_page(
        call.store,
        session,
        kind,
        as_of=arguments.as_of,
        limit=limit,
        offset=start,
        around=arguments.around,
    )
    return records, offset, total, following(offset, limit, total)
