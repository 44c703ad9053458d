"""The types that a Store returns. Later releases may add fields, so do not construct them."""

from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from typing import Any

from harkback.core.validation import from_stored_time, optional_time
from harkback.storage import RecordRow


class Result:
    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain JSON values, as `--json` prints them."""
        plain: dict[str, Any] = _plain(self)
        return plain


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value


@dataclass(frozen=True, kw_only=True)
class Record(Result):
    """One version of anything that a store keeps. Some kinds have a subclass."""

    id: str
    kind: str
    session: str
    text: str
    role: str | None
    author: str | None
    at: datetime
    """When the record was said or happened, in UTC."""
    type: str | None
    tags: list[str]
    metadata: dict[str, Any]
    title: str | None
    key: str | None
    """The caller's name for the record, unique among its session's records of this kind."""
    tokens: int | None
    """A message's length in tokens: the caller's count, or else an estimate."""
    expires_at: datetime | None
    stored_at: datetime
    """The store time from which this version is current. Pass it as `as_of` to read it."""
    details: dict[str, Any]
    """The fields that only this kind has. The subclasses show them as attributes."""

    def __eq__(self, other: object) -> bool:
        """Compare versions, whichever call or subclass returned them."""
        if not isinstance(other, Record):
            return NotImplemented
        return all(getattr(self, f.name) == getattr(other, f.name) for f in fields(Record))

    def __hash__(self) -> int:
        return hash(self.id)


def record_fields(row: RecordRow) -> dict[str, Any]:
    return {
        "id": row.id,
        "kind": row.kind,
        "session": row.session,
        "text": row.text,
        "role": row.role,
        "author": row.author,
        "at": from_stored_time(row.at),
        "type": row.type,
        "tags": list(row.tags),
        "metadata": row.metadata,
        "title": row.title,
        "key": row.key,
        "tokens": row.tokens,
        "expires_at": optional_time(row.expires_at),
        "stored_at": from_stored_time(row.valid_from),
        "details": row.details,
    }


@dataclass(frozen=True, kw_only=True)
class Version(Result):
    """A record as it was from `valid_from` up to, but not at, `valid_to`."""

    record: Record
    valid_from: datetime
    valid_to: datetime | None


@dataclass(frozen=True, kw_only=True)
class Imported(Result):
    """What became of each record that an import was given."""

    added: int
    updated: int
    """Records that the store had, and of which the import had later versions."""
    present: int
    """Records that the store already had."""
    forgotten: int
    """Records that were forgotten in this store, and stay forgotten."""
    erased: int
    """Records that were erased from this store, and were not imported."""


@dataclass(frozen=True, kw_only=True)
class Stats(Result):
    """Counts for one space, and the store's embedder and format."""

    space: str
    sessions: int
    messages: int
    tokens: int
    """The total of the messages' tokens."""
    memories: int
    files: int
    records: int
    """The number of records of every kind."""
    chunks: int
    vectors: int
    pending_vectors: int
    indexed_vectors: int
    """How many vectors the saved index holds. A small store needs no index."""
    embedder: str
    revision: str | None
    dimensions: int | None
    format: int
