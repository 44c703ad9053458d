"""Keep document vectors on disk by text, so that a rerun or a resumed run embeds nothing twice."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from platformdirs import user_cache_path

from harkback.errors import HarkbackError, ModelError
from harkback.models.protocols import Embedder


def default_cache() -> Path:
    return user_cache_path("harkback", appauthor=False) / "eval"


class CachedEmbedder:
    """An embedder that caches document vectors. Queries are timed, so they are not cached."""

    def __init__(self, embedder: Embedder, folder: Path) -> None:
        self.name = embedder.name
        self.revision: str | None = getattr(embedder, "revision", None)
        self.dimensions = embedder.dimensions
        self._embedder = embedder
        self._lock = threading.Lock()
        identity = _digest(f"{self.name}@{self.revision}").hex()
        self._path = folder / f"{identity}.sqlite"
        with self._translate_errors():
            folder.mkdir(parents=True, exist_ok=True)
            self._database = apsw.Connection(str(self._path))
            self._database.set_busy_timeout(60_000)
            self._database.pragma("journal_mode", "wal")
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector)"
            )

    def embed_documents(self, texts: list[str]) -> NDArray[np.float32]:
        select = "SELECT vector FROM vectors WHERE text = ?"
        with self._lock:
            with self._translate_errors():
                found = {t: self._database.execute(select, (_digest(t),)).get for t in texts}
            if missing := [text for text, vector in found.items() if vector is None]:
                found.update(zip(missing, (v.tobytes() for v in self._embed(missing)), strict=True))
                with self._translate_errors(), self._database:
                    self._database.executemany(
                        "INSERT OR IGNORE INTO vectors VALUES (?, ?)",
                        [(_digest(text), found[text]) for text in missing],
                    )
        packed = b"".join(found[text] for text in texts)
        if len(packed) != 4 * len(texts) * self.dimensions:
            raise self._unusable("its vectors are of another size than the model's")
        return np.frombuffer(packed, np.float32).reshape(len(texts), self.dimensions)

    def embed_query(self, text: str) -> ArrayLike:
        return self._embedder.embed_query(text)

    def close(self) -> None:
        self._database.close()

    def _embed(self, texts: list[str]) -> NDArray[np.float32]:
        vectors = np.asarray(self._embedder.embed_documents(texts), np.float32)
        # A bad vector in the cache would spoil every later run too.
        if vectors.shape != (len(texts), self.dimensions) or not np.isfinite(vectors).all():
            raise ModelError(
                f"{self.name} did not return {self.dimensions} finite numbers for each text. "
                "Use another embedder."
            )
        return vectors

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, apsw.Error) as error:
            raise self._unusable(str(error)) from error

    def _unusable(self, cause: str) -> HarkbackError:
        return HarkbackError(
            f"Cannot use the vector cache {self._path}: {cause}. Delete it, or give --cache "
            "another folder."
        )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
