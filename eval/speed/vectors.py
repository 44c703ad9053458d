"""Vectors without a model's time: looked up, and made cheaply where a model would take hours."""

import re
import zlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from eval.speed.shapes import BenchmarkError

if TYPE_CHECKING:
    from harkback import Embedder

Vectors = NDArray[np.float32]

HOW_MADE = (
    "Stores of a given size have synthetic vectors of 384 dimensions: the IDF-weighted sum of a "
    "text's word vectors, where words that share chats lie close together (random indexing). "
    "Every system gets the same ones. They show speed, and say nothing of quality."
)

_DIMENSIONS = 384
_BUCKETS = 2**16
_WORD = re.compile(rb"\w+")


class TopicalEmbedder:
    """Random indexing: a word's vector is its own noise plus that of the chats that use it."""

    revision = None
    dimensions = _DIMENSIONS

    def __init__(self, name: str, words: Vectors) -> None:
        self.name = name
        self.words = words

    @classmethod
    def fit(cls, name: str, chats: Sequence[str]) -> Self:
        random = np.random.default_rng(0)
        words = random.standard_normal((_BUCKETS, _DIMENSIONS), np.float32)
        counts = np.zeros((_BUCKETS, 1), np.float32)
        for chat in chats:
            used = np.unique(_buckets(chat))
            words[used] += random.standard_normal(_DIMENSIONS, np.float32)
            counts[used] += 1
        return cls(name, _unit(words) * np.log1p(len(chats) / (1 + counts)))

    def embed_documents(self, texts: list[str]) -> Vectors:
        vectors = np.empty((len(texts), _DIMENSIONS), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            self.words[_buckets(text)].sum(axis=0, out=vector)
        return _unit(vectors)

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self.embed_documents([text])[0]
        return vector


class Precomputed:
    """An embedder that only looks up. An unknown text is an error, so no model time can hide."""

    def __init__(
        self, model: "Embedder", documents: Iterable[str] = (), queries: Iterable[str] = ()
    ) -> None:
        self.name, self.dimensions = model.name, model.dimensions
        self.revision: str | None = getattr(model, "revision", None)
        texts = list(dict.fromkeys(documents))
        vectors = np.asarray(model.embed_documents(texts), np.float32) if texts else ()
        self._documents: dict[str, Vectors] = dict(zip(texts, vectors, strict=True))
        self._queries = {text: np.asarray(model.embed_query(text), np.float32) for text in queries}

    def embed_documents(self, texts: list[str]) -> Vectors:
        return np.array([_known(self._documents, text) for text in texts])

    def embed_query(self, text: str) -> Vectors:
        return _known(self._queries, text)


def _known(vectors: dict[str, Vectors], text: str) -> Vectors:
    if text not in vectors:
        raise BenchmarkError(f"No vector was made beforehand for {text[:80]!r}")
    return vectors[text]


def _buckets(text: str) -> list[int]:
    words = _WORD.findall(text.lower().encode()) or [text.encode()]
    return [zlib.crc32(word) % _BUCKETS for word in words]


def _unit(vectors: Vectors) -> Vectors:
    """In place, since a million vectors are 1.5 GB."""
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors
