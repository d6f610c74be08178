"""A DeBERTa-v3 classifier as a graph for one unpadded text.

Attention adds two terms to BERT's: each query against the key of its distance to the other token,
and each key against the query of that distance.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto

from rag.models.encoders.graph import FUSED, Graph


def build_deberta(config: Mapping[str, Any], weights: Mapping[str, np.ndarray], *, quantised: bool) -> bytes:
    graph = Graph({name.removeprefix("deberta."): array for name, array in weights.items()}, quantised)
    epsilon = config["layer_norm_eps"]
    words = graph.lookup("embeddings.word_embeddings", "input_ids")
    states = graph.normalise(words, "embeddings.LayerNorm", epsilon)
    attention = _Attention(graph, config, quantised)
    layers = config["num_hidden_layers"]
    for index in range(layers):
        name = f"encoder.layer.{index}"
        attended = attention.attend(states, f"{name}.attention.self")
        if index == layers - 1:  # The classifier reads only the first token.
            attended, states = graph.first_token(attended), graph.first_token(states)
        attended = graph.linear(attended, f"{name}.attention.output.dense")
        states = graph.add_and_normalise(attended, states, f"{name}.attention.output.LayerNorm", epsilon)
        widened = graph.op("Gelu", graph.linear(states, f"{name}.intermediate.dense"), domain=FUSED)
        narrowed = graph.linear(widened, f"{name}.output.dense")
        states = graph.add_and_normalise(narrowed, states, f"{name}.output.LayerNorm", epsilon)
    pooled = graph.op("Gelu", graph.linear(states, "pooler.dense", exact=True), domain=FUSED)
    logits = graph.op("Flatten", graph.linear(pooled, "classifier", exact=True))
    return graph.serialise(["input_ids"], logits)


class _Attention:
    def __init__(self, graph: Graph, config: Mapping[str, Any], quantised: bool) -> None:
        self._graph = graph
        self._heads = config["num_attention_heads"]
        self._scale = (3 * config["hidden_size"] / self._heads) ** -0.5
        self._stored_as = np.float16 if quantised else np.float32
        table = graph.weight("encoder.rel_embeddings.weight")
        table = table - table.mean(axis=1, keepdims=True)
        table /= np.sqrt(table.var(axis=1, keepdims=True) + config["layer_norm_eps"])
        self._distances = table * graph.weight("encoder.LayerNorm.weight") + graph.weight(
            "encoder.LayerNorm.bias"
        )

        window = config["max_position_embeddings"]
        rows = _rows_by_distance(window, config["position_buckets"])
        self._length = graph.op("Shape", "input_ids", start=1)
        around = graph.op("Sub", _ints(window), self._length), graph.op("Add", _ints(window), self._length)
        self._rising = graph.op("Slice", rows, *around)
        self._falling = graph.op("Slice", rows[::-1].copy(), *around)
        self._skewed = graph.op("Concat", _ints(1, self._heads), self._length, _ints(-1), axis=0)

    def attend(self, states: str, name: str) -> str:
        graph = self._graph
        to_query, to_key, to_value = (f"{name}.{part}_proj" for part in ("query", "key", "value"))
        query, key, value = graph.split(graph.linear(states, to_query, to_key, to_value), 3)
        from_queries = self._against_distances(query, to_key, self._falling)
        from_keys = self._against_distances(key, to_query, self._rising)
        bias = graph.op("Add", from_queries, graph.op("Transpose", from_keys, perm=[0, 1, 3, 2]))
        inputs = (query, key, value, "", "", bias)
        return graph.op("MultiHeadAttention", *inputs, domain=FUSED, num_heads=self._heads, scale=self._scale)

    def _against_distances(self, states: str, projection: str, rows: str) -> str:
        graph = self._graph
        table = self._distances @ graph.weight(f"{projection}.weight").T + graph.weight(f"{projection}.bias")
        table = (table * self._scale).reshape(len(table), self._heads, -1).transpose(1, 0, 2)
        found = graph.op("Gather", table.astype(self._stored_as), rows, axis=1)
        found = graph.op("Cast", found, to=TensorProto.FLOAT)
        by_head = graph.op(
            "Transpose", graph.op("Reshape", states, _ints(0, 0, self._heads, -1)), perm=[0, 2, 1, 3]
        )
        products = graph.op("FusedMatMul", by_head, found, domain=FUSED, transB=1)
        # Reading rows of 2n products as rows of 2n - 1 shifts each by one, from distances to positions.
        flat = graph.op("Reshape", products, _ints(self._heads, -1))
        flat = graph.op("Slice", flat, self._length, _ints(np.iinfo(np.int64).max), _ints(1))
        return graph.op("Slice", graph.op("Reshape", flat, self._skewed), _ints(0), self._length, _ints(3))


def _rows_by_distance(window: int, buckets: int) -> np.ndarray:
    """For distances from -window to window. Near ones have a row each; far ones share, on a log scale."""
    distances = np.arange(-window, window + 1)
    near = buckets // 2
    growth = np.log(np.maximum(np.abs(distances), near) / near) / np.log((window - 1) / near)
    far = np.sign(distances) * (np.ceil(growth * (near - 1)) + near)
    rows = np.where(np.abs(distances) <= near, distances, far) + buckets
    return rows.clip(0, 2 * buckets - 1).astype(np.int64)


def _ints(*values: int) -> np.ndarray:
    return np.array(values, dtype=np.int64)
