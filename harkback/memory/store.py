"""The Store: the one way in for programs and for every front end."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, Unpack

from harkback.errors import NotFoundError
from harkback.memory import checks, upkeep
from harkback.memory.checks import Moment
from harkback.memory.core import Core
from harkback.memory.drafts import memory_row
from harkback.memory.embedder_choice import EmbedderArgument, EmbedderChoice
from harkback.memory.embedding import Embedding, Progress
from harkback.memory.hits import Hits
from harkback.memory.location import store_folder
from harkback.memory.recalling import Recaller, reranker_choice
from harkback.memory.requests import RecallOptions, recall_request
from harkback.memory.results import Record, Stats, to_record
from harkback.memory.session import Session
from harkback.models.protocols import Reranker
from harkback.models.spec import DEFAULT_EMBEDDER
from harkback.storage.database import Transaction
from harkback.storage.folder import open_database
from harkback.storage.records import select_records
from harkback.storage.selection import Scope, Sql, all_of
from harkback.storage.vectors import write_embedder


class Store:
    """Memory in a folder. Threads may share one Store, and processes one folder."""

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        space: str = "default",
        embedder: EmbedderArgument | None = None,
        reranker: Reranker | str | os.PathLike[str] | None = None,
        index: Literal["auto", "lancedb"] = "auto",
        create: bool = True,
    ) -> None:
        """Open the store at `location`, creating it unless `create` is false.

        `space` is the tenant: nothing crosses it. `embedder` and `reranker` are model names or
        objects; the default embedder is the one that the store remembers. `index="lancedb"`
        searches the on-disk indexes at any size, where `"auto"` holds small scopes in memory.
        """
        folder, space = store_folder(location), checks.label(space, "space")
        self._always_large = checks.choice(index, "index", ("auto", "lancedb")) == "lancedb"
        given = None if embedder is None else EmbedderChoice(embedder)
        reranking = reranker_choice(reranker)

        def initialise(tx: Transaction) -> None:
            write_embedder(tx, (given or EmbedderChoice(DEFAULT_EMBEDDER)).identity)

        database = open_database(folder, initialise if create else None)
        try:
            self._core = Core(database, space, Embedding(database, given))
        except BaseException:
            database.close()
            raise
        self._recaller = Recaller(self._core, reranking, always_large=self._always_large)

    @property
    def location(self) -> Path:
        return self._core.database.path.parent

    @property
    def space(self) -> str:
        return self._core.space

    def session(self, name: str) -> Session:
        """A handle on the session with this `/`-separated name, such as `alice/trip`."""
        return Session(self._core, name)

    def remember(
        self,
        text: str,
        *,
        session: str = "default",
        type: str = "note",
        author: str | None = None,
        at: Moment | None = None,
        tags: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        defer: bool = False,
    ) -> Record:
        """Keep a memory. `type` is fact, preference, note, task or a name of your own."""
        fields = {"text": text, "author": author, "at": at, "tags": tags, "metadata": metadata}
        row = memory_row(session, type, fields)
        self._core.append([row], defer=defer)
        return to_record(row)

    def get(self, id: str) -> Record:
        """The record with this id. Raises NotFoundError if this space has none."""
        with self._core.reading() as (tx, space):
            has_id = Sql("r.id = ?", (checks.label(id, "id"),))
            rows = select_records(tx, all_of(has_id, Scope().visible(space)))
        if not rows:
            raise NotFoundError(
                f"There is no record {checks.shown(id)} in this space. Check the id."
            )
        return to_record(rows[0])

    def recall(
        self,
        query: str,
        *,
        k: int = 10,
        rerank: bool = False,
        explain: bool = False,
        **options: Unpack[RecallOptions],
    ) -> Hits:
        """The `k` records that best answer `query`, best first.

        Scope and filters apply before ranking: `prefix`, `session`, `kind`, `role`, `author`,
        `type`, `tags`, `since`, `until`, `metadata` and `as_of`. `mode` is hybrid, keyword or
        vector. `now` anchors phrases such as "last week". Read `notes` on the result: it says
        when the answer may be partial.
        """
        request = recall_request(query, k, options)
        return self._recaller.recall(request, rerank=rerank, explain=explain)

    def stats(self) -> Stats:
        return upkeep.stats(self._core)

    def optimize(self, *, progress: Progress | None = None) -> Stats:
        """Embed what is pending in this space, bring its indexes up to date, and compact."""
        self._core.embedding.embed_pending([self.space], progress)
        upkeep.refresh_indexes(self._core, self._recaller.retriever.feeder, self._always_large)
        return self.stats()

    def reindex(
        self, embedder: EmbedderArgument | None = None, *, progress: Progress | None = None
    ) -> Stats:
        """Change the embedder of the whole store, and embed every space again.

        If it is interrupted, call it again, with the same embedder or none, and it resumes.
        Meanwhile, records without a vector are found by keyword.
        """
        if embedder is not None:
            self._core.embedding.switch_to(EmbedderChoice(embedder))
        upkeep.embed_every_space(self._core, progress)
        return self.optimize()

    def close(self) -> None:
        self._recaller.retriever.close()
        self._core.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store({str(self.location)!r}, space={self.space!r})"
