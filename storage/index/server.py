"""The index on a Qdrant server or cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    VectorStoreQuery,
    VectorStoreQueryMode,
    VectorStoreQueryResult,
)
from llama_index.vector_stores.qdrant import QdrantVectorStore
from pydantic import PrivateAttr
from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ApiException

from storage.database import batches
from storage.errors import StorageError
from storage.index.base import CONTENT_KEY, DENSE, SPARSE, KeywordEncoder, node_id, passage_id


class ServerIndex(QdrantVectorStore):
    """LlamaIndex's store, changed so that it keeps no text and takes points that have no dense vector yet."""

    stores_text: bool = False
    _keywords: KeywordEncoder = PrivateAttr()

    def __init__(
        self, client: QdrantClient, library: str, name: str, dimension: int, keywords: KeywordEncoder
    ) -> None:
        """Open the library's index called `name`, and drop its others."""
        prefix = f"footnote-{library}-"
        with _reaching():
            for other in client.get_collections().collections:
                if other.name.startswith(prefix) and other.name != prefix + name:
                    client.delete_collection(other.name)
            if not client.collection_exists(prefix + name):
                client.create_collection(
                    prefix + name,
                    vectors_config={DENSE: models.VectorParams(size=dimension, distance=models.Distance.DOT)},
                    sparse_vectors_config={SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                )
            client.create_payload_index(prefix + name, CONTENT_KEY, models.PayloadSchemaType.KEYWORD)
            super().__init__(prefix + name, client=client, dense_vector_name=DENSE, sparse_vector_name=SPARSE)
        self._keywords = keywords

    def add(self, nodes: Sequence[BaseNode], shard_identifier: Any = None, **kwargs: Any) -> list[str]:
        with _reaching():
            return super().add(list(nodes))

    def delete(self, ref_doc_id: str, shard_identifier: Any = None, **kwargs: Any) -> None:
        with _reaching():
            super().delete(ref_doc_id)

    def drop(self, content_id: int, passage_ids: Sequence[int]) -> None:
        with _reaching():
            for some in batches(passage_ids):
                self.client.delete(self.collection_name, [node_id(each) for each in some])

    def passage_ids(self, content_id: int) -> set[int]:
        found: set[int] = set()
        offset = None
        while True:
            with _reaching():
                points, offset = self.client.scroll(
                    self.collection_name, _within([str(content_id)]), 2000, offset=offset, with_payload=False
                )
            found.update(passage_id(str(point.id)) for point in points)
            if offset is None:
                return found

    def holding(self, passage_ids: Sequence[int]) -> set[int]:
        with _reaching():
            return {
                passage_id(str(point.id))
                for some in batches(passage_ids)
                for point in self.client.retrieve(
                    self.collection_name, [node_id(each) for each in some], with_payload=False
                )
            }

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        if query.doc_ids == []:
            return VectorStoreQueryResult(ids=[], similarities=[])
        scope = None if query.doc_ids is None else _within(query.doc_ids)
        search: dict[str, Any] = {"query": query.query_embedding, "using": DENSE}
        if query.mode == VectorStoreQueryMode.SPARSE:
            terms = self._keywords.encode_query(query.query_str or "")
            search = {"query": models.SparseVector(**terms._asdict()), "using": SPARSE}
            if scope:
                search["search_params"] = models.SearchParams(idf=models.IdfCorpusParams(corpus=scope))
        with _reaching():
            hits = self.client.query_points(
                self.collection_name,
                query_filter=scope,
                limit=query.similarity_top_k,
                with_payload=False,
                **search,
            ).points
        return VectorStoreQueryResult(
            ids=[str(hit.id) for hit in hits], similarities=[hit.score for hit in hits]
        )

    def counts(self) -> dict[int, tuple[int, int]]:
        def tally(only: models.Filter | None) -> dict[int, int]:
            facet = self.client.facet(
                self.collection_name, CONTENT_KEY, only, limit=max(points, 1), exact=True
            )
            return {int(hit.value): hit.count for hit in facet.hits if hit.count}

        with _reaching():
            points = self.client.count(self.collection_name).count
            total = tally(None)
            dense = tally(models.Filter(must=[models.HasVectorCondition(has_vector=DENSE)]))
        return {content_id: (count, dense.get(content_id, 0)) for content_id, count in total.items()}

    def close(self) -> None:
        self.client.close()

    def _build_points(self, nodes: list[BaseNode], sparse_vector_name: str) -> tuple[list[Any], list[str]]:
        points = []
        for node in nodes:
            terms = self._keywords.encode_passage(node.get_content())
            vectors: dict[str, Any] = {SPARSE: models.SparseVector(**terms._asdict())}
            if node.embedding is not None:
                vectors[DENSE] = node.embedding
            points.append(
                models.PointStruct(id=node.node_id, vector=vectors, payload={CONTENT_KEY: node.ref_doc_id})
            )
        return points, [node.node_id for node in nodes]


def _within(content_ids: list[str]) -> models.Filter:
    match = models.MatchAny(any=content_ids)
    return models.Filter(must=[models.FieldCondition(key=CONTENT_KEY, match=match)])


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except ApiException as error:
        raise StorageError(f"The Qdrant server at QDRANT_URL cannot be used: {error}") from error
