"""Build an int8 ONNX graph from a BERT checkpoint, without PyTorch.

The graph takes one unpadded text. Activations are quantised by their own range, so batching or
padding would make a text's result depend on the rest of its batch.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from safetensors.numpy import load_file

# Seven-bit weights cannot overflow the 16-bit sums of CPUs without VNNI, which would
# otherwise give different vectors from those of newer CPUs.
_WEIGHT_RANGE = 63
_FUSED = "com.microsoft"
_PAGE = 4096


def build_graph(
    checkpoint: Path, config: Mapping[str, Any], target: Path, tables: Path, *, scorer: bool
) -> None:
    """Write a graph that outputs each token's vector or, for a `scorer`, the classifier's logit.

    Large constants go to the file `tables`, which must stay beside `target`.
    """
    weights = {name.removeprefix("bert."): value for name, value in load_file(checkpoint).items()}
    graph = _Graph(weights, config)
    hidden = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        hidden = graph.layer(hidden, f"encoder.layer.{layer}")
    model = graph.model(graph.classifier(hidden) if scorer else hidden)
    _move_large_constants(model, tables)
    onnx.save(model, target)


def _move_large_constants(model: onnx.ModelProto, tables: Path) -> None:
    """Move weights to an external file, which onnxruntime memory-maps rather than parses."""
    with tables.open("wb") as file:
        for constant in model.graph.initializer:
            if len(data := constant.raw_data) >= _PAGE:
                set_external_data(constant, tables.name, file.tell(), len(data))
                constant.ClearField("raw_data")
                file.write(data + bytes(-len(data) % _PAGE))


class _Graph:
    def __init__(self, weights: Mapping[str, NDArray[Any]], config: Mapping[str, Any]) -> None:
        self._weights = weights
        self._heads = config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def embeddings(self) -> str:
        words = self._lookup("word_embeddings", "token_ids")
        places = self._lookup("position_embeddings", "positions")
        segments = self._lookup("token_type_embeddings", "segment_ids")
        return self._add_and_norm(words, self._op("Add", places, segments), "embeddings.LayerNorm")

    def layer(self, hidden: str, name: str) -> str:
        projections = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        query, key, value = (self._dense(hidden, projection) for projection in projections)
        attended = self._op(
            "MultiHeadAttention", query, key, value, domain=_FUSED, num_heads=self._heads
        )
        attended = self._dense(attended, f"{name}.attention.output.dense")
        hidden = self._add_and_norm(attended, hidden, f"{name}.attention.output.LayerNorm")
        widened = self._op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"), domain=_FUSED)
        narrowed = self._dense(widened, f"{name}.output.dense")
        return self._add_and_norm(narrowed, hidden, f"{name}.output.LayerNorm")

    def classifier(self, hidden: str) -> str:
        first_token = self._op("Gather", hidden, self._constant(np.array(0, np.int64)), axis=1)
        pooled = self._op("Gemm", first_token, *self._parameters("pooler.dense"), transB=1)
        return self._op("Gemm", self._op("Tanh", pooled), *self._parameters("classifier"), transB=1)

    def model(self, output: str) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("token_ids", "segment_ids", "positions")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_model(
            helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )

    def _lookup(self, table: str, ids: str) -> str:
        # Half precision: the word table is most of the file, and of the time to load it.
        values = self._weights[f"embeddings.{table}.weight"].astype(np.float16)
        rows = self._op("Gather", self._constant(values), ids)
        return self._op("Cast", rows, to=TensorProto.FLOAT)

    def _dense(self, hidden: str, name: str) -> str:
        weight = self._float(f"{name}.weight").T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _WEIGHT_RANGE
        return self._op(
            "DynamicQuantizeMatMul",
            hidden,
            self._constant(np.round(weight / scale).astype(np.int8)),
            self._constant(scale),
            "",
            self._constant(self._float(f"{name}.bias")),
            domain=_FUSED,
        )

    def _add_and_norm(self, hidden: str, skip: str, name: str) -> str:
        # Two operators, because the fused SkipLayerNormalization is slower on a CPU.
        total = self._op("Add", hidden, skip)
        return self._op("LayerNormalization", total, *self._parameters(name), epsilon=self._epsilon)

    def _parameters(self, name: str) -> list[str]:
        return [self._constant(self._float(f"{name}.{part}")) for part in ("weight", "bias")]

    def _float(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def _op(self, operator: str, *inputs: str, domain: str = "", **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(
            helper.make_node(operator, inputs, [output], domain=domain, **attributes)
        )
        return output
