"""Find the place in a log from which its next excerpt is cut, and cut it."""

import zlib
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from harkback.transcripts.capture.logs import Log
from harkback.transcripts.recent import parsed_line

# An excerpt is held in memory, whereas a whole log is streamed.
_MAX_BYTES = 32_000_000


@dataclass(frozen=True)
class Place:
    offset: int = 0
    line: int = 1
    length: int = 0
    """How many bytes followed it when it was found."""
    checksum: int = 0
    """That of those bytes, which shows whether the log has only grown since."""


def excerpt(path: Path, log: Log, place: Place) -> bytes | None:
    """Return the header and all from `place` on, or None if the log was rewritten or is short."""
    with path.open("rb") as file:
        header = file.readline() if log.has_header else b""
        file.seek(place.offset)
        rest = file.read(_MAX_BYTES)
    is_intact = zlib.crc32(rest[: place.length]) == place.checksum
    return header + rest if place.offset and is_intact and len(rest) < _MAX_BYTES else None


def last_place(path: Path, log: Log, earliest: Place) -> Place:
    """Return the last place at which the reader can start, searching no further than `earliest`."""
    with path.open("rb") as file:
        file.seek(earliest.offset)
        *offsets, end = accumulate(map(len, file), initial=earliest.offset)
        for number, offset in reversed([*enumerate(offsets)]):
            if end - offset >= _MAX_BYTES:
                break
            if log.can_start_at(parsed_line(_from(file, offset).readline())):
                checksum = zlib.crc32(_from(file, offset).read(end - offset))
                return Place(offset, earliest.line + number, end - offset, checksum)
    return Place()


def _from(file: BinaryIO, offset: int) -> BinaryIO:
    file.seek(offset)
    return file
