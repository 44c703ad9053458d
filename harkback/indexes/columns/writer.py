"""Save a space's changes as new segments, merge small ones, and rewrite those with erased rows."""

import logging
import math
import secrets
import time
import zlib
from enum import IntEnum, auto

import numpy as np

from harkback.indexes.columns.building import read_segments
from harkback.indexes.columns.segment import LAYOUT, Segment
from harkback.indexes.columns.shelves import DamagedSegmentError, shelf_of
from harkback.indexes.columns.snapshot import MERGE_RATIO, Snapshot, merge_runs, rows_with
from harkback.storage import Database, Space, Transaction, read_space
from harkback.storage.tables.deletion import erased_since
from harkback.storage.tables.ranking import changed_versions, long_pending_versions
from harkback.storage.tables.segments import (
    SegmentRow,
    last_version_of,
    list_segments,
    watermark_of,
    write_segments,
)
from harkback.storage.tables.spaces import changing

# A segment is rewritten once fewer than this share of its rows are live.
_LEAST_LIVE = 0.8

_log = logging.getLogger("harkback")


class Effort(IntEnum):
    """How much an update does. Each includes those before it."""

    SAVE = auto()
    """Save the changes, and merge the newest segments if they are due."""
    MEND = auto()
    """Verify every segment, and leave nothing of the records erased so far in any."""
    COMPACT = auto()
    """Merge all that fits."""


class ColumnWriter:
    def __init__(self, database: Database, space: str) -> None:
        self._database = database
        self._space = space
        self._shelf = shelf_of(database)

    def update(self, effort: Effort, *, wait: bool = True, create: bool = True) -> None:
        """Save every change so far. Raises LockHeldError if another process is, unless `wait`.

        Without `create`, a space that has no columns gets none.
        """
        self._database.require_writable()
        with self._database.read() as tx:
            space = read_space(tx, self._space)
        with self._database.locked(f"columns-{space.key}", wait=wait):
            self._delete_unlisted()  # Or each process that is killed here would leave more.
            try:
                self._update(effort, create)
            except DamagedSegmentError:
                self._update(max(effort, Effort.MEND), create)
            finally:
                self._delete_unlisted()

    def _delete_unlisted(self) -> None:
        with self._database.read() as tx:
            listed = list_segments(tx, space := read_space(tx, self._space), LAYOUT)
        self._shelf.keep_only(space, [row.name for row in listed])

    def _update(self, effort: Effort, create: bool) -> None:
        thorough = effort >= Effort.MEND
        with self._database.read() as tx:
            space = read_space(tx, self._space)
            if not (listed := list_segments(tx, space, LAYOUT)) and not create:
                return
            sound = self._sound(tx, listed) if thorough else listed
            rows = self._with_changes(tx, space, sound, effort)
        # Another transaction, since only a later one sees segments saved in PostgreSQL.
        with self._database.read() as tx:
            rows = self._merged(tx, space, rows, effort) if rows else rows
        if rows != listed or thorough:
            # As a change of its own, so that readers notice, or look again at what seemed damaged.
            with changing(self._database, self._space) as (tx, _):
                write_segments(tx, space, LAYOUT, rows)

    def _sound(self, tx: Transaction, listed: list[SegmentRow]) -> list[SegmentRow]:
        for number, row in enumerate(listed):
            try:
                self._shelf.load(tx, row, verify=True)
            except DamagedSegmentError as error:
                _log.warning("%s It is part of an index, which is being made again.", error)
                return listed[:number]
        return listed

    def _with_changes(
        self, tx: Transaction, space: Space, rows: list[SegmentRow], effort: Effort
    ) -> list[SegmentRow]:
        changed = changed_versions(tx, space, since := watermark_of(rows))
        if effort == Effort.COMPACT:  # The embedder may reject some of their chunks for good.
            changed = np.union1d(changed, long_pending_versions(tx, space))
        segments = read_segments(tx, space, changed, last_version_of(rows))
        if not (added := [self._save(space, segment, since) for segment in segments]):
            return rows
        # Only with the last of them is every change reflected.
        return [*rows, *added[:-1], added[-1]._replace(watermark=space.change)]

    def _merged(
        self, tx: Transaction, space: Space, rows: list[SegmentRow], effort: Effort
    ) -> list[SegmentRow]:
        thorough, ratio = (
            effort >= Effort.MEND,
            math.inf if effort == Effort.COMPACT else MERGE_RATIO,
        )
        first = 0 if thorough else merge_runs([row.chunks for row in rows])[-1].start
        if not thorough and first == len(rows) - 1:
            return rows
        kept, rows = rows[:first], rows[first:]
        loaded = (self._shelf.load(tx, row, verify=not thorough) for row in rows)
        snapshot = Snapshot().followed_by(map(Segment.over, loaded))
        erased = erased_since(tx, space, 0) if thorough else np.empty(0, np.int64)
        for run in merge_runs(snapshot.live_sizes(), ratio):
            segment, live = snapshot.segments[run.start], snapshot.live[run.start]
            is_stale = np.count_nonzero(live) < _LEAST_LIVE * len(live)
            if len(run) > 1 or is_stale or len(rows_with(segment.rows.version, erased)):
                merged = snapshot.merged(run, space, last_version_of(kept))
                kept.append(self._save(space, merged, rows[run[-1]].watermark))
            else:
                kept.append(rows[run.start])
        return kept

    def _save(self, space: Space, segment: Segment, watermark: int) -> SegmentRow:
        pieces, checksum = list(segment.pieces()), 0
        for piece in pieces:
            checksum = zlib.crc32(piece, checksum)
        row = SegmentRow(
            name=f"{space.key}-{secrets.token_hex(8)}",
            watermark=watermark,
            chunks=len(segment),
            last_version=segment.last_version,
            size=sum(map(len, pieces)),
            checksum=checksum,
            # In the past and even, so that no later write gives the file this time, even on FAT.
            written_at=int(time.time()) // 2 * 2 - 2,
        )
        self._shelf.save(space, row, pieces)
        return row
