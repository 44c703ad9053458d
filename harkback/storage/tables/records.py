"""Read and write the one table that holds every kind of record."""

import json
import zlib
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields
from typing import Any

from harkback.storage.database import KEYS, Row, Transaction, key_list
from harkback.storage.residual import select, select_page
from harkback.storage.selection import Scope, Sql, all_of, facets
from harkback.storage.tables.spaces import Space


@dataclass(slots=True)
class RecordRow:
    """One version of a record. From `version` to `position`, it is filled in as it is written."""

    session: str
    kind: str
    text: str
    at: int
    version: int = 0
    id: str = ""
    valid_from: int = 0
    valid_to: int | None = None
    forgotten_at: int | None = None
    position: int = 0
    expires_at: int | None = None
    weight: float = 1.0
    tokens: int | None = None
    key: str | None = None
    source_id: str | None = None
    role: str | None = None
    author: str | None = None
    type: str | None = None
    title: str | None = None
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    def has_expired(self, moment: int) -> bool:
        return self.expires_at is not None and self.expires_at <= moment


_JSON = ("tags", "metadata", "details")
# Columns are read in the order of the fields, since passing them by name takes much longer.
_PLAIN = tuple(each.name for each in fields(RecordRow) if each.name not in ("session", *_JSON))
_WRITTEN = (*_PLAIN, *_JSON, "space", "session", "change", "length", "checksum", "facets")
_COLUMNS = "s.name, " + ", ".join(f"r.{column}" for column in (*_PLAIN, *_JSON))
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def insert_records(tx: Transaction, space: Space, session: int, rows: Sequence[RecordRow]) -> None:
    values = [
        (
            *[getattr(row, column) for column in _PLAIN],
            *[to_json(getattr(row, column)) for column in _JSON],
            *(space.key, session, space.change, len(row.text), checksum(row.text)),
            facets(row.tags, row.metadata),
        )
        for row in rows
    ]
    tx.load("records", _WRITTEN, values)


def close_version(tx: Transaction, space: Space, version: int, at: int) -> None:
    """Mark a version as no longer current from the store time `at`."""
    tx.run(
        "UPDATE records SET valid_to = ?, change = ? WHERE space = ? AND version = ?",
        *(at, space.change, space.key, version),
    )


def next_position(tx: Transaction, space: Space, session: int, kind: str) -> int:
    last = tx.value(
        "SELECT max(position) FROM records WHERE space = ? AND session = ? AND kind = ?",
        *(space.key, session, kind),
    )
    return 0 if last is None else int(last) + 1


def select_records(tx: Transaction, where: Sql, order: str = "r.version") -> list[RecordRow]:
    return [_record(row) for row in select(tx, _COLUMNS, _in_order(where, order))]


def stream_records(tx: Transaction, where: Sql, order: str) -> Generator[RecordRow]:
    """Yield the matching records lazily. Close the generator before the transaction ends."""
    source = _in_order(where, order)
    statement = f"SELECT {_COLUMNS} FROM {source.text}"
    with closing(tx.batches(1, statement, *source.parameters)) as batches:
        for (row,) in batches:
            yield _record(row)


def first_record(tx: Transaction, where: Sql, order: str = "r.valid_from DESC") -> RecordRow | None:
    rows = select_page(tx, _COLUMNS, _in_order(where, order), 1)
    return _record(rows[0]) if rows else None


def page_of_records(
    tx: Transaction, where: Sql, order: str, limit: int, offset: int
) -> list[RecordRow]:
    """Return one page of records. Keys are sorted first, so only that page's texts are read."""
    source = Sql(f"records r WHERE {where.text} ORDER BY {order}", where.parameters)
    versions = [version for (version,) in select_page(tx, "r.version", source, limit, offset)]
    loaded = load_versions(tx, versions)
    return [loaded[version] for version in versions]


def select_values(tx: Transaction, columns: str, where: Sql) -> list[Row]:
    return select(tx, columns, Sql(f"records r WHERE {where.text}", where.parameters))


def load_versions(tx: Transaction, versions: Iterable[int], *only: Sql) -> dict[int, RecordRow]:
    where = all_of(*only)
    source = Sql(
        f"{KEYS} CROSS JOIN records r CROSS JOIN sessions s "
        f"WHERE r.version = k.value AND s.session = r.session AND {where.text}",
        (key_list(versions), *where.parameters),
    )
    return {record.version: record for record in map(_record, select(tx, _COLUMNS, source))}


def load_metadata(tx: Transaction, versions: Sequence[int]) -> list[str]:
    """Return these versions' metadata as JSON, in order. An erased version has none."""
    source = f"{KEYS} CROSS JOIN records r WHERE r.version = k.value AND r.metadata <> '{{}}'"
    rows = tx.rows(f"SELECT r.version, r.metadata FROM {source}", key_list(versions))
    found: dict[int, str] = dict(rows)
    return [found.get(version, "{}") for version in versions]


def select_versions(tx: Transaction, where: Sql) -> list[int]:
    return [version for (version,) in select_values(tx, "r.version", where)]


def count_records(tx: Transaction, where: Sql) -> int:
    return int(tx.value(f"SELECT count(*) FROM records r WHERE {where.text}", *where.parameters))


def count_kinds(tx: Transaction, space: Space, scope: Scope) -> dict[str, int]:
    where = scope.visible(space, leads=True)
    statement = f"SELECT r.kind, count(*) FROM records r WHERE {where.text} GROUP BY r.kind"
    return dict(tx.rows(statement, *where.parameters))


def _in_order(where: Sql, order: str) -> Sql:
    joined = "records r CROSS JOIN sessions s WHERE s.session = r.session"
    return Sql(f"{joined} AND {where.text} ORDER BY {order}", where.parameters)


def _record(row: Row) -> RecordRow:
    record = RecordRow(*row[: -len(_JSON)])
    tags, metadata, details = row[-len(_JSON) :]
    if tags != "[]":
        record.tags = tuple(json.loads(tags))
    if metadata != "{}":
        record.metadata = json.loads(metadata)
    if details != "{}":
        record.details = json.loads(details)
    return record
