"""The index inside this process, on Qdrant Edge."""

import json
import logging
import shutil
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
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
from storage.errors import StorageError, explained
from storage.index import shards
from storage.index.base import CONTENT_KEY, DENSE, SPARSE, KeywordEncoder, node_id, passage_id

log = logging.getLogger(__name__)

WRITE_BATCH = 64  # Edge holds the GIL while it writes, so a large batch would stall the page
READ_BATCH = 4000
FLUSH_EVERY = 2000  # points
SEAL_SECONDS = 5.0  # after a write. A crash in between costs a rebuild from the catalog.
SPARE_BYTES = 32 * 2**20  # Edge writes to mapped files, so a full disk would end the process
NEARLY_ALL, NEGLIGIBLE = 0.9, 0.01  # of the points


class EmbeddedIndex(BasePydanticVectorStore):
    """Searches exactly. Edge's `optimize()` is never called, since it freezes every thread for seconds."""

    _shard: edge.EdgeShard = PrivateAttr()
    _keywords: KeywordEncoder = PrivateAttr()
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)
    _sizes: Counter[str] = PrivateAttr()  # points, by content
    _dropped: int = PrivateAttr(default=0)  # Edge's overall word counts include these until it is reopened
    _unflushed: int = PrivateAttr(default=0)
    _path: Path = PrivateAttr()
    _blank: list[float] = PrivateAttr()  # written over a deleted vector
    _sealing: threading.Timer | None = PrivateAttr(default=None)  # while the seal is off
    _lost: bool = PrivateAttr(default=False)
    _closed: bool = PrivateAttr(default=False)

    def __init__(self, root: Path, name: str, dimension: int, keywords: KeywordEncoder) -> None:
        """Open the index called `name`. One that is damaged, or has another name, is dropped."""
        super().__init__(stores_text=False)
        self._keywords = keywords
        self._path = root / name
        self._blank = [0.0] * dimension
        with self._using():
            for other in shards.own(root):
                if other.name != name:
                    shards.remove(other)
            self._shard, self._sizes = _load(self._path) or (_create(self._path, dimension), Counter())
            with suppress(OSError):  # it can be searched on a full disk
                shards.seal(self._path)

    @classmethod
    def left_in(cls, root: Path, keywords: KeywordEncoder) -> "EmbeddedIndex | None":
        """The index that is there, to delete from without loading its embedder."""
        with explained(f"The search index in {root} cannot be used"):
            found = shards.own(root)
            if len(found) != 1 or not shards.is_sealed(found[0]):
                return None
            try:
                dimension = json.loads((found[0] / "edge_config.json").read_bytes())["vectors"][DENSE]["size"]
            except (ValueError, KeyError):
                return None
        return cls(root, found[0].name, dimension, keywords)

    @property
    def lost(self) -> bool:
        return self._lost

    @property
    def client(self) -> edge.EdgeShard:
        return self._shard

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        for some in batches(nodes, WRITE_BATCH):
            by_id = {passage_id(node.node_id): node for node in some}
            self._check_folder()
            with self._using():
                held = self._holding(list(by_id))
                # Writing a point's keywords again takes up to a hundred times as long as adding its vector.
                vectors = [
                    edge.PointVectors(key, {DENSE: node.embedding})
                    for key, node in by_id.items()
                    if key in held and node.embedding is not None
                ]
                if vectors:
                    self._write(edge.UpdateOperation.update_vectors(vectors), len(vectors))
            if new := [node for key, node in by_id.items() if key not in held]:
                self._insert(new)
        return [node.node_id for node in nodes]

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        self.drop(int(ref_doc_id), sorted(self.passage_ids(int(ref_doc_id))))

    def drop(self, content_id: int, passage_ids: Sequence[int]) -> None:
        for some in batches(passage_ids, WRITE_BATCH):
            with self._using():
                held = self._holding(some)
                # Deleting a point only marks it. Its dense vector is overwritten, and its sparse one freed.
                blanks = [edge.PointVectors(key, {DENSE: self._blank}) for key in held]
                self._write(edge.UpdateOperation.update_vectors(blanks), 0)
                self._write(edge.UpdateOperation.delete_vectors(list(held), [SPARSE]), 0)
                self._write(edge.UpdateOperation.delete_points(list(held)), len(held))
                self._dropped += len(held)
                self._sizes[str(content_id)] -= len(held)
                if self._sizes[str(content_id)] <= 0:
                    del self._sizes[str(content_id)]

    def erase_deleted(self) -> None:
        with self._using():
            if self._unflushed and not (self._closed or self._lost):
                self._flush()

    def passage_ids(self, content_id: int) -> set[int]:
        found: set[int] = set()
        only, offset = _within([str(content_id)]), None
        while str(content_id) in self._sizes:
            with self._using():
                points, offset = self._shard.scroll(edge.ScrollRequest(offset, READ_BATCH, only, False))
            found.update(int(point.id) for point in points)
            if offset is None:
                break
        return found

    def holding(self, passage_ids: Sequence[int]) -> set[int]:
        with self._using():
            return self._holding(passage_ids)

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        if query.doc_ids == []:
            return VectorStoreQueryResult(ids=[], similarities=[])
        by_words = query.mode == VectorStoreQueryMode.SPARSE
        if by_words:
            terms = edge.SparseVector(*self._keywords.encode_query(query.query_str or ""))
            nearest = edge.Query.Nearest(terms, using=SPARSE)
        else:
            nearest = edge.Query.Nearest(query.query_embedding or [], using=DENSE)
        with self._using():
            scope, corpus = self._filters(query.doc_ids)
            params = edge.SearchParams(idf=edge.IdfParams(corpus=corpus)) if by_words else None
            hits = self._shard.query(
                edge.QueryRequest(limit=query.similarity_top_k, query=nearest, filter=scope, params=params)
            )
        return VectorStoreQueryResult(
            ids=[node_id(int(hit.id)) for hit in hits], similarities=[hit.score for hit in hits]
        )

    def counts(self, expected: object = None) -> dict[int, tuple[int, int]]:
        with self._using():
            dense = _tally(self._shard, edge.Filter(must=[edge.HasVectorCondition(DENSE)]))
            return {int(content): (count, dense[content]) for content, count in self._sizes.items()}

    def close(self) -> None:
        with self._using():
            if self._closed:
                return
            self._closed = True
            if self._sealing:
                self._sealing.cancel()
            try:
                if not self._lost:
                    self._flush()  # closing would too, but would not say that it had failed
            except Exception:
                self._lost = True
            self._shard.close()
            if not self._lost:
                with suppress(OSError):
                    shards.seal(self._path)

    def _check_folder(self) -> None:
        if not self._path.exists():
            self._lost = True
        _check_room(self._path)

    def _filters(self, content_ids: list[str] | None) -> tuple[edge.Filter | None, edge.Filter | None]:
        """What is searched, and among what a word counts as rare or common.

        Both are the scope, whatever other collections hold. But a filter on thousands of contents takes
        longer than the search, so a scope of nearly everything is given by what it leaves out, and
        words are counted afresh only if that could matter.
        """
        sizes = self._sizes  # pydantic makes each read of a private attribute slow
        total = sizes.total()
        wanted = set(sizes if content_ids is None else content_ids)
        outside = total - sum(sizes.get(content, 0) for content in wanted)
        if content_ids and outside > (1 - NEARLY_ALL) * total:
            within = _within(content_ids)
            return within, within
        others = sizes.keys() - wanted
        scope = edge.Filter(must_not=[_one_of(list(others))])
        return scope if others else None, scope if outside + self._dropped > NEGLIGIBLE * total else None

    def _insert(self, nodes: Sequence[BaseNode]) -> None:
        points = [self._point(node) for node in nodes]
        with self._using():
            held = self._holding([passage_id(node.node_id) for node in nodes])
            self._write(edge.UpdateOperation.upsert_points(points), len(points))
            self._sizes.update(str(node.ref_doc_id) for node in nodes if passage_id(node.node_id) not in held)

    def _holding(self, passage_ids: Sequence[int]) -> set[int]:
        return {int(point.id) for point in self._shard.retrieve(list(passage_ids), False, False)}

    def _write(self, operation: edge.UpdateOperation, points: int) -> None:
        if self._closed or self._lost:
            raise StorageError("The search index is being opened again. Try again.")
        if self._sealing is None:
            shards.unseal(self._path)
            self._sealing = threading.Timer(SEAL_SECONDS, self._seal)
            self._sealing.daemon = True
            self._sealing.start()
        try:
            self._shard.update(operation)
            self._unflushed += points
            if self._unflushed >= FLUSH_EVERY:
                self._flush()
        except BaseException:
            self._lost = True  # half a write
            raise

    def _flush(self) -> None:
        """Edge frees blocks only here, so none can be used again before it has been zeroed."""
        try:
            before = shards.blocks_in_use(self._path)
            self._shard.flush()
            shards.zero_freed(self._path, before)
        except BaseException:
            self._lost = True
            raise
        self._unflushed = 0

    def _seal(self) -> None:
        # If it fails, the next write or `close` tries again.
        with suppress(StorageError), self._using():
            self._sealing = None
            if not (self._closed or self._lost):
                self._flush()
                shards.seal(self._path)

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
            except (KeyboardInterrupt, SystemExit, StorageError):
                raise
            except BaseException as error:  # Edge raises bare `Exception`, and a panic is not even that
                if not isinstance(error, Exception):
                    self._lost = True
                    with suppress(OSError):
                        shards.unseal(self._path)
                raise StorageError(f"The search index failed: {error}") from error


