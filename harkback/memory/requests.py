"""From the arguments of recall to a checked request."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypedDict, get_args

from harkback.errors import InvalidInputError
from harkback.memory import checks
from harkback.memory.checks import Moment
from harkback.retrieval.request import Mode, Ranking, Request
from harkback.storage.selection import Filters, Scope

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
        raise InvalidInputError(f"ranking is {checks.shown(ranking)}. Pass a harkback.Ranking.")
    return Request(
        checks.text(query, "query", checks.MAX_QUERY_LENGTH),
        checked_scope(options),
        checked_filters(options),
        checks.whole_number(k, "k", 1, checks.MAX_K),
        checks.choice(options.get("mode", "hybrid"), "mode", get_args(Mode)),
        datetime.now(UTC) if now is None else checks.moment(now, "now"),
        ranking or _DEFAULT_RANKING,
    )


def require_known(options: Mapping[str, object], known: Mapping[str, object]) -> None:
    """A misspelt filter must not quietly widen the search."""
    if unknown := [name for name in options if name not in known]:
        raise InvalidInputError(f"There is no argument {unknown[0]!r}. Use: {', '.join(known)}.")


def checked_scope(selection: Selection) -> Scope:
    session = selection.get("session")
    return Scope(
        checks.prefixes(selection.get("prefix")),
        None if session is None else checks.session_name(session),
        checks.stored_time(selection.get("as_of"), "as_of", end_of_day=True),
    )


def checked_filters(selection: Selection) -> Filters:
    def any_of(name: str) -> tuple[str, ...]:
        if (given := selection.get(name)) is None:
            return ()
        # An empty list of who may be seen must not turn into everyone.
        if not (values := checks.labels(given, name)):
            raise InvalidInputError(f"{name} is an empty list. Leave it out to allow any.")
        return values

    chat_id = checks.optional_label(selection.get("chat_id"), "chat_id")
    filters = Filters(
        chat=None if chat_id is None else (chat_id, checked_scope(selection).as_of),
        kind=tuple(checks.choice(kind, "kind", checks.KINDS) for kind in any_of("kind")),
        role=tuple(checks.choice(role, "role", checks.ROLES) for role in any_of("role")),
        author=any_of("author"),
        type=tuple(name.lower() for name in any_of("type")),
        tags=any_of("tags"),
        since=checks.stored_time(selection.get("since"), "since"),
        until=checks.stored_time(selection.get("until"), "until", end_of_day=True),
        metadata=checks.json_object(selection.get("metadata")),
    )
    if len(filters.metadata or ()) > checks.MAX_LIST_LENGTH:
        raise InvalidInputError(
            f"metadata has too many keys. Filter on {checks.MAX_LIST_LENGTH} at most."
        )
    if filters.since is not None and filters.until is not None and filters.since > filters.until:
        raise InvalidInputError("since is after until, so nothing could match. Swap them.")
    return filters


_DEFAULT_RANKING = Ranking()
