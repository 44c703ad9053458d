"""Edit JSON that may have comments and trailing commas, leaving all other text unchanged."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from harkback.errors import InvalidInputError

KeyPath = Sequence[str | int]
"""The keys and indexes that lead from the root to a value."""

_BLANKS = " \t\r\n"
_GAP = re.compile(r"(?:[ \t\r\n\ufeff]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\r\n]+|\\.)*+"|[-+.\w]+')
_LINE_END = re.compile(r"\r\n|\n|\r")
_CLOSERS = {"{": "}", "[": "]"}
_MAX_DEPTH = 200
# Each error of `json` counts the lines before it, so it is given up after this many.
_MAX_MISSES = 50
_PLAIN_JSON = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int
    node: "_Node"
    comma: int | None


@dataclass
class _Node:
    start: int
    stop: int
    value: Any
    items: list[_Item] = field(default_factory=list)
    """The children, or none if `_parse_value` read the node as plain JSON."""

    def item(self, key: str | int) -> _Item | None:
        """Return the child with this key. If a key is repeated, the last one counts."""
        return next((item for item in reversed(self.items) if item.key == key), None)


class Document:
    def __init__(self, text: str) -> None:
        """Parse the text. Raises InvalidInputError unless it is an object or only comments."""
        self._read(text)

    def get(self, path: KeyPath, kind: type) -> Any:
        """Return the value at `path`, which must be of type `kind`, or `kind()` if missing."""
        *_, (depth, node) = self._walk(path)
        if depth < len(path):
            return kind()
        if not isinstance(node.value, kind):
            self._wrong_type(path, kind)
        return node.value

    def set(self, path: KeyPath, value: Any) -> None:
        """Set a value, creating any missing parents. An index past the end of a list appends."""
        if self._root is None:
            apart = "" if self.text.endswith("\n") or not self.text.strip("\ufeff") else self._eol
            self._read(f"{self.text}{apart}{{}}{self._eol}")
        *_, (depth, node) = self._walk(path)
        if depth < len(path):
            for key in reversed(path[depth + 1 :]):
                value = {key: value} if isinstance(key, str) else [value]
            self._append(node, path[depth], value)
        elif node.value != value:
            self._splice((node.start, node.stop, self._formatted(value, self._indent(node.start))))

    def remove(self, path: KeyPath) -> None:
        """Remove a value, and any parent that this leaves empty, except the root."""
        *_, (depth, parent) = self._walk(path[:-1])
        if depth != len(path) - 1 or (item := parent.item(path[-1])) is None:
            return
        text, start, stop = self.text, len(self.text[: item.start].rstrip(_BLANKS)), item.node.stop
        if line_end := _LINE_END.search(text, start, item.start):
            start = line_end.start()
        cuts = []
        if item.comma is not None:
            cuts.append((item.comma, item.comma + 1, ""))
        elif len(parent.items) > 1 and (comma := parent.items[-2].comma) is not None:
            cuts.append((comma, comma + 1, ""))
        # Keep the preceding line end if it is needed to terminate a comment.
        is_apart = not line_end or re.match(r"[ \t,]*[\r\n]", text[stop:])
        self._splice((start if is_apart else item.start, stop, ""), *cuts)
        *_, (_, parent) = self._walk(path[:-1])
        if not self.text[parent.start + 1 : parent.stop - 1].strip(_BLANKS):
            self._splice((parent.start + 1, parent.stop - 1, ""))
            self.remove(path[:-1])

    def _walk(self, path: KeyPath) -> Iterator[tuple[int, _Node]]:
        """Yield the depth and node of each step along `path`, as far as they exist."""
        node = self._root or _Node(0, 0, {})
        yield 0, node
        for depth, key in enumerate(path):
            if not isinstance(node.value, kind := dict if isinstance(key, str) else list):
                self._wrong_type(path[:depth], kind)
            if (item := node.item(key)) is None:
                return
            yield depth + 1, (node := self._node(item.node.start, depth + 1))

    def _append(self, node: _Node, key: str | int, value: Any) -> None:
        text, closer = self.text, node.stop - 1
        # Insert after any trailing comment, which belongs to the existing items.
        end = len(text[:closer].rstrip(_BLANKS))
        if line_end := _LINE_END.search(text, end, closer):
            end = line_end.start()
        name = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        last, outer = node.items[-1] if node.items else None, self._indent(node.start)
        if last and not _LINE_END.search(text, last.comma or last.node.stop, closer):
            added = f" {name}{json.dumps(value)}"
        else:
            has_own_line = last and _LINE_END.search(text, node.start, last.start)
            indent = self._indent(last.start) if last and has_own_line else outer + self._step
            added = f"{self._eol}{indent}{name}{self._formatted(value, indent)}"
        if last is None:
            closing = "" if _LINE_END.search(text, end, closer) else self._eol + outer
            self._splice((end, closer if closing else end, added + closing))
        elif last.comma is not None:
            self._splice((end, end, f"{added},"))
        else:
            self._splice((last.node.stop, end, f",{text[last.node.stop : end]}{added}"))

    def _formatted(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self._step).replace("\n", self._eol + indent)

    def _indent(self, position: int) -> str:
        line = self.text[max(self.text.rfind(end, 0, position) for end in "\r\n") + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, stop, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[stop:]
        self._read(text)

    def _read(self, text: str) -> None:
        self.text, self._misses = text, 0
        self._eol = line_end[0] if (line_end := _LINE_END.search(text)) else "\n"
        start = self._skip_gap(0)
        self._root = root = self._node(start, 0) if start < len(text) else None
        if root and (rest := self._skip_gap(root.stop)) < len(text):
            self._expected("the end of the file", rest)
        self._step = (self._indent(root.items[0].start) if root and root.items else "") or "  "
        self.get((), dict)

    def _node(self, start: int, depth: int) -> _Node:
        text = self.text
        if (closer := _CLOSERS.get(text[start : start + 1])) is None or depth > _MAX_DEPTH:
            return self._scalar(start)
        items: list[_Item] = []
        at = self._skip_gap(start + 1)
        while not text.startswith(closer, at):
            if items and items[-1].comma is None:
                self._expected(f"a comma or {closer}", at)
            key, value_at = self._key(at) if closer == "}" else (len(items), at)
            node = self._parse_value(value_at, depth + 1)
            after = self._skip_gap(node.stop)
            has_comma = text.startswith(",", after)
            items.append(_Item(key, at, node, after if has_comma else None))
            at = self._skip_gap(after + has_comma)
        values = {item.key: item.node.value for item in items}
        return _Node(start, at + 1, values if closer == "}" else list(values.values()), items)

    def _parse_value(self, start: int, depth: int) -> _Node:
        """Parse a value, with `json` if possible: that is much faster on a large file."""
        if self.text.startswith(tuple(_CLOSERS), start) and self._misses < _MAX_MISSES:
            with suppress(ValueError, RecursionError):
                value, stop = _PLAIN_JSON.raw_decode(self.text, start)
                return _Node(start, stop, value)
            self._misses += 1
        return self._node(start, depth)

    def _key(self, start: int) -> tuple[str | int, int]:
        """Return the key at `start`, and the position of its value."""
        if not self.text.startswith('"', start):
            self._expected("a name in double quotes", start)
        name = self._scalar(start)
        if not self.text.startswith(":", colon := self._skip_gap(name.stop)):
            self._expected("a colon", colon)
        return name.value, self._skip_gap(colon + 1)

    def _scalar(self, start: int) -> _Node:
        token = _SCALAR.match(self.text, start)
        try:
            value = json.loads(spelling := token[0] if token else "", strict=False)
        except ValueError:
            self._expected("a value", start)
        return _Node(start, start + len(spelling), value)

    def _skip_gap(self, start: int) -> int:
        return gap.end() if (gap := _GAP.match(self.text, start)) else start

    def _expected(self, what: str, position: int) -> NoReturn:
        line = len(_LINE_END.findall(self.text, 0, position)) + 1
        raise InvalidInputError(f"it is not JSON: line {line} lacks {what}")

    def _wrong_type(self, path: KeyPath, kind: type) -> NoReturn:
        what = ".".join(map(str, path)) or "it"
        raise InvalidInputError(f"{what} is not {'an object' if kind is dict else 'a list'}")
