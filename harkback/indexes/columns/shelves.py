"""Where segments are kept: in files beside SQLite, or in a table of PostgreSQL."""

import mmap
import os
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Protocol

import numpy as np

from harkback.errors import StoreError
from harkback.storage import Database, Space, Transaction, files
from harkback.storage.tables.segments import SegmentRow

_PART_BYTES = 2**22
# Windows cannot delete a mapped file, so an idle process would hold up every erasure and merge.
MAPS_FILES = sys.platform != "win32"


class DamagedSegmentError(StoreError):
    """A segment is missing or changed. It is derived, so the remedy is always to make it again."""


class Shelf(Protocol):
    def save(self, space: Space, row: SegmentRow, pieces: Iterable[memoryview]) -> None:
        """Keep a segment durably. Nothing reads it until it is listed in SQL."""

    def load(self, tx: Transaction, row: SegmentRow, *, verify: bool = False) -> memoryview:
        """Return a segment's bytes, or raise DamagedSegmentError. `verify` reads them all."""

    def is_untouched(self, row: SegmentRow) -> bool:
        """Return whether what `load` gave is still safe to read."""

    def keep_only(self, space: Space, names: Iterable[str]) -> None:
        """Delete the space's other segments."""


def shelf_of(database: Database) -> Shelf:
    if isinstance(database.location, Path):
        return _Folder(database.location / "columns")
    from harkback.storage.postgres.database import PostgresDatabase

    assert isinstance(database, PostgresDatabase)
    return _Table(database.side_transaction)


class _Folder:
    """Mapped files let every process share one copy, and read only what it touches."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._verified: dict[str, float] = {}  # Sound files whose time could not be put back.

    def save(self, space: Space, row: SegmentRow, pieces: Iterable[memoryview]) -> None:
        self._folder.mkdir(exist_ok=True)
        with files.synced(files.create(path := self._folder / row.name, 0o666)) as file:
            file.writelines(pieces)
        with suppress(FileNotFoundError):  # Deleted already, which the next `load` notices.
            os.utime(path, (row.written_at, row.written_at))
            files.sync_folder(self._folder)

    def load(self, tx: Transaction, row: SegmentRow, *, verify: bool = False) -> memoryview:
        path = self._folder / row.name
        try:
            with open(path, "rb") as file:
                status = os.fstat(file.fileno())
                if status.st_size != row.size:
                    raise DamagedSegmentError(f"{path} is not whole.")
                buffer = _contents(file, row.size)
        except OSError as error:
            raise DamagedSegmentError(f"{path} cannot be read: {error.strerror}.") from error
        # Copying a store changes its files' times too, so another time does not prove damage.
        if verify or status.st_mtime != row.written_at:
            _require_checksum(buffer, row, str(path))
        if status.st_mtime != row.written_at:
            try:
                os.utime(path, (row.written_at, row.written_at))
            except OSError:  # Then the next process reads it all again.
                self._verified[row.name] = status.st_mtime
        return buffer

    def is_untouched(self, row: SegmentRow) -> bool:
        # Reading past the end of a mapped file that was cut short would kill the process.
        try:
            status = os.stat(f"{self._folder}/{row.name}")
        except OSError:
            return False
        times = row.written_at, self._verified.get(row.name)
        return status.st_size == row.size and status.st_mtime in times

    def keep_only(self, space: Space, names: Iterable[str]) -> None:
        unwanted = {*self._folder.glob(f"{space.key}-*")} - {self._folder / n for n in names}
        for path in unwanted:
            files.delete(path)
        if unwanted:
            files.sync_folder(self._folder)  # Or a power cut could bring erased records back.


class _Table:
    """Each process reads them into memory, so that no client's disk holds any of a record."""

    def __init__(self, transaction: Callable[[], AbstractContextManager[Transaction]]) -> None:
        self._transaction = transaction

    def save(self, space: Space, row: SegmentRow, pieces: Iterable[memoryview]) -> None:
        parts = (p[at : at + _PART_BYTES] for p in pieces for at in range(0, len(p), _PART_BYTES))
        with self._transaction() as tx:
            insert = "INSERT INTO segment_parts (space, name, part, bytes) VALUES (?, ?, ?, ?)"
            tx.run_many(insert, [(space.key, row.name, *each) for each in enumerate(parts)])

    def load(self, tx: Transaction, row: SegmentRow, *, verify: bool = False) -> memoryview:
        buffer, filled = np.empty(row.size, np.uint8).data, 0
        select = "SELECT bytes FROM segment_parts WHERE name = ?"
        for number in tx.column(
            "SELECT part FROM segment_parts WHERE name = ? ORDER BY part", row.name
        ):
            part = tx.value(f"{select} AND part = ?", row.name, number)[: row.size - filled]
            buffer[filled : filled + len(part)] = part
            filled += len(part)
        _require_checksum(buffer[:filled], row, f"The segment {row.name}")
        return buffer

    def is_untouched(self, row: SegmentRow) -> bool:
        return True

    def keep_only(self, space: Space, names: Iterable[str]) -> None:
        with self._transaction() as tx:
            delete = "DELETE FROM segment_parts WHERE space = ? AND name <> ALL (?)"
            tx.run(delete, space.key, list(names))


def _contents(file: BufferedReader, size: int) -> memoryview:
    if MAPS_FILES:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    buffer = np.empty(size, np.uint8).data
    if file.readinto(buffer) != size:
        raise DamagedSegmentError(f"{file.name} is not whole.")
    return buffer.toreadonly()


def _require_checksum(buffer: memoryview, row: SegmentRow, what: str) -> None:
    if zlib.crc32(buffer) != row.checksum:
        raise DamagedSegmentError(f"{what} is damaged.")
