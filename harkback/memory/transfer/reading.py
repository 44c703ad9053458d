"""Read JSON Lines as they arrive from editors, shells and `jq`."""

import codecs
import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.memory.transfer.exporting import File

_BLOCK = 1 << 20
# Enough for any header, and little to read of a large file that is something else.
_FIRST_LINE = 4096


@contextmanager
def opened(file: File) -> Iterator[tuple[str, IO[str]]]:
    """Its name, and its text. A stream is read to its end first: a slow one must hold no lock."""
    data: IO[bytes]
    with ExitStack() as stack:
        try:
            if hasattr(file, "read"):
                name, data = "The input", stack.enter_context(tempfile.TemporaryFile())
                _copy(file, data)
            else:
                name = str(path := validation.path(file, "file"))
                data = stack.enter_context(path.open("rb"))
                if not path.is_file():  # A named pipe.
                    pipe, data = data, stack.enter_context(tempfile.TemporaryFile())
                    _copy(pipe, data)
            utf16 = data.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            data.seek(0)
        except (OSError, UnicodeError) as error:
            raise InvalidInputError(f"Cannot read the export: {error}. Check its path.") from error
        # Bad bytes become surrogates, which the checks refuse with the number of their line.
        encoding, errors = ("utf-16", "surrogatepass") if utf16 else ("utf-8", "surrogateescape")
        yield name, stack.enter_context(io.TextIOWrapper(data, encoding, errors))


class JsonLines:
    """The objects of a file. `number` is the line on which the last one began."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._lines_read = 0
        self.number = 1

    def __iter__(self) -> Iterator[dict[str, Any]]:
        limit = _FIRST_LINE
        while line := self._next_line(limit):
            if not (line := line.lstrip("\ufeff").strip()):
                continue
            self.number = self._lines_read
            if line == "{":
                line += self._rest_of_indented_object()
            yield _parse(line)
            limit = -1

    def _rest_of_indented_object(self) -> str:
        lines = []
        while line := self._next_line(-1):
            lines.append(line)
            if line.rstrip() == "}":
                break
        return "".join(lines)

    def _next_line(self, limit: int) -> str:
        self._lines_read += 1
        try:
            return self._text.readline(limit)
        except UnicodeError:
            raise InvalidInputError("The file ends inside a character. Export it again.") from None


def _parse(line: str) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "it is too deep or large"
        raise InvalidInputError(
            f"It is not JSON ({cause}). Give an unchanged, whole file from `harkback export`."
        ) from None
    if not isinstance(value, dict):
        raise InvalidInputError("It is not a JSON object. An export has one object on each line.")
    return value


def _copy(stream: Any, to: IO[bytes]) -> None:
    while block := stream.read(_BLOCK):
        to.write(block.encode(errors="surrogatepass") if isinstance(block, str) else block)
    to.seek(0)
