"""The public function that imports transcripts, and its report."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Any

from harkback.core import validation
from harkback.core.results import Imported, Result, Stats
from harkback.indexes import indexer
from harkback.memory.store import Store, checked_store

Input = str | os.PathLike[str] | IO[Any]


@dataclass(frozen=True, kw_only=True)
class Remark(Result):
    """A message about a file or one of its lines. An archive's member is `archive.zip/member`."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.message}"


def collect_into(remarks: list[Remark]) -> Callable[[str, int | None, str], None]:
    return lambda file, line, message: remarks.append(Remark(file=file, line=line, message=message))


@dataclass(frozen=True, kw_only=True)
class ImportReport(Imported):
    """What `import_transcripts` did, and what it could not do."""

    rewound: int
    """How many stored records became history because their conversation was rewound or edited."""
    redacted: int
    """How many secrets were taken out of what was added or updated."""
    files: int
    """How many files were read in a known format."""
    sessions: list[str]
    """The names of the sessions that a transcript added to or updated."""
    errors: list[Remark]
    """What should have been imported and was not."""
    skipped: list[Remark]
    """What was skipped by design, such as a picture in an archive or a half-written line."""


def import_transcripts(
    store: Store,
    paths: Input | Sequence[Input],
    *,
    prefix: str | None = None,
    redact: bool = True,
    dry_run: bool = False,
    defer: bool = False,
) -> ImportReport:
    """Import files, folders, ZIPs or open files, in any format that `harkback import` reads.

    Call it again whenever a transcript has grown: only new turns are written. A bad file or line
    does not raise, and is listed in the report's `errors`. `prefix` goes in front of each
    session's name. With `defer`, the vectors are left for `Store.optimize`.
    """
    # Imported lazily, since most commands need none of the readers.
    from harkback.memory import importing
    from harkback.transcripts.importer import Importer

    store, defer = checked_store(store), validation.flag(defer, "defer")
    report = Importer(lambda: store, prefix=prefix, redact=redact, dry_run=dry_run).run(paths)
    if not (dry_run or defer):
        importing.embed(store)
        if is_index_behind(stats := store.stats()) and not stats.pending_vectors:
            store.optimize()
    return report


def is_index_behind(stats: Stats) -> bool:
    """Return whether a large store has enough unindexed vectors to slow recall down."""
    if stats.chunks is None:  # A server shows a token with a prefix no such counts.
        return False
    backlog = stats.vectors - stats.indexed_vectors
    return stats.chunks > indexer.MAX_CACHED_CHUNKS and backlog >= indexer.BACKLOG
