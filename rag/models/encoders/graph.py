"""Writes ONNX graphs from safetensors weights. Only the conversion process imports this."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FUSED = "com.microsoft"
# Seven bits: with eight, the integer kernel overflows on x86 processors that lack VNNI.
WEIGHT_RANGE = 63


class Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, weights: Mapping[str, np.ndarray], quantised: bool) -> None:
        self._weights = weights
        self._quantised = quantised
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def weight(self, name: str) -> np.ndarray:
        if name not in self._weights:
            raise ValueError(f"its weights lack {name}")
        return self._weights[name].astype(np.float32, copy=False)

    def op(self, kind: str, *inputs: str | np.ndarray, domain: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], domain=domain, **attributes))
        return result

    def lookup(self, table: str, ids: str, *, exact: bool = False) -> str:
        rows = self.weight(f"{table}.weight")
        if exact or not self._quantised:
            return self.op("Gather", rows, ids)
        integers, scales = _quantise_rows(rows, 127)
        found = self.op("Cast", self.op("Gather", integers, ids), to=TensorProto.FLOAT)
        return self.op("Mul", found, self.op("Gather", scales[:, None], ids))

    def linear(self, states: str, *layers: str, exact: bool = False) -> str:
        """Several layers that read the same states become one wider product."""
        matrix = np.concatenate([self.weight(f"{layer}.weight") for layer in layers])
        bias = np.concatenate([self.weight(f"{layer}.bias") for layer in layers])
        if exact or not self._quantised:
            return self.op("Add", self.op("MatMul", states, matrix.T), bias)
        integers, scales = _quantise_rows(matrix, WEIGHT_RANGE)
        return self.op("DynamicQuantizeMatMul", states, integers.T, scales, "", bias, domain=FUSED)

    def add_and_normalise(self, states: str, residual: str, layer: str, epsilon: float) -> str:
        # The fused SkipLayerNormalization is five times slower on the CPU than these two.
        return self.normalise(self.op("Add", states, residual), layer, epsilon)

    def normalise(self, states: str, layer: str, epsilon: float) -> str:
        scale, shift = self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")
        return self.op("LayerNormalization", states, scale, shift, epsilon=epsilon)

    def split(self, states: str, parts: int) -> list[str]:
        results = [f"Split_{len(self._nodes)}_{part}" for part in range(parts)]
        self._nodes.append(helper.make_node("Split", [states], results, axis=-1))
        return results

    def first_token(self, states: str) -> str:
        return self.op("Gather", states, np.array([0], dtype=np.int64), axis=1)

    def serialise(self, inputs: Sequence[str], output: str) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in inputs],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def _quantise_rows(matrix: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / np.float32(limit)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
