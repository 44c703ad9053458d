"""Find the places in a log from which its next excerpt could be cut, and cut one."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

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


def has_only_grown(path: Path, place: Place) -> bool:
    return zlib.crc32(_read(path, place.offset, place.length)) == place.checksum


def excerpt(path: Path, log: Log, place: Place) -> bytes | None:
    """Return the header and all from `place` on, or None if that is too much."""
    with path.open("rb") as file:
        header = file.readline() if log.has_header else b""
    rest = _read(path, place.offset, _MAX_BYTES)
    return header + rest if len(rest) < _MAX_BYTES else None


def places(path: Path, log: Log, earliest: Place) -> Iterator[Place]:
    """Yield the places at which the reader can start, from the last back to `earliest`."""
    with path.open("rb") as file:
        file.seek(earliest.offset)
        *offsets, end = accumulate(map(len, file), initial=earliest.offset)
        for number, offset in reversed([*enumerate(offsets)]):
            if end - offset >= _MAX_BYTES:
                return
            file.seek(offset)
            if log.can_start_at(parsed_line(file.readline())):
                checksum = zlib.crc32(_read(path, offset, end - offset))
                yield Place(offset, earliest.line + number, end - offset, checksum)


def _read(path: Path, offset: int, length: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(length)
