"""The arguments that select records, and `FILTERS`, the one table of filters.

The command line's options and the HTTP service's fields are generated from that table.
"""

import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypedDict

from harkback.core import validation
from harkback.core.kinds import KINDS
from harkback.core.touched.exchanges import Exchanges, find_exchanges
from harkback.core.touched.matching import checked_files
from harkback.core.validation import Moment, OneOrMore
from harkback.core.where.mistakes import mistake_notes as mistake_notes
from harkback.core.where.syntax import OPERATORS as OPERATORS
from harkback.core.where.syntax import bare_operator as bare_operator
from harkback.core.where.syntax import has_operator as has_operator
from harkback.core.where.syntax import parse_where as parse_where
from harkback.errors import InvalidInputError
from harkback.indexes.columns.labels import LABELLED, label, metadata_label, tag_label
from harkback.indexes.text.passages import PLACEHOLDERS as PLACEHOLDERS
from harkback.storage import Scope, Space, Sql, Transaction, all_of
from harkback.storage.selection import any_of, has_facet, is_in, of_chat, with_versions

_UNTOUCHED = (
    "No tool call in scope read or changed that file. If it has moved, or is in another copy of "
    "the project, give only the end of its path, such as its name."
)


class Selection(TypedDict, total=False):
    """A call's scope and filters. They apply before ranking; a list means any of its values."""

    prefix: OneOrMore
    session: str | None
    chat_id: str | None
    kind: OneOrMore
    role: OneOrMore
    author: OneOrMore
    type: OneOrMore
    tags: OneOrMore
    file: OneOrMore
    since: Moment | None
    until: Moment | None
    metadata: Mapping[str, Any] | None
    where: Mapping[str, Any] | None
    as_of: Moment | None


@dataclass(frozen=True)
class FilterSpec:
    takes: Literal["label", "labels", "paths", "time", "object", "query"]
    """The type of the argument, from which each front end chooses how to parse it."""
    validate: Callable[[Any, str], Any]
    """Given the argument and its name, returns the value to filter by."""
    sql: Callable[[Any, int | None], Sql]
    """Given that value and the call's `as_of`, returns a condition on `records r`."""
    help: str
    choices: Collection[str] = ()
    cacheable: bool = True
    """Whether a version that passes once always will, so that recall may cache the result."""
    labels: Callable[[Any], list[list[str]]] | None = None
    """The same test for the columns: groups of labels, where a record needs one of each group."""
    compare_time: Callable[[Any, int], Any] | None = None
    """The same test on an array of `at` times, which recall has in memory."""
    find: Callable[[Transaction, Space, Scope, Any], Exchanges] | None = None
    """For a test that reads other records: returns what passes, which `sql` is then given."""


def _labels(given: object, name: str) -> tuple[str, ...]:
    # An empty list of whose records may be seen must not come to mean everyone's.
    if not (values := validation.labels(given, name)):
        raise InvalidInputError(f"{name} is an empty list. Leave it out to allow any.")
    return values


def _metadata(given: object, name: str) -> dict[str, Any]:
    if len(metadata := validation.json_object(given, name)) > validation.MAX_LIST_LENGTH:
        raise InvalidInputError(
            f"{name} has too many keys. Filter on {validation.MAX_LIST_LENGTH} at most."
        )
    return metadata


def _where(given: object, name: str) -> object:
    return {} if isinstance(given, Mapping) and not given else parse_where(given, name)


def _on_column(
    column: str, help: str, choices: Collection[str] = (), fold: Callable[[str], str] = str
) -> FilterSpec:
    def validate(given: object, name: str) -> tuple[str, ...]:
        values = tuple(map(fold, _labels(given, name)))
        return tuple(validation.choice(v, name, choices) for v in values) if choices else values

    def labels(values: tuple[str, ...]) -> list[list[str]]:
        return [[label(column, value) for value in values]]

    spec = FilterSpec("labels", validate, lambda values, _: is_in(column, values), help, choices)
    return replace(spec, labels=labels) if column in LABELLED else spec


