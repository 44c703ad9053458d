"""Call any embedder or reranker, and accept only well-formed output."""

import math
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


def embed_documents(embedder: Embedder, texts: list[str]) -> NDArray[np.float32]:
    shape, label = (len(texts), embedder.dimensions), f"embedder {embedder.name}"
    return _normalise(_output(label, lambda: embedder.embed_documents(texts), shape))


def embed_accepted(
    embedder: Embedder, texts: list[str]
) -> tuple[NDArray[np.float32], dict[int, ModelError]]:
    """Return the vectors of the texts that the model accepts, and the others' errors by position.

    Raises ModelError if the model also fails on a harmless text, since no input is then to blame.
    """
    try:
        return embed_documents(embedder, texts), {}
    except ModelError:
        embed_documents(embedder, [_HARMLESS_TEXT])
    accepted, failures = [], {}
    for position, text in enumerate(texts):
        try:
            accepted.append(embed_documents(embedder, [text]))
        except ModelError as error:
            failures[position] = error
    return np.array(accepted, np.float32).reshape(-1, embedder.dimensions), failures


def embed_query(embedder: Embedder, text: str) -> NDArray[np.float32]:
    shape, label = (embedder.dimensions,), f"embedder {embedder.name}"
    vector = _output(label, lambda: embedder.embed_query(text), shape)
    return (vector / (math.sqrt(np.vecdot(vector, vector)) or 1)).astype(np.float32)


def score(reranker: Reranker, query: str, passages: Sequence[str]) -> NDArray[np.float64]:
    return _output("reranker", lambda: reranker.score(query, passages), (len(passages),))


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


def _output(
    model: str, call: Callable[[], ArrayLike], shape: tuple[int, ...]
) -> NDArray[np.float64]:
    with blaming(model):
        output = np.asarray(call(), np.float64)
    if output.shape != shape:
        raise ModelError(f"The {model} returned shape {output.shape}. It must return {shape}.")
    if not np.isfinite(output).all():
        raise ModelError(f"The {model} returned NaN or infinity. It must return finite numbers.")
    return output


def _normalise(vectors: NDArray[np.float64]) -> NDArray[np.float32]:
    """Normalise vectors to unit length. A zero vector stays zero, and so matches nothing."""
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)
