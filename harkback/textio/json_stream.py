"""The JSON values of a text, one at a time: as lines, indented, run together or in an array.

A streaming parser would stop at the first fault, and at a lone surrogate. This hands each value
to Python's own, and after a fault carries on at the next line or item that can start one.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from harkback.errors import InvalidInputError
from harkback.textio.decoding import well_formed

MAX_VALUE_CHARACTERS = 256_000_000
MAX_DEPTH = 200
MAX_FAULTS = 1000

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\0]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# A cut inside `false`, a number or a pair of escapes is reported from where that began.
_LONGEST_TOKEN = 12
_TOKEN_SO_FAR = re.compile(r"[\w.+\\-]*\s*")
_WRAPPER = re.compile(
    r'\{(?:\s*"[^"]*"\s*:\s*(?:"[^"]*"|[\w.+-]+|\{[^{}]*\})\s*,)*'
    r'\s*"(?:conversations|chats|sessions|data|items|messages)"\s*:\s*\['
)
_UNWRAPPED_FROM = 8_000_000
# The items of a list begin alike: with the same two names, or one and a bracket.
_SCALAR = r'(?:"(?:[^"\\\n]|\\.){0,2000}+"|[\w.+-]+)'
_ITEM_START = re.compile(rf'\{{ ?("\w+") ?: ?(?:[\[{{]|{_SCALAR}, ?("\w+"))')
_LONGEST_START = 8192

OnFault = Callable[[int, str, bool], None]
"""Takes the line, the cause, and whether it is only that the last line is half-written."""


class Entry(NamedTuple):
    line: int
    value: Any
    array: int
    """Which of the text's outermost arrays it is in, from 1, or else 0."""


class _FaultError(Exception):
    def __init__(self, cause: str, offset: int = 0, *, is_cut: bool = False) -> None:
        self.cause, self.offset, self.is_cut = cause, offset, is_cut


class _LargeWrapperError(Exception):
    """The value is an object around one long array, which is to be streamed in its place."""


class JsonStream:
    def __init__(self, blocks: Iterator[str], on_fault: OnFault) -> None:
        self._blocks, self._on_fault = blocks, on_fault
        self._text, self._at, self._line = "", 0, 1
        self._arrays = self._array_line = self._faults = self._values = 0
        self._in_array = self._in_wrapper = False
        self._item_names: tuple[str, str | None] | None = None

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
                except _FaultError as fault:
                    self._recover(fault)
                except _LargeWrapperError:
                    pass
                else:
                    self._values += 1
                    if value != {"": 0}:
                        yield Entry(line, value, self._arrays if self._in_array else 0)
        if self._in_array:
            self._on_fault(self._line, "The file ends inside a list. Get a whole copy.", False)

    def _open_array(self, first_item: int) -> None:
        self._advance(first_item)
        self._in_array, self._arrays, self._array_line = True, self._arrays + 1, self._line

    def _close_array(self) -> None:
        self._advance(self._at + 1)
        if self._in_wrapper:  # What is left of it is read as an object of its own.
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
            raise _FaultError("it starts with neither { nor [")
        while True:
            try:
                value, end = _decoded(self._text, self._at)
            except json.JSONDecodeError as error:
                offset, cause = error.pos - self._at, error.msg.removesuffix(" at").lower()
                is_cut = cause.startswith("unterminated") or (
                    len(self._text[error.pos : error.pos + 99].rstrip()) <= _LONGEST_TOKEN
                    and _TOKEN_SO_FAR.fullmatch(self._text, error.pos) is not None
                )
            except RecursionError:
                raise _FaultError(f"it is nested over {MAX_DEPTH} deep") from None
            except ValueError:
                raise _FaultError("a number in it is too long") from None
            else:
                self._note_item_names()
                self._advance(end)
                return value
            if not (is_cut and self._read_more_of_value()):
                raise _FaultError(cause, offset, is_cut=is_cut)

    def _note_item_names(self) -> None:
        if self._in_array and (start := _ITEM_START.match(self._text, self._at)):
            self._item_names = start[1], start[2]

    def _read_more_of_value(self) -> bool:
        held = len(self._text) - self._at
        is_large = held > _UNWRAPPED_FROM and not self._in_array
        if is_large and (wrapper := _WRAPPER.match(self._text, self._at, self._at + 10_000)):
            self._open_array(wrapper.end())
            self._in_wrapper = True
            raise _LargeWrapperError
        if held > MAX_VALUE_CHARACTERS:
            raise InvalidInputError(
                f"Line {self._line} starts a value of over {MAX_VALUE_CHARACTERS:,} characters, "
                "which is past the limit. The rest is not read: split the file."
            )
        return self._read_more(min(held, MAX_VALUE_CHARACTERS - held))

    def _recover(self, fault: _FaultError) -> None:
        """Pass over a line, an item of a one-line list, or all that is in an indented value."""
        opening = re.compile(r"\{[ \t\r]*\n([ \t]*)").match(self._text, self._at)
        line, was_in_array, lost = self._line, self._in_array, "It"
        if opening:
            line += self._text.count("\n", self._at, self._at + fault.offset)
            outdented = rf"[ \t]{{0,{max(0, len(opening[1]) - 1)}}}"
            found = self._skip_to(re.compile(rf"\n(?={outdented}[{{\[]|\])"))
        elif self._in_array and self._array_line == line:
            found = self._skip_to(self._next_item())
            if found and found[0] != "\n":
                lost = "All up to the next item that begins like the others"
            else:
                self._in_array = self._in_wrapper = False
        else:
            found = self._skip_to(re.compile(r"\n"))
        is_last = not (found and self._next_character())
        self._in_array &= not is_last
        if is_last and fault.is_cut and not was_in_array and self._values:
            self._on_fault(line, "The last line is half-written, and waits for its end.", True)
            return
        cause = "it is cut off" if fault.is_cut and is_last else fault.cause
        lost = "The rest of its list" if was_in_array and not self._in_array else lost
        self._on_fault(
            line, f"Its JSON cannot be read: {cause}. {lost} is left out until mended.", False
        )
        self._faults += 1
        if self._faults == MAX_FAULTS:
            raise InvalidInputError(f"{MAX_FAULTS:,} of its lines are not JSON. It is given up.")

    def _next_item(self) -> re.Pattern[str]:
        """What comes before it, or else the end of the line."""
        if self._item_names is None:
            self._note_item_names()
        if self._item_names is None:
            return re.compile(r"\n")
        first, second = self._item_names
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
        """Doubling what is held keeps the tries at a long value few."""
        more, size = [], 0
        while size <= wanted and (block := next(self._blocks, None)) is not None:
            more.append(block)
            size += len(block)
        if size:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return bool(size)


def parsed(text: str) -> Any:
    """JSON that a string of a transcript holds. Anything else gives None."""
    try:
        value, end = _decoded(text := text.strip(), 0)
    except (ValueError, RecursionError):
        return None
    return value if end == len(text) else None


def _decoded(text: str, start: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, start)
    if text.count("{", start, end) + text.count("[", start, end) > MAX_DEPTH:
        _require_shallow(value)
    return _mended(value) if _SURROGATE.search(text, start, end) else value, end


def _require_shallow(value: Any) -> None:
    """So that nothing which later walks or prints it can run out of stack."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return
        level = [item for one in nested for item in (one.values() if type(one) is dict else one)]
    raise RecursionError


def _mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {well_formed(name): _mended(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_mended(item) for item in value]
    return well_formed(value) if isinstance(value, str) else value
