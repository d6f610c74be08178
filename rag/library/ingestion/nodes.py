"""Passages as the LlamaIndex nodes that are embedded and indexed."""

import hashlib

import numpy as np
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode

from storage.index.base import node_id
from storage.passages import PassageRecord, Vector


def vector_key(embedder: str, text: str) -> str:
    return hashlib.blake2b(f"{embedder}\n{text}".encode(), digest_size=16).hexdigest()


def to_node(passage: PassageRecord, embedder: str, vector: Vector | None) -> TextNode:
    """The node has an embedding only if this embedder made the vector."""
    text = passage.context + passage.text
    embedding = None
    if vector and vector.key == vector_key(embedder, text):
        embedding = np.frombuffer(vector.data, "<f4").tolist()
    return TextNode(
        id_=node_id(passage.id),
        text=text,
        embedding=embedding,
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=str(passage.content_id))},
    )


def to_vector(text: str, embedding: list[float], embedder: str) -> Vector:
    return Vector(vector_key(embedder, text), np.asarray(embedding, "<f4").tobytes())
