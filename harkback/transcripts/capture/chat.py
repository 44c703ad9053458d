"""Capture one chat: its log, and those of its sub-agents."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from harkback.memory.importing import count_imported
from harkback.memory.store import Store
from harkback.memory.transfer.conversations import Conversation, Part, Turn
from harkback.transcripts.api import ImportReport
from harkback.transcripts.capture import excerpts
from harkback.transcripts.capture.bookmarks import Bookmark
from harkback.transcripts.capture.logs import LOGS
from harkback.transcripts.capture.reading import Reading
from harkback.transcripts.capture.sub_agents import FINDERS
from harkback.transcripts.importer import Importer, Screen
from harkback.transcripts.sources import Source

# The last place may be of no use, as when only a compaction follows it.
_PLACES_TRIED = 4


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
        """Import the turns that the chat's log has gained."""
        bookmark, log = self._bookmark(), LOGS.get(self.agent)
        resumes = bookmark.place.offset and excerpts.has_only_grown(path, bookmark.place)
        start = bookmark.place if resumes else excerpts.Place()
        # The agent may be writing, so the places must be found before the turns are read.
        places = [*islice(excerpts.places(path, log, start), _PLACES_TRIED)] if log else []
        reading, report = Reading(bookmark, places), None
        if log and resumes and (data := excerpts.excerpt(path, log, start)):
            screen = partial(reading.excerpt, log, partial(count_imported, self.store))
            opened = partial(io.BytesIO, data)
            source = Source(name=str(path), open=opened, size=len(data), is_named=True, path=path)
            report = self.importer(screen).run_on(source)
        if not (report and reading.is_done):
            report = self.importer(reading.whole).run(path)
        reading.moved_bookmark().save(self.bookmark_file)
        return report

    def the_rest(self, path: Path, chat: str) -> Iterator[ImportReport]:
        """After `chat`, import each sub-agent's log that has changed, and then any new title."""
        bookmark = Bookmark.load(self.bookmark_file)
        for found in sorted(FINDERS[self.agent](path, chat) if self.agent in FINDERS else ()):
            if bookmark.sub_agents.get(str(found)) != _stamp(found):
                yield self.sub_agent(found)
        # Only the whole chat shows which title is best, and whether it may tell private words.
        if bookmark.has_new_title:
            yield self.importer().run(path)
            replace(Bookmark.load(self.bookmark_file), has_new_title=False).save(self.bookmark_file)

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
        turn = Turn(id=anchor.id, part=anchor.part)
        return bookmark if count_imported(self.store, [Part(chat, [turn])]) else Bookmark()


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
