"""Capture one chat: its log, and those of its sub-agents."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from harkback.memory.importing import is_imported
from harkback.memory.store import Store
from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_values import obj
from harkback.transcripts.api import ImportReport
from harkback.transcripts.capture.bookmarks import Anchor, Bookmark
from harkback.transcripts.capture.excerpts import Place, excerpt, last_place
from harkback.transcripts.capture.logs import LOGS, Log
from harkback.transcripts.capture.sub_agents import FINDERS
from harkback.transcripts.document import Document
from harkback.transcripts.importer import Importer, Screen
from harkback.transcripts.sources import Source


@dataclass(frozen=True, kw_only=True)
class Capture:
    store: Store
    agent: str
    project: str
    redact: bool
    bookmark_file: Path

    def importer(self, screen: Screen | None = None) -> Importer:
        return Importer(
            lambda: self.store,
            prefix=None,
            redact=self.redact,
            dry_run=False,
            project=self.project,
            screen=screen,
        )

    def chat(self, path: Path) -> ImportReport:
        """Import what the chat's log has gained."""
        old, log = self._bookmark(), LOGS.get(self.agent)
        data = log and excerpt(path, log, old.place)
        # It is found before the log is read, since the agent may be writing.
        place = last_place(path, log, old.place if data else Place()) if log else Place()
        reading = _Reading(old, replace(old, place=place, anchor=None, titles=[*old.titles]))
        report = self._excerpt(path, log, data, reading) if log and data else None
        if report is None or not reading.is_done:
            report = self.importer(lambda _, parts: reading.noted(parts)).run(path)
        reading.new.save(self.bookmark_file)
        return report

    def sub_agents(self, path: Path, chat: str) -> Iterator[ImportReport]:
        """Import each sub-agent's log that has changed. Call `chat` first."""
        imported = Bookmark.load(self.bookmark_file).sub_agents
        found = FINDERS[self.agent](path, chat) if self.agent in FINDERS else ()
        return (self.sub_agent(p) for p in sorted(found) if imported.get(str(p)) != _stamp(p))

    def sub_agent(self, path: Path) -> ImportReport:
        stamp = _stamp(path)
        report = self.importer().run([], found=[path])
        bookmark = Bookmark.load(self.bookmark_file)
        bookmark.sub_agents[str(path)] = stamp
        bookmark.save(self.bookmark_file)
        return report

    def _bookmark(self) -> Bookmark:
        """A bookmark is void if the store has been replaced, or restored from a backup."""
        bookmark = Bookmark.load(self.bookmark_file)
        if not (anchor := bookmark.anchor):
            return Bookmark()
        chat = Conversation(source=anchor.source, id=anchor.chat, file="")
        return bookmark if is_imported(self.store, chat, anchor.id, anchor.part) else Bookmark()

    def _excerpt(self, path: Path, log: Log, data: bytes, reading: "_Reading") -> ImportReport:
        source = Source(
            name=str(path), open=lambda: io.BytesIO(data), size=len(data), is_named=True, path=path
        )
        return self.importer(lambda *given: reading.of_excerpt(log, *given)).run_on(source)


@dataclass
class _Reading:
    """Takes a bookmark from its old place to its new one."""

    old: Bookmark
    new: Bookmark
    is_done: bool = False

    def noted(self, parts: Iterable[Part]) -> Iterator[Part]:
        self.is_done = True
        for part in parts:
            yield part
            self.new.anchor = self.new.anchor or _first_turn([part], self.new.place.line)

    def of_excerpt(self, log: Log, document: Document, read: Iterable[Part]) -> Iterable[Part]:
        """Return the excerpt's parts, or none if the whole log has to be read."""
        parts = [*read]
        records = [obj(entry.value) for entry in document.entries()][log.has_header :]
        # Only the whole chat shows which title is best, and whether it may tell private words.
        titles = {digest(chat.title) for chat, _ in parts if chat.title and not chat.parent}
        self.new.titles += titles.difference(self.old.titles)
        if not (
            _first_turn(parts, 1) == self.old.anchor
            and not document.invalid_lines
            and log.stands_alone(records)
            and _has_each_call(parts)
            and titles.issubset(self.old.titles)
        ):
            return []
        for chat, turns in parts:
            if not chat.parent:  # These describe the whole chat.
                chat.title = chat.project = chat.kept = chat.updated = None
            for turn in turns:
                turn.line = turn.line and turn.line + self.old.place.line - 1 - log.has_header
        return self.noted(parts)


def _first_turn(parts: Iterable[Part], line: int) -> Anchor | None:
    found = (
        Anchor(chat.source, chat.id, turn.id, turn.part)
        for chat, turns in parts
        for turn in turns
        if turn.kind == "message" and not chat.parent and (turn.line or 0) >= line
    )
    return next(found, None)


def _has_each_call(parts: list[Part]) -> bool:
    """Only its call tells whether a result is Harkback's own, or a sub-agent's."""
    turns: list[Turn] = [turn for part in parts for turn in part.turns]
    calls = {call["id"] for turn in turns for call in turn.details.get("tool_calls", ())}
    return all(turn.details.get("tool_call_id") in calls for turn in turns if turn.role == "tool")


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
