"""Embed a query: at once for a Store, or on another thread for a hook with a deadline."""

import threading
import time
from concurrent.futures import Future

from harkback.core.embedding import Embedding, QueryVector
from harkback.errors import ModelError
from harkback.models.lazy import StillLoadingError
from harkback.models.loading import needs_torch
from harkback.retrieval.query.centres import Centres, compute_centres, saved_centres


class QueryEmbedder:
    """Embeds in the caller's thread, before the recall takes any lock."""

    def __init__(self, embedding: Embedding) -> None:
        self._embedding = embedding
        self._centres: tuple[int, Centres] | None = None

    def submit(self, query: str) -> Future[QueryVector]:
        future: Future[QueryVector] = Future()
        try:
            future.set_result(self._embedding.embed_query(query))
        except ModelError as error:
            future.set_exception(error)
        return future

    def wait(self, future: Future[QueryVector]) -> QueryVector:
        return future.result()

    def centres(self, generation: int) -> Centres:
        if self._centres is None or self._centres[0] != generation:
            self._centres = generation, compute_centres(self._embedding, generation)
        return self._centres[1]


class DeadlineEmbedder(QueryEmbedder):
    """Loads the model on another thread while candidates are read. It never downloads one."""

    def __init__(self, embedding: Embedding, deadline: float) -> None:
        """`deadline` is a time on the clock `time.monotonic`."""
        super().__init__(embedding)
        self._deadline = deadline
        self.failure: ModelError | None = None

    def submit(self, query: str) -> Future[QueryVector]:
        future: Future[QueryVector] = Future()
        # A daemon, since the process must be free to exit while a slow model is loading.
        threading.Thread(target=self._embed, args=(query, future), daemon=True).start()
        return future

    def wait(self, future: Future[QueryVector]) -> QueryVector:
        try:
            return future.result(max(self._deadline - time.monotonic(), 0))
        except TimeoutError:
            self.failure = StillLoadingError("The model did not load in time.")
        except ModelError as error:
            self.failure = error
        raise self.failure

    def _embed(self, query: str, future: Future[QueryVector]) -> None:
        try:
            if (spec := self._embedding.prepared_model()) and needs_torch(spec):
                name = self._embedding.stored().name
                raise ModelError(f"{name} needs PyTorch, which is too slow to start.")
            embedded = self._embedding.embed_query(query)
            self._centres = embedded.generation, saved_centres(self._embedding)
            future.set_result(embedded)
        except Exception as error:  # `wait` raises it in the caller's thread.
            future.set_exception(error)
