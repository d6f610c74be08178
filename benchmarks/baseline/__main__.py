"""LlamaIndex with its defaults, the same models on torch, and qdrant-client's local mode.

It runs in an environment of its own and imports nothing of Footnote. Each JSON line on standard input names
a method of `Baseline`, and is answered with one JSON line. Models are loaded before any clock starts.
"""

import importlib
import json
import os
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from qdrant_client import QdrantClient, models

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
CANDIDATES = 20
DEPTH = 50
ANSWER_TOKENS = 64  # a small model may never stop rewording the question
WINDOW = 8192


class Baseline:
    def ingest(self, pdf: str, question: str) -> dict[str, float]:
        from llama_index.core import Document, SimpleDirectoryReader, StorageContext, VectorStoreIndex
        from llama_index.core.llms import MockLLM
        from llama_index.embeddings.huggingface import HuggingFaceEmbedding
        from llama_index.readers.file import PDFReader
        from llama_index.vector_stores.qdrant import QdrantVectorStore

        embedder = HuggingFaceEmbedding(EMBEDDER, device="cpu")
        # A first use imports and loads more, which is not to be timed.
        importlib.import_module("pypdf")
        warm_up = VectorStoreIndex.from_documents([Document(text=question * 200)], embed_model=embedder)
        warm_up.as_query_engine(llm=MockLLM(max_tokens=1)).query(question)
        store = QdrantVectorStore("documents", client=QdrantClient(":memory:"))
        started = time.perf_counter()
        pages = SimpleDirectoryReader(input_files=[pdf], file_extractor={".pdf": PDFReader()}).load_data()
        self.index = VectorStoreIndex.from_documents(
            pages, storage_context=StorageContext.from_defaults(vector_store=store), embed_model=embedder
        )
        embedded = time.perf_counter() - started
        if not self.index.as_query_engine(llm=MockLLM(max_tokens=1)).query(question).source_nodes:
            raise RuntimeError("The answer has no source.")
        return {"embedded": embedded, "answered": time.perf_counter() - started}

    @cached_property
    def reranker(self) -> Any:
        from sentence_transformers import CrossEncoder

        model = CrossEncoder(RERANKER, max_length=512, device="cpu")
        model.predict([("a question", "a passage")])
        return model

    def search(self, question: str, passages: list[str] | None = None) -> float:
        """With `passages`, it reranks those in place of its own longer chunks."""
        reranker, retriever = self.reranker, self.index.as_retriever(similarity_top_k=CANDIDATES)
        started = time.perf_counter()
        chunks = [hit.get_content() for hit in retriever.retrieve(question)]
        reranker.predict([(question, text) for text in passages or chunks])
        return time.perf_counter() - started

    def follow_up(self, url: str, model: str, history: list[dict[str, str]], question: str) -> float:
        """Seconds to the first token."""
        from llama_index.core.llms import ChatMessage
        from llama_index.llms.ollama import Ollama

        llm = Ollama(
            model,
            base_url=url,
            request_timeout=300,
            context_window=WINDOW,
            additional_kwargs={"num_predict": ANSWER_TOKENS},
        )
        next(iter(llm.stream_complete("Hello")))  # loads the model
        engine = self.index.as_chat_engine(llm=llm)
        started = time.perf_counter()
        reply = engine.stream_chat(question, chat_history=[ChatMessage(**turn) for turn in history])
        times = [time.perf_counter() for token in reply.response_gen if token]
        return times[0] - started

    def load(self, texts: str, vectors: str) -> int:
        """Fill a local collection from a file with a passage a line, and an array of their vectors."""
        dense, lines = np.load(vectors), Path(texts).read_text(encoding="utf-8").splitlines()
        self.client, self.dimension = QdrantClient(":memory:"), dense.shape[1]
        self.client.create_collection(
            "passages",
            vectors_config={"dense": models.VectorParams(size=self.dimension, distance=models.Distance.DOT)},
            sparse_vectors_config={"sparse": models.SparseVectorParams(modifier=models.Modifier.IDF)},
        )
        for start in range(0, len(lines), 1000):
            ids = list(range(start, min(start + 1000, len(lines))))
            both = {"dense": dense[ids].tolist(), "sparse": [_terms(lines[at]) for at in ids]}
            batch = models.Batch.model_construct(ids=ids, vectors=both, payloads=None)
            self.client.upsert("passages", batch)
        return self.client.count("passages").count

    def first_stage(self, question: str) -> dict[str, float]:
        """The query's vector is ready-made, so no embedding is timed."""
        vector = np.random.default_rng(zlib.crc32(question.encode())).normal(size=self.dimension).tolist()
        both = [
            models.Prefetch(query=vector, using="dense", limit=DEPTH),
            models.Prefetch(query=_terms(question), using="sparse", limit=DEPTH),
        ]
        fusion = models.FusionQuery(fusion=models.Fusion.RRF)
        return {
            "hybrid": _seconds(lambda: self.client.query_points("passages", fusion, prefetch=both)),
            "dense": _seconds(lambda: self.client.query_points("passages", vector, "dense", limit=DEPTH)),
        }


def _terms(text: str) -> models.SparseVector:
    """Short words are left out, in place of a stop list."""
    counts = Counter(zlib.crc32(word.encode()) for word in text.lower().split() if len(word) > 3)
    indices = sorted(counts)
    return models.SparseVector(indices=indices, values=[counts[index] for index in indices])


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print
    baseline = Baseline()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"result": getattr(baseline, request.pop("method"))(**request)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
