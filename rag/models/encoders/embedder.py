"""Texts to unit vectors, behind LlamaIndex's embedding interface."""

import asyncio
import hashlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import astuple
from functools import partial

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from pydantic import PrivateAttr

from rag.models.encoders import folder as model_folder
from rag.models.encoders.runtime import Session
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.source import ModelRole, PreparedModel
from rag.models.encoders.tokenizer import TextTokenizer

COUNT_BATCH = 256  # texts; an encoding is many times the size of its text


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

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """Not abstract, since LlamaIndex traces such methods, which takes longer than a short text does."""
        raise NotImplementedError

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


class LocalEmbedder(Embedder):
    """Each text runs alone: int8 scales are set per run, so a batch would change its members' vectors."""

    _recipe: model_folder.EmbeddingRecipe = PrivateAttr()
    _tokenizer: TextTokenizer = PrivateAttr()
    _session: Session = PrivateAttr()
    _scheduler: Scheduler = PrivateAttr()

    @classmethod
    def load(cls, model: PreparedModel, scheduler: Scheduler) -> "LocalEmbedder":
        recipe = model_folder.embedding_recipe(model.folder, model.name)
        window = model_folder.window(model.folder)
        tokenizer = TextTokenizer(model.folder / "tokenizer.json", window)
        session = model.session()
        overhead = tokenizer.encode(recipe.passage_prefix.strip())
        states = session.run(overhead)
        if states.ndim != 2 or len(states) != len(overhead):
            raise ValueError("the first output of its graph is not one state for each token")
        recipe_hash = hashlib.sha256(repr((window, astuple(recipe))).encode()).hexdigest()[:8]
        embedder = cls(
            model_name=model.name,
            embed_batch_size=256,
            identity=f"{model.version}:{recipe.pooling}-{recipe_hash}",
            dimension=states.shape[1],
            max_tokens=window - len(overhead),
            english_only=tokenizer.english_only,
        )
        embedder._recipe, embedder._tokenizer = recipe, tokenizer
        embedder._session, embedder._scheduler = session, scheduler
        return embedder

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        counts: list[int] = []
        for start in range(0, len(texts), COUNT_BATCH):
            if start:
                self._scheduler.give_way()  # the tokenizer takes every core
            counts += self._tokenizer.count([self._cased(t) for t in texts[start : start + COUNT_BATCH]])
        return counts

    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        embed = partial(self._embed, self._recipe.passage_prefix)
        return self._matrix(self._scheduler.run_when_idle(embed, texts))

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._matrix(self._scheduler.run_now(partial(self._embed, self._recipe.query_prefix), texts))

    def token_states(self, text: str) -> np.ndarray:
        """A row for each token, before they are pooled."""
        with self._scheduler.foreground():
            return self._session.run(self._tokenizer.encode(self._cased(text)))

    def _cased(self, text: str) -> str:
        return text.lower() if self._recipe.lower_case else text

    def _embed(self, prefix: str, text: str) -> np.ndarray:
        states = self._session.run(self._tokenizer.encode(self._cased(prefix + text)))
        if self._recipe.pooling == "cls":
            vector = states[0]
        else:
            vector = states.max(axis=0) if self._recipe.pooling == "max" else states.mean(axis=0)
        return vector / max(np.linalg.norm(vector), 1e-12)


ROLE = ModelRole("embedder", "embedding_model", LocalEmbedder.load, place=10)
