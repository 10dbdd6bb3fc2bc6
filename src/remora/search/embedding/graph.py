"""Writes a BERT encoder's layers as an ONNX graph of fused, 8-bit operators."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[np.float32]]

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits. Weights within this bound cannot overflow that.
WEIGHT_LIMIT = 64
FUSED = "com.microsoft"


class Encoder:
    """Takes `tokens` (summed embeddings: batch, length, width) and `lengths`; gives `states`, shaped as `tokens`."""

    def __init__(self, config: Mapping[str, Any], weights: Weights) -> None:
        self._config = config
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> onnx.ModelProto:
        states = self._node(
            "LayerNormalization", ["tokens", *self._affine("embeddings.LayerNorm")], "", epsilon=self._epsilon
        )
        for layer in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{layer}")
        self._nodes[-1].output[0] = "states"
        shape = ["batch", "length", self._config["hidden_size"]]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [
                helper.make_tensor_value_info("tokens", TensorProto.FLOAT, shape),
                helper.make_tensor_value_info("lengths", TensorProto.INT32, ["batch"]),
            ],
            [helper.make_tensor_value_info("states", TensorProto.FLOAT, shape)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    @property
    def _epsilon(self) -> float:
        return float(self._config["layer_norm_eps"])

    def _layer(self, states: str, name: str) -> str:
        projections = [self._dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = self._node(
            "MultiHeadAttention", [*projections, "", "lengths"], num_heads=self._config["num_attention_heads"]
        )
        states = self._output(attended, states, f"{name}.attention.output")
        widened = self._node("Gelu", [self._dense(states, f"{name}.intermediate.dense")])
        return self._output(widened, states, f"{name}.output")

    def _output(self, source: str, skipped: str, name: str) -> str:
        inputs = [self._dense(source, f"{name}.dense"), skipped, *self._affine(f"{name}.LayerNorm")]
        return self._node("SkipLayerNormalization", inputs, epsilon=self._epsilon)

    def _dense(self, source: str, name: str) -> str:
        matrix = self._weights[f"{name}.weight"]
        bias = self._constant(self._weights[f"{name}.bias"])
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / WEIGHT_LIMIT
        rounded = np.rint(matrix / scales[:, None]).astype(np.int8).T
        return self._node("DynamicQuantizeMatMul", [source, self._constant(rounded), self._constant(scales), "", bias])

    def _affine(self, name: str) -> list[str]:
        return [self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def _node(self, operator: str, inputs: list[str], domain: str = FUSED, **attributes: Any) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name
