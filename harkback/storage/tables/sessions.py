"""Sessions, and the versions of their details. A session exists from its first write."""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from harkback.storage.database import KEYS, Row, Transaction, key_list, placeholders
from harkback.storage.selection import Scope, Sql, all_of, equals, in_session
from harkback.storage.tables.records import to_json
from harkback.storage.tables.spaces import Space


class SessionRow(NamedTuple):
    key: int
    name: str
    id: str
    created_at: int
    updated_at: int
    forgotten_at: int | None


@dataclass(frozen=True, kw_only=True)
class DetailsRow:
    """One version of a session's details. Queries alias its table `r`, to use `Scope.current`."""

    valid_from: int = 0
    valid_to: int | None = None
    forgotten_at: int | None = None
    activated_at: int | None = None
    chat_id: str | None = None
    title: str | None = None
    model: str | None = None
    source: str | None = None
    project: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


_SESSION = "s.session, s.name, s.id, s.created_at, s.updated_at, s.forgotten_at"
_DETAIL_NAMES = [column.name for column in fields(DetailsRow)]
_DETAILS = ", ".join(f"r.{name}" for name in _DETAIL_NAMES)
_DETAILS_JOIN = "r.space = s.space AND r.session = s.session"
# Imported over a minute after it was said. A hook's capture of a running chat comes sooner.
_BACKDATED = "{0}.source_id IS NOT NULL AND {0}.at < {0}.valid_from - 60000000"


def touch_session(tx: Transaction, space: Space, name: str) -> int:
    """Mark the session as updated now, and return its key. A new or forgotten one starts empty."""
    key = tx.value(
        "UPDATE sessions SET updated_at = ?, forgotten_at = NULL "
        "WHERE space = ? AND name = ? RETURNING session",
        *(space.clock, space.key, name),
    )
    if key is None:
        key = space.new_key()
        row = SessionRow(key, name, secrets.token_hex(8), space.clock, space.clock, None)
        save_session(tx, space, row)
    return int(key)


def save_session(tx: Transaction, space: Space, row: SessionRow) -> None:
    tx.run(
        "INSERT INTO sessions (space, session, name, id, created_at, updated_at, forgotten_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (session) DO UPDATE SET name = excluded.name, "
        "created_at = excluded.created_at, updated_at = excluded.updated_at, "
        "forgotten_at = excluded.forgotten_at",
        *(space.key, *row),
    )


def all_sessions(tx: Transaction, space: Space, scope: Scope) -> list[SessionRow]:
    """Return the sessions in scope, including forgotten ones, sorted by name."""
    where = _in_scope(space, scope)
    rows = tx.rows(f"SELECT {_SESSION} FROM sessions s WHERE {where.text}", *where.parameters)
    return sorted((SessionRow(*row) for row in rows), key=lambda session: session.name)


def load_sessions(tx: Transaction, keys: Iterable[int]) -> list[SessionRow]:
    select = f"SELECT {_SESSION} FROM {KEYS} CROSS JOIN sessions s WHERE s.session = k.value"
    return [SessionRow(*row) for row in tx.rows(select, key_list(keys))]


def find_session(tx: Transaction, space: Space, name: str) -> SessionRow | None:
    return next(iter(all_sessions(tx, space, Scope(session=name))), None)


def details_history(tx: Transaction, space: Space, session: int) -> list[DetailsRow]:
    rows = tx.rows(
        f"SELECT {_DETAILS} FROM session_details r WHERE r.space = ? AND r.session = ? "
        "ORDER BY r.valid_from",
        *(space.key, session),
    )
    return [_details(row) for row in rows]


def add_details(tx: Transaction, space: Space, session: int, details: DetailsRow) -> None:
    """Add a version, closing the one before it."""
    tx.run(
        "UPDATE session_details SET valid_to = ? "
        "WHERE space = ? AND session = ? AND valid_to IS NULL",
        *(details.valid_from, space.key, session),
    )
    *plain, metadata = (getattr(details, name) for name in _DETAIL_NAMES)
    tx.run(
        f"INSERT INTO session_details (space, session, {', '.join(_DETAIL_NAMES)}) "
        f"VALUES (?, ?, {placeholders(len(_DETAIL_NAMES))})",
        *(space.key, session, *plain, to_json(metadata)),
    )


