"""Run prepared BERT graphs on onnxruntime: one text at a time, one thread per core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from harkback.models.cache import GRAPH, DamagedModelError, PreparedModel
from harkback.models.checkpoint import TOKENIZER
from harkback.models.cores import usable_cores
from harkback.models.spec import ModelSpec

_Result = TypeVar("_Result")


class OnnxEmbedder:
    def __init__(self, spec: ModelSpec, model: PreparedModel) -> None:
        self.name = spec.name
        self.revision = model.manifest.revision
        self.dimensions = model.manifest.dimensions
        self._first_token_only = model.manifest.pooling == "cls"
        self._query_prompt, self._document_prompt = spec.prompts(model.manifest.prompts)
        self._bert = _Bert(model, model.manifest.max_tokens)

    def embed_documents(self, texts: list[str]) -> NDArray[np.float32]:
        vectors = _parallel_map(self._embed, [self._document_prompt + text for text in texts])
        return np.array(vectors, np.float32).reshape(len(texts), self.dimensions)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._embed(self._query_prompt + text)

    def _embed(self, text: str) -> NDArray[np.float32]:
        # Text beyond the model's maximum length is run in further windows and pooled with the rest.
        encoding = self._bert.tokenizer.encode(text)
        windows = [self._bert.run(window) for window in (encoding, *encoding.overflowing)]
        if self._first_token_only:
            windows = [window[:1] for window in windows]
        total: NDArray[np.float32] = np.concatenate(windows).sum(axis=0)
        total /= np.sqrt(total @ total)
        return total


class OnnxReranker:
    def __init__(self, model: PreparedModel) -> None:
        self.revision = model.manifest.revision
        self._bert = _Bert(model, model.manifest.max_tokens)

    def score(self, query: str, passages: Sequence[str]) -> NDArray[np.float32]:
        def logit(passage: str) -> float:
            return float(self._bert.run(self._bert.tokenizer.encode(query, passage))[0])

        return np.array(_parallel_map(logit, passages), np.float32)


class _Bert:
    def __init__(self, model: PreparedModel, max_tokens: int) -> None:
        # onnxruntime reads this on import, and sends telemetry unless it is set.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The graph is fused already; the optimiser would only slow the start.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = onnxruntime.InferenceSession(
                model.folder / GRAPH, options, providers=["CPUExecutionProvider"]
            )
            self.tokenizer = Tokenizer.from_file(str(model.folder / TOKENIZER))
        except Exception as error:  # Both libraries raise plain exceptions.
            cause = str(error).rpartition("failed:")[2].strip().partition("\n")[0].rstrip(".")
            raise DamagedModelError(f"{model.folder} is damaged ({cause[:200]})") from error
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(max_tokens)

    def run(self, encoding: Encoding) -> NDArray[np.float32]:
        inputs = {
            "token_ids": np.array([encoding.ids], np.int64),
            "segment_ids": np.array([encoding.type_ids], np.int64),
            "positions": np.arange(len(encoding), dtype=np.int64)[None],
        }
        output: NDArray[np.float32] = self._session.run(None, inputs)[0][0]
        return output


def _parallel_map(work: Callable[[str], _Result], texts: Sequence[str]) -> list[_Result]:
    workers = min(usable_cores(), len(texts))
    if workers <= 1:
        return [work(text) for text in texts]
    with ThreadPoolExecutor(workers, thread_name_prefix="harkback-model") as pool:
        return list(pool.map(work, texts))
