"""Read evaluation files, with errors that say where the bad value is."""

import gzip
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import length_hint
from pathlib import Path
from typing import TypeVar

from harkback.errors import InvalidInputError
from harkback.textio import encoding_of, json_lines

# Not `str.splitlines`, which also breaks at characters that a JSON string may hold.
_LINE_END = re.compile(r"\r*\n|\r")
_SURROGATE = re.compile("[\ud800-\udfff]")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Value:
    """A value from a file, with its location. Each accessor checks the type it returns."""

    raw: object
    source: str
    path: str = ""

    @property
    def where(self) -> str:
        return f"{self.source}, {self.path}" if self.path else self.source

    def error(self, problem: str) -> InvalidInputError:
        return InvalidInputError(f"{self.where}: {problem}")

    def expected(self, what: str) -> InvalidInputError:
        found = json.dumps(self.raw)
        return self.error(f"expected {what}, not {found[:60]}{'...' * (len(found) > 60)}.")

    def fields(self) -> dict[str, "Value"]:
        """Return the members of an object. Null counts as absent."""
        if not isinstance(self.raw, dict):
            raise self.expected("an object in { }")
        return {
            name: Value(value, self.source, f"{self.path}.{name}".removeprefix("."))
            for name, value in self.raw.items()
            if value is not None
        }

    def get(self, name: str) -> "Value | None":
        return self.fields().get(name)

    def __getitem__(self, name: str) -> "Value":
        if (value := self.get(name)) is None:
            raise self.error(f'"{name}" is missing. Add it, or check that this is the right file.')
        return value

    def items(self) -> list["Value"]:
        if not isinstance(self.raw, list):
            raise self.expected("a list in [ ]")
        return [Value(item, self.source, f"{self.path}[{n}]") for n, item in enumerate(self.raw)]

    def one_or_many(self) -> list["Value"]:
        return self.items() if isinstance(self.raw, list) else [self]

    @property
    def is_single(self) -> bool:
        return self.raw is not None and not isinstance(self.raw, dict | list)

    def walk(self) -> Iterator["Value"]:
        """Yield this value and everything inside it, at any depth."""
        waiting = [self]
        while waiting:
            yield (value := waiting.pop())
            if isinstance(value.raw, dict):
                waiting += reversed(value.fields().values())
            elif isinstance(value.raw, list):
                waiting += reversed(value.items())

    def text(self) -> str:
        if not isinstance(self.raw, str):
            raise self.expected("text in quotes")
        if _SURROGATE.search(self.raw):
            raise self.error("the text holds half of a surrogate pair. Remove that \\u escape.")
        return self.raw

    def words(self) -> str:
        """Return text that is not blank."""
        if not self.text().strip():
            raise self.expected("some text")
        return self.text()

    def label(self) -> str:
        """Return an id or a category, which tools write as text or as a whole number."""
        if type(self.raw) is int or (isinstance(self.raw, float) and self.raw.is_integer()):
            return str(int(self.raw))
        return self.words().strip()

    def flag(self) -> bool:
        if not isinstance(self.raw, bool):
            raise self.expected("true or false")
        return self.raw

    def time(self, layout: str | None = None) -> datetime:
        """Parse a time in ISO 8601 or the given `strptime` layout. The default zone is UTC."""
        text = self.text().strip()
        try:
            time = datetime.strptime(text, layout) if layout else datetime.fromisoformat(text)
        except ValueError:
            example = datetime(2023, 5, 28, 13, 56).strftime(layout or "%Y-%m-%dT%H:%M")
            raise self.expected(f'a date like "{example}"') from None
        return time if time.tzinfo else time.replace(tzinfo=UTC)


class LabelsError(InvalidInputError):
    """Several mistakes in a data set, each on a line of the message."""

    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = problems
        self.summary = f"The questions have {len(problems):,} errors. Correct them, and run again."
        super().__init__("\n".join([self.summary, *problems]))


class Problems:
    """Gathers the errors in labels, so that a user can correct them all after one run."""

    def __init__(self) -> None:
        self._found: list[InvalidInputError] = []

    def add(self, error: InvalidInputError) -> None:
        self._found.append(error)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note the block's error, and go on after the block."""
        try:
            yield
        except InvalidInputError as error:
            self.add(error)

    def each(self, values: Iterable[Value], read: Callable[[Value], _T]) -> list[_T]:
        """Return what can be read of the values, and note the errors of the rest."""
        found = []
        for value in values:
            with self.noting():
                found.append(read(value))
        return found

    def check(self) -> None:
        if len(self._found) > 1:
            raise LabelsError([str(error) for error in self._found])
        if self._found:
            raise self._found[0]


def read_json(path: Path) -> Value:
    return parse_json(_read_bytes(path), path)


def parse_json(data: bytes, path: Path) -> Value:
    try:
        return Value(json_lines.parse(_decoded(data, path).strip(json_lines.PADDING)), str(path))
    except json_lines.JsonError as error:
        raise _not_json(path, error, "Check that the file is whole and is JSON.") from error


def read_json_lines(path: Path) -> Iterator[Value]:
    for entry in read_entries(path):
        if isinstance(entry, InvalidInputError):
            raise entry
        yield entry


def read_entries(path: Path) -> Iterator[Value | InvalidInputError]:
    """Read JSON Lines. An entry that is not JSON is yielded as its error, and the rest follow."""
    lines = _LINE_END.split(_read_text(path))
    unread = iter(lines)
    while left := length_hint(unread):
        before = len(lines) - left
        try:
            for number, raw in json_lines.read(unread):
                yield Value(raw, f"{path}, line {before + number}")
        except json_lines.JsonError as error:
            error.line += before
            yield _not_json(path, error, "Write one whole JSON object on each line.")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, with their numbers from 1."""
    lines = map(json_lines.unpadded, _LINE_END.split(_read_text(path)))
    return ((number, line) for number, line in enumerate(lines, 1) if line)


def _not_json(path: Path, error: json_lines.JsonError, remedy: str) -> InvalidInputError:
    problem = f", column {error.column}: not JSON ({error})" if error.column else f": {error}"
    return InvalidInputError(f"{path}, line {error.line}{problem}. {remedy}")


def _read_text(path: Path) -> str:
    return _decoded(_read_bytes(path), path)


def _decoded(data: bytes, path: Path) -> str:
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InvalidInputError(
            f"{path}, line {line}: the text is not Unicode. Save the file as UTF-8."
        ) from error
    if not text.strip():
        raise InvalidInputError(f"{path} is empty. Check that it was saved in full.")
    return text


def _read_bytes(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    try:
        if data.startswith(b"\xfd7zXZ"):
            return lzma.decompress(data)
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InvalidInputError(f"Cannot unpack {path}: {error}. Download it again.") from error
