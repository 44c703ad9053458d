"""Replay Gemini CLI's log of changes.

The log tracks what the model is sent. A compression therefore removes most messages from it, and
writes those that it keeps again under new ids. Neither changes what was said.
"""

import math
from collections import Counter, OrderedDict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import takewhile

from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats import gemini_records as records
from harkback.transcripts.formats.fields import safe_id

_TYPES = ("user", "gemini", "model", "info", "warning", "error")


class History:
    def __init__(self) -> None:
        self.about: Json = {}
        # A plain dictionary gets slow to read backwards once its last items are deleted.
        self.live: OrderedDict[str, tuple[int, Json]] = OrderedDict()
        """Each message that was not rewound, with its line."""
        self.dropped: dict[str, Json] = {}
        self.first_id = ""
        self._context: OrderedDict[str, int] = OrderedDict()
        """What the model is sent, each with the count of messages that had come before it."""
        self._in_context: Counter[str] = Counter()
        """How often each original is there, as itself or as a copy."""
        self._count = self._count_at_patch = 0
        self._originals: dict[str, str] = {}
        self._ranks: dict[str, int] = {}
        """It falls with each message that joins `live`."""
        self._staying: list[tuple[int, str]] = []
        """A heap by rank of the live messages in the context, and of some that no longer are."""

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
        if id not in self._context:
            self._context[id], self._count = self._count, self._count + 1
            self._in_context[self._original(id)] += 1
        if id not in self._originals:
            if id not in self.live:
                self._ranks[id] = self._ranks[next(reversed(self.live))] - 1 if self.live else 0
            self.live[id] = line, message
            self.dropped.pop(id, None)
        self._note_staying(self._original(id))
        return True

    def _replace(self, line: int, messages: list[Json]) -> None:
        listed = {safe_id(message.get("id")): message for message in messages}
        gone = {id for id in self._context if id not in listed}
        new = [id for id in listed if id not in self.live and id not in self._originals]
        for id in new:
            self._add(line, listed[id])
        self._remove(gone, new, set(new))

    def _patch(self, removed: object) -> None:
        ids = map(safe_id, removed if type(removed) is list else ())
        if not (gone := {id for id in ids if id in self._context}):
            return
        later: list[str] = []
        for id in takewhile(lambda id: id not in gone, reversed(self._context)):
            # A copy is new and names no model. Anything else shows these were there all along.
            is_old = self._context[id] < self._count_at_patch
            if is_old or (id in self.live and self.live[id][1].get("model")):
                later = []
                break
            later.append(id)
        self._count_at_patch = self._count
        self._remove(gone, later[::-1], set())

    def _remove(self, gone: set[str], maybe_copies: list[str], replacements: set[str]) -> None:
        if not gone:
            return
        removed = [self._leave_context(id) for id in sorted(gone, key=self._context.__getitem__)]
        maybe_copies = [id for id in maybe_copies if id in self.live]
        is_compression = any(records.is_summary(self.live[id][1]) for id in maybe_copies)
        self._match_copies(removed, maybe_copies)
        if is_compression:
            return
        # What was removed before a message that stays was trimmed, and the rest was undone.
        last = self._rank_of_last_staying(replacements)
        for id in removed:
            if id in self.live and self._ranks[id] < last:
                self._drop(id)

    def _note_staying(self, id: str) -> None:
        if id in self.live:
            heappush(self._staying, (self._ranks[id], id))

    def _rank_of_last_staying(self, ignored: set[str]) -> float:
        last = math.inf
        while self._staying:
            rank, id = self._staying[0]
            is_current = id in self.live and self._ranks[id] == rank
            if is_current and self._in_context[id] and id not in ignored:
                last = rank
                break
            heappop(self._staying)
        for id in ignored:
            self._note_staying(id)
        return last

    def _match_copies(self, removed: list[str], new: list[str]) -> None:
        by_content: dict[object, list[str]] = {}
        for id in removed:
            if id in self.live:
                by_content.setdefault(_content(self.live[id][1]), []).append(id)
        for id in reversed(new):
            if same := by_content.get(_content(self.live[id][1])):
                self._originals[id] = same.pop()
                self._in_context[id] -= 1
                self._in_context[self._originals[id]] += 1
                self._note_staying(self._originals[id])
                del self.live[id]

    def _rewind(self, id: str) -> bool:
        order = self._context if id in self._context else self.live
        if id not in order:
            return False
        undone = [id, *takewhile(lambda one: one != id, reversed(order))]
        for one in list(self._back_to([self._leave_context(one) for one in undone])):
            self._drop(one)
        return True

    def _back_to(self, ids: list[str]) -> Iterator[str]:
        """Yield the live messages, from the last one back to the earliest of these."""
        wanted = {id for id in ids if id in self.live}
        for id in takewhile(lambda _: wanted, reversed(self.live)):
            wanted.discard(id)
            yield id

    def _leave_context(self, id: str) -> str:
        """Take a message out of the context, and return its original."""
        if self._context.pop(id, None) is not None:
            self._in_context[self._original(id)] -= 1
        return self._original(id)

    def _drop(self, id: str) -> None:
        self.dropped[id] = self.live.pop(id)[1]

    def _original(self, id: str) -> str:
        return self._originals.get(id, id)


def _content(message: Json) -> object:
    """Return what a copy has in common with its original. It has its calls among its parts."""
    calls = [part.get("functionCall") for part in objects(message.get("content"))]
    names = [call.get("name") for call in objects(message.get("toolCalls")) or objects(calls)]
    return message.get("type"), records.text_of(message), repr(names)
