"""The first stage: keyword and dense search, fused by rank."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode

from rag.encoders.embedder import Embedder
from storage.index.base import PassageIndex

RANK_SMOOTHING = 60


class HybridRetriever(BaseRetriever):
    """Searches each of a bundle's `embedding_strs`. Its nodes carry ids only: the text is in the catalog."""

    def __init__(
        self, index: PassageIndex, embedder: Embedder, content_ids: Iterable[int], depth: int
    ) -> None:
        super().__init__(callback_manager=CallbackManager())
        self._index = index
        self._embedder = embedder
        self._scope = [str(content_id) for content_id in content_ids]
        self._depth = depth

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        texts = query_bundle.embedding_strs
        rankings = [
            self._index.query(
                VectorStoreQuery(
                    query_str=text,
                    query_embedding=vector.tolist(),
                    mode=mode,
                    doc_ids=self._scope,
                    similarity_top_k=self._depth,
                )
            ).ids
            or []
            for text, vector in zip(texts, self._embedder.embed_queries(texts), strict=True)
            for mode in (VectorStoreQueryMode.SPARSE, VectorStoreQueryMode.DEFAULT)
        ]
        return [NodeWithScore(node=TextNode(id_=node_id), score=score) for node_id, score in fuse(rankings)]


def fuse(rankings: Iterable[Sequence[str]]) -> list[tuple[str, float]]:
    """Reciprocal rank fusion, best first."""
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for rank, node_id in enumerate(ranking, start=1):
            scores[node_id] += 1 / (RANK_SMOOTHING + rank)
    return sorted(scores.items(), key=lambda item: -item[1])
