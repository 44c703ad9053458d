"""What Harkback needs from a model."""

from collections.abc import Sequence
from typing import Protocol

from numpy.typing import ArrayLike


class Embedder(Protocol):
    """Turns text into vectors, as arrays or lists. They need not have unit length.

    An optional `revision` attribute is remembered and compared along with the name.
    """

    @property
    def name(self) -> str: ...

    @property
    def dimensions(self) -> int: ...

    def embed_documents(self, texts: list[str], /) -> ArrayLike: ...

    def embed_query(self, text: str, /) -> ArrayLike: ...


class Reranker(Protocol):
    """Scores each passage as an answer to the query. Higher is better."""

    def score(self, query: str, passages: Sequence[str], /) -> ArrayLike: ...
