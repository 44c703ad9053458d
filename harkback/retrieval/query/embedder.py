"""Embed a query: at once for a Store, or on another thread for a hook with a deadline."""

from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.core.embedding import Embedding
from harkback.errors import ModelError
from harkback.models.lazy import result_by, started
from harkback.models.loading import needs_torch
from harkback.models.spec import DEFAULT_EMBEDDER
from harkback.retrieval.networks import default_centre
from harkback.retrieval.query.centre import centre_of
from harkback.retrieval.request import Request

# Runtimes and precisions move a model's centre by less than this, and other models by far more.
_SAME_CENTRE = 0.02


class Embedded(NamedTuple):
    vector: NDArray[np.float32]
    generation: int
    centre: NDArray[np.float32]

    def into(self, request: Request) -> Request:
        known = default_centre()
        # The default model is known by its centre, so that it may be a folder or an endpoint too.
        is_default = known.shape == self.centre.shape and bool(
            np.linalg.norm(known - self.centre) < _SAME_CENTRE
        )
        return replace(request, **self._asdict(), has_default_embedder=is_default)


class QueryEmbedder:
    """Embeds in the caller's thread, before the recall takes any lock."""

    def __init__(self, embedding: Embedding) -> None:
        self._embedding = embedding
        self._centre: tuple[int, NDArray[np.float32]] | None = None

    def submit(self, query: str) -> Future[Embedded]:
        future: Future[Embedded] = Future()
        try:
            future.set_result(self._embed(query))
        except ModelError as error:
            future.set_exception(error)
        return future

    def wait(self, future: Future[Embedded]) -> Embedded:
        return future.result()

    def _embed(self, query: str) -> Embedded:
        while True:
            vector, generation = self._embedding.embed_query(query)
            if (known := self._centre) is None or known[0] != generation:
                embedder, row = self._embedding.current()
                # The default's centre is shipped, since a short command has no time to compute it.
                is_default = row.loadable and row.name == DEFAULT_EMBEDDER
                centre = default_centre() if is_default else centre_of(embedder)
                known = self._centre = row.generation, centre
            if known[0] == generation:  # Otherwise the embedder has just been changed.
                return Embedded(vector, *known)


class DeadlineEmbedder(QueryEmbedder):
    """Loads the model on another thread while candidates are read. It never downloads one."""

    def __init__(self, embedding: Embedding, deadline: float) -> None:
        """`deadline` is a time on the clock `time.monotonic`."""
        super().__init__(embedding)
        self._deadline = deadline
        self.failure: ModelError | None = None

    def submit(self, query: str) -> Future[Embedded]:
        return started(lambda: self._embed_if_quick(query))

    def wait(self, future: Future[Embedded]) -> Embedded:
        try:
            return result_by(future, self._deadline)
        except ModelError as error:
            self.failure = error
            raise

    def _embed_if_quick(self, query: str) -> Embedded:
        if (spec := self._embedding.prepared_model()) and needs_torch(spec):
            name = self._embedding.stored().name
            raise ModelError(f"{name} needs PyTorch, which is too slow to start.")
        return self._embed(query)
