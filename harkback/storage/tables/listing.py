"""Names and counts for browsing a store. These queries read only SQL indexes."""

from harkback.storage.database import Transaction
from harkback.storage.selection import Scope, Sql, all_of, equals
from harkback.storage.tables.spaces import Space


def session_names(tx: Transaction, space: Space, scope: Scope) -> list[str]:
    """Return the names of the sessions that existed at `as_of` and are not forgotten."""
    conditions = [Sql("s.space = ? AND s.forgotten_at IS NULL", (space.key,))]
    if (sessions := scope.sessions(space)) is not None:
        conditions.append(Sql(f"s.session IN ({sessions.text})", sessions.parameters))
    if scope.as_of is not None:
        conditions.append(Sql("s.created_at <= ?", (scope.as_of,)))
    where = all_of(*conditions)
    return tx.column(f"SELECT s.name FROM sessions s WHERE {where.text}", *where.parameters)


def count_records(tx: Transaction, where: Sql) -> int:
    return int(tx.value(f"SELECT count(*) FROM records r WHERE {where.text}", *where.parameters))


def count_kinds(tx: Transaction, space: Space, scope: Scope) -> dict[str, int]:
    where = scope.visible(space, leads=True)
    select = f"SELECT r.kind, count(*) FROM records r WHERE {where.text} GROUP BY r.kind"
    return dict(tx.rows(select, *where.parameters))


def active_in_scope(tx: Transaction, space: Space, scope: Scope, chat_id: str) -> str | None:
    """Return the chat's most recently activated session among those in the scope."""
    where = all_of(scope.names(space), equals("chat_id", chat_id), scope.current())
    name: str | None = tx.value(
        "SELECT s.name FROM session_details r CROSS JOIN sessions s "
        f"WHERE s.space = r.space AND s.session = r.session AND {where.text} "
        "ORDER BY r.activated_at DESC, r.session DESC LIMIT 1",
        *where.parameters,
    )
    return name
