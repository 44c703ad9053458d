"""The interface through which a format's reader reads one file and reports its problems."""

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from harkback.errors import shown
from harkback.memory.transfer.sync import OnRemark
from harkback.textio import decode, decode_blocks
from harkback.textio.json_stream import Entry, JsonStream, parse_embedded
from harkback.textio.json_values import Json, obj
from harkback.transcripts.earlier import Earlier
from harkback.transcripts.projects import recorded_prefix
from harkback.transcripts.sources import Source
from harkback.transcripts.times import stored_time

# The values of a file up to this size are cached for a reader's second pass.
_MAX_CACHED_BYTES = 32_000_000
_AS_BEFORE = "Such turns take the time of the one before."
_LINE_END = re.compile(r"\r{0,2}\n|\r(?!\Z)")
_MESSAGES = re.compile(r'"messages"\s*:\s*\[')
_NO_ID = (
    "Its chat's id is unknown, so nothing is rewound, and turns that were erased from the original "
    "may come back. Import the file where its agent keeps it."
)

_Index = TypeVar("_Index")


class Document:
    def __init__(
        self,
        source: Source,
        on_error: OnRemark,
        on_skip: OnRemark,
        *,
        project: str | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        self.source = source
        self.project = project
        """The folder of a chat whose file names none, or none for certain."""
        self.earlier = earlier or Earlier()
        self.is_passed_over = False
        """Whether the import reads a better copy of its chat instead."""
        self.name = source.name
        self.invalid_lines: set[int] = set()
        self.prefix_of: Callable[..., str] = lru_cache(recorded_prefix)
        self.error, self.skip = partial(on_error, self.name), partial(on_skip, self.name)
        self._has_bad_row = self._has_guessed_id = False
        self._cached: list[Entry] | None = None
        self._bytes_read = 0
        self._reported: set[tuple[int, str]] = set()
        self._unknown: Counter[str] = Counter()
        self._first_unknown: int | None = None
        self._has_bad_time = False
        self._blank = 0
        self._first_blank: int | None = None

    @property
    def is_whole(self) -> bool:
        """Whether the chat was identified and read in full, so that what it lacks was rewound."""
        return not (self.invalid_lines or self._has_bad_row or self._has_guessed_id)

    def begin_chat(self) -> None:
        """In a database, one chat's damaged rows say nothing about the next chat."""
        self._has_bad_row = False

    def guessed(self, id: str) -> str:
        """Return an id that was made from a chat's content, which another chat may share."""
        self._has_guessed_id = True
        return id

    def once(self, read: Callable[["Document", Path], _Index], path: Path) -> _Index:
        """Read an index of many chats, or return what an earlier file of this import got."""
        if (read, path) not in self.earlier.indexes:
            self.earlier.indexes[read, path] = read(self, path)
        index: _Index = self.earlier.indexes[read, path]
        return index

    def text(self) -> Generator[str]:
        yield from decode_blocks(self._counted_blocks())

    def lines(self) -> Iterator[str]:
        """Yield the lines, without their endings."""
        begun, rest = list[str](), ""
        for block in self.text():
            *ends, rest = _LINE_END.split(rest + block)
            for end in ends:
                yield "".join([*begun, end])
                begun.clear()
            begun.append(rest[:-1])  # Its last character may be half of a line's end.
            rest = rest[-1:]
        yield "".join([*begun, rest]).removesuffix("\r")

    def _counted_blocks(self) -> Iterator[bytes]:
        self._bytes_read = 0
        for block in self.source.blocks():
            self._bytes_read += len(block)
            yield block

    def entries(self) -> Iterator[Entry]:
        """Yield the file's JSON values. Each error is reported once, however many passes run."""
        if self._cached is not None:
            yield from self._cached
            return
        cached = []
        for entry in JsonStream(self.text(), self._report_invalid):
            cached.append(entry)
            if not self._is_small():
                cached.clear()
            yield entry
        self._cached = cached if self._is_small() else None

    def _is_small(self) -> bool:
        return max(self.source.size, self._bytes_read) <= _MAX_CACHED_BYTES

    def first_entries(self, count: int, *, report: bool = False) -> Iterator[Entry]:
        """Yield the first values, to detect the format. Errors are ignored unless `report`."""
        with closing(self.text()) as blocks:
            yield from islice(
                JsonStream(blocks, self._report_invalid if report else lambda *_: None), count
            )

    def heading(self) -> Json:
        """Return an object's fields before its `messages`, which a large file's entries lack."""
        before, *rest = _MESSAGES.split(decode(self.source.head()).lstrip("\ufeff"), 1)
        return obj(parse_embedded(before + '"messages": []}')) if rest else {}

    def beside(self, path: Path) -> object:
        """Return the JSON value in another of the agent's files, or None if there is none."""
        if not path.is_file():
            return None
        return self._parsed(decode(path.read_bytes()), path.name)

    def embedded(self, text: object, name: object) -> object:
        """Return the JSON value in a database's row, or None if there is none."""
        return self._parsed(text, name) if isinstance(text, str) else None

    def _parsed(self, text: str, name: object) -> object:
        if (value := parse_embedded(text)) is None and text.strip() not in ("", "null"):
            self._has_bad_row = True
            self.error(None, f"The JSON of {shown(name)} cannot be read, so it is left out.")
        return value

    def time(self, value: object, line: int | None, instead: str = _AS_BEFORE) -> int | None:
        """Parse a time, or return None. The file's first invalid one is reported with `instead`."""
        try:
            return stored_time(value)
        except ValueError as error:
            if not self._has_bad_time:
                self.error(
                    line,
                    f"The time {shown(value)} cannot be read: {error}. {instead} "
                    "Write times as ISO 8601.",
                )
            self._has_bad_time = True
            return None

    def unknown(self, line: int | None, record_type: object) -> None:
        """Count a record whose type the reader does not know."""
        self._first_unknown = self._first_unknown or line
        self._unknown[record_type[:40] if isinstance(record_type, str) else "untyped"] += 1

    def blank(self, line: int | None) -> None:
        """Count a message in which the reader found no text."""
        self._first_blank, self._blank = self._first_blank or line, self._blank + 1

    def report_skipped(self) -> None:
        if self._blank:
            self.skip(self._first_blank, f"Messages that hold no text: {self._blank:,}.")
        if self._unknown:
            counts = ", ".join(f"{name} ({n:,})" for name, n in self._unknown.most_common(5))
            self.skip(self._first_unknown, f"Records of unknown types are skipped: {counts}.")
        if self._has_guessed_id:
            self.skip(None, _NO_ID)

    def _report_invalid(self, line: int, message: str, is_half_written: bool) -> None:
        if (line, message) not in self._reported:
            self._reported.add((line, message))
            if is_half_written:
                self.skip(line, message)
            else:
                self.invalid_lines.add(line)
                self.error(line, message)
