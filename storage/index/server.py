"""The index on a Qdrant server or cluster."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, TypeVar

from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    VectorStoreQuery,
    VectorStoreQueryMode,
    VectorStoreQueryResult,
)
from llama_index.vector_stores.qdrant import QdrantVectorStore
from pydantic import PrivateAttr
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from storage.database import batches
from storage.errors import StorageError
from storage.index import server_collection as collection
from storage.index.base import CONTENT_KEY, DENSE, SPARSE, KeywordEncoder, node_id, passage_id
from storage.index.server_collection import Tuning

T = TypeVar("T")

ANSWER_SECONDS = 30
FIRST_RETRY_SECONDS = 0.2
LAST_RETRY_SECONDS = 5.0
COUNTED_TOGETHER = 250  # contents


def connect(url: str, key: str | None) -> QdrantClient:
    port = 443 if url.lower().startswith("https://") else 6333  # for an address that names none
    try:
        return QdrantClient(
            url=url, port=port, api_key=key, timeout=ANSWER_SECONDS, check_compatibility=False
        )
    except ValueError:
        raise StorageError("QDRANT_URL must have the form http://HOST:PORT or https://HOST:PORT.") from None


class ServerIndex(QdrantVectorStore):
    """LlamaIndex's store, changed so that it keeps no text and takes points that have no dense vector yet."""

    stores_text: bool = False
    _keywords: KeywordEncoder = PrivateAttr()
    _tuning: Tuning = PrivateAttr()
    _lost: bool = PrivateAttr(default=False)

    def __init__(
        self,
        client: QdrantClient,
        library: str,
        name: str,
        dimension: int,
        keywords: KeywordEncoder,
        tuning: Tuning = Tuning(),  # noqa: B008 - it is immutable
    ) -> None:
        """Open the library's index called `name`, and drop its others."""
        prefix = f"footnote-{library}-"
        start = super().__init__

        def set_up() -> None:
            collection.check_version(client)
            names = {each.name for each in client.get_collections().collections}
            if prefix + name not in names:
                collection.create(client, prefix + name, dimension, tuning)
            else:
                collection.adjust(client, prefix + name, tuning)
            collection.index_contents(client, prefix + name)
            for other in names - {prefix + name}:
                if other.startswith(prefix):
                    client.delete_collection(other)
            start(prefix + name, client=client, dense_vector_name=DENSE, sparse_vector_name=SPARSE)

        _patiently(set_up, tuning.retries)
        self._keywords, self._tuning = keywords, tuning

    @property
    def lost(self) -> bool:
        return self._lost

    def add(self, nodes: Sequence[BaseNode], shard_identifier: Any = None, **kwargs: Any) -> list[str]:
        for some in batches(nodes, self._tuning.batch_size):
            self._call(self.client.upsert, [self._point(node) for node in some], wait=True)
        return [node.node_id for node in nodes]

    def delete(self, ref_doc_id: str, shard_identifier: Any = None, **kwargs: Any) -> None:
        self._call(self.client.delete, _within([ref_doc_id]))

    def drop(self, content_id: int, passage_ids: Sequence[int]) -> None:
        for some in batches(passage_ids):
            self._call(self.client.delete, [node_id(each) for each in some])

    def erase_deleted(self) -> None:
        """The server's own optimizer does this."""

    def passage_ids(self, content_id: int) -> set[int]:
        found: set[int] = set()
        only, offset = _within([str(content_id)]), None
        while True:
            points, offset = self._call(self.client.scroll, only, 2000, offset=offset, with_payload=False)
            found.update(passage_id(str(point.id)) for point in points)
            if offset is None:
                return found

    def holding(self, passage_ids: Sequence[int]) -> set[int]:
        return {
            passage_id(str(point.id))
            for some in batches(passage_ids)
            for point in self._call(self.client.retrieve, list(map(node_id, some)), with_payload=False)
        }

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        if query.doc_ids == []:
            return VectorStoreQueryResult(ids=[], similarities=[])
        scope = None if query.doc_ids is None else _within(query.doc_ids)
        # The best by the quantised vectors are scored again by the full ones. Without any, it does nothing.
        rescoring = models.QuantizationSearchParams(rescore=True, oversampling=self._tuning.oversampling)
        search: dict[str, Any] = {"query": query.query_embedding, "using": DENSE}
        search["search_params"] = models.SearchParams(quantization=rescoring)
        if query.mode == VectorStoreQueryMode.SPARSE:
            terms = self._keywords.encode_query(query.query_str or "")
            search = {"query": models.SparseVector(**terms._asdict()), "using": SPARSE}
            if scope:
                search["search_params"] = models.SearchParams(idf=models.IdfCorpusParams(corpus=scope))
        hits = self._call(
            self.client.query_points,
            query_filter=scope,
            limit=query.similarity_top_k,
            with_payload=False,
            **search,
        ).points
        return VectorStoreQueryResult(
            ids=[str(hit.id) for hit in hits], similarities=[hit.score for hit in hits]
        )

    def counts(self, expected: Mapping[int, tuple[int, int]] | None = None) -> dict[int, tuple[int, int]]:
        """An exact facet costs a count for each content. So contents are added up in groups, and only a
        group whose sums are not as expected gets one.
        """
        found: dict[int, tuple[int, int]] = {}
        expected = expected or {}
        for some in batches(self._contents(len(expected)), COUNTED_TOGETHER):
            points = _within([str(content_id) for content_id in some])
            dense = models.Filter(must=[points, models.HasVectorCondition(has_vector=DENSE)])
            claimed = {content_id: expected[content_id] for content_id in some if content_id in expected}
            # A content that is not expected may be only a trace of deleted points.
            strangers = [str(content_id) for content_id in some if content_id not in expected]
            if (
                claimed
                and not (strangers and self._count(_within(strangers)))
                and self._count(points) == sum(total for total, _ in claimed.values())
                and self._count(dense) == sum(embedded for _, embedded in claimed.values())
            ):
                found |= claimed
            else:
                totals, embedded = (self._facet(only, len(some), exact=True) for only in (points, dense))
                found |= {each: (total, embedded.get(each, 0)) for each, total in totals.items() if total}
        return found

    def close(self) -> None:
        self.client.close()

    def _contents(self, about: int) -> list[int]:
        """Read off the payload index, whose own numbers may still count deleted points."""
        limit = about + COUNTED_TOGETHER
        while len(listed := self._facet(None, limit, exact=False)) >= limit:
            limit *= 8
        return sorted(listed)

    def _facet(self, only: models.Filter | None, limit: int, exact: bool) -> dict[int, int]:
        hits = self._call(self.client.facet, CONTENT_KEY, only, limit=limit, exact=exact).hits
        return {int(hit.value): hit.count for hit in hits}

    def _count(self, only: models.Filter) -> int:
        return self._call(self.client.count, only, exact=True).count

    def _point(self, node: BaseNode) -> models.PointStruct:
        terms = self._keywords.encode_passage(node.get_content())
        vectors: dict[str, Any] = {SPARSE: models.SparseVector(**terms._asdict())}
        if node.embedding is not None:
            vectors[DENSE] = node.embedding
        return models.PointStruct(id=node.node_id, vector=vectors, payload={CONTENT_KEY: node.ref_doc_id})

    def _call(self, method: Callable[..., T], *arguments: Any, **options: Any) -> T:
        try:
            return _patiently(
                lambda: method(self.collection_name, *arguments, **options), self._tuning.retries
            )
        except StorageError as error:
            if _status(error.__cause__) != 404:
                raise
            self._lost = True
            raise StorageError(
                "The Qdrant server at QDRANT_URL has lost the index. Try again, which rebuilds it."
            ) from error


def _within(content_ids: list[str]) -> models.Filter:
    match = models.MatchAny(any=content_ids)
    return models.Filter(must=[models.FieldCondition(key=CONTENT_KEY, match=match)])


def _status(error: BaseException | None) -> int | None:
    return error.status_code if isinstance(error, UnexpectedResponse) else None


def _patiently(request: Callable[[], T], retries: int) -> T:
    """Every request here can be sent twice. One that the server has refused is not."""
    attempts = count()
    while True:
        try:
            return request()
        except (ApiException, QdrantException) as error:
            status, attempt = _status(error), next(attempts)
            if attempt >= retries or (status and status < 500 and status not in (408, 429)):
                cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
                cure = " Check QDRANT_API_KEY." if status in (401, 403) else ""
                raise StorageError(
                    f"The Qdrant server at QDRANT_URL cannot be used: {cause}.{cure}"
                ) from error
            asked = getattr(error, "retry_after_s", 0)
            time.sleep(min(max(FIRST_RETRY_SECONDS * 2**attempt, asked), LAST_RETRY_SECONDS))
