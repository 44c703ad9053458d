"""One file as the reader of a format sees it."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import islice

from harkback.core import validation
from harkback.memory.transfer.sync import Notice
from harkback.textio import decode_blocks
from harkback.textio.json_stream import Entry, JsonStream
from harkback.transcripts.projects import recorded_prefix
from harkback.transcripts.reading.sources import Source
from harkback.transcripts.reading.times import stored_time

# Of a file up to this size, the values are kept for a reader's second pass.
_KEPT_BYTES = 32_000_000


class Document:
    def __init__(self, source: Source, on_error: Notice, on_skip: Notice) -> None:
        self.source = source
        self.name = source.name
        self.faulty_lines: set[int] = set()
        self.prefix_of: Callable[..., str] = lru_cache(recorded_prefix)
        self._on_error, self._on_skip = on_error, on_skip
        self._kept: list[Entry] | None = None
        self._bytes_read = 0
        self._reported: set[tuple[int, str]] = set()
        self._unknown: Counter[str] = Counter()
        self._first_unknown: int | None = None
        self._has_bad_time = False
        self._blank = 0
        self._first_blank: int | None = None

    def text(self) -> Generator[str]:
        """Yield the file's text in blocks."""
        yield from decode_blocks(self._counted_blocks())

    def _counted_blocks(self) -> Iterator[bytes]:
        self._bytes_read = 0
        for block in self.source.blocks():
            self._bytes_read += len(block)
            yield block

    def entries(self) -> Iterator[Entry]:
        """Its JSON values. Each fault is reported once, however often they are read."""
        if self._kept is not None:
            yield from self._kept
            return
        kept = []
        for entry in JsonStream(self.text(), self._fault):
            kept.append(entry)
            if not self._is_small():
                kept.clear()
            yield entry
        self._kept = kept if self._is_small() else None

    def _is_small(self) -> bool:
        return max(self.source.size, self._bytes_read) <= _KEPT_BYTES

    def first_entries(self, count: int, *, report: bool = False) -> Iterator[Entry]:
        """To tell its format by. Faults are usually left for that format's reader to meet."""
        with closing(self.text()) as blocks:
            yield from islice(JsonStream(blocks, self._fault if report else lambda *_: None), count)

    def time(self, value: object, line: int | None) -> int | None:
        try:
            return stored_time(value)
        except ValueError as error:
            if not self._has_bad_time:
                self.error(
                    line,
                    f"The time {validation.shown(value)} cannot be read: {error}. Such turns take "
                    "the time of the one before. Write times as ISO 8601.",
                )
            self._has_bad_time = True
            return None

    def error(self, line: int | None, message: str) -> None:
        self._on_error(self.name, line, message)

    def skip(self, line: int | None, message: str) -> None:
        self._on_skip(self.name, line, message)

    def unknown(self, line: int | None, record_type: object) -> None:
        """Count a record of a type that its reader has never heard of."""
        self._first_unknown = self._first_unknown or line
        self._unknown[record_type[:40] if isinstance(record_type, str) else "untyped"] += 1

    def blank(self, line: int | None) -> None:
        """Count a message in which its reader found no text."""
        self._first_blank, self._blank = self._first_blank or line, self._blank + 1

    def report_passed_over(self) -> None:
        if self._blank:
            self.skip(self._first_blank, f"Messages that hold no text: {self._blank:,}.")
        if self._unknown:
            counts = ", ".join(f"{name} ({n:,})" for name, n in self._unknown.most_common(5))
            self.skip(self._first_unknown, f"Records of unknown types are passed over: {counts}.")

    def _fault(self, line: int, message: str, is_half_written: bool) -> None:
        if (line, message) not in self._reported:
            self._reported.add((line, message))
            if is_half_written:
                self.skip(line, message)
            else:
                self.faulty_lines.add(line)
                self.error(line, message)
