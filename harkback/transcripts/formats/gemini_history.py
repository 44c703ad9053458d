"""Replay Gemini CLI's log of changes.

The log tracks what the model is sent. A compression therefore removes most messages from it, and
writes those that it keeps again under new ids. Neither changes what was said.
"""

from itertools import takewhile

from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats import gemini_records as records
from harkback.transcripts.formats.fields import safe_id

_TYPES = ("user", "gemini", "model", "info", "warning", "error")


class History:
    def __init__(self) -> None:
        self.about: Json = {}
        self.live: dict[str, tuple[int, Json]] = {}
        """Each message that was not rewound, with its line."""
        self.dropped: dict[str, Json] = {}
        self.first_id = ""
        self._context: dict[str, None] = {}
        self._originals: dict[str, str] = {}

    def apply(self, line: int, record: Json) -> bool:
        """Apply a record, and return whether it was understood."""
        if "$rewindTo" in record:
            return self._rewind(safe_id(record["$rewindTo"]))
        if "$patch" in record:
            # Its updates only shorten or respell messages for the model.
            self._patch(obj(record["$patch"]).get("removeIds"))
            return True
        if "$set" not in record and ("type" in record or "sessionId" not in record):
            return self._add(line, record)
        changes = obj(record.get("$set", record))
        self.about |= {name: value for name, value in changes.items() if name != "messages"}
        if "$set" in record and isinstance(changes.get("messages"), list):
            self._replace(line, objects(changes["messages"]))
            return True
        added = [self._add(line, message) for message in objects(changes.get("messages"))]
        return all(added)

    def _add(self, line: int, message: Json) -> bool:
        if not (id := safe_id(message.get("id"))) or message.get("type") not in _TYPES:
            return False
        self.first_id = self.first_id or id
        self._context[id] = None
        if id not in self._originals:
            self.live[id] = line, message
            self.dropped.pop(id, None)
        return True

    def _replace(self, line: int, messages: list[Json]) -> None:
        listed = {safe_id(message.get("id")): message for message in messages}
        gone = {id for id in self._context if id not in listed}
        new = [id for id in listed if id not in self.live and id not in self._originals]
        for id in new:
            self._add(line, listed[id])
        self._remove(gone, new, set(new))

    def _patch(self, removed: object) -> None:
        gone = self._context.keys() & set(map(safe_id, removed if type(removed) is list else ()))
        later = list(takewhile(lambda id: id not in gone, reversed(self._context)))[::-1]
        later = [id for id in later if id in self.live]
        # A copy names no model, so a reply that does shows that these were there all along.
        are_old = any(self.live[id][1].get("model") for id in later)
        self._remove(gone, [] if are_old else later, set())

    def _remove(self, gone: set[str], maybe_copies: list[str], replacements: set[str]) -> None:
        if not gone:
            return
        removed = [self._original(id) for id in self._context if id in gone]
        self._context = {id: None for id in self._context if id not in gone}
        maybe_copies = [id for id in maybe_copies if id in self.live]
        is_compression = any(records.is_summary(self.live[id][1]) for id in maybe_copies)
        self._match_copies(removed, maybe_copies)
        if is_compression:
            return
        # What was removed before a message that stays was trimmed, and the rest was undone.
        stays = {self._original(id) for id in self._context} - replacements
        last = takewhile(lambda id: id not in stays, reversed(self.live))
        for id in set(last).intersection(removed):
            self._drop(id)

    def _match_copies(self, removed: list[str], new: list[str]) -> None:
        by_content: dict[object, list[str]] = {}
        for id in removed:
            if id in self.live:
                by_content.setdefault(_content(self.live[id][1]), []).append(id)
        for id in reversed(new):
            if same := by_content.get(_content(self.live[id][1])):
                self._originals[id] = same.pop()
                del self.live[id]

    def _rewind(self, id: str) -> bool:
        order = list(self._context)
        if id not in self._context:
            order = list(self.live)
        if id not in order:
            return False
        undone = order[order.index(id) :]
        first, is_after = set(map(self._original, undone)), False
        for one in list(self.live):
            if is_after := is_after or one in first:
                self._drop(one)
        for one in undone:
            self._context.pop(one, None)
        return True

    def _drop(self, id: str) -> None:
        self.dropped[id] = self.live.pop(id)[1]

    def _original(self, id: str) -> str:
        return self._originals.get(id, id)


def _content(message: Json) -> object:
    """Return what a copy has in common with its original. It has its calls among its parts."""
    calls = [part.get("functionCall") for part in objects(message.get("content"))]
    names = [call.get("name") for call in objects(message.get("toolCalls")) or objects(calls)]
    return message.get("type"), records.text_of(message), repr(names)
