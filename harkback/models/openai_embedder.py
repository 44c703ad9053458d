"""An embedder behind an OpenAI-compatible endpoint, such as Ollama's (the `openai` extra)."""

import math
import os
import threading
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.errors import InvalidInputError, ModelError
from harkback.models.checked import QuotingError
from harkback.models.endpoint import KEY_VARIABLE, Endpoint
from harkback.models.spec import ModelSpec

# Fail fast for this long after a timeout, or a hung server would stall every write and recall.
PAUSE_SECONDS = 30.0

_OPENAI = "https://api.openai.com/v1"
_QUOTED_CHARACTERS = 300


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
        self._batch_size, self._timeout, self._max_retries = batch_size, timeout, max_retries
        self._key = _checked_key(_key_for(self._endpoint) if api_key is None else api_key)
        query, document = ModelSpec(model).prompts({})
        if "nomic-embed-text" in model:  # Trained with these, which servers do not add.
            query, document = "search_query: ", "search_document: "
        self._query_prefix = query if query_prefix is None else query_prefix
        self._document_prefix = document if document_prefix is None else document_prefix
        self._dimensions: int | None = None
        self._client: Any = None
        self._lock = threading.Lock()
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
        try:
            import openai
        except ImportError as error:
            raise ModelError(
                "It needs OpenAI's client. Install Harkback's `openai` extra"
            ) from error
        url = self._endpoint.url
        too_slow = f"{url} did not answer within {self._timeout:g} seconds. Check the server"
        if time.monotonic() < self._paused_until:
            raise ModelError(too_slow)
        with self._lock:
            self._client = self._client or self._new_client()
        # No cause is chained, since a server's error may quote the key.
        try:
            return self._client.embeddings.with_raw_response.create(
                model=self._endpoint.model,
                input=texts,
                dimensions=self._endpoint.dimensions or openai.omit,
                encoding_format="float",  # Not every server has the client's default, base64.
            ).http_response
        except openai.APITimeoutError:
            if len(texts) == 1:  # A batch may only have been too large.
                self._paused_until = time.monotonic() + PAUSE_SECONDS
            raise ModelError(too_slow) from None
        except openai.APIConnectionError:
            raise ModelError(
                f"{url} cannot be reached. Check the URL, and start the server"
            ) from None
        except openai.APIStatusError as error:
            raise self._status_error(error.status_code, error.body) from None

    def _new_client(self) -> Any:
        import openai

        # The client reads these headers from the environment. Send them only to OpenAI itself.
        ambient = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in ambient if ":" in line]
        names += ["OpenAI-Organization", "OpenAI-Project"]
        headers: dict[str, Any] = {}
        if self._endpoint.url != _OPENAI:
            headers = {name: openai.omit for name in names if name.lower() != "authorization"}
        key = self._key or "none"  # The client requires a key.
        return openai.OpenAI(
            base_url=self._endpoint.url,
            api_key=key,
            default_headers=headers | {"Authorization": f"Bearer {key}"},
            timeout=self._timeout,
            max_retries=self._max_retries,
        )

    def _status_error(self, status: int, body: object) -> ModelError:
        answered = f"{self._endpoint.url} answered {status}"
        if status in (401, 403):  # The reason is left out: servers put parts of the key in it.
            return ModelError(f"{answered}. Put a key that it accepts in ${KEY_VARIABLE}")
        reason = str(body.get("message", body) if isinstance(body, dict) else body)
        reason = reason.replace(self._key, "[key]") if self._key else reason
        remedy = "Check the model's name and the URL" if status < 429 else "Try again later"
        quoted = repr(reason[:_QUOTED_CHARACTERS])
        return QuotingError(f"{answered}: {quoted}. {remedy}", f"{answered}. {remedy}")

    def __repr__(self) -> str:
        return f"<OpenAIEmbedder {self.name}>"


def _key_for(endpoint: Endpoint) -> str:
    """Read the key from the environment. A store can name any URL, so only OpenAI gets its key."""
    theirs = os.environ.get("OPENAI_API_KEY", "") if endpoint.url == _OPENAI else ""
    return os.environ.get(KEY_VARIABLE) or theirs


def _checked_key(key: object) -> str:
    if not isinstance(key, str) or not (key.isascii() and key.strip().isprintable()):
        raise InvalidInputError("The API key is not one line of ASCII text. Copy it again.")
    return key.strip()


def _check_limits(batch_size: object, timeout: object, max_retries: object) -> None:
    for name, value, lowest in (("batch_size", batch_size, 1), ("max_retries", max_retries, 0)):
        if type(value) is not int or value < lowest:
            raise InvalidInputError(f"{name} must be a whole number from {lowest} up.")
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise InvalidInputError("timeout must be a number of seconds above 0.")
