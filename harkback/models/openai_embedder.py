"""An embedder behind an OpenAI-compatible endpoint, such as Ollama's (the `openai` extra)."""

import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.errors import InvalidInputError, ModelError
from harkback.models.endpoint import KEY_VARIABLE, Endpoint
from harkback.models.remote import OPENAI, Server, TooSlowError
from harkback.models.spec import ModelSpec

# Fail fast for this long after a timeout, or a hung server would stall every write and recall.
PAUSE_SECONDS = 30.0


class OpenAIEmbedder:
    """An embedder that calls an OpenAI-compatible endpoint, on first use and not before.

    `api_key` defaults to $HARKBACK_EMBEDDER_API_KEY or, only for OpenAI's own host,
    $OPENAI_API_KEY. A store saves the embedder's name, never its key. `dimensions` asks for
    shortened vectors. The two prefixes are prepended to texts. `timeout` is in seconds, for each
    attempt.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str,
        api_key: str | None = None,
        dimensions: int | None = None,
        query_prefix: str | None = None,
        document_prefix: str | None = None,
        batch_size: int = 32,
        timeout: float = 30.0,
        max_retries: int = 2,
    ) -> None:
        self._endpoint = Endpoint(model, base_url, dimensions, query_prefix, document_prefix)
        _check_limits(batch_size, timeout, max_retries)
        self._batch_size = batch_size
        self._server = Server(
            OPENAI,
            self._endpoint.url,
            key=api_key,
            key_variable=KEY_VARIABLE,
            timeout=timeout,
            max_retries=max_retries,
        )
        query, document = ModelSpec(model).prompts({})
        if "nomic-embed-text" in model:  # Trained with these, which servers do not add.
            query, document = "search_query: ", "search_document: "
        self._query_prefix = query if query_prefix is None else query_prefix
        self._document_prefix = document if document_prefix is None else document_prefix
        self._dimensions: int | None = None
        self._paused_until = -math.inf

    @property
    def name(self) -> str:
        """The name that a store saves: `openai:MODEL@URL`, followed by any options."""
        return self._endpoint.name

    @property
    def dimensions(self) -> int:
        """The length of each vector. The first access sends a request to find out."""
        if self._dimensions is None:
            self._dimensions = len(self.embed_query("dimensions"))
        return self._dimensions

    def embed_documents(self, texts: list[str]) -> NDArray[np.float32]:
        """Return one vector for each text, sending `batch_size` texts in each request."""
        texts, size = [self._document_prefix + text for text in texts], self._batch_size
        batches = [self._embed(texts[start : start + size]) for start in range(0, len(texts), size)]
        return np.concatenate(batches) if batches else np.empty((0, self.dimensions), np.float32)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """Return the vector of a search query."""
        return self._embed([self._query_prefix + text]).ravel()

    def _embed(self, texts: list[str]) -> NDArray[np.float32]:
        url, wanted = self._endpoint.url, self._endpoint.dimensions
        response = self._request(texts)
        try:
            data = response.json()["data"]
            # Some servers leave out an index of 0, or all of them.
            data.sort(key=lambda entry: entry.get("index") or 0)
            vectors = np.array([entry["embedding"] for entry in data], np.float32)
        except (ValueError, LookupError, TypeError, AttributeError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise ModelError(
                f"{url} did not answer with one vector for each text. "
                "Check that it is an OpenAI-compatible URL: most end in /v1"
            )
        if wanted not in (None, vectors.shape[1]):
            raise ModelError(
                f"{url} gave {vectors.shape[1]} dimensions, not {wanted}. Leave `dimensions` out"
            )
        return vectors

    def _request(self, texts: list[str]) -> Any:
        if time.monotonic() < self._paused_until:
            raise self._server.too_slow()
        options: dict[str, Any] = {
            "model": self._endpoint.model,
            "input": texts,
            "encoding_format": "float",  # Not every server has the client's default, base64.
        }
        if self._endpoint.dimensions:
            options["dimensions"] = self._endpoint.dimensions
        try:
            return self._server.request(lambda c: c.embeddings.with_raw_response.create(**options))
        except TooSlowError:
            if len(texts) == 1:  # A batch may only have been too large.
                self._paused_until = time.monotonic() + PAUSE_SECONDS
            raise

    def __repr__(self) -> str:
        return f"<OpenAIEmbedder {self.name}>"


def _check_limits(batch_size: object, timeout: object, max_retries: object) -> None:
    for name, value, lowest in (("batch_size", batch_size, 1), ("max_retries", max_retries, 0)):
        if type(value) is not int or value < lowest:
            raise InvalidInputError(f"{name} must be a whole number from {lowest} up.")
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise InvalidInputError("timeout must be a number of seconds above 0.")
