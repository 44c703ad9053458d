"""Run one import: read each file with its format's reader, and write the turns in batches."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from harkback.core import validation
from harkback.errors import ConflictError, InvalidInputError
from harkback.memory.importing import BatchWriter, restore_lines
from harkback.memory.store import Store, core_of
from harkback.memory.transfer.conversations import Part
from harkback.memory.transfer.lines import read_header
from harkback.memory.transfer.reader import ExportReader, open_export
from harkback.memory.transfer.restore import checked_prefix
from harkback.memory.transfer.sync import ImportRun
from harkback.transcripts import databases, own_output, private, ties
from harkback.transcripts.api import ImportReport, Remark, collect_into
from harkback.transcripts.document import Document
from harkback.transcripts.earlier import Earlier
from harkback.transcripts.exclusions import Exclusions
from harkback.transcripts.formats import aider, detection, notes
from harkback.transcripts.mem0 import exports, history_db
from harkback.transcripts.mem0.collected import Collected
from harkback.transcripts.sources import Source, Sources, checked_inputs, name_of, seekable

_COUNTS = ("added", "updated", "present", "forgotten", "erased", "rewound", "redacted", "files")
_ADVICE = (
    "Give a chat of a coding agent, ChatGPT or Claude.ai, a list of messages, "
    "Markdown, mem0's memories or a Harkback export."
)
_WHY_NOT_READ = {
    "empty": "It is empty.",
    "binary": "It is not text, a ZIP, gzip or Zstandard.",
    "text": "It is neither JSON nor Markdown.",
    "json": "It holds no conversation in a known format.",
    "database": "It is a SQLite database, but holds no chats in a known format.",
}
_DATABASES = ("history.db", "opencode.db", "sessions.db", "state.vscdb")

Screen = Callable[[Document, Iterable[Part]], Iterable[Part]]


class Importer:
    def __init__(
        self,
        store: Callable[[], Store],
        *,
        prefix: str | None,
        redact: bool,
        dry_run: bool,
        is_new: bool = False,
        project: str | None = None,
        screen: Screen | None = None,
        progress: Callable[[int], object] = lambda _: None,
    ) -> None:
        """Prepare an import.

        `store` is not called until there is something to write, so a failed import creates no
        store when `is_new` is set. `progress` is called with each count of newly read turns.
        `project` is the folder whose prefix every chat gets, whichever its file names. `screen`
        is given the parts that would be written, and returns those to write.
        """
        self.prefixes: set[str] = set()
        """Where the chats that were read belong, even those that were stored already."""
        self._store = store
        self._is_new, self._progress = is_new, progress
        self._project, self._screen, self._earlier = project, screen, Earlier()
        self._errors: list[Remark] = []
        self._skipped: list[Remark] = []
        self._run = ImportRun(
            prefix=checked_prefix(prefix),
            redact=validation.flag(redact, "redact"),
            dry_run=validation.flag(dry_run, "dry_run"),
            on_error=collect_into(self._errors),
            on_skip=collect_into(self._skipped),
        )
        self._writer = BatchWriter(store, self._run)
        self._mem0 = Collected(self._run)
        self._sources = Sources(self._run.on_error, self._run.on_skip)

    def run(self, paths: object, *, found: Iterable[object] = ()) -> ImportReport:
        """Import `paths`, then the discovered files `found`, which may hold no chat at all."""
        for given in checked_inputs(paths):
            before = self._run.counts["files"], len(self._errors)
            for source in self._sources.under(given):
                self._import_file(source, source.is_named)
            if before == (self._run.counts["files"], len(self._errors)):
                self._run.on_error(name_of(given), None, f"Nothing in it is a chat. {_ADVICE}")
        for path in checked_inputs(list(found)):
            for source in self._sources.under(path):
                self._import_file(source, False)
        return self._finish()

    def run_on(self, source: Source) -> ImportReport:
        self._import_file(source, source.is_named)
        return self._finish()

    def _finish(self) -> ImportReport:
        self._writer.flush()
        self._mem0.write(lambda: core_of(self._store()), self._progress)
        return ImportReport(
            **{name: self._run.counts[name] for name in _COUNTS},
            sessions=sorted(self._run.sessions),
            errors=self._errors,
            skipped=self._skipped,
        )

    def _import_file(self, source: Source, is_named: bool) -> None:
        document = Document(
            source,
            self._run.on_error,
            self._run.on_skip,
            project=self._project,
            earlier=self._earlier,
        )
        with self._sources.reporting(source.name):
            kind = detection.content_kind(document)
            if kind == "note":
                self._write(document, [notes.read(document)])
            elif kind == "aider":
                self._write(document, aider.read(document))
            elif kind == "json" and detection.is_export(document):
                self._restore(source)
            elif kind == "json" and (reader := detection.reader_of(document)):
                self._write(document, reader(document))
            elif kind == "json" and exports.recognises(document):
                self._run.counts["files"] += 1
                self.prefixes.add(self._mem0.root)
                exports.read(document, self._mem0)
            elif databases.is_database(source):
                self._import_database(document, is_named)
            else:
                self._report_unrecognised(document, kind, is_named)
        self._writer.end_file()

    def _import_database(self, document: Document, is_named: bool) -> None:
        is_expected = document.source.is_named or document.name.endswith(_DATABASES)
        try:
            with databases.opened(document.source) as database:
                reader = detection.database_reader_of(database)
                if not (reader or history_db.recognises(database)):
                    self._report_unrecognised(document, "database", is_named)
                    return
                is_expected = True
                if reader:
                    self._write(document, reader(document, database))
                else:
                    self._run.counts["files"] += 1
                    self.prefixes.add(self._mem0.root)
                    history_db.read(document, database, self._mem0)
        except InvalidInputError as error:
            if is_expected:
                raise
            document.skip(None, str(error))  # Some other program's, in a folder of chats.

    def _write(self, document: Document, parts: Iterable[Part]) -> None:
        self._run.counts["files"] += 1
        admitted = ties.tied_to_next(self._admitted(document, parts))
        for part in self._screen(document, admitted) if self._screen else admitted:
            chat = part.conversation
            self.prefixes.add("/".join(filter(None, (self._run.prefix, chat.prefix, chat.source))))
            self._writer.add(part)
            self._progress(len(part.turns))

    def _admitted(self, document: Document, parts: Iterable[Part]) -> Iterator[Part]:
        """Yield what may be stored of a file's parts, and remark on the rest."""
        is_blank, excluded = True, set()
        # It looks at the disk, and a log has a part for each turn.
        excluded_project = lru_cache(8)(Exclusions.saved().project_of)
        for part in private.removed_from(own_output.removed_from(parts)):
            is_blank &= not part.turns
            if project := excluded_project(part.conversation):
                excluded.add(project)
                continue
            if self._project:
                for chat in filter(None, (part.conversation, part.conversation.parent)):
                    chat.prefix = document.prefix_of(self._project)
            yield part
        for project in sorted(excluded):
            document.skip(None, f"The project {project} is excluded.")
        document.report_skipped()
        if is_blank and document.is_passed_over:
            document.skip(None, "A better copy of its chat is read instead.")
        elif is_blank and not document.invalid_lines:
            document.skip(None, "It holds no messages.")

    def _restore(self, source: Source) -> None:
        self._writer.flush()
        file = None if source.is_packed else source.path
        with seekable(source) as stream, open_export(file or stream) as lines:
            try:
                if self._is_new:
                    _require_complete(lines)
                counts = restore_lines(self._store(), lines, self._run.prefix, self._run.dry_run)
            except (InvalidInputError, ConflictError) as error:
                self._run.on_error(source.name, lines.line, f"{error} None of it was imported.")
            else:
                self._run.counts.update(counts, files=1)

    def _report_unrecognised(self, document: Document, kind: str, is_named: bool) -> None:
        """Report a file that no reader recognises. Damaged JSON is an error, not a skip."""
        if kind == "json" and (is_named or document.source.suffix in detection.JSON_SUFFIXES):
            has_values = any(True for _ in document.first_entries(1, report=True))
            if document.invalid_lines:
                return
            if not has_values:  # For example, the export of an account without chats.
                self._run.counts["files"] += is_named
                document.skip(None, "It is an empty list.")
                return
        if is_named:
            document.error(None, f"{_WHY_NOT_READ[kind]} {_ADVICE}")
        else:
            document.skip(None, _WHY_NOT_READ[kind])


def _require_complete(export: ExportReader) -> None:
    """Check an export's header and last line, before a store is created for it."""
    kind = None
    for number, line in enumerate(export):
        if number == 0:
            read_header(line)
        kind = line.get("kind")
    if kind != "end":
        raise InvalidInputError("The export is cut off: no line of kind end ends it. Export again.")
