"""An embedder behind an OpenAI-compatible endpoint, such as Ollama's."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.errors import InvalidInputError, ModelError
from harkback.models.checked import UnavailableError, normalise
from harkback.models.clients import PlainClient
from harkback.models.endpoint import KEY_VARIABLE, Endpoint
from harkback.models.pauses import Patience, Pause, current_patience
from harkback.models.remote import (
    OPENAI,
    BrokeError,
    Limits,
    RefusedError,
    Server,
    TooLongError,
    TooSlowError,
)
from harkback.models.spec import ModelSpec


class _Input(NamedTuple):
    prefix: str
    text: str


# If the server fails on this too, no input is to blame.
_SAMPLE = _Input("", "A sample")
_SHARE_FOR_THE_SAMPLE = 0.1  # Of the timeout.
_ALWAYS_FITS = 32  # In characters.


class OpenAIEmbedder:
    """An embedder that calls an OpenAI-compatible endpoint, on first use and not before.

    `api_key` defaults to $HARKBACK_EMBEDDER_API_KEY or, only for OpenAI's own host,
    $OPENAI_API_KEY. A store saves the embedder's name, never its key. `dimensions` asks for
    shortened vectors. The two prefixes are prepended to texts. `timeout` is in seconds, for each
    attempt. `max_retries` is for a server that is busy or fails, and not for one that times out.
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
        self._limits = Limits(timeout, max_retries, Patience().retry_seconds)
        self._server = Server(OPENAI, self._endpoint.url, KEY_VARIABLE, api_key)
        self._client = PlainClient(self._server)
        self._pause = Pause(self._endpoint.url, model, self._server.key)
        query, document = ModelSpec(model).prompts({})
        if "nomic-embed-text" in model:  # Trained with these, which servers do not add.
            query, document = "search_query: ", "search_document: "
        self._query_prefix = query if query_prefix is None else query_prefix
        self._document_prefix = document if document_prefix is None else document_prefix
        self._dimensions: int | None = None

    @property
    def name(self) -> str:
        """The name that a store saves: `openai:MODEL@URL`, followed by any options."""
        return self._endpoint.name

    @property
    def dimensions(self) -> int:
        """The length of each vector. If none has come yet, it sends a request to find out."""
        if self._dimensions is None:
            self._dimensions = self._request([_SAMPLE], self._limits).shape[1]
        return self._dimensions

    def embed_documents(self, texts: list[str]) -> NDArray[np.float32]:
        """Return one vector for each text, sending `batch_size` texts in each request."""
        return self._embed([_Input(self._document_prefix, text) for text in texts])

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """Return the vector of a search query."""
        return self._embed([_Input(self._query_prefix, text)]).ravel()

    def _embed(self, inputs: list[_Input]) -> NDArray[np.float32]:
        if not inputs:
            return np.empty((0, self.dimensions), np.float32)
        patience, size = current_patience(), self._batch_size
        if patience.heeds_pause:
            self._pause.check()
        timeout = min(self._limits.timeout, patience.timeout)
        limits = Limits(timeout, self._limits.max_retries, patience.retry_seconds)
        try:
            batches = (inputs[start : start + size] for start in range(0, len(inputs), size))
            return np.concatenate([self._batch(batch, limits) for batch in batches])
        except UnavailableError as error:
            self._pause.begin(error)
            raise

    def _batch(self, inputs: list[_Input], limits: Limits) -> NDArray[np.float32]:
        try:
            return self._in_parts_if_refused(inputs, limits)
        except BrokeError as error:
            if self._is_well(limits):
                raise
            raise UnavailableError(str(error), error.unquoted, error.retry_after) from None
        except TooSlowError:
            if len(inputs) == 1 or not self._is_well(limits):
                raise
        # The server is only slow, and the batch too large for it.
        return np.concatenate([self._batch([each], limits) for each in inputs])

    def _in_parts_if_refused(self, inputs: list[_Input], limits: Limits) -> NDArray[np.float32]:
        """Halve a batch, and then a text, until it fits. Only the server can count its tokens."""
        prefix, text = inputs[0]
        try:
            return self._request(inputs, limits)
        except RefusedError as refusal:
            if len(inputs) == 1 and len(text) <= _ALWAYS_FITS:
                raise
            # Limits are worded in many ways, so any refusal may be one, if the server takes others.
            if not (isinstance(refusal, TooLongError) or self._dimensions or self._is_well(limits)):
                raise
        if middle := len(inputs) // 2:
            halves = inputs[:middle], inputs[middle:]
            return np.concatenate([self._in_parts_if_refused(half, limits) for half in halves])
        middle = len(text) // 2
        parts = [_Input(prefix, text[:middle]), _Input(prefix, text[middle:])]
        return normalise(normalise(self._in_parts_if_refused(parts, limits)).sum(0, keepdims=True))

    def _is_well(self, limits: Limits) -> bool:
        try:
            self._request([_SAMPLE], Limits(limits.timeout * _SHARE_FOR_THE_SAMPLE, 0, 0))
        except ModelError:
            return False
        return True

    def _request(self, inputs: list[_Input], limits: Limits) -> NDArray[np.float32]:
        body: dict[str, object] = {
            "model": self._endpoint.model,
            "input": [prefix + text for prefix, text in inputs],
            "encoding_format": "float",
        }
        if self._endpoint.dimensions:
            body["dimensions"] = self._endpoint.dimensions
        send = partial(self._client.post, "/embeddings", body)
        # Others are told before a wait, which a hook may not live to see the end of.
        response = self._server.request(send, limits, before_waiting=self._pause.begin)
        self._pause.end()
        vectors = _vectors_in(response, len(inputs), self._endpoint)
        self._dimensions = self._dimensions or vectors.shape[1]
        return vectors

    def __repr__(self) -> str:
        return f"<OpenAIEmbedder {self.name}>"


def embed_query_and_documents(
    embedder: OpenAIEmbedder, query: str, texts: Sequence[str]
) -> NDArray[np.float32]:
    """Return the query's vector and then each text's, for the price of one request."""
    documents = (_Input(embedder._document_prefix, text) for text in texts)
    return embedder._embed([_Input(embedder._query_prefix, query), *documents])


def _vectors_in(response: Any, count: int, endpoint: Endpoint) -> NDArray[np.float32]:
    url, wanted = endpoint.url, endpoint.dimensions
    try:
        data = response.json()["data"]
        # Some servers leave out an index of 0, or all of them.
        data.sort(key=lambda entry: entry.get("index") or 0)
        vectors = np.array([entry["embedding"] for entry in data], np.float32)
    except (ValueError, LookupError, TypeError, AttributeError):
        vectors = np.empty(0, np.float32)
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise ModelError(
            f"{url} did not answer with one vector for each text. "
            "Check that it is an OpenAI-compatible URL: most end in /v1"
        )
    if wanted not in (None, vectors.shape[1]):
        raise ModelError(
            f"{url} gave {vectors.shape[1]} dimensions, not {wanted}. Leave `dimensions` out"
        )
    return vectors


def _check_limits(batch_size: object, timeout: object, max_retries: object) -> None:
    for name, value, lowest in (("batch_size", batch_size, 1), ("max_retries", max_retries, 0)):
        if type(value) is not int or value < lowest:
            raise InvalidInputError(f"{name} must be a whole number from {lowest} up.")
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise InvalidInputError("timeout must be a number of seconds above 0.")
