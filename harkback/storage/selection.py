"""SQL conditions on `records AS r` for which records a call may see. Every read uses these."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from harkback.storage.database import KEYS, TEXT_KEYS, key_list, placeholders
from harkback.storage.tables.spaces import Space


class Sql(NamedTuple):
    """A piece of SQL and its parameters. Users' values only ever travel as parameters."""

    text: str
    parameters: tuple[Any, ...] = ()


def all_of(*conditions: Sql) -> Sql:
    return _joined(" AND ", conditions) if conditions else Sql("TRUE")


def any_of(*conditions: Sql) -> Sql:
    return _joined(" OR ", conditions)


def _joined(operator: str, parts: Iterable[Sql], *, bracketed: bool = True) -> Sql:
    texts: list[str] = []
    parameters: list[Any] = []
    for text, its_parameters in parts:
        texts.append(f"({text})" if bracketed else text)
        parameters += its_parameters
    return Sql(operator.join(texts), tuple(parameters))


@dataclass(frozen=True)
class Scope:
    """A set of sessions at one store time. Recall keeps a cache for each scope."""

    prefixes: tuple[str, ...] = ()
    session: str | None = None
    as_of: int | None = None

    def sessions(self, space: Space) -> Sql | None:
        """Return a query for the keys of the sessions in scope, or None for the whole space."""
        select = "SELECT session FROM sessions WHERE space = ? AND "
        if self.session is not None:
            named = all_of(Sql("name = ?", (self.session,)), *self._under_prefixes("name"))
            return Sql(select + named.text, (space.key, *named.parameters))
        if not self.prefixes:
            return None
        ranges = (
            Sql(select + under.text, (space.key, *under.parameters))
            for under in (_under("name", prefix) for prefix in self.prefixes)
        )
        return _joined(" UNION ALL ", ranges, bracketed=False)

    def session_keys(self, space: Space) -> Sql:
        every = Sql("SELECT session FROM sessions WHERE space = ?", (space.key,))
        return self.sessions(space) or every

    def contains(self, space: Space, *, leads: bool = False) -> Sql:
        """Match rows of these sessions. With `leads`, the planner may start from the sessions."""
        in_space = Sql("r.space = ?", (space.key,))
        if (sessions := self.sessions(space)) is None:
            return in_space
        column = "r.session" if leads else "r.session + 0"
        return all_of(in_space, Sql(f"{column} IN ({sessions.text})", sessions.parameters))

    def names(self, space: Space) -> Sql:
        """Like `contains`, for a few rows joined to `sessions s`, without listing the scope."""
        conditions = [Sql("r.space = ?", (space.key,))]
        if self.session is not None:
            conditions.append(Sql("s.name = ?", (self.session,)))
        return all_of(*conditions, *self._under_prefixes("s.name"))

    def _under_prefixes(self, column: str) -> list[Sql]:
        return [any_of(*(_under(column, p) for p in self.prefixes))] if self.prefixes else []

    def of_kinds(self, space: Space, kinds: Sequence[str]) -> Sql:
        """Match rows of these kinds, session by session, so that other kinds are never read."""
        sessions = self.session_keys(space)
        return Sql(
            f"r.space = ? AND r.session IN ({sessions.text}) "
            f"AND r.kind IN ({placeholders(len(kinds))})",
            (space.key, *sessions.parameters, *kinds),
        )

    def current(self) -> Sql:
        """Match the version that was current at `as_of`, unless its record is forgotten."""
        is_open = open_at(self.as_of)
        return Sql(f"r.forgotten_at IS NULL AND {is_open.text}", is_open.parameters)

    def moment(self, space: Space) -> int:
        """Return the time against which expiry is tested."""
        return space.now() if self.as_of is None else self.as_of

    def unexpired(self, space: Space) -> Sql:
        return Sql("r.expires_at IS NULL OR r.expires_at > ?", (self.moment(space),))

    def alive(self, space: Space) -> Sql:
        """Match visible rows, given that their session is in scope."""
        return all_of(self.current(), self.unexpired(space))

    def visible(self, space: Space, *, leads: bool = False) -> Sql:
        return all_of(self.contains(space, leads=leads), self.alive(space))


