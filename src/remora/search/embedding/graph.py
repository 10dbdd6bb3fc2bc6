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
        states = self._normalize("tokens", "embeddings.LayerNorm")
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

    def _layer(self, states: str, name: str) -> str:
        states = self._output(self._attend(states, f"{name}.attention.self"), states, f"{name}.attention.output")
        widened = self._node("Gelu", [self._dense(states, f"{name}.intermediate.dense")], FUSED)
        return self._output(widened, states, f"{name}.output")

    def _attend(self, states: str, name: str) -> str:
        matrix, scales, bias = self._linear(f"{name}.query", f"{name}.key", f"{name}.value")
        rounded = self._node("DynamicQuantizeLinear", [states])
        scale, zero = f"{rounded}.scale", f"{rounded}.zero"
        self._nodes[-1].output.extend([scale, zero])
        inputs = [rounded, matrix, bias, scale, scales, "lengths", zero]
        return self._node("QAttention", inputs, FUSED, num_heads=self._config["num_attention_heads"])

    def _output(self, source: str, skipped: str, name: str) -> str:
        # The fused SkipLayerNormalization is not vectorised, and takes several times as long as these two.
        return self._normalize(self._node("Add", [self._dense(source, f"{name}.dense"), skipped]), f"{name}.LayerNorm")

    def _dense(self, source: str, name: str) -> str:
        matrix, scales, bias = self._linear(name)
        return self._node("DynamicQuantizeMatMul", [source, matrix, scales, "", bias], FUSED)

    def _normalize(self, source: str, name: str) -> str:
        affine = [self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]
        return self._node("LayerNormalization", [source, *affine], epsilon=float(self._config["layer_norm_eps"]))

    def _linear(self, *names: str) -> list[str]:
        """These layers side by side: their rounded matrix, a scale for each output, and their bias."""
        matrix = np.concatenate([self._weights[f"{name}.weight"] for name in names])
        bias = np.concatenate([self._weights[f"{name}.bias"] for name in names])
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / WEIGHT_LIMIT
        rounded = np.rint(matrix / scales[:, None]).astype(np.int8)
        return [self._constant(value) for value in (rounded.T, scales, bias)]

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def _node(self, operator: str, inputs: list[str], domain: str = "", **attributes: Any) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name
