"""Give chunks their vectors, outside any transaction, so that a failing model loses nothing."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from harkback.errors import HarkbackError, ModelError
from harkback.indexes.passages import passage
from harkback.memory.embedder_choice import EmbedderChoice
from harkback.models import checked
from harkback.models.protocols import Embedder
from harkback.retrieval.relevance import SMALL_TALK, Centres
from harkback.storage import vectors
from harkback.storage.chunks import load_chunks
from harkback.storage.database import Database
from harkback.storage.records import load_versions
from harkback.storage.selection import all_of
from harkback.storage.spaces import changing, read_space
from harkback.storage.vectors import EmbedderRow

Progress = Callable[[int, int], object]
"""Called with how many vectors are done, and how many there are to do in all."""

_BATCH = 64
# A query's gist is at its start, and the model's time grows with its length.
_QUERY_CHARACTERS = 2000

_log = logging.getLogger("harkback")


class Embedding:
    def __init__(self, database: Database, given: EmbedderChoice | None) -> None:
        self._database = database
        self._given = given
        self._remembered: tuple[int, EmbedderChoice] | None = None
        self._lock = threading.Lock()
        self._centres: tuple[int, Centres] | None = None
        self._last_warning = ""
        if given:
            stored = self._stored()
            given.pin(stored)
            given.require(stored)

    def embed_query(self, query: str) -> tuple[NDArray[np.float32], int]:
        """The vector, and the generation of the store's embedder that it is good for."""
        embedder, row = self._current()
        return checked.embed_query(embedder, query[:_QUERY_CHARACTERS]), row.generation

    def centres(self, generation: int) -> Centres:
        """Worked out once for each embedder."""
        if self._centres is None or self._centres[0] != generation:
            embedder, row = self._current()
            if row.generation != generation:
                raise ModelError(f"Another process changed the embedder to {row}.")
            queries = np.array([checked.embed_query(embedder, text) for text in SMALL_TALK])
            documents = checked.embed_documents(embedder, SMALL_TALK)
            self._centres = generation, Centres(queries.mean(axis=0), documents.mean(axis=0))
        return self._centres[1]

    def embed_written(self, space: str, chunks: Sequence[int]) -> None:
        """The write is acknowledged already, so a failure here only leaves vectors pending."""
        try:
            for start in range(0, len(chunks), _BATCH):
                self._embed(space, chunks[start : start + _BATCH])
        except HarkbackError as error:
            if str(error) != self._last_warning:
                self._last_warning = str(error)
                _log.warning(
                    "Saved, and findable by keyword; `harkback optimize` adds the vectors. %s",
                    error,
                )

    def embed_pending(self, spaces: Sequence[str], progress: Progress | None) -> None:
        """Newest first. Each batch commits, so a stopped run resumes where it was."""
        with self._database.read() as tx:
            backlog = {name: vectors.count_pending(tx, read_space(tx, name)) for name in spaces}
        done, total = 0, sum(backlog.values())
        if total:
            self._current(retry_now=True)
        for name, remaining in backlog.items():
            # Bounded by the backlog, or a steady writer would keep this going for ever.
            while remaining > 0:
                with self._database.read() as tx:
                    chunks = vectors.newest_pending(
                        tx, read_space(tx, name), min(_BATCH, remaining)
                    )
                self._embed(name, chunks)
                step = len(chunks) or remaining
                done, remaining = done + step, remaining - step
                if progress:
                    progress(done, total)

    def switch_to(self, choice: EmbedderChoice) -> None:
        """Make `choice` the store's embedder. If it is so already, the vectors made are kept."""
        choice.pin(self._stored())
        # Prove that the new model works before giving up the vectors of the old one.
        checked.embed_query(choice.load(), "probe")
        with self._database.write() as tx:
            stored = vectors.read_embedder(tx)
            if not choice.fits(stored):
                vectors.discard_all_vectors(tx)
                vectors.write_embedder(
                    tx, replace(choice.identity, generation=stored.generation + 1)
                )
        self._given = choice

    def _embed(self, space_name: str, keys: Sequence[int]) -> None:
        embedder, used = self._current()
        with self._database.read() as tx:
            chunks = load_chunks(tx, keys)
            records = load_versions(tx, {chunk.version for chunk in chunks}, all_of())
        if not chunks:
            return
        texts = [
            passage(record.text[chunk.start : chunk.stop], record.author, record.title)
            for chunk in chunks
            for record in [records[chunk.version]]
        ]
        embedded = checked.embed_documents(embedder, texts)
        with changing(self._database, space_name) as (tx, space):
            stored = vectors.read_embedder(tx)
            if stored.dimensions is None and stored.generation == used.generation:
                vectors.write_embedder(tx, stored := used)
            if stored != used:
                raise ModelError(f"Another process changed the embedder to {stored}. Try again.")
            vectors.save_vectors(tx, space, [chunk.chunk for chunk in chunks], embedded)

    def _current(self, *, retry_now: bool = False) -> tuple[Embedder, EmbedderRow]:
        """The loaded embedder, and the store's row for it with the unknowns filled in."""
        stored = self._stored()
        choice = self._given or self._follow(stored)
        embedder = choice.load(retry_now=retry_now)
        choice.require(stored)
        if stored.dimensions is None:
            stored = replace(
                choice.identity, loadable=stored.loadable, generation=stored.generation
            )
        return embedder, stored

    def _follow(self, stored: EmbedderRow) -> EmbedderChoice:
        with self._lock:
            if self._remembered is None or self._remembered[0] != stored.generation:
                self._remembered = stored.generation, EmbedderChoice.remembered(stored)
            return self._remembered[1]

    def _stored(self) -> EmbedderRow:
        with self._database.read() as tx:
            return vectors.read_embedder(tx)
