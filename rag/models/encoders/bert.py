"""BERT as a fused graph for one unpadded text, which needs no attention mask."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rag.models.encoders.graph import FUSED, Graph


def build_bert(
    config: Mapping[str, Any], weights: Mapping[str, np.ndarray], *, classify: bool, quantised: bool
) -> bytes:
    """The output is the classifier's logits if `classify`, else every token's last state."""
    graph = Graph({_plain_name(name): array for name, array in weights.items()}, quantised)
    epsilon = config.get("layer_norm_eps", 1e-12)
    states = _embeddings(graph, epsilon)
    layers = config["num_hidden_layers"]
    for index in range(layers):
        # A classifier reads only the first token, so the last layer need not compute the others.
        first_only = classify and index == layers - 1
        states = _layer(
            graph, states, f"encoder.layer.{index}", config["num_attention_heads"], epsilon, first_only
        )
    if classify:
        pooled = graph.op("Tanh", graph.linear(states, "pooler.dense", exact=True))
        states = graph.op("Flatten", graph.linear(pooled, "classifier", exact=True))
    return graph.serialise(["input_ids", "token_type_ids"], states)


def _plain_name(name: str) -> str:
    """Early checkpoints call a normalisation's weight and bias gamma and beta."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")


def _embeddings(graph: Graph, epsilon: float) -> str:
    length = graph.op("Shape", "input_ids", start=1)
    table = graph.weight("embeddings.position_embeddings.weight")
    positions = graph.op("Slice", table, np.array([0], dtype=np.int64), length)
    segments = graph.lookup("embeddings.token_type_embeddings", "token_type_ids", exact=True)
    words = graph.lookup("embeddings.word_embeddings", "input_ids")
    return graph.add_and_normalise(
        words, graph.op("Add", segments, positions), "embeddings.LayerNorm", epsilon
    )


def _layer(graph: Graph, states: str, name: str, heads: int, epsilon: float, first_only: bool) -> str:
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
