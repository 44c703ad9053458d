"""The models of one run, each loaded once."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from harkback.evaluation.systems import System
from harkback.evaluation.vector_cache import CachedEmbedder
from harkback.models.loading import load_embedder, load_reranker
from harkback.models.protocols import Embedder, Reranker
from harkback.models.spec import DEFAULT_EMBEDDER, DEFAULT_RERANKER, ModelSpec


class _MemoisedEmbedder(CachedEmbedder):
    def __init__(self, embedder: Embedder, folder: Path) -> None:
        super().__init__(embedder, folder)
        self.recent = functools.cache(embedder.embed_query)

    def embed_query(self, text: str) -> ArrayLike:
        return self.recent(text)


class _MemoisedReranker:
    def __init__(self, reranker: Reranker) -> None:
        self.recent = functools.cache(reranker.score)

    def score(self, query: str, passages: Sequence[str]) -> ArrayLike:
        return self.recent(query, tuple(passages))


class ModelPool:
    """Loads all models up front, so that a mistyped name fails before the run starts.

    Ranking sessions repeats a search with a larger k, so the models cache their latest outputs.
    """

    def __init__(
        self, systems: Sequence[System], cache: Path, default: Callable[[], Embedder] | None = None
    ) -> None:
        """Models are kept by the name that a system gives. `default` loads the unnamed embedder."""
        embedders = {s.embedder: ModelSpec.parse(s.embedder or DEFAULT_EMBEDDER) for s in systems}
        rerankers = {s.reranker: ModelSpec.parse(n) for s in systems if (n := reranker_name(s))}
        self.rerankers = {
            name: _MemoisedReranker(load_reranker(spec)) for name, spec in rerankers.items()
        }
        self.embedders = {
            name: _MemoisedEmbedder(
                default() if default and not name else load_embedder(spec),
                # The two runtimes give slightly different vectors under one name and revision.
                cache / "torch" if spec.torch else cache,
            )
            for name, spec in embedders.items()
        }

    def names(self, system: System) -> tuple[str, str | None]:
        """Return the system's embedder, with its revision, and its reranker."""
        embedder = self.embedders[system.embedder]
        return pinned_name(embedder.name, embedder.revision), reranker_name(system)

    def clear(self) -> None:
        """Clear the cached outputs. Call this before each timed search."""
        for embedder in self.embedders.values():
            embedder.recent.cache_clear()
        for reranker in self.rerankers.values():
            reranker.recent.cache_clear()

    def close(self) -> None:
        for embedder in self.embedders.values():
            embedder.close()


def pinned_name(name: str, revision: str | None) -> str:
    return f"{name}@{revision}" if revision else name


def reranker_name(system: System) -> str | None:
    return (system.reranker or DEFAULT_RERANKER) if system.rerank else None