def list_sessions(
    tx: Transaction,
    space: Space,
    scope: Scope,
    conditions: Sequence[Sql] = (),
    page: tuple[int, int] = (1, 0),
    *,
    forgotten: bool = False,
) -> list[tuple[SessionRow, DetailsRow]]:
    """Return sessions with their details, the last active first.

    `conditions` apply to the details, and `page` is (limit, offset).
    """
    source, updated = _listed(space, scope, forgotten, *conditions), _updated_at(scope)
    active = updated if scope.session else _last_active_at(space, scope, forgotten)
    bound = Sql("TRUE")
    if scope.session is None:
        # None was active after its update, so a page's worth of the last updated rules out others.
        earliest = tx.value(
            f"SELECT min(p.at) FROM (SELECT {active.text} AS at FROM {source.text} "
            "ORDER BY s.updated_at DESC LIMIT ?) AS p",
            *(*active.parameters, *source.parameters, sum(page)),
        )
        bound = Sql("s.updated_at >= ?", (earliest,))
    rows = tx.rows(
        f"SELECT {_SESSION.replace('s.updated_at', updated.text)}, {_DETAILS} FROM {source.text} "
        f"AND {bound.text} ORDER BY {active.text} DESC, s.session DESC LIMIT ? OFFSET ?",
        *(*updated.parameters, *source.parameters, *bound.parameters, *active.parameters, *page),
    )
    width = len(SessionRow._fields)
    return [(SessionRow(*row[:width]), _details(row[width:])) for row in rows]


def own_dates(tx: Transaction, space: Space, scope: Scope, *, forgotten: bool) -> tuple[int, int]:
    """Return when a session started and was last active, which for an import is before it."""
    first = _end_message(space, scope, forgotten, "ASC")
    active, source = _last_active_at(space, scope, forgotten), _listed(space, scope, forgotten)
    ((started_at, active_at),) = tx.rows(
        f"SELECT coalesce((SELECT m.at FROM {first.text} WHERE {_BACKDATED.format('m')}), "
        f"s.created_at), {active.text} FROM {source.text}",
        *(*first.parameters, *active.parameters, *source.parameters),
    )
    return min(started_at, active_at), active_at


def first_prompts(
    tx: Transaction, space: Space, scope: Scope, count: int, length: int
) -> list[str]:
    """Return the beginnings of the first visible messages of a session's user."""
    said = in_session(space, scope.session or "", "message")
    where = all_of(said, equals("role", "user"), scope.alive(space))
    return tx.column(
        f"SELECT substr(r.text, 1, {length}) FROM records r WHERE {where.text} "
        "ORDER BY r.position LIMIT ?",
        *(*where.parameters, count),
    )


def in_chat(space: Space, scope: Scope, chat_id: str, column: str) -> Sql:
    where = all_of(equals("space", space.key), equals("chat_id", chat_id), scope.current())
    return Sql(
        f"{column} IN (SELECT r.session FROM session_details r WHERE {where.text})",
        where.parameters,
    )


def active_session(tx: Transaction, space: Space, scope: Scope, chat_id: str) -> str | None:
    """Return the chat's most recently activated session among those in scope.

    No flag is stored, so no crash, deletion or import can leave a chat with two active sessions.
    """
    where = all_of(scope.names(space), equals("chat_id", chat_id), scope.current())
    name: str | None = tx.value(
        f"SELECT s.name FROM session_details r CROSS JOIN sessions s WHERE {_DETAILS_JOIN} "
        f"AND {where.text} ORDER BY r.activated_at DESC NULLS LAST, r.session DESC LIMIT 1",
        *where.parameters,
    )
    return name


def session_titles(tx: Transaction, space: Space, scope: Scope) -> dict[str, str]:
    """Map session names to titles, most recently updated first."""
    where = all_of(_in_scope(space, scope), scope.current(), Sql("r.title IS NOT NULL"))
    return dict(
        tx.rows(
            f"SELECT s.name, r.title FROM sessions s CROSS JOIN session_details r "
            f"WHERE {_DETAILS_JOIN} AND {where.text} ORDER BY s.updated_at DESC, s.session DESC",
            *where.parameters,
        )
    )


def session_names(tx: Transaction, space: Space, scope: Scope) -> list[str]:
    """Return the names of the sessions that existed at `as_of` and are not forgotten."""
    where = all_of(_in_scope(space, scope), _existing(scope))
    return tx.column(f"SELECT s.name FROM sessions s WHERE {where.text}", *where.parameters)


