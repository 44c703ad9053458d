"""Bring other tools' histories into a store."""

import os
from collections.abc import Sequence
from typing import IO, Any

from harkback.core import state, validation
from harkback.core.results import Stats
from harkback.core.state import RedactingCore
from harkback.indexes.vector import feeder
from harkback.memory.store import Store, core_of
from harkback.memory.transfer.importing import embed_imported
from harkback.transcripts.report import ImportReport

Input = str | os.PathLike[str] | IO[Any]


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

    Call it again whenever a transcript has grown: only what is new is written. A bad file or
    line raises nothing, and is among the report's `errors`. `prefix` goes in front of each
    session's name. With `defer`, the vectors are left for `Store.optimize`.
    """
    # The readers are many, and most commands need none of them.
    from harkback.transcripts.importer import Importer

    core, defer = core_of(store), validation.flag(defer, "defer")
    redact = validation.flag(redact, "redact") or isinstance(core, RedactingCore)
    report = Importer(lambda: store, prefix=prefix, redact=redact, dry_run=dry_run).take(paths)
    if not (dry_run or defer):
        embed_imported(core)
        if is_index_behind(stats := store.stats()) and not stats.pending_vectors:
            store.optimize()
    return report


def is_index_behind(stats: Stats) -> bool:
    """Whether recall would be slow until the vector index is fed. A small store has none."""
    backlog = stats.vectors - stats.indexed_vectors
    return stats.chunks > state.MAX_CACHED_CHUNKS and backlog >= feeder.BACKLOG
