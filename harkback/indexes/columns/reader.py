"""Keep a process's snapshot of a space's columns up to date, by the change counter."""

import threading
from typing import NamedTuple

from harkback.indexes.columns.building import read_segments, reading_cost
from harkback.indexes.columns.segment import LAYOUT, Segment
from harkback.indexes.columns.shelves import DamagedSegmentError, shelf_of
from harkback.indexes.columns.snapshot import Snapshot, merge_runs
from harkback.storage import Database, Space, Transaction
from harkback.storage.tables.ranking import changed_versions
from harkback.storage.tables.segments import SegmentRow, list_segments, watermark_of

# Beyond this many changed chunks, it is better to save them than for each process to read them.
MAX_UNSAVED = 10_000
# Another thread may be ahead of this one's transaction, so a few older snapshots are kept.
_KEPT = 4
# A merge costs as much as searching several small segments, so this many may wait for one.
_LEFT_UNMERGED = 3


class TooFarBehindError(Exception):
    """The saved segments should be brought up to date first."""

    def __init__(self, is_damaged: bool) -> None:
        self.is_damaged = is_damaged


class Columns(NamedTuple):
    snapshot: Snapshot
    change: int
    listed: list[SegmentRow]
    """What SQL lists at that change."""
    saved: list[SegmentRow]
    """Those of them that the snapshot starts with. The rest of it was read from SQL."""
    unsaved: int
    """About how many chunks were read from SQL."""

    @property
    def is_damaged(self) -> bool:
        return self.saved != self.listed


class ColumnReader:
    def __init__(self, database: Database) -> None:
        self._shelf = shelf_of(database)
        self._lock = threading.Lock()
        self._history: object = None
        self._known: list[Columns] = []

    def read(self, tx: Transaction, space: Space, history: object, *, force: bool) -> Columns:
        """Return the columns as the transaction sees them.

        `history` must change whenever commits are undone or the epoch rises.
        Unless `force`, damage or a long way to catch up raises TooFarBehindError.
        """
        with self._lock:
            known = self._known if self._history == history else []
            base = next((each for each in reversed(known) if each.change <= space.change), None)
            if base and not all(map(self._shelf.is_untouched, base.saved)):
                base = None
            if base and base.change == space.change:
                return base
            listed = list_segments(tx, space, LAYOUT)
            if base is None or base.saved != listed:
                opened = self._open(tx, listed, known)
                # If damage stops it at the same segment as before, what SQL gave still holds.
                if base is None or base.saved != opened.saved:
                    base = opened
                    if base.is_damaged and not force:
                        raise TooFarBehindError(is_damaged=True)
            columns = _caught_up(tx, space, base._replace(listed=listed), force)
            if not known or known[-1].change <= columns.change:
                # The others may have files that are damaged, or deleted for an erasure.
                known = [each for each in known if each.saved == columns.saved]
                self._history, self._known = history, [*known, columns][-_KEPT:]
            return columns

    def close(self) -> None:
        self._known = []

    def _open(self, tx: Transaction, listed: list[SegmentRow], known: list[Columns]) -> Columns:
        """Open the segments up to the first that is damaged. SQL has what the others held."""
        loaded = {
            row: segment
            for each in known
            for row, segment in zip(each.saved, each.snapshot.segments, strict=False)
            if self._shelf.is_untouched(row)
        }
        segments = []
        for row in listed:
            try:
                segments.append(loaded.get(row) or Segment.over(self._shelf.load(tx, row)))
            except DamagedSegmentError:
                break
        saved = listed[: len(segments)]
        return Columns(Snapshot().followed_by(segments), watermark_of(saved), listed, saved, 0)


def _caught_up(tx: Transaction, space: Space, base: Columns, force: bool) -> Columns:
    snapshot, changed = base.snapshot, changed_versions(tx, space, base.change)
    if (cost := reading_cost(tx, changed, MAX_UNSAVED + 1)) > MAX_UNSAVED and not force:
        raise TooFarBehindError(base.is_damaged)
    if len(changed):
        snapshot = snapshot.followed_by(read_segments(tx, space, changed, snapshot.last_version))
        unsaved = [*map(len, snapshot.segments[len(base.saved) :])]
        if (count := len(merge_runs(unsaved)[-1])) > _LEFT_UNMERGED:
            before = Snapshot(snapshot.segments[:-count], snapshot.live[:-count])
            merged = snapshot.merged(range(-count, 0), space, before.last_version)
            snapshot = before.followed_by([merged])
    return base._replace(snapshot=snapshot, change=space.change, unsaved=base.unsaved + cost)
