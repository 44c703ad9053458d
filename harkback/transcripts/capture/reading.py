"""One reading of a log or an excerpt, which moves the bookmark on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_values import obj
from harkback.transcripts.capture.bookmarks import Anchor, Bookmark
from harkback.transcripts.capture.excerpts import Place
from harkback.transcripts.capture.logs import Log
from harkback.transcripts.document import Document

_Message = tuple[Conversation, Turn]


@dataclass
class Reading:
    """Its two screens are for an `Importer`."""

    bookmark: Bookmark
    places: list[Place]
    """Where the next excerpt could start, the latest first."""
    is_done: bool = False
    _last: list[_Message] = field(default_factory=list)

    def whole(self, _: Document, parts: Iterable[Part]) -> Iterator[Part]:
        earliest = self.places[-1].line if self.places else None
        for part in parts:
            yield part
            for chat, turn in _messages([part]):
                if not self._last or (earliest and (turn.line or 0) >= earliest):
                    self._last.append((chat, turn))
        self.is_done = True

    def excerpt(
        self,
        log: Log,
        count_imported: Callable[[list[Part]], int],
        document: Document,
        read: Iterable[Part],
    ) -> Iterable[Part]:
        """Return the excerpt's parts, or none if they could differ from the whole log's."""
        old, parts = self.bookmark, [*read]
        records = [obj(entry.value) for entry in document.entries()][log.has_header :]
        messages = [*_messages(parts)]
        if not (
            messages
            and _anchor(*messages[0]) == old.anchor
            and not document.invalid_lines
            and log.stands_alone(records)
            and _has_each_call(parts)
            # A log may repeat a record from before the excerpt.
            and not count_imported([Part(chat, [turn]) for chat, turn in messages[old.turns :]])
        ):
            return []
        for chat, turns in parts:
            if not chat.parent:
                if chat.title and (title := digest(chat.title)) not in old.titles:
                    old.titles, old.has_new_title = [*old.titles, title], True
                chat.title = chat.kept = chat.updated = None  # These describe the whole chat.
                chat.project = old.project
            for turn in turns:
                turn.line = turn.line and turn.line + old.place.line - 1 - log.has_header
        return self.whole(document, parts)

    def moved_bookmark(self) -> Bookmark:
        """Return it at the last place where a prompt follows, or where a reply begins."""
        place, after = Place(), self._last
        for one in self.places:
            later = [(chat, turn) for chat, turn in self._last if (turn.line or 0) >= one.line]
            if later and (later[0][1].role == "user" or later[0][1].line == one.line):
                place, after = one, later
                break
        if not after:
            return Bookmark()
        chat, turn = after[0]
        return replace(
            self.bookmark,
            place=place,
            anchor=_anchor(chat, turn),
            turns=len(after),
            project=chat.project,
            titles=sorted({*self.bookmark.titles, digest(chat.title or "")}),
        )


def _messages(parts: Iterable[Part]) -> Iterator[_Message]:
    """Yield the chat's own messages, without those of its sub-agents."""
    for chat, turns in parts:
        yield from ((chat, turn) for turn in turns if turn.kind == "message" and not chat.parent)


def _anchor(chat: Conversation, turn: Turn) -> Anchor:
    return Anchor(chat.source, chat.id, turn.id, turn.part)


def _has_each_call(parts: list[Part]) -> bool:
    """Only its call tells whether a result is Harkback's own, or a sub-agent's."""
    turns = [turn for part in parts for turn in part.turns]
    calls = {call["id"] for turn in turns for call in turn.details.get("tool_calls", ())}
    return all(turn.details.get("tool_call_id") in calls for turn in turns if turn.role == "tool")