def _one_of(content_ids: list[str]) -> edge.FieldCondition:
    return edge.FieldCondition(CONTENT_KEY, match=edge.MatchAny(content_ids))


def _within(content_ids: list[str]) -> edge.Filter:
    return edge.Filter(must=[_one_of(content_ids)])


def _tally(shard: edge.EdgeShard, only: edge.Filter | None) -> Counter[str]:
    limit = max(shard.info().points_count, 1)
    hits = shard.facet(edge.FacetRequest(CONTENT_KEY, limit=limit, exact=True, filter=only)).hits
    return Counter({str(hit.value): hit.count for hit in hits if hit.count})


def _check_room(path: Path) -> None:
    with explained(f"The search index in {path} cannot be used"):
        if shutil.disk_usage(path).free < SPARE_BYTES:
            raise StorageError(f"The disk that holds {path} is full. Free some space.")


def _load(path: Path) -> tuple[edge.EdgeShard, Counter[str]] | None:
    if not path.exists():
        return None
    cause: object = "it was not closed, or its files have changed since"
    try:
        if shards.is_sealed(path):
            shard = edge.EdgeShard.load(str(path))
            return shard, _tally(shard, None)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no `Exception`
        cause = str(error)
    log.warning("The search index will be rebuilt from the catalog: %s", cause)
    shards.remove(path)
    return None


def _create(path: Path, dimension: int) -> edge.EdgeShard:
    path.parent.mkdir(parents=True, exist_ok=True)
    _check_room(path.parent)
    path.mkdir(exist_ok=True)
    config = edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(dimension, edge.Distance.Dot)},
        sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        wal_enabled=False,
    )
    shard = edge.EdgeShard.create(str(path), config)
    shard.update(edge.UpdateOperation.create_field_index(CONTENT_KEY, edge.PayloadSchemaType.Keyword))
    shard.flush()
    return shard
