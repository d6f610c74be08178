"""Texts to unit vectors, behind LlamaIndex's embedding interface."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding


class Embedder(BaseEmbedding):
    # Differs whenever the vectors may.
    identity: str
    dimension: int
    # What a passage may count by `count_tokens` and still be read whole.
    max_tokens: int
    english_only: bool

    @classmethod
    def class_name(cls) -> str:
        return "FootnoteEmbedder"

    @abstractmethod
    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...

    @abstractmethod
    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        """Background work: pauses while a question is being served."""

    @abstractmethod
    def embed_queries(self, texts: Sequence[str]) -> np.ndarray: ...

    def _matrix(self, vectors: list[np.ndarray]) -> np.ndarray:
        return np.array(vectors, dtype=np.float32).reshape(len(vectors), self.dimension)

    def _get_query_embedding(self, query: str) -> list[float]:
        return self.embed_queries([query])[0].tolist()

    def _get_text_embedding(self, text: str) -> list[float]:
        return self.embed_passages([text])[0].tolist()

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return self.embed_passages(texts).tolist()

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return await asyncio.to_thread(self._get_query_embedding, query)

    async def _aget_text_embedding(self, text: str) -> list[float]:
        return await asyncio.to_thread(self._get_text_embedding, text)

    async def _aget_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return await asyncio.to_thread(self._get_text_embeddings, texts)
