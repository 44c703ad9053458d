"""Open an export, and read its lines."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.memory.transfer.export import File
from harkback.textio import copy_as_bytes, json_lines, lossless_codec

# Enough for any header, and little to read of a large file that is not an export.
_MAX_HEADER_CHARACTERS = 4096


@contextmanager
def open_export(file: File) -> Iterator["ExportReader"]:
    """Open a path or a stream. A stream is copied first, so that a slow one holds no lock."""
    with ExitStack() as stack:
        try:
            if hasattr(file, "read"):
                name, data, is_stream = "The input", cast(IO[Any], file), True
            else:
                path = validation.path(file, "file")
                name, is_stream = str(path), not path.is_file()  # It may be a named pipe.
                data = stack.enter_context(path.open("rb"))
            if is_stream:
                stream, data = data, stack.enter_context(tempfile.TemporaryFile())
                copy_as_bytes(stream, data)
            data.seek(0)
            # Invalid bytes become lone surrogates, which validation rejects with a line number.
            codec = lossless_codec(data.read(8))
        except (OSError, UnicodeError) as error:
            raise InvalidInputError(f"Cannot read the export: {error}. Check its path.") from error
        yield ExportReader(name, stack.enter_context(io.TextIOWrapper(data, *codec)))


class ExportReader:
    """The objects of an export. Each iteration starts again from the first line."""

    def __init__(self, name: str, text: IO[str]) -> None:
        self.name, self._text = name, text
        self.line = 1
        """The line on which the latest object, or error, was found."""
        self._limit = _MAX_HEADER_CHARACTERS

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._text.seek(0)
        try:
            for number, value in json_lines.read(self._lines()):
                self.line = number
                if not isinstance(value, dict):
                    raise InvalidInputError(
                        "It is not a JSON object. An export has one object on each line."
                    )
                self._limit = -1
                yield value
        except json_lines.JsonError as error:
            self.line = error.line
            raise InvalidInputError(
                f"It is not JSON ({error}). Give an unchanged, whole file from `harkback export`."
            ) from None

    def _lines(self) -> Iterator[str]:
        try:
            while line := self._text.readline(self._limit):
                yield line
        except UnicodeError:
            raise InvalidInputError("The file ends inside a character. Export it again.") from None
