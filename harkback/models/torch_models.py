"""Run models on sentence-transformers (the `torch` extra), for GPUs and non-BERT models."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.errors import ModelError, how_to_add
from harkback.models import hub
from harkback.models.spec import ModelSpec


class TorchEmbedder:
    def __init__(self, spec: ModelSpec, revision: str) -> None:
        self._model = _load("SentenceTransformer", spec, revision)
        self._query_prompt, self._document_prompt = spec.prompts(self._model.prompts)
        self.name = spec.name
        self.revision = revision
        self.dimensions = len(self.embed_query("dimensions"))

    def embed_documents(self, texts: list[str]) -> NDArray[np.float32]:
        return self._encode(texts, self._document_prompt)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._encode(text, self._query_prompt)

    def _encode(self, texts: str | list[str], prompt: str) -> NDArray[np.float32]:
        options = {"normalize_embeddings": True, "show_progress_bar": False}
        return np.asarray(self._model.encode(texts, prompt=prompt, **options), np.float32)


class TorchReranker:
    def __init__(self, spec: ModelSpec, revision: str) -> None:
        self._model = _load("CrossEncoder", spec, revision)
        self.revision = revision

    def score(self, query: str, passages: Sequence[str]) -> NDArray[np.float32]:
        from torch.nn import Identity  # Early releases of sentence-transformers take no function.

        pairs = [(query, passage) for passage in passages]
        options = {"activation_fn": Identity(), "show_progress_bar": False}
        return np.asarray(self._model.predict(pairs, **options), np.float32)


def _load(class_name: str, spec: ModelSpec, revision: str) -> Any:
    hub.silence_telemetry()
    try:
        import sentence_transformers
    except ImportError as error:
        raise ModelError(
            f"it runs on sentence-transformers, in the `torch` extra: {how_to_add('torch')}"
        ) from error
    model_class = getattr(sentence_transformers, class_name)
    if spec.is_folder:
        return model_class(spec.name)
    from huggingface_hub import try_to_load_from_cache

    # If the weights are cached, skip the request to the hub.
    downloaded = any(
        isinstance(try_to_load_from_cache(spec.name, weights, revision=revision), str)
        for weights in ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
    )
    if downloaded:
        with suppress(OSError):  # The cache lacks another file.
            return model_class(spec.name, revision=revision, local_files_only=True)
    return model_class(spec.name, revision=revision)
