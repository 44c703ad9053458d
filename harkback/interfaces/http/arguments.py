"""The arguments that many operations share. Types are checked here, and values by the Store."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator
from pydantic_core import PydanticCustomError

from harkback.core import validation
from harkback.core.filters import FilterSpec, listed_filters
from harkback.core.kinds import KINDS
from harkback.interfaces.http.protocol import MAX_BATCH as MAX_BATCH
from harkback.interfaces.http.protocol import MAX_PAGE as MAX_PAGE

_MOST_FIELDS = 100

_Item = TypeVar("_Item")
_Model = TypeVar("_Model", bound=BaseModel)


def _documented_enum(choices: Iterable[str]) -> Any:
    return Field(json_schema_extra={"enum": list(choices)})


# Bodies are checked on the event loop, where an error for each of a million items would take
# gigabytes and hold up every other request.
ListOf = Annotated[list[_Item], Field(fail_fast=True)]
Name = Annotated[
    str,
    Field(
        description="A `/`-separated name.",
        examples=["alice/trip"],
        json_schema_extra={"minLength": 1, "maxLength": validation.MAX_NAME_LENGTH},
    ),
]
Moment = Annotated[
    str,
    Field(
        description="An ISO 8601 date or time. Without a zone it is UTC.",
        examples=["2025-03-14T09:30:00Z"],
    ),
]
OneOrMore = str | ListOf[str] | None
Kind = Annotated[str, _documented_enum(KINDS)]
Role = Annotated[str, _documented_enum(validation.ROLES)]
Mode = Literal["hybrid", "keyword", "vector"]
Object = dict[str, Any]
HitCount = Annotated[int, Field(json_schema_extra={"minimum": 1, "maximum": validation.MAX_K})]
Query = Annotated[
    str, Field(json_schema_extra={"minLength": 1, "maxLength": validation.MAX_QUERY_LENGTH})
]


class Arguments(BaseModel):
    # A misspelt filter must not widen a search, nor "false" count as true.
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _limit_field_count(cls, body: object) -> object:
        """Reject a body with very many fields, since each would be an error of its own."""
        if isinstance(body, dict) and len(body) > _MOST_FIELDS:
            raise PydanticCustomError("too_many", "It has more fields than there are arguments")
        return body

    def given(self, *leave_out: str) -> dict[str, Any]:
        """Return only the fields that the request holds: in an update, null and absent differ."""
        return {name: getattr(self, name) for name in self.model_fields_set.difference(leave_out)}


class InSession(Arguments):
    session: Name


class Past(Arguments):
    as_of: Moment | None = None
    """Read the store as it was at this store time."""


class Under(Arguments):
    prefix: OneOrMore = None
    """Only the sessions under this prefix, or any of these. By default, the token's."""


class Deferrable(Arguments):
    defer: bool = False
    """Answer before embedding. It is found by keyword at once, and by meaning soon after."""


class Dated(Deferrable):
    at: Moment | None = None
    """When it happened. By default, now."""
    metadata: Object | None = None


class Tagged(Dated):
    tags: OneOrMore = None


class DryRun(Arguments):
    dry_run: bool = False
    """Report what would change, and change nothing."""


class ById(Under):
    id: str


class ByIdAsOf(ById, Past):
    pass


class InSessionById(InSession):
    id: str


class InSessionByIdAsOf(InSessionById, Past):
    pass


def _following(offset: int, limit: int, total: int) -> int | None:
    """Return where the next page starts, if there is one."""
    return offset + limit if offset + limit < total else None


class Paged(Arguments):
    limit: int = Field(50, ge=1, le=MAX_PAGE)
    offset: int = Field(0, ge=0, le=validation.MAX_COUNT)

    def next_offset(self, total: int) -> int | None:
        return _following(self.offset, self.limit, total)

    def cut(self, every: Sequence[_Item]) -> tuple[list[_Item], int | None]:
        """Return this page of a whole listing, and where the next starts."""
        return list(every[self.offset : self.offset + self.limit]), self.next_offset(len(every))

    def fetch(
        self, listing: Callable[..., list[_Item]], given: dict[str, Any]
    ) -> tuple[list[_Item], int | None]:
        """Do the same with a listing that pages itself. One extra item shows if there is a next."""
        items = listing(**given | {"limit": self.limit + 1, "offset": self.offset})
        return items[: self.limit], self.next_offset(self.offset + len(items))

    def fetch_counted(
        self, listing: Callable[..., tuple[list[_Item], int, int]], last: int | None
    ) -> tuple[list[_Item], int, int, int | None]:
        """Return this page (or the `last` items), its offset, the total and the next offset."""
        limit, start = (last, None) if last else (self.limit, self.offset)
        items, offset, total = listing(limit=limit, offset=start)
        return items, offset, total, _following(offset, limit, total)


class SessionPaged(InSession, Past, Paged):
    pass


class ListInOrder(SessionPaged):
    """Oldest first. Give at most one of `offset`, `last` and `around`."""

    last: int | None = Field(None, ge=1, le=MAX_PAGE)
    """Only this many from the end, in place of `limit`."""
    around: str | None = None
    """The id of a record to have in the middle of the page."""


def with_fields(**fields: Any) -> Callable[[type[_Model]], type[_Model]]:
    """Return a class decorator that adds generated fields to a model."""
    return lambda model: create_model(
        model.__name__, __base__=model, __doc__=model.__doc__, **fields
    )


def _filter_field(spec: FilterSpec) -> tuple[Any, Any]:
    if spec.takes == "object":
        exactly = "Each of these keys must have exactly this value."
        return Object | None, Field(None, description=exactly)
    if spec.takes == "query":
        return Object | None, Field(None, description=spec.help)
    if spec.takes == "paths":
        return OneOrMore, Field(None, description=spec.help)
    label: Any = Annotated[str, _documented_enum(spec.choices)] if spec.choices else str
    types = {"label": label, "labels": label | ListOf[label], "time": Moment}
    return types[spec.takes] | None, None


@with_fields(**{name: _filter_field(spec) for name, spec in listed_filters().items()})
class Selection(Under, Past):
    """Each filter applies before ranking, and a list means any of its values."""

    session: Name | None = None
