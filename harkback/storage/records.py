"""Read and write the one table that holds every kind of record."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from harkback.storage.database import KEYS, Row, Transaction, key_list, placeholders
from harkback.storage.selection import Scope, Sql, facets
from harkback.storage.spaces import Space


@dataclass(slots=True, kw_only=True)
class RecordRow:
    """One version of a record. The fields up to `position` are filled in as it is written."""

    version: int = 0
    id: str = ""
    valid_from: int = 0
    position: int = 0
    session: str
    kind: str
    text: str
    at: int
    expires_at: int | None = None
    weight: float = 1.0
    key: str | None = None
    role: str | None = None
    author: str | None = None
    type: str | None = None
    title: str | None = None
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


_PLAIN = (
    *("version", "id", "valid_from", "position", "kind", "text", "at", "expires_at"),
    *("weight", "key", "role", "author", "type", "title"),
)
_JSON = ("tags", "metadata", "details")
_WRITTEN = (*_PLAIN, *_JSON, "space", "session", "change", "length", "facets")
_INSERT = f"INSERT INTO records ({', '.join(_WRITTEN)}) VALUES ({placeholders(len(_WRITTEN))})"
_COLUMNS = ", ".join(f"r.{column}" for column in (*_PLAIN, *_JSON)) + ", s.name"
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def insert_records(tx: Transaction, space: Space, session: int, rows: Sequence[RecordRow]) -> None:
    values = [
        (
            *[getattr(row, column) for column in _PLAIN],
            *[_to_json(getattr(row, column)) for column in _JSON],
            *(space.key, session, space.change, len(row.text), facets(row.tags, row.metadata)),
        )
        for row in rows
    ]
    tx.run_many(_INSERT, values)


def next_position(tx: Transaction, space: Space, session: int, kind: str) -> int:
    last = tx.value(
        "SELECT max(position) FROM records WHERE space = ? AND session = ? AND kind = ?",
        *(space.key, session, kind),
    )
    return 0 if last is None else int(last) + 1


def select_records(tx: Transaction, where: Sql, order: str = "r.version") -> list[RecordRow]:
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM records r CROSS JOIN sessions s "
        f"WHERE s.session = r.session AND {where.text} ORDER BY {order}",
        *where.parameters,
    )
    return [_record(row) for row in rows]


def load_versions(tx: Transaction, versions: Iterable[int], where: Sql) -> dict[int, RecordRow]:
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM {KEYS} CROSS JOIN records r CROSS JOIN sessions s "
        f"WHERE r.version = k.value AND s.session = r.session AND {where.text}",
        *(key_list(versions), *where.parameters),
    )
    return {row[0]: _record(row) for row in rows}


def select_versions(tx: Transaction, where: Sql) -> list[int]:
    return tx.column(f"SELECT r.version FROM records r WHERE {where.text}", *where.parameters)


def count_by_kind(tx: Transaction, space: Space) -> dict[str, int]:
    where = Scope().visible(space)
    return dict(
        tx.rows(
            f"SELECT r.kind, count(*) FROM records r WHERE {where.text} GROUP BY r.kind",
            *where.parameters,
        )
    )


def _record(row: Row) -> RecordRow:
    *plain, tags, metadata, details, session = row
    return RecordRow(
        **dict(zip(_PLAIN, plain, strict=True)),
        session=session,
        tags=() if tags == "[]" else tuple(json.loads(tags)),
        metadata={} if metadata == "{}" else json.loads(metadata),
        details={} if details == "{}" else json.loads(details),
    )