def count_sessions(tx: Transaction, space: Space, scope: Scope) -> int:
    where = all_of(_in_scope(space, scope), _existing(scope))
    return int(tx.value(f"SELECT count(*) FROM sessions s WHERE {where.text}", *where.parameters))


def count_messages(
    tx: Transaction, space: Space, scope: Scope, forgotten_at: int | None = None
) -> tuple[int, int]:
    """Return the number of messages and their total tokens.

    With `forgotten_at`, count the messages forgotten at that moment instead of the current ones.
    """
    hidden = Sql("r.forgotten_at = ? AND r.valid_to IS NULL", (forgotten_at,))
    state = scope.current() if forgotten_at is None else hidden
    where = all_of(scope.of_kinds(space, ["message"]), state, scope.unexpired(space))
    select = f"SELECT count(*), coalesce(sum(r.tokens), 0) FROM records r WHERE {where.text}"
    ((messages, tokens),) = tx.rows(select, *where.parameters)
    return int(messages), int(tokens)


def _listed(space: Space, scope: Scope, forgotten: bool, *conditions: Sql) -> Sql:
    """Return the FROM and WHERE of the sessions `s`, each with its details `r`."""
    joined = Sql("r.valid_to IS NULL") if forgotten else scope.current()
    state = Sql("s.forgotten_at IS NOT NULL") if forgotten else _existing(scope)
    where = all_of(_in_scope(space, scope), state, *conditions)
    return Sql(
        f"sessions s LEFT JOIN session_details r ON {_DETAILS_JOIN} AND {joined.text} "
        f"WHERE {where.text}",
        (*joined.parameters, *where.parameters),
    )


def _last_active_at(space: Space, scope: Scope, forgotten: bool) -> Sql:
    """Return SQL for a session's update time, or its last message's own if that is backdated.

    Importing more, or changing its details, leaves it that date. A touch or a live write does not.
    """
    last, updated = _end_message(space, scope, forgotten, "DESC"), _updated_at(scope)
    return Sql(
        f"coalesce((SELECT m.at FROM {last.text} WHERE {_BACKDATED.format('m')} "
        f"AND (m.valid_from >= {updated.text} OR r.valid_from >= {updated.text} OR EXISTS ("
        "SELECT 1 FROM records n WHERE n.space = s.space AND n.session = s.session "
        f"AND n.valid_from >= {updated.text} AND {_BACKDATED.format('n')}))), {updated.text})",
        (*last.parameters, *updated.parameters * 4),
    )


def _end_message(space: Space, scope: Scope, forgotten: bool, order: str) -> Sql:
    """Return a table `m` of the first or last message of the session `s`, read from an index."""
    hidden = Sql("r.forgotten_at = s.forgotten_at AND r.valid_to IS NULL")
    state = hidden if forgotten else scope.alive(space)
    return Sql(
        "(SELECT r.at, r.valid_from, r.source_id FROM records r WHERE r.space = s.space "
        f"AND r.session = s.session AND r.kind = 'message' AND {state.text} "
        f"ORDER BY r.position {order} LIMIT 1) AS m",
        state.parameters,
    )


def _in_scope(space: Space, scope: Scope) -> Sql:
    if (sessions := scope.sessions(space)) is None:
        return Sql("s.space = ?", (space.key,))
    return Sql(f"s.session IN ({sessions.text})", sessions.parameters)


def _existing(scope: Scope) -> Sql:
    if scope.as_of is None:
        return Sql("s.forgotten_at IS NULL")
    return Sql("s.forgotten_at IS NULL AND s.created_at <= ?", (scope.as_of,))


def _updated_at(scope: Scope) -> Sql:
    """Return SQL for a session's update time. With `as_of`, that is its last version by then."""
    if scope.as_of is None:
        return Sql("s.updated_at")
    return Sql(
        "CASE WHEN s.updated_at <= ? THEN s.updated_at ELSE (SELECT max(w.at) FROM ("
        "SELECT valid_from AS at FROM records WHERE space = s.space AND session = s.session "
        "UNION ALL SELECT s.created_at UNION ALL SELECT r.valid_from) AS w WHERE w.at <= ?) END",
        (scope.as_of, scope.as_of),
    )


def _details(row: Row) -> DetailsRow:
    *plain, metadata = row
    if metadata is None:
        return DetailsRow()
    return DetailsRow(**dict(zip(_DETAIL_NAMES, [*plain, json.loads(metadata)], strict=True)))
