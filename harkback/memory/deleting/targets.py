"""The target of a forget, restore or erasure, and the rows that it selects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypedDict, cast

from harkback.core import validation
from harkback.core.filters import Filters, Selection, checked_selection
from harkback.core.validation import Duration, Moment, OneOrMore, require_known
from harkback.core.where.conditions import Where
from harkback.errors import InvalidInputError, NotFoundError, shown
from harkback.memory import lookup
from harkback.storage import Scope, Space, Sql, Transaction, all_of
from harkback.storage.selection import NEWEST, key_under, with_ids
from harkback.storage.tables.deletion import VersionInfo, versions_of_records, written_by
from harkback.storage.tables.sessions import DetailsRow, SessionRow, details_history
from harkback.storage.tables.sources import NOT_LEARNED_HERE, STANDS_FOR_NO_MESSAGE
from harkback.storage.tables.spaces import wall_clock


class TargetOptions(TypedDict, total=False):
    """Criteria that a record must all match. `kind` only narrows the others: it is not enough."""

    prefix: OneOrMore
    session: str | None
    before: Moment | None
    older_than: Duration | None
    kind: OneOrMore
    tags: OneOrMore
    metadata: Mapping[str, Any] | None
    where: Mapping[str, Any] | None
    author: OneOrMore
    expired: bool
    everything: bool


@dataclass(frozen=True, kw_only=True)
class Target:
    id: tuple[str, ...] = ()
    prefix: tuple[str, ...] = ()
    session: str | None = None
    before: int | None = None
    kind: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    where: Where | None = None
    author: tuple[str, ...] = ()
    expired: bool = False
    path: str | None = None
    everything: bool = False
    old_versions: bool = False
    """Select only superseded versions. `before` then applies to when they were superseded."""
    now: int | None = None
    """The store time at which `expired` is judged, if not the present. It is no criterion."""

    @property
    def criteria(self) -> list[str]:
        unset = Target(now=self.now)
        return [f.name for f in fields(self) if getattr(self, f.name) != getattr(unset, f.name)]

    @property
    def scope(self) -> Scope:
        return Scope(self.prefix, self.session)

    @property
    def whole_sessions(self) -> bool:
        return set(self.criteria) <= {"prefix", "session", "everything"}

    @property
    def sessions_by_age(self) -> bool:
        """True if it selects whole sessions, or narrows them only by age."""
        return set(self.criteria) <= {"prefix", "session", "everything", "before", "old_versions"}

    def versions(self, tx: Transaction, space: Space) -> list[VersionInfo]:
        """Return every version of each record whose newest version matches.

        `author` also selects that author's versions of a record that another has replaced since.
        """
        by_content = {"tags": self.tags, "metadata": self.metadata, "where": self.where or {}}
        filters = Filters({"kind": self.kind, **by_content})
        if self.id:
            among = [with_ids(space, self.id), self.scope.contains(space)]
            among += filters.conditions().values()
        else:
            among = [lookup.matching(tx, space, self.scope, filters)]
        if self.path is not None:
            among.append(key_under(self.path))
        if self.author:
            among.append(written_by(self.author, whole_records=not self.old_versions))
        if self.expired:
            # An inactive memory keeps its message's sentence out of the profile and of `learn`.
            now = space.now() if self.now is None else self.now
            among += [Sql("r.expires_at <= ?", (now,)), STANDS_FOR_NO_MESSAGE]
        if self.before is not None and not self.old_versions:
            among.append(Sql("r.at < ?", (self.before,)))
        is_by_content = self.before is not None or any(by_content.values())
        reaches_messages = not (self.id or self.session) and "message" in (self.kind or ["message"])
        if is_by_content and reaches_messages and not self.old_versions:
            # A learned fact has these from its message, and goes or stays with that.
            among.append(NOT_LEARNED_HERE)
        picked = versions_of_records(tx, all_of(*among, NEWEST))
        return [v for v in picked if self.is_old(v.valid_to)] if self.old_versions else picked

    def is_old(self, valid_to: int | None) -> bool:
        return valid_to is not None and (self.before is None or valid_to < self.before)

    def require_ids(self, tx: Transaction, space: Space) -> None:
        """Raise if an id matches nothing, so that a typo is not mistaken for success."""
        if not self.id:
            return
        whole = replace(self, old_versions=False, before=None) if self.old_versions else self
        found = {version.id for version in whole.versions(tx, space)}
        if unknown := [id for id in self.id if id not in found]:
            raise NotFoundError(
                f"There is no record {shown(unknown[0])} here, or the other arguments "
                "leave it out. Nothing was changed; check the id."
            )


def checked_target(id: object, options: TargetOptions, *, old_versions: bool = False) -> Target:
    require_known(options, TargetOptions.__annotations__)
    for name, value in {"id": id, **options}.items():
        # An accidentally empty value must not widen the target by dropping a condition.
        if isinstance(value, list | tuple | set | frozenset | Mapping) and not value:
            raise InvalidInputError(f"{name} is empty. Give it a value, or leave it out.")
    scope, filters = checked_selection(cast(Selection, options), TargetOptions.__annotations__)
    if (where := filters.values.get("where")) and where.empty_operator:
        raise InvalidInputError(
            f"where has an empty {where.empty_operator}. Give it a value, or leave it out."
        )
    return Target(
        id=_ids(id),
        prefix=scope.prefixes,
        session=scope.session,
        before=_cutoff(options),
        kind=filters.values.get("kind", ()),
        tags=filters.values.get("tags", ()),
        metadata=filters.values.get("metadata", {}),
        where=where,
        author=filters.values.get("author", ()),
        expired=validation.flag(options.get("expired", False), "expired"),
        everything=validation.flag(options.get("everything", False), "everything"),
        old_versions=validation.flag(old_versions, "old_versions"),
    )


def require_criteria(target: Target, verb: str) -> Target:
    if set(target.criteria) <= {"kind"}:
        raise InvalidInputError(
            f"Say what to {verb}: an id, prefix, session, before, older_than, tags, metadata, "
            "where, author or expired, or else everything."
        )
    # Such as `$ne` alone: a misspelt field would select the whole space.
    if set(target.criteria) <= {"kind", "where"} and target.where and target.where.passes({}):
        raise InvalidInputError(
            f"This where would also {verb} every record that lacks its fields. Add $exists for "
            "a field, or say where it applies: a prefix, a session or everything."
        )
    return target


def _ids(given: object) -> tuple[str, ...]:
    """Validate ids. Unlike a filter's values, any number is allowed, so one erasure suffices."""
    if isinstance(given, list | tuple | set | frozenset):
        return tuple(dict.fromkeys(validation.label(id, "id") for id in given))
    return validation.labels(given, "id")


def _cutoff(options: TargetOptions) -> int | None:
    if options.get("older_than") is None:
        return validation.stored_time(options.get("before"), "before")
    if options.get("before") is not None:
        raise InvalidInputError("before and older_than say the same thing. Give only one.")
    return wall_clock() - validation.duration(options["older_than"], "older_than")


def pick_details(
    tx: Transaction, space: Space, sessions: list[SessionRow], wanted: Callable[[DetailsRow], bool]
) -> list[tuple[int, int]]:
    return [
        (session.key, details.valid_from)
        for session in sessions
        for details in details_history(tx, space, session.key)
        if wanted(details)
    ]
