"""Turns safetensors into a fused ONNX graph for one unpadded text. Runs as a process of its own.

Raise `source.GRAPH_VERSION` whenever a change here changes a graph's output.
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from rag.models.encoders.tokenizer import PIECES_SUFFIX, build_pieces

FUSED = "com.microsoft"
# Seven bits: with eight, the integer kernel overflows on x86 processors that lack VNNI.
WEIGHT_RANGE = 63
BLOCK = 128
# DeBERTa's states have outliers from this width on: with one scale, an entailment of 1.00 fell to 0.27.
OUTLIERS_FROM = 768
ROWS_AT_ONCE = 4096  # each float32 copy of a multilingual word table would take 770 MB


class Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(
        self, weights: Mapping[str, np.ndarray], quantised: bool, has_outliers: bool = False
    ) -> None:
        self._weights = weights
        self._has_outliers = has_outliers
        self._quantised = quantised
        self._nodes: list[onnx.NodeProto] = []
        self._model = onnx.ModelProto()  # Constants go straight into it, since each copy may be 300 MB.

    def weight(self, name: str) -> np.ndarray:
        return self._stored(name).astype(np.float32, copy=False)

    def _stored(self, name: str) -> np.ndarray:
        if name not in self._weights:
            raise ValueError(f"its weights lack {name}")
        return self._weights[name]

    def op(self, kind: str, *inputs: str | np.ndarray, domain: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], domain=domain, **attributes))
        return result

    def lookup(self, table: str, ids: str, *, exact: bool = False) -> str:
        if exact or not self._quantised:
            return self.op("Gather", self.weight(f"{table}.weight"), ids)
        integers, scales = _quantise_rows(self._stored(f"{table}.weight"), 127)
        found = self.op("Cast", self.op("Gather", integers, ids), to=TensorProto.FLOAT)
        return self.op("Mul", found, self.op("Gather", scales[:, None], ids))

    def linear(self, states: str, *layers: str, exact: bool = False) -> str:
        """Several layers that read the same states become one wider product."""
        matrix = np.concatenate([self.weight(f"{layer}.weight") for layer in layers])
        bias = np.concatenate([self.weight(f"{layer}.bias") for layer in layers])
        if exact or not self._quantised:
            return self.op("Add", self.op("MatMul", states, matrix.T), bias)
        if self._has_outliers and matrix.shape[1] > len(matrix):  # They are worst after the GELU.
            return self.op("Add", self._blockwise_product(states, matrix), bias)
        integers, scales = _quantise_rows(matrix, WEIGHT_RANGE)
        if not self._has_outliers:
            return self.op("DynamicQuantizeMatMul", states, integers.T, scales, "", bias, domain=FUSED)
        # The kernel has one scale for all tokens, so each is first brought to the same size.
        sizes = self.op("ReduceMax", self.op("Abs", states), axes=[-1])
        even = self.op(
            "DynamicQuantizeMatMul", self.op("Div", states, sizes), integers.T, scales, domain=FUSED
        )
        return self.op("Add", self.op("Mul", even, sizes), bias)

    def _blockwise_product(self, states: str, matrix: np.ndarray) -> str:
        """Slower, but each block of a state has its own scale, so an outlier does not flatten the rest."""
        integers, scales = _quantise_rows(matrix.reshape(-1, BLOCK), 127)
        unsigned = (integers.view(np.uint8) ^ 128).reshape(len(matrix), -1, BLOCK)
        shape: dict[str, Any] = {"N": matrix.shape[0], "K": matrix.shape[1], "bits": 8, "block_size": BLOCK}
        return self.op("MatMulNBits", states, unsigned, scales, domain=FUSED, accuracy_level=4, **shape)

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
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        self._model.MergeFrom(helper.make_model(graph, opset_imports=opsets, ir_version=8))
        return self._model.SerializeToString()

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._model.graph.initializer)}"
        self._model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name


def _quantise_rows(matrix: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    integers, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), ROWS_AT_ONCE):
        block = slice(start, start + ROWS_AT_ONCE)
        rows = matrix[block].astype(np.float32, copy=False)
        scales[block] = np.maximum(np.abs(rows).max(axis=1), 1e-12) / np.float32(limit)
        integers[block] = np.rint(rows / scales[block, None])
    return integers, scales


def build_bert(
    config: Mapping[str, Any], weights: Mapping[str, np.ndarray], *, classify: bool, quantised: bool
) -> bytes:
    """The output is the classifier's logits if `classify`, else every token's last state."""
    graph = Graph({_plain_name(name): array for name, array in weights.items()}, quantised)
    epsilon = config.get("layer_norm_eps", 1e-12)
    states = _bert_embeddings(graph, epsilon)
    layers = config["num_hidden_layers"]
    for index in range(layers):
        # A classifier reads only the first token, so the last layer need not compute the others.
        first_only = classify and index == layers - 1
        states = _bert_layer(
            graph, states, f"encoder.layer.{index}", config["num_attention_heads"], epsilon, first_only
        )
    if classify:
        pooled = graph.op("Tanh", graph.linear(states, "pooler.dense", exact=True))
        states = graph.op("Flatten", graph.linear(pooled, "classifier", exact=True))
    return graph.serialise(["input_ids", "token_type_ids"], states)


def build_reader(config: Mapping[str, Any], weights: Mapping[str, np.ndarray], *, quantised: bool) -> bytes:
    """RoBERTa is BERT with positions that count from two. Each token gets a start and an end logit."""
    named = {name.removeprefix("roberta."): array for name, array in weights.items()}
    positions = "embeddings.position_embeddings.weight"
    named[positions] = named[positions][2:]
    graph = Graph(named, quantised)
    epsilon, heads = config["layer_norm_eps"], config["num_attention_heads"]
    states = _bert_embeddings(graph, epsilon)
    for index in range(config["num_hidden_layers"]):
        states = _bert_layer(graph, states, f"encoder.layer.{index}", heads, epsilon, first_only=False)
    return graph.serialise(["input_ids", "token_type_ids"], graph.linear(states, "qa_outputs", exact=True))


def _plain_name(name: str) -> str:
    """Early checkpoints call a normalisation's weight and bias gamma and beta."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")


