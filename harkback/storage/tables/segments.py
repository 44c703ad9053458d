"""The list of each space's segments. It is kept in SQL, so that it never outruns the data."""

from collections.abc import Sequence
from typing import NamedTuple

from harkback.storage.database import Transaction, placeholders
from harkback.storage.tables.spaces import Space


class SegmentRow(NamedTuple):
    name: str
    watermark: int
    """With those before it, the segment reflects every change up to this one."""
    chunks: int
    last_version: int
    size: int
    checksum: int
    written_at: int
    """In seconds. A file that has another time is no longer trusted without its checksum."""


_COLUMNS = ", ".join(SegmentRow._fields)


def list_segments(tx: Transaction, space: Space, layout: int) -> list[SegmentRow]:
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM segments WHERE space = ? AND epoch = ? AND layout = ? "
        "ORDER BY position",
        *(space.key, space.epoch, layout),
    )
    return [SegmentRow(*row) for row in rows]


def write_segments(tx: Transaction, space: Space, layout: int, rows: Sequence[SegmentRow]) -> None:
    tx.run("DELETE FROM segments WHERE space = ?", space.key)
    tx.run_many(
        f"INSERT INTO segments (space, epoch, layout, position, {_COLUMNS}) "
        f"VALUES ({placeholders(4 + len(SegmentRow._fields))})",
        [(space.key, space.epoch, layout, position, *row) for position, row in enumerate(rows)],
    )


def watermark_of(rows: Sequence[SegmentRow]) -> int:
    return rows[-1].watermark if rows else 0


def last_version_of(rows: Sequence[SegmentRow]) -> int:
    return max((row.last_version for row in rows), default=0)
