"""One recall's arguments, checked, and the settings that rank it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, TypedDict, get_args

import numpy as np
from numpy.typing import NDArray

from harkback.core import validation
from harkback.core.kinds import KINDS
from harkback.core.validation import Moment
from harkback.errors import InvalidInputError
from harkback.indexes.text.analysis import query_terms
from harkback.storage.selection import Filters, Scope, Sql, all_of
from harkback.storage.tables.spaces import Space

Mode = Literal["hybrid", "keyword", "vector"]


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Switches for the parts of ranking. The defaults are meant for every kind of store."""

    neighbours: bool = True
    """A short message gains from a match in the messages around it."""
    sessions: bool = True
    """A record gains from the best match in its session."""
    roles: bool = True
    """Long replies, tool output and bare questions rank below what a person stated."""
    authors: bool = True
    """Records by an author whom the query names rank higher."""
    dates: bool = True
    """Records from a period that the query names rank higher."""
    exact: bool = True
    """The few records that hold an identifier from the query, or all its words, rise."""
    repeats: bool = True
    """Of near-identical hits the newest comes first, and mere repeats sink."""
    fusion: Literal["rrf", "weighted"] = "rrf"
    """Fuse the keyword and vector legs by their ranks, or by their scaled scores."""

    def __post_init__(self) -> None:
        if self.fusion not in ("rrf", "weighted"):
            raise InvalidInputError(f"fusion is {self.fusion!r}. Use 'rrf' or 'weighted'.")
        for name in _switches():
            if not isinstance(getattr(self, name), bool):
                raise InvalidInputError(f"{name} is a switch. Use True or False.")

    @classmethod
    def plain(cls) -> "Ranking":
        """BM25 and cosine fused by RRF, with nothing added."""
        return cls(**dict.fromkeys(_switches(), False), fusion="rrf")


def _switches() -> list[str]:
    return [field.name for field in fields(Ranking) if field.type is bool]


@dataclass(frozen=True)
class Request:
    query: str
    scope: Scope
    filters: Filters
    k: int
    mode: Mode
    now: datetime
    ranking: Ranking
    vector: NDArray[np.float32] | None = None
    generation: int = 0
    """Of the store's embedder, when it made `vector`."""

    @cached_property
    def terms(self) -> list[str]:
        return query_terms(self.query)

    def conditions(self, space: Space) -> Sql:
        """What a record must pass, if its session is known to be in scope."""
        return all_of(self.scope.alive(space), *self.filters.conditions().values())


OneOrMore = str | Sequence[str] | None


class Selection(TypedDict, total=False):
    """Which records to consider. Each applies before ranking, and a list means any of them."""

    prefix: OneOrMore
    session: str | None
    chat_id: str | None
    kind: OneOrMore
    role: OneOrMore
    author: OneOrMore
    type: OneOrMore
    tags: OneOrMore
    since: Moment | None
    until: Moment | None
    metadata: Mapping[str, Any] | None
    as_of: Moment | None


class RecallOptions(Selection, total=False):
    mode: Mode
    now: Moment | None
    ranking: Ranking | None


def recall_request(query: object, k: object, options: RecallOptions) -> Request:
    require_known(options, RecallOptions.__annotations__)
    ranking, now = options.get("ranking"), options.get("now")
    if not isinstance(ranking, Ranking | None):
        raise InvalidInputError(f"ranking is {validation.shown(ranking)}. Pass a harkback.Ranking.")
    return Request(
        validation.text(query, "query", validation.MAX_QUERY_LENGTH),
        checked_scope(options),
        checked_filters(options),
        validation.whole_number(k, "k", 1, validation.MAX_K),
        validation.choice(options.get("mode", "hybrid"), "mode", get_args(Mode)),
        datetime.now(UTC) if now is None else validation.moment(now, "now"),
        ranking or _DEFAULT_RANKING,
    )


def require_known(options: Mapping[str, object], known: Mapping[str, object]) -> None:
    """A misspelt filter must not quietly widen the search."""
    if unknown := [name for name in options if name not in known]:
        raise InvalidInputError(f"There is no argument {unknown[0]!r}. Use: {', '.join(known)}.")


def checked_scope(selection: Selection) -> Scope:
    session = selection.get("session")
    return Scope(
        validation.prefixes(selection.get("prefix")),
        None if session is None else validation.session_name(session),
        validation.stored_time(selection.get("as_of"), "as_of", end_of_day=True),
    )


def checked_filters(selection: Selection) -> Filters:
    def any_of(name: str) -> tuple[str, ...]:
        if (given := selection.get(name)) is None:
            return ()
        # An empty list of who may be seen must not turn into everyone.
        if not (values := validation.labels(given, name)):
            raise InvalidInputError(f"{name} is an empty list. Leave it out to allow any.")
        return values

    chat_id = validation.optional_label(selection.get("chat_id"), "chat_id")
    filters = Filters(
        chat=None if chat_id is None else (chat_id, checked_scope(selection).as_of),
        kind=tuple(validation.choice(kind, "kind", KINDS) for kind in any_of("kind")),
        role=tuple(validation.choice(role, "role", validation.ROLES) for role in any_of("role")),
        author=any_of("author"),
        type=tuple(name.lower() for name in any_of("type")),
        tags=any_of("tags"),
        since=validation.stored_time(selection.get("since"), "since"),
        until=validation.stored_time(selection.get("until"), "until", end_of_day=True),
        metadata=validation.json_object(selection.get("metadata")),
    )
    if len(filters.metadata or ()) > validation.MAX_LIST_LENGTH:
        raise InvalidInputError(
            f"metadata has too many keys. Filter on {validation.MAX_LIST_LENGTH} at most."
        )
    if filters.since is not None and filters.until is not None and filters.since > filters.until:
        raise InvalidInputError("since is after until, so nothing could match. Swap them.")
    return filters


_DEFAULT_RANKING = Ranking()
