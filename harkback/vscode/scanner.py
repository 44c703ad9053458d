"""Extract JSON objects from text that may be truncated, concatenated or partly overwritten."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from harkback.textio.json_values import Json

_SPACE = re.compile(r"[ \t\r\n]*")
_LINE_THAT_OPENS = re.compile(r"\n(?=\{)")
# Quotes inside a string are escaped, so the text of a chat cannot match these.
_ENTRY = re.compile(r'\{\s*"kind":\s*[0-3],\s*"[kv]":')
_REQUEST = re.compile(r'\{\s*"requestId"\s*:')
_MEMBER = re.compile(r'[{,\s]*"(\w+)"\s*:\s*')
_BEFORE_ITEM = re.compile(r"[,\s]*")
# Each break within a line costs a pass over the line, so without a limit the time is quadratic.
_MAX_BREAKS = 1000


class TooBrokenError(Exception):
    pass


class Piece(NamedTuple):
    """A JSON object or, if it is not `whole`, those of its members that can still be read."""

    value: Json
    whole: bool
    first_line: int
    last_line: int


class Scanner:
    def __init__(self) -> None:
        self.met_constant = False  # NaN or Infinity: Python parses them, JavaScript does not.
        self._breaks = 0
        decoder = json.JSONDecoder(parse_constant=self._constant, parse_float=_number)
        self._decode = decoder.raw_decode

    def pieces(self, text: str) -> Iterator[Piece]:
        if not _ENTRY.match(text):
            with suppress(ValueError):
                value, end = self._object(text, _skip(_SPACE, text, 0))
                if not text[end:].strip(" \t\r\n"):
                    yield Piece(value, True, 1, 1 + text.count("\n", 0, end))
                    return
        line = 1
        for block in _LINE_THAT_OPENS.split(text):
            end = 0
            while (start := _skip(_SPACE, block, end)) < len(block):
                first = line + block.count("\n", end, start)
                value, whole, end = self._piece(block, start)
                line = first + block.count("\n", start, end)
                yield Piece(value, whole, first, line)
            line += block.count("\n", end) + 1

    def _piece(self, block: str, start: int) -> tuple[Json, bool, int]:
        try:
            value, end = self._object(block, start)
        except ValueError:
            # The editor appends even after a truncated line, so a whole entry may follow on it.
            following = self._resume(_ENTRY, block, start)
            end = following.start() if following else len(block)
            return self._members(block[start:end], 0), False, end
        return value, True, end

    def _object(self, text: str, start: int) -> tuple[Json, int]:
        if not text.startswith("{", start):
            raise ValueError("not an object")
        return self._decode(text, start)

    def _members(self, text: str, position: int) -> Json:
        members: Json = {}
        while member := _MEMBER.match(text, position):
            key, start = member[1], member.end()
            try:
                members[key], position = self._decode(text, start)
            except ValueError:
                if key == "v" and text.startswith("{", start):
                    members[key] = self._members(text, start)
                elif key in ("v", "requests") and text.startswith("[", start):
                    members[key] = self._requests(text, start + 1)
                break
        return members

    def _requests(self, text: str, position: int) -> list[Any]:
        """Return the intact requests of a broken array, with `{}` for each gap between them."""
        requests: list[Any] = []
        while True:
            try:
                request, position = self._object(text, _skip(_BEFORE_ITEM, text, position))
            except ValueError:
                following = self._resume(_REQUEST, text, _skip(_BEFORE_ITEM, text, position))
                if following is None:
                    break
                request, position = {}, following.start()
            if "message" in request:
                requests.append(request)
            elif not requests or requests[-1]:
                requests.append({})
        return requests[:-1] if requests and not requests[-1] else requests

    def _resume(self, pattern: re.Pattern[str], text: str, broken: int) -> re.Match[str] | None:
        following = pattern.search(text, broken + 1)
        self._breaks += following is not None
        if self._breaks > _MAX_BREAKS:
            raise TooBrokenError(f"is broken in more than {_MAX_BREAKS:,} places")
        return following

    def _constant(self, _: str) -> None:
        self.met_constant = True


def _number(digits: str) -> float | None:
    """Parse a float as the editor would save it again: 1.0 becomes 1, and an overflow null."""
    number = float(digits)
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
