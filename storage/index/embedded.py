"""The index inside this process, on Qdrant Edge."""

import logging
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    VectorStoreQuery,
    VectorStoreQueryMode,
    VectorStoreQueryResult,
)
from pydantic import PrivateAttr

from storage.database import batches
from storage.errors import StorageError
from storage.index.base import CONTENT_KEY, DENSE, SPARSE, KeywordEncoder, node_id, passage_id

log = logging.getLogger(__name__)

WRITE_BATCH = 64  # Edge holds the GIL while it writes, so a large batch would stall the page


class EmbeddedIndex(BasePydanticVectorStore):
    """Searches exactly. Edge's `optimize()` is never called, since it freezes every thread for seconds."""

    _shard: edge.EdgeShard = PrivateAttr()
    _keywords: KeywordEncoder = PrivateAttr()
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, root: Path, name: str, dimension: int, keywords: KeywordEncoder) -> None:
        """Open the index called `name`. One that is damaged, or has another name, is dropped."""
        super().__init__(stores_text=False)
        self._keywords = keywords
        for other in root.glob("*/"):
            if other.name != name:
                shutil.rmtree(other)
        with self._using():
            self._shard = _load(root / name) or _create(root / name, dimension)

    @property
    def client(self) -> edge.EdgeShard:
        return self._shard

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        for some in batches(nodes, WRITE_BATCH):
            points = [self._point(node) for node in some]
            with self._using():
                self._shard.update(edge.UpdateOperation.upsert_points(points))
        return [node.node_id for node in nodes]

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        with self._using():
            self._shard.update(edge.UpdateOperation.delete_points_by_filter(_within([ref_doc_id])))

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        if query.doc_ids == []:
            return VectorStoreQueryResult(ids=[], similarities=[])
        scope = None if query.doc_ids is None else _within(query.doc_ids)
        if query.mode == VectorStoreQueryMode.SPARSE:
            terms = edge.SparseVector(*self._keywords.encode_query(query.query_str or ""))
            nearest = edge.Query.Nearest(terms, using=SPARSE)
            # A word is rare or common among the documents searched, whatever other collections hold.
            params = edge.SearchParams(idf=edge.IdfParams(corpus=scope))
        else:
            nearest, params = edge.Query.Nearest(query.query_embedding or [], using=DENSE), None
        request = edge.QueryRequest(limit=query.similarity_top_k, query=nearest, filter=scope, params=params)
        with self._using():
            hits = self._shard.query(request)
        return VectorStoreQueryResult(
            ids=[node_id(int(hit.id)) for hit in hits], similarities=[hit.score for hit in hits]
        )

    def counts(self) -> dict[int, tuple[int, int]]:
        def tally(only: edge.Filter | None) -> dict[int, int]:
            request = edge.FacetRequest(CONTENT_KEY, limit=max(points, 1), exact=True, filter=only)
            return {int(hit.value): hit.count for hit in self._shard.facet(request).hits if hit.count}

        with self._using():
            points = self._shard.info().points_count
            total, dense = tally(None), tally(edge.Filter(must=[edge.HasVectorCondition(DENSE)]))
        return {content_id: (count, dense.get(content_id, 0)) for content_id, count in total.items()}

    def close(self) -> None:
        with self._using():
            self._shard.close()

    def _point(self, node: BaseNode) -> edge.Point:
        vectors: dict[str, Any] = {
            SPARSE: edge.SparseVector(*self._keywords.encode_passage(node.get_content()))
        }
        if node.embedding is not None:
            vectors[DENSE] = node.embedding
        return edge.Point(passage_id(node.node_id), vectors, {CONTENT_KEY: node.ref_doc_id})

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except Exception as error:  # Edge raises bare `Exception`
                raise StorageError(f"The search index failed: {error}") from error


def _within(content_ids: list[str]) -> edge.Filter:
    return edge.Filter(must=[edge.FieldCondition(CONTENT_KEY, match=edge.MatchAny(content_ids))])


def _load(path: Path) -> edge.EdgeShard | None:
    if not path.exists():
        return None
    try:
        return edge.EdgeShard.load(str(path))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no `Exception`
        log.warning("The search index is damaged and will be rebuilt from the catalog: %s", error)
        shutil.rmtree(path)
        return None


def _create(path: Path, dimension: int) -> edge.EdgeShard:
    path.mkdir(parents=True)
    config = edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(dimension, edge.Distance.Dot)},
        sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
    )
    shard = edge.EdgeShard.create(str(path), config)
    shard.update(edge.UpdateOperation.create_field_index(CONTENT_KEY, edge.PayloadSchemaType.Keyword))
    return shard
