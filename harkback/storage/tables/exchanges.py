"""Queries for tool calls, and for the order of the messages around them."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.storage.database import KEYS, Row, Transaction, key_list, placeholders
from harkback.storage.selection import Scope, Sql, all_of, any_of, open_at
from harkback.storage.tables.ranking import Column, integer_columns, passing_versions
from harkback.storage.tables.spaces import Space

_BATCH = 200


class Role(IntEnum):
    OTHER = 0
    USER = 1
    ASSISTANT = 2
    TOOL = 3


_ROLE = "CASE r.role WHEN 'user' THEN 1 WHEN 'assistant' THEN 2 WHEN 'tool' THEN 3 ELSE 0 END"
_CLOSED = -1


class Outline(NamedTuple):
    """Sessions' messages in order, even forgotten and expired ones, but not rewound ones."""

    session: Column
    version: Column
    role: Column
    follows_gap: NDArray[np.bool_]
    """Whether a message was erased between this one and the one before."""


def session_projects(tx: Transaction, space: Space, scope: Scope) -> list[Row]:
    """Return the key, name and project of each session in scope that has a project."""
    where = all_of(scope.contains(space, leads=True), scope.current(), Sql("r.project IS NOT NULL"))
    return tx.rows(
        "SELECT r.session, s.name, r.project FROM session_details r CROSS JOIN sessions s "
        f"WHERE s.session = r.session AND {where.text}",
        *where.parameters,
    )


def calls_holding(
    tx: Transaction, space: Space, scope: Scope, wanted: Collection[Sequence[str]]
) -> Iterator[tuple[int, int, list[dict[str, Any]]]]:
    """Yield the version, session and calls of visible messages whose calls may be of interest.

    Those hold all the pieces of one of `wanted`, in order and in any case. Pieces are in ASCII.
    """
    patterns = tuple(f"%{'%'.join(pieces).lower()}%" for pieces in wanted)
    holds = any_of(*(Sql("r.details LIKE ?", (pattern,)) for pattern in patterns))
    if tx.dialect == "postgres":  # Its LIKE minds case.
        holds = Sql(f"lower(r.details) LIKE ANY (ARRAY[{placeholders(len(patterns))}])", patterns)
    where = all_of(
        scope.of_kinds(space, ["message"]),
        Sql("r.role = 'assistant'"),
        scope.alive(space),
        holds,
    )
    select = f"SELECT r.version, r.session, r.details FROM records r WHERE {where.text}"
    with closing(tx.batches(_BATCH, select, *where.parameters)) as batches:
        for rows in batches:
            for version, session, details in rows:
                yield version, session, json.loads(details).get("tool_calls", [])


def read_outline(
    tx: Transaction, space: Space, sessions: Collection[int], as_of: int | None
) -> Outline:
    is_open = open_at(as_of)
    source = Sql(
        f"{KEYS} CROSS JOIN records r "
        "WHERE r.space = ? AND r.session = k.value AND r.kind = 'message'",
        (*is_open.parameters, key_list(sessions), space.key),  # The first are for `state`.
    )
    state = f"CASE WHEN {is_open.text} THEN {_ROLE} ELSE {_CLOSED} END"
    columns = integer_columns(tx, ["r.position", "r.session", "r.version", state], source)
    position, session, version, role = np.array(columns)[:, np.lexsort(columns[:2])]
    gaps = np.cumsum(np.diff(position, prepend=0) > 1)
    kept = role != _CLOSED
    return Outline(session[kept], version[kept], role[kept], np.diff(gaps[kept], prepend=0) > 0)


def short_texts(tx: Transaction, versions: Column, length: int) -> list[Row]:
    """Return the version and text of each of these records whose text is at most this long."""
    return tx.rows(
        f"SELECT r.version, r.text FROM {KEYS} CROSS JOIN records r "
        "WHERE r.version = k.value AND length(r.text) <= ?",
        key_list(versions.tolist()),
        length,
    )


def with_calls(tx: Transaction, versions: Column) -> Column:
    return passing_versions(tx, Sql("r.details LIKE ?", ('%"tool_calls":%',)), among=versions)
