"""Keep document vectors on disk by text, so that a rerun or a resumed run embeds nothing twice."""

import hashlib
import threading
from pathlib import Path

import apsw
import numpy as np
from numpy.typing import ArrayLike, NDArray

from harkback.models.protocols import Embedder


class CachedEmbedder:
    """An embedder that remembers its documents. Queries are embedded afresh, as they are timed."""

    def __init__(self, embedder: Embedder, folder: Path) -> None:
        self.name = embedder.name
        self.revision: str | None = getattr(embedder, "revision", None)
        self.dimensions = embedder.dimensions
        self._embedder = embedder
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        identity = _digest(f"{self.name}@{self.revision}").hex()
        self._database = apsw.Connection(str(folder / f"{identity}.sqlite"))
        self._database.set_busy_timeout(60_000)
        self._database.pragma("journal_mode", "wal")
        self._database.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector)")

    def embed_documents(self, texts: list[str]) -> NDArray[np.float32]:
        with self._lock:
            select = "SELECT vector FROM vectors WHERE text = ?"
            found = {text: self._database.execute(select, (_digest(text),)).get for text in texts}
            if missing := [text for text, vector in found.items() if vector is None]:
                vectors = np.asarray(self._embedder.embed_documents(missing), np.float32)
                found.update(zip(missing, (vector.tobytes() for vector in vectors), strict=True))
                with self._database:
                    self._database.executemany(
                        "INSERT OR IGNORE INTO vectors VALUES (?, ?)",
                        [(_digest(text), found[text]) for text in missing],
                    )
        packed = b"".join(found[text] for text in texts)
        return np.frombuffer(packed, np.float32).reshape(len(texts), self.dimensions)

    def embed_query(self, text: str) -> ArrayLike:
        return self._embedder.embed_query(text)

    def close(self) -> None:
        self._database.close()


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
