"""Store statistics, and the embedding, indexing and compaction behind optimize and reindex."""

from typing import Any

from harkback.core.embedding import Progress
from harkback.core.results import Stats
from harkback.core.state import Core
from harkback.storage import Scope, Space, Transaction
from harkback.storage.migrations import format_version
from harkback.storage.tables.records import count_kinds
from harkback.storage.tables.sessions import count_messages, count_sessions
from harkback.storage.tables.spaces import space_names
from harkback.storage.tables.vectors import (
    count_pending,
    count_vectors,
    read_embedder,
)


def stats(core: Core) -> Stats:
    with core.reading() as (tx, space):
        return Stats(
            space=core.space,
            chunks=space.chunks,
            vectors=count_vectors(tx, space),
            indexed_vectors=core.indexer.indexed_vectors(tx, space),
            **scoped_stats(tx, space, Scope(), count_pending(tx, space)),
        )


def scoped_stats(tx: Transaction, space: Space, scope: Scope, pending: int) -> dict[str, Any]:
    kinds, embedder = count_kinds(tx, space, scope), read_embedder(tx)
    return {
        "sessions": count_sessions(tx, space, scope),
        "messages": kinds.get("message", 0),
        "tokens": count_messages(tx, space, scope)[1],
        "memories": kinds.get("memory", 0),
        "files": kinds.get("file", 0),
        "records": sum(kinds.values()),
        "pending_vectors": pending,
        "embedder": embedder.name,
        "revision": embedder.revision,
        "dimensions": embedder.dimensions,
        "format": format_version(),
    }


def embed_every_space(core: Core, progress: Progress | None) -> None:
    with core.database.read() as tx:
        names = space_names(tx)
    core.embedding.embed_pending(names, progress)


def refresh_indexes(core: Core) -> None:
    core.indexer.optimize()
    core.database.compact()