# Cheapest first: SQL tests them in this order, and `why` names the first that fails.
FILTERS = {
    "kind": _on_column("kind", "Only this kind.", KINDS),
    "role": _on_column("role", "Only this role.", validation.ROLES),
    "author": _on_column("author", "Only records by this author."),
    "type": _on_column("type", "Only memories of this type.", fold=str.lower),
    "since": FilterSpec(
        "time",
        validation.stored_time,
        lambda time, _: Sql("r.at >= ?", (time,)),
        "Only from this ISO 8601 date or time on.",
        compare_time=operator.ge,
    ),
    "until": FilterSpec(
        "time",
        partial(validation.stored_time, end_of_day=True),
        lambda time, _: Sql("r.at <= ?", (time,)),
        "Only up to and including this date or time.",
        compare_time=operator.le,
    ),
    "tags": FilterSpec(
        "labels",
        _labels,
        lambda tags, _: any_of(*map(has_facet, tags)),
        "Only records with this tag.",
        labels=lambda tags: [[tag_label(tag) for tag in tags]],
    ),
    "metadata": FilterSpec(
        "object",
        _metadata,
        lambda metadata, _: all_of(*map(has_facet, metadata.items())),
        "Only records with this metadata.",
        labels=lambda metadata: [[metadata_label(*pair)] for pair in metadata.items()],
    ),
    # Not cacheable, since a session can move to another chat.
    "chat_id": FilterSpec(
        "label", validation.label, of_chat, "Only the sessions of this chat.", cacheable=False
    ),
    "file": FilterSpec(
        "paths",
        checked_files,
        lambda found, _: with_versions(found.versions.tolist()),
        "Only the exchanges in which a tool call read or changed this file.",
        find=find_exchanges,
    ),
    "where": FilterSpec(
        "query",
        _where,
        lambda where, _: where.sql(),
        'Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.',
    ),
}


def listed_filters() -> dict[str, FilterSpec]:
    """Return the filters in the order in which the manual lists them."""
    return {name: FILTERS[name] for name in Selection.__annotations__ if name in FILTERS}


@dataclass(frozen=True)
class Filters:
    """Validated filter values, by name. A record must pass all of them."""

    values: Mapping[str, Any] = field(default_factory=dict)
    as_of: int | None = None
    found: Mapping[str, Exchanges] = field(default_factory=dict)
    """What passes each filter that has a `find`, once `resolved` has run."""

    @property
    def names(self) -> list[str]:
        """The filters that are set, in the order of `FILTERS`."""
        return [name for name in FILTERS if self.values.get(name, ()) not in ((), {})]

    def resolved(self, tx: Transaction, space: Space, scope: Scope) -> "Filters":
        """Run each filter's `find`. Do so in the transaction in which the filters are used."""
        found = {
            name: find(tx, space, scope, value)
            for name, value in self.values.items()
            if (find := FILTERS[name].find)
        }
        return replace(self, found=found) if found else self

    def conditions(self) -> dict[str, Sql]:
        """Return the SQL of each filter that is set, by its name."""
        return {
            name: spec.sql((self.found if spec.find else self.values)[name], self.as_of)
            for name in self.names
            for spec in [FILTERS[name]]
        }

    def mistakes(self, names: Collection[str] = FILTERS) -> list[str]:
        """Return notes for an empty result, on those of these filters that look mistaken."""
        notes = mistake_notes(self.values.get("metadata") or {}) if "metadata" in names else []
        if "file" in names and "file" in self.found and not len(self.found["file"].versions):
            return [*notes, _UNTOUCHED]
        return notes


def checked_selection(
    arguments: Selection, known: Collection[str] = Selection.__annotations__
) -> tuple[Scope, Filters]:
    """Validate a call's scope and filters. `known` names all the arguments that it may have."""
    validation.require_known(arguments, known)
    scope = checked_scope(*map(arguments.get, ("prefix", "as_of", "session")))
    values = {
        name: FILTERS[name].validate(given, name)
        for name, given in arguments.items()
        if given is not None and name in FILTERS
    }
    if "since" in values and "until" in values and values["since"] > values["until"]:
        raise InvalidInputError("since is after until, so nothing could match. Swap them.")
    return scope, Filters(values, scope.as_of)


def checked_scope(prefix: object = None, as_of: object = None, session: object = None) -> Scope:
    return Scope(
        validation.prefixes(prefix),
        None if session is None else validation.session_name(session),
        validation.stored_time(as_of, "as_of", end_of_day=True),
    )
