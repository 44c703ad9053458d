"""An embedder behind an OpenAI-compatible endpoint, such as Ollama's."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.errors import InvalidInputError, ModelError
from harkback.models.checked import ServerError, UnavailableError, normalise
from harkback.models.clients import PlainClient
from harkback.models.endpoint import KEY_VARIABLE, Endpoint
from harkback.models.pauses import Patience, Pause, current_patience
from harkback.models.remote import OPENAI, BrokeError, Limits, RefusedError, Server, TooSlowError
from harkback.models.spec import ModelSpec


class _Input(NamedTuple):
    prefix: str
    text: str


# If the server fails on this too, no input is to blame.
_SAMPLE = _Input("", "A sample")
_SHARE_FOR_THE_SAMPLE = 0.1  # Of the timeout, for a caller that has already waited out one.
_SECONDS_WITHOUT_BATCHES = 3600.0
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
        identity = self._endpoint.url, model, self._server.key
        self._pause = Pause(*identity)
        self._no_prompts = Pause(*identity, "prompts")
        self._no_batches = Pause(*identity, "batches", longest=_SECONDS_WITHOUT_BATCHES)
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

    def _batch(
        self, inputs: list[_Input], limits: Limits, *, is_part: bool = False
    ) -> NDArray[np.float32]:
        """Embed in parts what a working server fails on. Only the server knows its limits."""
        (prefix, text), middle = inputs[0], len(inputs) // 2
        is_divisible = middle or len(text) > _ALWAYS_FITS
        if middle and self._no_batches.current():
            return np.concatenate([self._batch([each], limits) for each in inputs])
        try:
            return self._request(inputs, limits)
        except RefusedError as error:
            if not is_divisible:
                raise
            if not is_part:
                self._require_well(error, limits)
        except BrokeError as error:
            self._require_well(error, limits)
            if not is_divisible:
                raise
            limits = limits._replace(max_retries=0)  # It was no passing failure.
        except TooSlowError as error:
            if middle:  # Even if the sample fails, as it may only be queued behind this batch.
                self._no_batches.begin(error, _SECONDS_WITHOUT_BATCHES)
            elif not current_patience().is_for_backlog:
                raise
            self._require_well(error, limits)
            if not is_divisible:
                raise ServerError(str(error)) from None
        if middle:
            halves = inputs[:middle], inputs[middle:]
            return np.concatenate([self._batch(half, limits, is_part=True) for half in halves])
        parts = [_Input(prefix, text[: len(text) // 2]), _Input(prefix, text[len(text) // 2 :])]
        return normalise(normalise(self._batch(parts, limits, is_part=True)).sum(0, keepdims=True))

    def _require_well(self, error: ServerError, limits: Limits) -> None:
        """After `error`, raise unless the server answers the sample."""
        if current_patience().is_for_backlog:
            limits = limits._replace(max_retries=self._limits.max_retries)
        else:
            share = _SHARE_FOR_THE_SAMPLE if isinstance(error, TooSlowError) else 1
            limits = Limits(limits.timeout * share, 0, 0)
        try:
            self._request([_SAMPLE], limits)
        except ModelError as failure:
            if isinstance(error, RefusedError):
                raise failure from None
            retry_after = failure.retry_after if isinstance(failure, ServerError) else 0
            raise UnavailableError(str(error), error.unquoted, retry_after) from None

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
        self._no_prompts.end()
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


def texts_per_request(embedder: OpenAIEmbedder) -> int:
    return 1 if embedder._no_batches.current() else embedder._batch_size


def pause_prompts(embedder: OpenAIEmbedder) -> None:
    """Spare later prompt hooks the wait that this one gives up. Writes have time, and go on."""
    if embedder._client.has_sent:  # Or it is this process that was slow.
        late = f"{embedder._server.url} did not answer an earlier prompt within its --patience"
        embedder._no_prompts.begin(TooSlowError(late))


def require_open_to_prompts(embedder: OpenAIEmbedder) -> None:
    embedder._no_prompts.check()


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
