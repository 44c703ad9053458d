"""What the Store returns. Later releases may add fields, so build none of these yourself."""

from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from typing import Any

from harkback.memory.checks import from_stored_time
from harkback.storage.records import RecordRow


class Result:
    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values, as `--json` prints them."""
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
    """A message or a memory."""

    id: str
    kind: str
    session: str
    text: str
    role: str | None
    author: str | None
    at: datetime
    """When it happened, in UTC."""
    type: str | None
    tags: list[str]
    metadata: dict[str, Any]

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
    }


def to_record(row: RecordRow) -> Record:
    return Record(**record_fields(row))


@dataclass(frozen=True, kw_only=True)
class Stats(Result):
    """Counts for one space, and the store's embedder and format."""

    space: str
    sessions: int
    messages: int
    memories: int
    chunks: int
    vectors: int
    pending_vectors: int
    indexed_vectors: int
    """How many vectors LanceDB holds. A small store needs none there."""
    embedder: str
    revision: str | None
    dimensions: int | None
    format: int
