"""Join what mem0's files and the store each know of one memory into one list of versions.

An export has a memory's owner and metadata at one time. `history.db` has each text that it has had,
and no owner. A version is known by its time, so the order in which files arrive does not matter.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from harkback.core import facts, validation
from harkback.core.rows import memory_row
from harkback.storage import RecordRow
from harkback.storage.tables.spaces import wall_clock
from harkback.transcripts.formats.fields import label
from harkback.transcripts.mem0 import layout

# The store time of a version whose own is unknown. It is fixed, so that a second import matches it.
UNDATED = 1
WITHOUT_A_TIME = "Such memories take their other time, or else that of the import."
_CLOCK_TOLERANCE = 300 * 10**6


@dataclass
class Known:
    """What the files of one import say of a memory. Versions are keyed by their times."""

    file: str
    line: int | None
    exported: dict[int, RecordRow] = field(default_factory=dict)
    logged: dict[int, RecordRow] = field(default_factory=dict)
    deleted_at: int | None = None


def version(
    root: str, text: object, payload: dict[str, Any], created: int | None, updated: int | None
) -> RecordRow:
    """Return a version as the adapter would have written it."""
    created, updated = created or updated, updated or created
    times = dict(zip(layout.TIMES, map(validation.optional_time, (created, updated)), strict=True))
    given = {
        "text": text,
        "type": layout.memory_type(payload),
        "author": label(payload.get("actor_id")),
        "at": times["created_at"],
        "expires_at": layout.last_day(payload.get("expiration_date")),
        "metadata": payload
        | {name: layout.timestamp(at) for name, at in times.items() if isinstance(at, datetime)},
    }
    row = memory_row(layout.session(root, ids_of(payload)), given)
    row.valid_from = store_time(updated)
    return row


def store_time(time: int | None) -> int:
    """Store time never goes back, so a time in the future must not become one."""
    return time if time and UNDATED < time < wall_clock() + _CLOCK_TOLERANCE else UNDATED


def ids_of(payload: dict[str, Any]) -> dict[str, str]:
    return {name: payload[name] for name in layout.SCOPE_IDS if name in payload}


def merged(stored: list[RecordRow], known: Known, earliest: int) -> list[RecordRow]:
    """Return a memory's versions, oldest first. Of the files', none before `earliest` is added."""
    timeline = {row.valid_from: row for row in stored}
    for time, row in sorted(known.logged.items()):
        if time >= earliest and time not in timeline:
            timeline[time] = _following(timeline, time, row)
    described = {row.valid_from for row in stored if ids_of(row.metadata)}
    for own_time, row in sorted(known.exported.items()):
        time = max((t for t, other in timeline.items() if _is_same(row, other)), default=own_time)
        if time >= earliest:
            ours = timeline.get(time) or _following(timeline, time, row)
            timeline[time] = _filled_in(replace(ours, metadata={}), row)
            described.add(time)
    times = sorted(timeline)
    for time in set(times) - described if described else ():
        nearest = min((t for t in described if t > time), default=max(described))
        timeline[time] = _filled_in(timeline[time], timeline[nearest])
    # A memory keeps its session, even a moved one, unless it is given its owner now.
    is_placed = stored and (ids_of(stored[-1].metadata) or not known.exported)
    session = (stored[-1] if is_placed else timeline[max(described or times)]).session
    hidden = stored[-1].forgotten_at if stored else None
    # A memory that was edited here after mem0 deleted it is still wanted.
    if hidden is None and known.deleted_at and known.deleted_at > times[-1]:
        hidden = known.deleted_at
    return [
        replace(timeline[time], session=session, valid_from=time, valid_to=end, forgotten_at=hidden)
        for time, end in zip(times, [*times[1:], None], strict=True)
    ]


def _is_same(exported: RecordRow, other: RecordRow) -> bool:
    """Return whether two are one version, though their store times may differ."""
    updated_at = exported.metadata.get("updated_at")
    return exported.text == other.text and updated_at in (None, other.metadata.get("updated_at"))


def _following(timeline: dict[int, RecordRow], time: int, row: RecordRow) -> RecordRow:
    """Give a new version what only Harkback knows of the one before it, such as a pin."""
    if (before := max((t for t in timeline if t < time), default=None)) is None:
        return row
    ours = timeline[before]
    row = replace(row, key=ours.key, title=ours.title, tags=ours.tags)
    return facts.flagged(row, pinned=facts.is_pinned(ours))


def _filled_in(row: RecordRow, model: RecordRow) -> RecordRow:
    """Give a version what `history.db` does not log: another's owner, metadata and expiry."""
    return replace(
        row,
        session=model.session,
        type=model.type,
        at=model.at if "created_at" in model.metadata else row.at,
        author=model.author,
        expires_at=model.expires_at,
        metadata=model.metadata | row.metadata,
    )