NEWEST_FIRST = "r.at DESC, r.version DESC"
# A record's last version. It is closed only if another record has taken its key.
NEWEST = Sql(
    "r.valid_to IS NULL OR NOT EXISTS (SELECT 1 FROM records n "
    "WHERE n.space = r.space AND n.id = r.id AND n.valid_from > r.valid_from)"
)


def open_at(as_of: int | None) -> Sql:
    """Match the version that was current at `as_of`, even if its record is forgotten."""
    if as_of is None:
        return Sql("r.valid_to IS NULL")
    return Sql("r.valid_from <= ? AND (r.valid_to IS NULL OR r.valid_to > ?)", (as_of, as_of))


def equals(column: str, value: object) -> Sql:
    return Sql(f"r.{column} = ?", (value,))


def is_in(column: str, values: tuple[object, ...]) -> Sql:
    return Sql(f"r.{column} IN ({placeholders(len(values))})", values)


def of_chat(chat_id: str, as_of: int | None) -> Sql:
    """Match the records of the sessions that belonged to a chat at `as_of`."""
    details = all_of(equals("chat_id", chat_id), Scope(as_of=as_of).current())
    select = f"SELECT r.session FROM session_details r WHERE {details.text}"
    return Sql(f"r.session IN ({select})", details.parameters)


def with_ids(space: Space, ids: Iterable[str]) -> Sql:
    listed = f"SELECT k.value FROM {TEXT_KEYS}"
    return Sql(f"r.space = ? AND r.id IN ({listed})", (space.key, key_list(ids)))


def with_keys(keys: Iterable[str]) -> Sql:
    return Sql(f"r.key IN (SELECT k.value FROM {TEXT_KEYS})", (key_list(keys),))


def with_checksums(checksums: Iterable[int]) -> Sql:
    return Sql(f"r.checksum IN (SELECT k.value FROM {KEYS})", (key_list(checksums),))


def with_versions(versions: Iterable[int]) -> Sql:
    """Test rows against a list that may be long."""
    # With IS TRUE it is hashed once. Planned as a join, it may be read again for every row.
    return Sql(f"(r.version IN (SELECT value FROM {KEYS})) IS TRUE", (key_list(versions),))


def key_under(path: str) -> Sql:
    """Match the key `path` and the keys below it, as a prefix covers sessions."""
    return _under("r.key", path)


def _under(column: str, path: str) -> Sql:
    # "0" follows "/" in byte order, so this is one index range and no character is special.
    return Sql(
        f"{column} >= ? AND {column} < ? AND ({column} = ? OR {column} > ?)",
        (path, f"{path}0", path, f"{path}/"),
    )


def in_session(space: Space, name: str, kind: str) -> Sql:
    """Match one session's records of a kind, in a form that lets an index give their order."""
    return Sql(
        "r.space = ? AND r.kind = ? "
        "AND r.session = (SELECT session FROM sessions WHERE space = ? AND name = ?)",
        (space.key, kind, space.key, name),
    )


def facets(tags: Iterable[str], metadata: Mapping[str, Any]) -> str:
    """Hash tags and metadata, so that equality is the same in every database for any value."""
    return " ".join(map(digest, [*tags, *metadata.items()]))


def has_facet(facet: object) -> Sql:
    return Sql("r.facets LIKE ?", (f"%{digest(facet)}%",))


def digest(value: object) -> str:
    """Hash a JSON value, whatever the order of its keys."""
    canonical = json.dumps(_whole_numbers(value), sort_keys=True)
    return hashlib.blake2b(canonical.encode(), digest_size=12).hexdigest()


def _whole_numbers(value: object) -> object:
    """Turn 2.0 into 2, since JSON has one kind of number."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
