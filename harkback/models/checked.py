"""Call any embedder or reranker, and accept only well-formed output."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harkback.errors import ModelError
from harkback.models.protocols import Embedder, Reranker

_HARMLESS_TEXT = "This is a test."


class QuotingError(ModelError):
    """An error whose message may quote the input text, which must stay out of server logs.

    Pass it to a logger as an argument, not as a string, so that servers can log `unquoted`.
    """

    def __init__(self, message: str, unquoted: str = "") -> None:
        super().__init__(message)
        self.unquoted = unquoted


class ServerError(QuotingError):
    """A model's server failed a request. `retry_after` is the seconds that it asked for, or 0."""

    def __init__(self, message: str, unquoted: str = "", retry_after: float = 0) -> None:
        super().__init__(message, unquoted or message)
        self.retry_after = retry_after


class UnavailableError(ServerError):
    """For now, the server would fail any other request too."""


def embed_documents(embedder: Embedder, texts: list[str]) -> NDArray[np.float32]:
    return embeddings(embedder, lambda: embedder.embed_documents(texts), len(texts))


def embeddings(
    embedder: Embedder, call: Callable[[], ArrayLike], *count: int
) -> NDArray[np.float32]:
    """Return the unit vectors that a call of the embedder gives: `count` rows, or else just one."""
    with blaming(label := f"embedder {embedder.name}"):
        output = np.asarray(call(), np.float64)
        shape = (*count, embedder.dimensions)  # Only now, as a server's first answer tells them.
    return normalise(_checked(label, output, shape))


def embed_accepted(
    embedder: Embedder, texts: list[str]
) -> tuple[NDArray[np.float32], dict[int, ModelError]]:
    """Return the vectors of the texts that the model accepts, and the others' errors by position.

    Raises ModelError if the model also fails on a harmless text, since no input is then to blame.
    """
    try:
        return embed_documents(embedder, texts), {}
    except ModelError as error:
        _require_available(error)
        embed_documents(embedder, [_HARMLESS_TEXT])
    accepted, failures = [], {}
    for position, text in enumerate(texts):
        try:
            accepted.append(embed_documents(embedder, [text]))
        except ModelError as error:
            _require_available(error)
            failures[position] = error
    return np.array(accepted, np.float32).reshape(-1, embedder.dimensions), failures


def embed_query(embedder: Embedder, text: str) -> NDArray[np.float32]:
    return embeddings(embedder, lambda: embedder.embed_query(text))


def score(reranker: Reranker, query: str, passages: Sequence[str]) -> NDArray[np.float64]:
    with blaming("reranker"):
        output = np.asarray(reranker.score(query, passages), np.float64)
    return _checked("reranker", output, (len(passages),))


@contextmanager
def blaming(model: str) -> Iterator[None]:
    """Turn any exception into a ModelError that says which model failed."""
    try:
        yield
    except ModelError as error:
        failed = f"The {model} failed"
        unquoted = error.unquoted if isinstance(error, QuotingError) else error
        raise QuotingError(f"{failed}: {error}.", f"{failed}: {unquoted}.") from error
    except Exception as error:  # A caller's model can raise anything.
        failed = f"The {model} failed: {type(error).__name__}"
        raise QuotingError(f"{failed}: {error}.", f"{failed}.") from error


def _require_available(error: ModelError) -> None:
    if isinstance(error.__cause__, UnavailableError):
        raise error


def _checked(
    model: str, output: NDArray[np.float64], shape: tuple[int, ...]
) -> NDArray[np.float64]:
    if output.shape != shape:
        raise ModelError(f"The {model} returned shape {output.shape}. It must return {shape}.")
    if not np.isfinite(output).all():
        raise ModelError(f"The {model} returned NaN or infinity. It must return finite numbers.")
    return output


def normalise(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    """Normalise vectors to unit length. A zero vector stays zero, and so matches nothing."""
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)
