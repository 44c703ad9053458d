"""Redact texts, JSON values and rows."""

import re
from collections import defaultdict
from typing import Any

from harkback.core import validation
from harkback.core.redaction import commands, formats, names, prose, settings, web
from harkback.core.redaction.reading import JUDGED_LENGTH, Value
from harkback.core.redaction.rules import MARKER_START, secrets_in
from harkback.storage import RecordRow

RULES = formats.RULES + web.RULES + commands.RULES + settings.RULES + prose.RULES
_HEADER = r"(?i:^[\w-]*(?:authorization|cookie))$"
_FIELD_MARKER = f"{MARKER_START}secret]"
_SHORTEST_COPY = 4  # Anything shorter is likely to be a word of the text by chance.
_NAME_LENGTH = 80
_EXACT_PASSES = 4
_WIDENING = 32
_WORD_START = re.compile(r"(?<!\w)(?=.)", re.DOTALL)
_WORD_END = re.compile(r"(?!\w)")


class Redactor:
    """Puts a marker such as `[redacted API key]` in each secret's place, and counts them."""

    def __init__(self) -> None:
        self.count = 0
        self._known_by_field: set[str] = set()

    def row(self, row: RecordRow) -> bool:
        """Redact a row in place, and return whether it held any secret."""
        before = self.count
        self._known_by_field.clear()
        metadata, row.details = self.value([row.metadata, row.details])
        # A text that is made from fields, as a trace's is, repeats a secret without its name.
        if secrets := {each for each in self._known_by_field if len(each) >= _SHORTEST_COPY}:
            row.text, metadata = _without(secrets, [row.text, row.metadata])
            metadata = Redactor().value(metadata)  # Its secrets are counted already.
        row.text, row.title, row.author = self.value([row.text, row.title, row.author])
        row.metadata, row.tags = metadata, tuple(dict.fromkeys(self.value(row.tags)))
        return self.count > before

    def value(self, value: Any) -> Any:
        """Return a redacted copy of any JSON value."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return self._without_arguments([self.value(item) for item in value])
        if isinstance(value, dict):
            return {
                self.text(name): self._field(_meant_name(name, value), item)
                for name, item in value.items()
            }
        return value

    def text(self, text: str) -> str:
        """Return the text without secrets. Redacting the result again changes nothing.

        A marker can change how its neighbours read, so passes go on until one finds nothing. In a
        chain of such neighbours, later passes take ever more text around each, so they stay few.
        """
        passes = margin = 0
        while len(text) >= len("pw=1234") and (secrets := secrets_in(text, RULES, margin)):
            passes += 1
            margin = 0 if passes < _EXACT_PASSES else _WIDENING * max(margin, 1)
            self.count += len(secrets)
            kept_from = [0, *(secret.end for secret in secrets)]
            parts = [
                f"{text[start : secret.start]}{MARKER_START}{secret.what}]"
                for start, secret in zip(kept_from, secrets, strict=False)
            ]
            text = "".join(parts) + text[kept_from[-1] :]
        return text

    def _field(self, name: str, value: Any) -> Any:
        if not re.search(rf"{names.ENDING}$|{_HEADER}", name):
            return self.value(value)
        if isinstance(value, list | tuple):
            return [self._field(name, item) for item in value]
        if isinstance(value, str) and re.search(_HEADER, name):
            return self.text(f"{name}: {value}").partition(": ")[2]
        # A PIN may be a number, but a number under any other name is a count.
        is_pin = type(value) is int and re.search(names.PASSWORD, name.lower())
        if (isinstance(value, str) or is_pin) and self._is_secret(name, str(value)):
            self.count += 1
            self._known_by_field.add(str(value))
            return _FIELD_MARKER
        return self.value(value)

    def _is_secret(self, name: str, text: str) -> bool:
        """Return whether a field is a secret that its format would not remove whole."""
        has_format = any(found[:2] == (0, len(text)) for found in secrets_in(text, formats.RULES))
        if has_format or MARKER_START in text:
            return False
        return names.is_credential(name, Value(text[:JUDGED_LENGTH], 0, is_quoted=True))

    def _without_arguments(self, items: list[Any]) -> list[Any]:
        """Redact a command that is given as a list, where a flag and its secret are apart."""
        words = [item for item in items if isinstance(item, str)]
        if len(words) < len(items) or not any(word.startswith("-") for word in words):
            return items
        line = " ".join(words)
        found = {line[start:end] for start, end, _ in secrets_in(line, RULES)}
        self.count += sum(word in found for word in words)
        self._known_by_field |= found.intersection(words)
        return [_FIELD_MARKER if word in found else word for word in words]


def _meant_name(name: str, fields: dict[str, Any]) -> str:
    """Return a field's name, or for the `value` of a pair, what the pair calls it."""
    if name in ("value", "Value"):
        labels = map(fields.get, ("name", "Name", "key", "Key"))
        name = next((label for label in labels if isinstance(label, str)), name)
    return name[-_NAME_LENGTH:]


def _without(secrets: set[str], value: Any) -> Any:
    """Return a copy in which no string holds any of these secrets as a whole word."""
    by_head = {secret[:JUDGED_LENGTH]: secret for secret in sorted(secrets, key=len)}
    # Looked up, since a pattern would try each of thousands of secrets at every word.
    lengths = defaultdict[str, set[int]](set)
    for head in by_head:
        lengths[head[:_SHORTEST_COPY]].add(len(head))

    def copy_at(text: str, start: int) -> int:
        """Return the length of the longest copy there, or 0."""
        for length in sorted(lengths.get(text[start : start + _SHORTEST_COPY], ()), reverse=True):
            secret = by_head.get(text[start : start + length])
            if secret and (length == JUDGED_LENGTH or _WORD_END.match(text, start + length)):
                return len(secret)
        return 0

    def without_copies(text: str) -> str:
        kept, stop = [], 0
        for word in _WORD_START.finditer(text):
            if word.start() >= stop and (length := copy_at(text, word.start())):
                kept.append(text[stop : word.start()])
                stop = word.start() + length
        return _FIELD_MARKER.join([*kept, text[stop:]])

    def cleaned(part: Any) -> Any:
        if isinstance(part, dict):
            return {name: cleaned(item) for name, item in part.items()}
        if isinstance(part, list | tuple):
            return [cleaned(item) for item in part]
        return without_copies(part) if isinstance(part, str) else part

    return cleaned(value)


def redacted_details(details: dict[str, Any]) -> dict[str, Any]:
    """Redact a session's details, except `chat_id`, by which the session is looked up."""
    redactor = Redactor()
    cleaned = {name: redactor.value(value) for name, value in details.items() if name != "chat_id"}
    # A marker can be longer than the secret that it replaces.
    return details | {
        name: value[: validation.MAX_NAME_LENGTH] if isinstance(value, str) else value
        for name, value in cleaned.items()
    }


def could_be_redacted(stored: str, original: str) -> bool:
    """Return whether `stored` is `original` with markers in place of some of its parts."""
    first, *rest = re.split(rf"{re.escape(MARKER_START)}[\w ]{{1,20}}\]", stored)
    if not rest or not original.startswith(first):
        return stored == original
    position = len(first)
    for part in rest[:-1]:
        if (found := original.find(part, position)) < 0:
            return False
        position = found + len(part)
    return original.endswith(rest[-1], position)
