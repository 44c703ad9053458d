"""Edit JSON that may have comments and trailing commas, and touch no other character of it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from harkback.errors import InvalidInputError

Place = Sequence[str | int]
"""The keys and indexes that lead from the top to a value."""

_BLANKS = " \t\r\n"
_GAP = re.compile(r"(?:[ \t\r\n\ufeff]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\r\n]+|\\.)*+"|[-+.\w]+')
_LINE_END = re.compile(r"\r\n|\n|\r")
_CLOSERS = {"{": "}", "[": "]"}
_MAX_DEPTH = 200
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
    """Empty in a node that was skimmed."""

    def item(self, key: str | int) -> _Item | None:
        """Of a key that is given twice, the last counts."""
        return next((item for item in reversed(self.items) if item.key == key), None)


class Document:
    def __init__(self, text: str) -> None:
        """Raises InvalidInputError unless it is an object, or holds nothing but comments."""
        self._read(text)

    def get(self, place: Place, kind: type) -> Any:
        """The value there, or an empty one if there is none. It must be of this kind."""
        *_, (depth, node) = self._along(place)
        if depth < len(place):
            return kind()
        if not isinstance(node.value, kind):
            self._refuse(place, kind)
        return node.value

    def set(self, place: Place, value: Any) -> None:
        """Objects that are missing on the way are made. An index past a list's end appends."""
        if self._root is None:
            apart = "" if self.text.endswith("\n") or not self.text.strip("\ufeff") else self._eol
            self._read(f"{self.text}{apart}{{}}{self._eol}")
        *_, (depth, node) = self._along(place)
        if depth < len(place):
            for key in reversed(place[depth + 1 :]):
                value = {key: value} if isinstance(key, str) else [value]
            self._append(node, place[depth], value)
        elif node.value != value:
            self._splice((node.start, node.stop, self._spelled(value, self._indent(node.start))))

    def remove(self, place: Place) -> None:
        """Whatever holds nothing else goes too, but for the outermost object."""
        *_, (depth, parent) = self._along(place[:-1])
        if depth != len(place) - 1 or (item := parent.item(place[-1])) is None:
            return
        text, start, stop = self.text, len(self.text[: item.start].rstrip(_BLANKS)), item.node.stop
        if line_end := _LINE_END.search(text, start, item.start):
            start = line_end.start()
        cuts = []
        if item.comma is not None:
            cuts.append((item.comma, item.comma + 1, ""))
        elif len(parent.items) > 1 and (comma := parent.items[-2].comma) is not None:
            cuts.append((comma, comma + 1, ""))
        # The line end before it may be all that ends a comment.
        is_apart = not line_end or re.match(r"[ \t,]*[\r\n]", text[stop:])
        self._splice((start if is_apart else item.start, stop, ""), *cuts)
        *_, (_, parent) = self._along(place[:-1])
        if not self.text[parent.start + 1 : parent.stop - 1].strip(_BLANKS):
            self._splice((parent.start + 1, parent.stop - 1, ""))
            self.remove(place[:-1])

    def _along(self, place: Place) -> Iterator[tuple[int, _Node]]:
        """The nodes on the way there, as far as they exist."""
        node = self._root or _Node(0, 0, {})
        yield 0, node
        for depth, key in enumerate(place):
            if not isinstance(node.value, kind := dict if isinstance(key, str) else list):
                self._refuse(place[:depth], kind)
            if (item := node.item(key)) is None:
                return
            yield depth + 1, (node := self._node(item.node.start, depth + 1))

    def _append(self, node: _Node, key: str | int, value: Any) -> None:
        text, closer = self.text, node.stop - 1
        # After any comment, which belongs to what is there already.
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
            added = f"{self._eol}{indent}{name}{self._spelled(value, indent)}"
        if last is None:
            closing = "" if _LINE_END.search(text, end, closer) else self._eol + outer
            self._splice((end, closer if closing else end, added + closing))
        elif last.comma is not None:
            self._splice((end, end, f"{added},"))
        else:
            self._splice((last.node.stop, end, f",{text[last.node.stop : end]}{added}"))

    def _spelled(self, value: Any, indent: str) -> str:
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
        self.text = text
        self._eol = line_end[0] if (line_end := _LINE_END.search(text)) else "\n"
        start = self._past_gap(0)
        self._root = root = self._node(start, 0) if start < len(text) else None
        if root and (rest := self._past_gap(root.stop)) < len(text):
            self._expected("the end of the file", rest)
        self._step = (self._indent(root.items[0].start) if root and root.items else "") or "  "
        self.get((), dict)

    def _node(self, start: int, depth: int) -> _Node:
        text = self.text
        if (closer := _CLOSERS.get(text[start : start + 1])) is None or depth > _MAX_DEPTH:
            return self._scalar(start)
        items: list[_Item] = []
        at = self._past_gap(start + 1)
        while not text.startswith(closer, at):
            if items and items[-1].comma is None:
                self._expected(f"a comma or {closer}", at)
            key, value_at = self._key(at) if closer == "}" else (len(items), at)
            node = self._skimmed(value_at, depth + 1)
            after = self._past_gap(node.stop)
            has_comma = text.startswith(",", after)
            items.append(_Item(key, at, node, after if has_comma else None))
            at = self._past_gap(after + has_comma)
        values = {item.key: item.node.value for item in items}
        return _Node(start, at + 1, values if closer == "}" else list(values.values()), items)

    def _skimmed(self, start: int, depth: int) -> _Node:
        """Most of a large file is plain JSON that no edit enters, and which `json` reads faster."""
        if self.text.startswith(tuple(_CLOSERS), start):
            with suppress(ValueError, RecursionError):
                value, stop = _PLAIN_JSON.raw_decode(self.text, start)
                return _Node(start, stop, value)
        return self._node(start, depth)

    def _key(self, start: int) -> tuple[str | int, int]:
        """Also where its value begins."""
        if not self.text.startswith('"', start):
            self._expected("a name in double quotes", start)
        name = self._scalar(start)
        if not self.text.startswith(":", colon := self._past_gap(name.stop)):
            self._expected("a colon", colon)
        return name.value, self._past_gap(colon + 1)

    def _scalar(self, start: int) -> _Node:
        token = _SCALAR.match(self.text, start)
        try:
            value = json.loads(spelling := token[0] if token else "", strict=False)
        except ValueError:
            self._expected("a value", start)
        return _Node(start, start + len(spelling), value)

    def _past_gap(self, start: int) -> int:
        return gap.end() if (gap := _GAP.match(self.text, start)) else start

    def _expected(self, what: str, position: int) -> NoReturn:
        line = len(_LINE_END.findall(self.text, 0, position)) + 1
        raise InvalidInputError(f"it is not JSON: line {line} lacks {what}")

    def _refuse(self, place: Place, kind: type) -> NoReturn:
        what = ".".join(map(str, place)) or "it"
        raise InvalidInputError(f"{what} is not {'an object' if kind is dict else 'a list'}")
