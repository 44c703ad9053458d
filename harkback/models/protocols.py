"""The interfaces that a custom embedder or reranker must implement."""

from collections.abc import Sequence
from typing import Protocol

from numpy.typing import ArrayLike


class Embedder(Protocol):
    """A model that turns text into vectors, as arrays or lists. They need not be normalised.

    A store saves `name`, and `revision` if there is one, to detect a change of model.
    `embed_documents` returns one vector of length `dimensions` for each text, and `embed_query` one
    vector.
    """

    @property
    def name(self) -> str: ...

    @property
    def dimensions(self) -> int: ...

    def embed_documents(self, texts: list[str], /) -> ArrayLike: ...

    def embed_query(self, text: str, /) -> ArrayLike: ...


class Reranker(Protocol):
    """A model whose `score` rates each passage as an answer to the query. Higher is better."""

    def score(self, query: str, passages: Sequence[str], /) -> ArrayLike: ...