def _bert_embeddings(graph: Graph, epsilon: float) -> str:
    length = graph.op("Shape", "input_ids", start=1)
    table = graph.weight("embeddings.position_embeddings.weight")
    positions = graph.op("Slice", table, np.array([0], dtype=np.int64), length)
    segments = graph.lookup("embeddings.token_type_embeddings", "token_type_ids", exact=True)
    words = graph.lookup("embeddings.word_embeddings", "input_ids")
    return graph.add_and_normalise(
        words, graph.op("Add", segments, positions), "embeddings.LayerNorm", epsilon
    )


def _bert_layer(graph: Graph, states: str, name: str, heads: int, epsilon: float, first_only: bool) -> str:
    to_query, to_key, to_value = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
    if first_only:
        key, value = graph.split(graph.linear(states, to_key, to_value), 2)
        states = graph.first_token(states)
        query = graph.linear(states, to_query)
    else:
        query, key, value = graph.split(graph.linear(states, to_query, to_key, to_value), 3)
    attended = graph.op("MultiHeadAttention", query, key, value, domain=FUSED, num_heads=heads)
    attended = graph.linear(attended, f"{name}.attention.output.dense")
    states = graph.add_and_normalise(attended, states, f"{name}.attention.output.LayerNorm", epsilon)
    widened = graph.op("Gelu", graph.linear(states, f"{name}.intermediate.dense"), domain=FUSED)
    narrowed = graph.linear(widened, f"{name}.output.dense")
    return graph.add_and_normalise(narrowed, states, f"{name}.output.LayerNorm", epsilon)


def build_deberta(config: Mapping[str, Any], weights: Mapping[str, np.ndarray], *, quantised: bool) -> bytes:
    named = {name.removeprefix("deberta."): array for name, array in weights.items()}
    graph = Graph(named, quantised, has_outliers=config["hidden_size"] >= OUTLIERS_FROM)
    epsilon = config["layer_norm_eps"]
    words = graph.lookup("embeddings.word_embeddings", "input_ids")
    states = graph.normalise(words, "embeddings.LayerNorm", epsilon)
    attention = _DebertaAttention(graph, config, quantised)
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


class _DebertaAttention:
    """Adds two terms to BERT's attention: each query against the key of its distance to the other token,
    and each key against the query of that distance.
    """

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


def _write_graph(folder: str, target: str, classify: bool, quantised: bool) -> None:
    config = json.loads(Path(folder, "config.json").read_bytes())
    weights = load_file(Path(folder, "model.safetensors"))
    if config["model_type"] == "bert":
        graph = build_bert(config, weights, classify=classify, quantised=quantised)
    elif config["model_type"] == "roberta":
        graph = build_reader(config, weights, quantised=quantised)
    else:
        graph = build_deberta(config, weights, quantised=quantised)
        del weights
        tokenizer = json.loads(Path(folder, "tokenizer.json").read_bytes())
        _write_whole(Path(target).with_suffix(PIECES_SUFFIX), build_pieces(tokenizer))
    _write_whole(Path(target), graph)


def _write_whole(target: Path, content: bytes) -> None:
    # Named by process: a converter whose parent was killed no longer holds the lock.
    partial = Path(f"{target}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        _write_graph(**json.load(sys.stdin))
    except Exception as error:
        sys.exit(str(error))
