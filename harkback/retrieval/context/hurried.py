"""Recall for a new process with a deadline, which can afford no cache and no download."""

import hashlib
import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np
from numpy.typing import NDArray

from harkback.core.embedding import SMALL_TALK, Centres
from harkback.core.state import Core
from harkback.errors import ModelError
from harkback.models.cache import models_folder
from harkback.models.lazy import StillLoadingError
from harkback.models.loading import needs_torch, require_prepared
from harkback.models.spec import ModelSpec
from harkback.retrieval.candidates.deadline import NarrowedRequest, Shortlist
from harkback.retrieval.pipeline import Recaller, answer_from, reranker_choice
from harkback.retrieval.request import Request
from harkback.retrieval.results import LoadOptions, SearchResult
from harkback.storage.selection import Sql
from harkback.storage.tables.vectors import EmbedderRow, read_embedder

_Embedded = tuple[NDArray[np.float32], int]


class HurriedRecaller(Recaller):
    def __init__(self, core: Core, only: Sql, until: float) -> None:
        """At `until`, by `time.monotonic`, it ranks what it has, with the model or without."""
        super().__init__(core, reranker_choice(None), always_large=False)
        self._core, self._only, self._until = core, only, until
        self._centres: Centres | None = None
        self.model_failure: ModelError | None = None

    def centres(self, generation: int) -> Centres:
        assert self._centres is not None, "they come with the query's vector"
        return self._centres

    def _first_stage(self, request: Request, needs: LoadOptions) -> SearchResult:
        given = {field.name: getattr(request, field.name) for field in fields(Request)}
        request = NarrowedRequest(**given, only=self._only)
        with self._core.reading() as (tx, space):
            embedder = read_embedder(tx)
            embedded = None if request.mode == "keyword" else self._started(embedder, request.query)
            shortlist = Shortlist(tx, space, request, self._until)
            notes = _notes(shortlist)
            try:
                if embedded:
                    vector = self._vector(embedded, embedder)
                    request = replace(request, vector=vector, generation=embedder.generation)
            except ModelError as error:
                request, self.model_failure = replace(request, mode="keyword"), error
                notes.insert(0, f"Recall used keywords only. {error}")
            answer = answer_from(tx, space, shortlist.gather(request), request, needs)
        answer.notes[:0] = notes
        return answer

    def _started(self, stored: EmbedderRow, query: str) -> Future[_Embedded]:
        embedded = Future[_Embedded]()
        # A daemon, since the process must be free to end while a slow model is loading.
        threading.Thread(target=self._embed, args=(stored, query, embedded), daemon=True).start()
        return embedded

    def _vector(self, embedded: Future[_Embedded], stored: EmbedderRow) -> NDArray[np.float32]:
        try:
            vector, generation = embedded.result(max(self._until - time.monotonic(), 0))
        except TimeoutError:
            raise StillLoadingError("The model did not load in time.") from None
        if generation != stored.generation:
            raise ModelError("Another process changed the embedder meanwhile.")
        return vector

    def _embed(self, stored: EmbedderRow, query: str, embedded: Future[_Embedded]) -> None:
        try:
            if (spec := prepared_model(stored)) and needs_torch(spec):
                raise ModelError(f"{stored.name} needs PyTorch, which is too slow to start.")
            vector_and_generation = self.embedding.embed_query(query)
            self._centres = kept_centres(self._core, stored)
            embedded.set_result(vector_and_generation)
        except Exception as error:  # It is raised in the thread that waits.
            embedded.set_exception(error)


def stored_embedder(core: Core) -> EmbedderRow:
    with core.database.read() as tx:
        return read_embedder(tx)


def prepared_model(stored: EmbedderRow) -> ModelSpec | None:
    """None if no name can load it. Raises ModelError if it would have to be fetched first."""
    if not stored.loadable or (os.path.isabs(stored.name) and not os.path.isdir(stored.name)):
        return None
    spec = ModelSpec.parse(stored.name)
    spec = spec if spec.is_folder else replace(spec, revision=stored.revision)
    require_prepared(spec)
    return spec


def kept_centres(core: Core, stored: EmbedderRow) -> Centres:
    """They take longer to work out than the model takes to load, so they are kept beside it."""
    if not (stored.loadable and stored.dimensions and stored.revision):
        return core.embedding.centres(stored.generation)
    digest = hashlib.sha256(repr((str(stored), SMALL_TALK)).encode()).hexdigest()[:32]
    path = models_folder() / "centres" / digest
    with suppress(OSError, ValueError):
        return Centres(*np.frombuffer(path.read_bytes(), "<f4").reshape(2, stored.dimensions))
    centres = core.embedding.centres(stored.generation)
    with suppress(OSError):  # The models' folder may be shared, and read-only.
        path.parent.mkdir(exist_ok=True)
        staging = path.with_suffix(f".{os.getpid()}")
        staging.write_bytes(np.array(centres, "<f4").tobytes())
        staging.replace(path)
    return centres


def _notes(shortlist: Shortlist) -> list[str]:
    if shortlist.is_whole:
        return []
    notes = ["To be in time, recall looked only at matches by keyword and the newest memories."]
    return [*notes, "It stopped searching early."] if shortlist.is_cut_short else notes
