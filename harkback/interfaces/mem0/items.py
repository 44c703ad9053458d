"""Show memories and their versions in the shapes that mem0 returns."""

import hashlib
import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from harkback import Hit, Record
from harkback.transcripts.mem0 import layout

Item = dict[str, Any]


class Past(NamedTuple):
    """As much of a version as `history` shows."""

    text: str
    metadata: dict[str, Any]
    stored_at: datetime
    is_learned: bool


def item(record: Record) -> Item:
    payload = dict(record.metadata)
    if record.expires_at or "expiration_date" in payload:  # Other front ends set only `expires_at`.
        payload["expiration_date"] = record.expires_at and record.expires_at.date().isoformat()
    created_at = payload.pop("created_at", None) or layout.timestamp(record.at)
    updated_at = payload.pop("updated_at", None) or created_at
    promoted = {name: payload.pop(name) for name in layout.PROMOTED if name in payload}
    return {
        "id": layout.shown_id(record.id),
        "memory": record.text,
        "hash": hashlib.md5(record.text.encode(), usedforsecurity=False).hexdigest(),
        "metadata": payload or None,
        "created_at": created_at,
        "updated_at": updated_at,
        **promoted,
    }


def scored(hits: Sequence[Hit], threshold: float) -> list[Item]:
    """Score each hit by its confidence, capped so that the scores fall as the ranks do."""
    items, score = [], 1.0
    for hit in hits:
        score = min(score, hit.confidence)
        items.append(item(hit) | {"score": score})
        if hit.explanation:
            raw = {name: leg.raw for name, leg in hit.explanation.legs.items()}
            items[-1]["score_details"] = {
                "semantic_score": raw.get("vector"),
                "bm25_score": raw.get("keyword"),
                "final_score": score,
                "threshold": threshold,
                "reasons": hit.explanation.reasons,
            }
    return items


def events(record_id: str, versions: Sequence[Past], deleted_at: datetime | None) -> list[Item]:
    """Return the history of a memory whose versions are given oldest first."""
    memory_id, first = layout.shown_id(record_id), versions[0]
    created_at = first.metadata.get("created_at") or layout.timestamp(first.stored_at)

    def event(name: str, old: str | None, new: str | None, of: Past, at: str) -> Item:
        return {
            "id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{memory_id} {name} {of.stored_at}")),
            "memory_id": memory_id,
            "old_memory": old,
            "new_memory": new,
            "event": name,
            "created_at": created_at,
            "updated_at": at,
            "is_deleted": name == "DELETE",
            "actor_id": of.metadata.get("actor_id"),
            "role": of.metadata.get("role"),
        }

    history: list[Item] = []
    text: str | None = None
    last_day = None
    for version in versions:
        day = version.metadata.get("expiration_date")
        # `learn` writes a version for each time that a fact is said again.
        if not (version.is_learned and version.text == text and day == last_day):
            at = version.metadata.get("updated_at") or layout.timestamp(version.stored_at)
            history.append(event("UPDATE" if history else "ADD", text, version.text, version, at))
        text, last_day = version.text, day
    if deleted_at:
        history.append(event("DELETE", text, None, versions[-1], layout.timestamp(deleted_at)))
    return history
