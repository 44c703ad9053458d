"""Embed a query: at once for a Store, or on another thread for a hook with a deadline."""

from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.core.embedding import Embedding
from harkback.errors import ModelError
from harkback.models.lazy import StillLoadingError, result_by, started
from harkback.models.loading import needs_torch
from harkback.models.openai_embedder import OpenAIEmbedder, pause_prompts, require_open_to_prompts
from harkback.models.spec import is_default_embedder
from harkback.retrieval.networks import default_centre
from harkback.retrieval.query.centre import SMALL_TALK, is_centre_missing, stores_centre
from harkback.retrieval.request import Request


class Embedded(NamedTuple):
    """The fields of a `Request` that come from the embedder."""

    vector: NDArray[np.float32]
    generation: int
    has_default_embedder: bool
    centre: NDArray[np.float32] | None


class QueryEmbedder:
    """Embeds in the caller's thread, before the recall takes any lock."""

    def __init__(self, embedding: Embedding) -> None:
        self._embedding = embedding
        self._known: Embedded | None = None

    def submit(self, request: Request) -> Future[Embedded]:
        future: Future[Embedded] = Future()
        try:
            future.set_result(self._embed(request))
        except ModelError as error:
            future.set_exception(error)
        return future

    def wait(self, future: Future[Embedded]) -> Embedded:
        return future.result()

    def _embed(self, request: Request) -> Embedded:
        samples = SMALL_TALK if request.is_for_context and self._lacks_centre() else ()
        vector, generation, sampled = self._embedding.embed_query(request.query, samples)
        if (known := self._known) is None or known.generation != generation:
            name = self._embedding.stored().name
            is_default = is_default_embedder(name) and vector.shape == default_centre().shape
            known = Embedded(
                vector, generation, is_default, default_centre() if is_default else None
            )
        if known.centre is None and request.is_for_context:
            with suppress(ModelError):  # `build_context` notes that it is missing.
                known = known._replace(centre=stores_centre(self._embedding, sampled))
        self._known = known
        # Otherwise a recall's confidences would depend on whether a context came before it.
        is_wanted = known.has_default_embedder or request.is_for_context
        return known._replace(vector=vector, centre=known.centre if is_wanted else None)

    def _lacks_centre(self) -> bool:
        is_known = self._known is not None and self._known.centre is not None
        return not is_known and is_centre_missing(self._embedding)


class DeadlineEmbedder(QueryEmbedder):
    """Loads the model on another thread while candidates are read. It never downloads one."""

    def __init__(self, embedding: Embedding, deadline: float) -> None:
        """`deadline` is a time on the clock `time.monotonic`."""
        super().__init__(embedding)
        self._deadline = deadline
        self._endpoint: OpenAIEmbedder | None = None
        self.failure: ModelError | None = None

    def submit(self, request: Request) -> Future[Embedded]:
        return started(lambda: self._embed_if_quick(request))

    def wait(self, future: Future[Embedded]) -> Embedded:
        try:
            return result_by(future, self._deadline)
        except ModelError as error:
            if self._endpoint and isinstance(error, StillLoadingError):
                pause_prompts(self._endpoint)
            self.failure = error
            raise

    def _embed_if_quick(self, request: Request) -> Embedded:
        if (spec := self._embedding.prepared_model()) and needs_torch(spec):
            name = self._embedding.stored().name
            raise ModelError(f"{name} needs PyTorch, which is too slow to start.")
        if type(model := self._embedding.current()[0]) is OpenAIEmbedder:
            self._endpoint = model
            require_open_to_prompts(model)
        return self._embed(request)
