"""The route table: each operation's path, required right, arguments and result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, get_type_hints

from harkback import Record, Session, Store
from harkback.errors import InvalidInputError
from harkback.interfaces.http.access import Access
from harkback.interfaces.http.arguments import Arguments, InSession, ListInOrder, Paged
from harkback.memory.access_tokens import Rights
from harkback.memory.listing import session_page

_READS_WITH_A_HIGHER_RIGHT = ("/v1/plan_erase", "/v1/tokens/list")

Idempotent = Callable[[Mapping[str, Any]], bool]
"""Tells from a request's body whether a second one would change nothing."""

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Call:
    """One request's store and access. The store is in the token's space, but ignores its prefix."""

    store: Store
    access: Access

    def session(self, arguments: InSession) -> Session:
        return self.store.session(self.access.session(arguments.session))

    def scoped(self, arguments: Arguments, *leave_out: str) -> dict[str, Any]:
        """Return the arguments, with `prefix` and `session` confined to the token's prefix."""
        given = arguments.given(*leave_out)
        if given.get("session") is not None:
            self.access.session(given["session"])
        return given | {"prefix": self.access.prefixes(given.get("prefix"))}

    def page(self, arguments: ListInOrder, kind: str) -> tuple[list[Record], int, int, int | None]:
        """Return a page of a session's records of one kind, as `Paged.fetch_counted` does."""
        last, around = arguments.last, arguments.around
        if sum((arguments.offset > 0, last is not None, around is not None)) > 1:
            raise InvalidInputError(
                "offset, last and around each say where to start. Give only one."
            )
        name = self.access.session(arguments.session)
        read = partial(session_page, self.store, name, kind, as_of=arguments.as_of, around=around)
        return arguments.fetch_counted(read, last)


@dataclass(frozen=True)
class Operation:
    path: str
    right: Rights
    handler: Callable[[Call, Any], object]
    arguments: type[Arguments]
    result: Any
    idempotent: Idempotent | None

    @property
    def only_reads(self) -> bool:
        return self.right == "read" or self.path in _READS_WITH_A_HIGHER_RIGHT

    @property
    def is_paged(self) -> bool:
        return issubclass(self.arguments, Paged)

    def is_repeatable(self, body: Mapping[str, Any]) -> bool:
        """Return whether sending this request twice does no more than sending it once."""
        is_harmless = self.only_reads or body.get("dry_run") is True
        return is_harmless or bool(self.idempotent and self.idempotent(body))


class Group:
    """The operations under one path. A handler's name and annotations define its route."""

    def __init__(self, tag: str, path: str | None = None) -> None:
        self.tag = tag
        self.operations: list[Operation] = []
        self._path = f"/v1/{tag}" if path is None else path

    def operation(
        self, right: Rights, name: str | None = None, *, idempotent: Idempotent | None = None
    ) -> Callable[[_Handler], _Handler]:
        def add(handler: _Handler) -> _Handler:
            hints, path = get_type_hints(handler), f"{self._path}/{name or handler.__name__}"
            self.operations.append(
                Operation(path, right, handler, hints["arguments"], hints["return"], idempotent)
            )
            return handler

        return add
