"""Read JSON Lines exactly, stopping at the first error. For damaged files, see `json_stream`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

# Byte order marks left by joining files, and the end-of-file mark of old Windows tools.
PADDING = " \ufeff\x1a"


class JsonError(ValueError):
    """Invalid JSON. `column` is None if the value is valid, but too large or deep for Python."""

    def __init__(self, cause: str, line: int, column: int | None = None) -> None:
        super().__init__(cause)
        self.line, self.column = line, column


def read(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Yield each value with the number of its first line. Objects may be indented, as by `jq`."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if (text := unpadded(line)) == "{":
            parts = [text]
            for _, more in numbered:
                parts.append(more.rstrip())
                if parts[-1] == "}":
                    break
            text = "\n".join(parts)
        if text:
            yield number, parse(text, number)


def unpadded(line: str) -> str:
    return line.rstrip().strip(PADDING)


def parse(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise JsonError(cause, first_line + error.lineno - 1, error.colno) from error
    except (ValueError, RecursionError) as error:
        raise JsonError("a number is too long or the nesting too deep", first_line) from error
