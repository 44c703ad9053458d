"""mem0 with `infer=False`, on its default store: Qdrant in local mode."""

import itertools
import os
import shutil
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from eval.speed.shapes import K, Query, Record
from eval.speed.vectors import Precomputed

# mem0 searches only under an id, so every record also has this one.
_EVERYONE = "everyone"


class Mem0Memory:
    def __init__(self, folder: Path, embedder: Precomputed) -> None:
        # Both are read as mem0 loads.
        os.environ["MEM0_TELEMETRY"] = "False"
        os.environ["MEM0_DIR"] = str(folder.parent)
        # Its OpenAI clients want a key to be made. Both are replaced before any call.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": embedder.dimensions}
        self._memory: Any = import_module("mem0").Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(folder / "history.db"),
                "embedder": unused,
                "llm": unused,
            }
        )
        self._memory.embedding_model, self._memory.llm = _Embedding(embedder), None

    @classmethod
    def build(cls, folder: Path, records: Sequence[Record], embedder: Precomputed) -> None:
        # Filled in memory and then moved, as each add waits for the disk several times.
        with TemporaryDirectory(dir="/dev/shm") as memory:
            (filled := Path(memory, "mem0")).mkdir()
            with closing(cls(filled, embedder)) as self:
                for user, group in itertools.groupby(records, lambda record: record.user):
                    messages = [{"role": r.role, "content": r.passage} for r in group]
                    self._memory.add(messages, user_id=user, agent_id=_EVERYONE, infer=False)
            shutil.move(filled, folder)

    def search(self, query: Query) -> list[str]:
        scope = {"user_id": query.prefix} if query.prefix else {"agent_id": _EVERYONE}
        found = self._memory.search(query.text, top_k=K, filters=scope, threshold=0.0)
        return [result["memory"] for result in found["results"]]

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()


class _Embedding:
    def __init__(self, embedder: Precomputed) -> None:
        self._embedder = embedder

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        if memory_action == "search":
            return list(self._embedder.embed_query(text).tolist())
        return list(self._embedder.embed_documents([text])[0].tolist())
