"""Join what mem0's files and the store each know of one memory into one list of versions.

An export has a memory's owner and metadata at one time. `history.db` has each text that it has had,
and no owner. A version is known by its time, so the order in which files arrive does not matter.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from harkback.core import validation
from harkback.core.rows import memory_row
from harkback.storage import RecordRow
from harkback.storage.tables.spaces import wall_clock
from harkback.transcripts.formats.fields import label
from harkback.transcripts.mem0 import layout

# The store time of a version whose own is unknown. It is fixed, so that a second import matches it.
UNDATED = 1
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
    timeline = {time: row for time, row in known.logged.items() if time >= earliest}
    timeline |= {row.valid_from: row for row in stored}
    described = {row.valid_from for row in stored if ids_of(row.metadata)}
    for time, row in sorted(known.exported.items()):
        if time == UNDATED:
            time = max((t for t, same in timeline.items() if same.text == row.text), default=time)
        if time >= earliest:
            timeline[time] = _as_exported(row, time, timeline)
            described.add(time)
    times = sorted(timeline)
    if described:
        for time in set(times) - described:
            nearest = min((t for t in described if t > time), default=max(described))
            timeline[time] = _filled_in(timeline[time], timeline[nearest])
    is_placed = stored and (ids_of(stored[-1].metadata) or not known.exported)
    session = (stored[-1] if is_placed else timeline[max(described or times)]).session
    forgotten_at = stored[-1].forgotten_at if stored else None
    # A memory that was edited here after mem0 deleted it is still wanted.
    if forgotten_at is None and known.deleted_at and known.deleted_at > times[-1]:
        forgotten_at = known.deleted_at
    return [
        replace(
            timeline[time],
            session=session,
            valid_from=time,
            valid_to=end,
            forgotten_at=forgotten_at,
        )
        for time, end in zip(times, [*times[1:], None], strict=True)
    ]


def _as_exported(row: RecordRow, time: int, timeline: dict[int, RecordRow]) -> RecordRow:
    """Keep what only Harkback knows, such as a pin, and a text that it has redacted."""
    before = max((t for t in timeline if t <= time), default=None)
    if before is None:
        return row
    ours = timeline[before]
    text = ours.text if before == time else row.text
    return _filled_in(replace(ours, text=text, metadata={}), row)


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
