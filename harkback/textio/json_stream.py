"""Stream JSON values from a file that may be damaged or still being written.

Values may be on lines, indented, run together or in an array. Streaming parsers stop at the first
error or lone surrogate. This one passes each value to `json`, and after an error resumes at the
next line or array item that can start a value.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from harkback.errors import InvalidInputError
from harkback.textio import well_formed

MAX_VALUE_CHARACTERS = 256_000_000
MAX_DEPTH = 200
MAX_ERRORS = 1000

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\0]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# If the text ends inside `false`, a number or a pair of escapes, `json` reports where that began.
_LONGEST_TOKEN = 12
_TOKEN_SO_FAR = re.compile(r"[\w.+\\-]*\s*")
_NUMBER_SO_FAR = re.compile(r"[.eE]?[+-]?")
_WRAPPER = re.compile(
    r'\{(?:\s*"[^"]*"\s*:\s*(?:"[^"]*"|[\w.+-]+|\{[^{}]*\})\s*,)*'
    r'\s*"(?:conversations|chats|sessions|data|items|messages)"\s*:\s*\['
)
_UNWRAP_THRESHOLD = 8_000_000
# The items of a list usually start with the same two keys, or the same key and a bracket.
_SCALAR = r'(?:"(?:[^"\\\n]|\\.){0,2000}+"|[\w.+-]+)'
_ITEM_START = re.compile(rf'\{{ ?("\w+") ?: ?(?:[\[{{]|{_SCALAR}, ?("\w+"))')
_LONGEST_START = 8192

OnError = Callable[[int, str, bool], None]
"""Called with the line, a message, and whether the problem is only a half-written last line."""


class Entry(NamedTuple):
    line: int
    value: Any
    array: int
    """The number, from 1, of the top-level array that holds the value, or 0 if none does."""


class _ParseError(Exception):
    def __init__(self, cause: str, offset: int = 0, *, is_truncated: bool = False) -> None:
        self.cause, self.offset, self.is_truncated = cause, offset, is_truncated


class _LargeWrapperError(Exception):
    """The value is an object around one long array, which is to be streamed in its place."""


class JsonStream:
    def __init__(self, blocks: Iterator[str], on_error: OnError) -> None:
        self._blocks, self._on_error = blocks, on_error
        self._text, self._at, self._line = "", 0, 1
        self._arrays = self._array_line = self._errors = self._values = 0
        self._in_array = self._in_wrapper = False
        self._item_keys: tuple[str, str | None] | None = None

    def __iter__(self) -> Iterator[Entry]:
        while first := self._next_character():
            if first == "[" and not self._in_array:
                self._open_array(self._at + 1)
            elif first == "]" and self._in_array:
                self._close_array()
            else:
                line = self._line
                try:
                    value = self._value(first)
                except _ParseError as error:
                    self._recover(error)
                except _LargeWrapperError:
                    pass
                else:
                    self._values += 1
                    if value != {"": 0}:
                        yield Entry(line, value, self._arrays if self._in_array else 0)
        if self._in_array:
            self._on_error(self._line, "The file ends inside a list. Get a whole copy.", False)

    def _open_array(self, first_item: int) -> None:
        self._advance(first_item)
        self._in_array, self._arrays, self._array_line = True, self._arrays + 1, self._line

    def _close_array(self) -> None:
        self._advance(self._at + 1)
        if self._in_wrapper:  # Parse the rest of the wrapper as an object of its own.
            self._text, self._at = '{"":0' + self._text[self._at :], 0
        self._in_array = self._in_wrapper = False

    def _next_character(self) -> str:
        while True:
            gap = _BETWEEN_VALUES.match(self._text, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self, first: str) -> Any:
        if first != "{" and not self._in_array:
            raise _ParseError("it starts with neither { nor [")
        while True:
            try:
                value, end = _decode_value(self._text, self._at)
            except json.JSONDecodeError as error:
                offset, cause = error.pos - self._at, error.msg.removesuffix(" at").lower()
                is_truncated = cause.startswith("unterminated") or (
                    len(self._text[error.pos : error.pos + 99].rstrip()) <= _LONGEST_TOKEN
                    and _TOKEN_SO_FAR.fullmatch(self._text, error.pos) is not None
                )
            except RecursionError:
                raise _ParseError(f"it is nested over {MAX_DEPTH} deep") from None
            except ValueError:
                raise _ParseError("a number in it is too long") from None
            else:
                may_go_on = first not in '{["' and _NUMBER_SO_FAR.fullmatch(self._text, end)
                if may_go_on and self._read_more_of_value():
                    continue
                self._remember_item_keys()
                self._advance(end)
                return value
            if not (is_truncated and self._read_more_of_value()):
                raise _ParseError(cause, offset, is_truncated=is_truncated)

    def _remember_item_keys(self) -> None:
        if self._in_array and (start := _ITEM_START.match(self._text, self._at)):
            self._item_keys = start[1], start[2]

    def _read_more_of_value(self) -> bool:
        buffered = len(self._text) - self._at
        is_large = buffered > _UNWRAP_THRESHOLD and not self._in_array
        if is_large and (wrapper := _WRAPPER.match(self._text, self._at, self._at + 10_000)):
            self._open_array(wrapper.end())
            self._in_wrapper = True
            raise _LargeWrapperError
        if buffered > MAX_VALUE_CHARACTERS:
            raise InvalidInputError(
                f"Line {self._line} starts a value of over {MAX_VALUE_CHARACTERS:,} characters, "
                "which is past the limit. The rest is not read: split the file."
            )
        return self._read_more(min(buffered, MAX_VALUE_CHARACTERS - buffered))

    def _recover(self, error: _ParseError) -> None:
        """Report an error, and skip its line, its item of a one-line list or its indented value."""
        opening = re.compile(r"\{[ \t\r]*\n([ \t]*)").match(self._text, self._at)
        line, was_in_array, lost = self._line, self._in_array, "It"
        if opening:
            line += self._text.count("\n", self._at, self._at + error.offset)
            outdented = rf"[ \t]{{0,{max(0, len(opening[1]) - 1)}}}"
            found = self._skip_to(re.compile(rf"\n(?={outdented}[{{\[]|\])"))
        elif self._in_array and self._array_line == line:
            found = self._skip_to(self._next_item())
            if found and found[0] != "\n":
                lost = "Everything up to the next item that starts like the others"
            else:
                self._in_array = self._in_wrapper = False
        else:
            found = self._skip_to(re.compile(r"\n"))
        is_last = not (found and self._next_character())
        self._in_array &= not is_last
        if is_last and error.is_truncated and not was_in_array and self._values:
            self._on_error(line, "The last line is half-written, so it is skipped for now.", True)
            return
        cause = "it is cut off" if error.is_truncated and is_last else error.cause
        lost = "The rest of its list" if was_in_array and not self._in_array else lost
        self._on_error(
            line, f"Its JSON cannot be read: {cause}. {lost} is left out until repaired.", False
        )
        self._errors += 1
        if self._errors == MAX_ERRORS:
            raise InvalidInputError(
                f"{MAX_ERRORS:,} of its lines are not JSON. The rest is not read."
            )

    def _next_item(self) -> re.Pattern[str]:
        """Return a pattern for the comma before the list's next item, or the end of the line."""
        if self._item_keys is None:
            if len(self._text) - self._at < _LONGEST_START:
                self._read_more(_LONGEST_START)
            self._remember_item_keys()
        if self._item_keys is None:
            return re.compile(r"\n")
        first, second = self._item_keys
        rest = f"{_SCALAR}, ?{second}" if second else r"[\[{]"
        return re.compile(rf"\n|, ?(?=\{{ ?{first} ?: ?{rest})")

    def _skip_to(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        while not (match := pattern.search(self._text, self._at)):
            self._advance(max(self._at, len(self._text) - _LONGEST_START))
            if not self._read_more():
                self._advance(len(self._text))
                return None
        self._advance(match.end())
        return match

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self, wanted: int = 0) -> bool:
        """Buffer over `wanted` more characters. Doubling the buffer keeps retries few."""
        more, size = [], 0
        while size <= wanted and (block := next(self._blocks, None)) is not None:
            more.append(block)
            size += len(block)
        if size:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return bool(size)


def parse_embedded(text: str) -> Any:
    """Parse JSON that is embedded in a string. Return None if the string is anything else."""
    try:
        value, end = _decode_value(text := text.strip(), 0)
    except (ValueError, RecursionError):
        return None
    return value if end == len(text) else None


def _decode_value(text: str, start: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, start)
    if text.count("{", start, end) + text.count("[", start, end) > MAX_DEPTH:
        _require_shallow(value)
    return _well_formed_value(value) if _SURROGATE.search(text, start, end) else value, end


def _require_shallow(value: Any) -> None:
    """Reject deep nesting, which could overflow the stack of code that walks the value."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return
        level = [item for one in nested for item in (one.values() if type(one) is dict else one)]
    raise RecursionError


def _well_formed_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {well_formed(name): _well_formed_value(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_well_formed_value(item) for item in value]
    return well_formed(value) if isinstance(value, str) else value
