"""The reads that take more than one call of the store."""

import io
import json
import logging
from datetime import datetime
from typing import Any

from harkback import Record, Store
from harkback.core import validation
from harkback.errors import InvalidInputError, NotFoundError
from harkback.interfaces.mem0 import items
from harkback.interfaces.mem0.items import Item, Past
from harkback.transcripts.mem0 import layout

_log = logging.getLogger("harkback")


def find(store: Store, root: str, memory_id: object) -> Record | None:
    """Return the memory with this id, expired or not."""
    id = _possible_id(memory_id)
    try:
        return store.memories.get(id, prefix=root) if id else None
    except NotFoundError:
        return None


def search(
    store: Store,
    query: str,
    count: int,
    threshold: float,
    selection: dict[str, Any],
    options: dict[str, Any],
    *,
    show_expired: bool,
) -> list[Item]:
    hits = store.recall(
        query[: validation.MAX_QUERY_LENGTH],
        k=min(count, validation.MAX_K),
        kind="memory",
        min_confidence=threshold,
        **selection,
        **options,
    )
    for note in hits.notes:  # mem0's results have no place for these.
        _log.warning("%s", note)
    found = items.scored(hits, threshold)
    if show_expired and not threshold and len(found) < count:  # Recall ranks nothing expired.
        expired = store.memories.list(status="inactive", limit=count - len(found), **selection)
        found += [items.item(record) | {"score": 0.0} for record in expired]
    return found


def history(store: Store, root: str, memory_id: object) -> list[Item]:
    if (record := find(store, root, memory_id)) is None:
        id = _possible_id(memory_id)
        return _history_of_deleted(store, root, id) if id else []
    versions = [
        Past(v.record.text, v.record.metadata, v.valid_from, "learned" in v.record.details)
        for v in store.history(record.id, prefix=root)
    ]
    return items.events(record.id, versions, None)


def _history_of_deleted(store: Store, root: str, id: str) -> list[Item]:
    """Read a forgotten memory's versions from its session's export, as no other call shows them."""
    try:
        sessions = store.restore(id, prefix=root, kind="memory", dry_run=True).sessions
    except NotFoundError:
        return []
    if not sessions:  # A fact whose message is forgotten too cannot be restored alone.
        forgotten = store.records(forgotten=True, prefix=root, kind="memory", limit=None)
        sessions = [record.session for record in forgotten if record.id == id]
    if not sessions:
        return []
    store.export(export := io.BytesIO(), prefix=sessions)
    lines = map(json.loads, export.getvalue().splitlines())
    last = next((line for line in lines if line["kind"] == "memory" and line["id"] == id), None)
    if last is None or last["forgotten_at"] is None:
        return []  # It has been erased or restored meanwhile.
    versions = [
        Past(v["text"], v["metadata"], _time(v["valid_from"]), "learned" in v["details"])
        for v in [*last["history"], last]
    ]
    return items.events(id, versions, _time(last["forgotten_at"]))


def _time(text: str) -> datetime:
    return validation.moment(text, "time")


def _possible_id(memory_id: object) -> str | None:
    try:
        return validation.label(layout.record_id(memory_id), "memory_id")
    except InvalidInputError:
        return None
