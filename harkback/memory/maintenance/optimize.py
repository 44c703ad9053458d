"""Store statistics, and the embedding, indexing and compaction behind optimize and reindex."""

from harkback.core import state
from harkback.core.embedding import Progress
from harkback.core.results import Stats
from harkback.core.state import Core
from harkback.indexes.keyword.index import keyword_index
from harkback.storage.migrations import format_version
from harkback.storage.selection import Scope
from harkback.storage.tables.index_state import read_index_state
from harkback.storage.tables.records import count_by_kind
from harkback.storage.tables.sessions import count_messages, count_sessions
from harkback.storage.tables.spaces import space_names
from harkback.storage.tables.vectors import count_pending, count_vectors, read_embedder


def stats(core: Core) -> Stats:
    with core.reading() as (tx, space):
        kinds, embedder = count_by_kind(tx, space), read_embedder(tx)
        return Stats(
            space=core.space,
            sessions=count_sessions(tx, space, Scope()),
            messages=kinds.get("message", 0),
            tokens=count_messages(tx, space, Scope())[1],
            memories=kinds.get("memory", 0),
            files=kinds.get("file", 0),
            records=sum(kinds.values()),
            chunks=space.chunks,
            vectors=count_vectors(tx, space),
            pending_vectors=count_pending(tx, space),
            indexed_vectors=read_index_state(tx, space).size,
            embedder=embedder.name,
            revision=embedder.revision,
            dimensions=embedder.dimensions,
            format=format_version(),
        )


def embed_every_space(core: Core, progress: Progress | None) -> None:
    with core.database.read() as tx:
        names = space_names(tx)
    core.embedding.embed_pending(names, progress)


def refresh_indexes(core: Core, always_large: bool) -> None:
    with core.reading() as (tx, space):
        has_table = read_index_state(tx, space).size > 0
    # A space that fits the cache needs no vector table, which saves importing LanceDB.
    if space.chunks and (always_large or has_table or space.chunks > state.MAX_CACHED_CHUNKS):
        core.feeder.feed(verify=True)
    with core.database.write(space=core.space) as tx:
        keyword_index(tx).merge_segments(tx)
    core.database.compact()
