"""The first stage: keyword and dense search, fused by their scaled scores."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode

from rag.models.encoders.embedder import Embedder
from storage.index.base import PassageIndex

DEPTH = 50


class HybridRetriever(BaseRetriever):
    """Its nodes carry ids and scores only: the text is in the catalog.

    Without an embedder it searches by keyword alone. A node has its `cosine` and its
    `ranks` by keyword and by meaning, each None where that search did not find it.
    """

    def __init__(
        self,
        index: PassageIndex,
        embedder: Embedder | None,
        content_ids: Iterable[int],
        depth: int = DEPTH,
        keywords: bool = True,
    ) -> None:
        super().__init__(callback_manager=CallbackManager())
        self._index = index
        self._embedder = embedder
        self._scope = [str(content_id) for content_id in content_ids]
        self._depth = depth
        self._keywords = keywords

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        text = query_bundle.query_str
        by_words = self._search(mode=VectorStoreQueryMode.SPARSE, query_str=text) if self._keywords else {}
        cosines = {}
        if self._embedder:
            cosines = self._search(query_embedding=self._embedder.embed_queries([text])[0].tolist())
        # Scores keep how far ahead a hit is, which ranks lose: this found more than reciprocal rank fusion.
        fused: dict[str, float] = defaultdict(float)
        for scores in (by_words, cosines):
            if scores:
                is_complete = scores is by_words and len(scores) < self._depth  # all others scored 0
                floor = 0 if is_complete else min(scores.values())
                spread = max(scores.values()) - floor
                for node_id, score in scores.items():
                    fused[node_id] += (score - floor) / spread if spread else 1
        ranks = [{key: rank for rank, key in enumerate(found, start=1)} for found in (by_words, cosines)]
        return [
            NodeWithScore(
                node=TextNode(
                    id_=key, metadata={"cosine": cosines.get(key), "ranks": [each.get(key) for each in ranks]}
                ),
                score=score,
            )
            for key, score in sorted(fused.items(), key=lambda item: (-item[1], item[0]))
        ]

    def _search(self, **query: Any) -> dict[str, float]:
        result = self._index.query(
            VectorStoreQuery(doc_ids=self._scope, similarity_top_k=self._depth, **query)
        )
        return dict(zip(result.ids or [], result.similarities or [], strict=True))
