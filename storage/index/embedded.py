"""The index inside this process: a live shard of Qdrant Edge, which is emptied into parts when it is full."""

import logging
import threading
import time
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
from storage.index import parts, shards
from storage.index.base import KeywordEncoder, Terms, node_id, passage_id
from storage.index.live import LiveShard, Point, stored_dimension
from storage.index.part import Hit
from storage.index.parts import Parts, Scope

log = logging.getLogger(__name__)

WRITE_BATCH = 64  # Edge holds the GIL while it writes, so a large batch would stall the page
LIVE_POINTS = 20_000
SEAL_SECONDS = 5.0  # after a write. After a crash in between, the live shard is rebuilt from the catalog.
RETRY_SECONDS = 300.0
WORD_BYTES = 1000  # of a passage in a part, at a generous guess
REOPENING = "The search index is being opened again. Try again."


class EmbeddedIndex(BasePydanticVectorStore):
    """A passage's words are in the live shard or in one part, and so is its vector, which may come later."""

    _live: LiveShard = PrivateAttr()
    _parts: Parts = PrivateAttr()
    _keywords: KeywordEncoder = PrivateAttr()
    _dimension: int = PrivateAttr()
    # A writer holds the first throughout, and the second only for short steps, so that searches go on.
    _changing: threading.Condition = PrivateAttr(
        default_factory=lambda: threading.Condition(threading.Lock())
    )
    _searching: threading.Lock = PrivateAttr(default_factory=threading.Lock)
    _sealing: threading.Timer | None = PrivateAttr(default=None)
    _next_move: float = PrivateAttr(default=0.0)
    _closed: bool = PrivateAttr(default=False)

    def __init__(self, root: Path, name: str, dimension: int, keywords: KeywordEncoder) -> None:
        """Open the index called `name`. What is damaged, or has another name, is dropped."""
        super().__init__(stores_text=False)
        self._keywords = keywords
        self._dimension = dimension
        with _failures():
            shards.remove_others(root, name)
            self._live = LiveShard(root / name, dimension)
            self._parts = Parts(shards.parts_of(root / name), dimension, self._changing, self._searching)
        if self._parts or len(self._live) >= LIVE_POINTS:
            self._seal_soon()  # which takes up what the last process left undone

    @classmethod
    def left_in(cls, root: Path, keywords: KeywordEncoder) -> "EmbeddedIndex | None":
        """The index that is there, to delete from without loading its embedder."""
        with explained(f"The search index in {root} cannot be used"):
            if len(names := shards.names(root)) != 1:
                return None
            path = root / names[0]
            dimension = stored_dimension(path) if shards.is_sealed(path) else None
            dimension = dimension or parts.read_list(shards.parts_of(path)).dimension
        return cls(root, path.name, dimension, keywords) if dimension else None

    @property
    def lost(self) -> bool:
        return self._live.lost

    @property
    def client(self) -> edge.EdgeShard:
        return self._live.shard

    @property
    def settled(self) -> bool:
        """Whether all is on the disk, and no graph is still to be built."""
        with self._changing:
            return self._sealing is None and not self._parts.building

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        for some in batches(nodes, WRITE_BATCH):
            with self._change():
                self._add({passage_id(node.node_id): node for node in some})
                self._move_if_full()
        return [node.node_id for node in nodes]

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        self.drop(int(ref_doc_id), sorted(self.passage_ids(int(ref_doc_id))))

    def drop(self, content_id: int, passage_ids: Sequence[int]) -> None:
        if not passage_ids:
            return
        with self._change():
            self._parts.drop(content_id, passage_ids)
            for some in batches(passage_ids, WRITE_BATCH):
                with self._using():
                    self._live.drop(str(content_id), some)

    def erase_deleted(self) -> None:
        with self._changing:
            if not (self._closed or self.lost):
                self._erase()

    def passage_ids(self, content_id: int) -> set[int]:
        with self._changing:
            return self._live.passage_ids(str(content_id), self._using) | self._parts.passage_ids(content_id)

    def holding(self, passage_ids: Sequence[int]) -> set[int]:
        with self._using():
            return self._live.holding(passage_ids) | parts.holding(self._parts.words, passage_ids)

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        if query.doc_ids == []:
            return VectorStoreQueryResult(ids=[], similarities=[])
        by_words, limit = query.mode == VectorStoreQueryMode.SPARSE, query.similarity_top_k
        terms = self._keywords.encode_query(query.query_str or "") if by_words else None
        with self._using():
            if self._closed:  # it would find nothing
                raise StorageError(REOPENING)
            scope = self._parts.scope(query.doc_ids)
            if terms is None:
                vector = query.query_embedding or []
                hits = self._live.by_meaning(vector, scope.wanted, limit)
                hits = self._parts.by_meaning(vector, scope, limit, hits)
            else:
                hits = self._by_words(terms, scope, limit)
        return VectorStoreQueryResult(
            ids=[node_id(key) for _, key in hits], similarities=[score for score, _ in hits]
        )

    def counts(self, expected: object = None) -> dict[int, tuple[int, int]]:
        with self._using():
            words, vectors = self._parts.counts()
            for total, live in zip((words, vectors), self._live.counts(), strict=True):
                total.update({int(content): count for content, count in live.items()})
        return {content: (words[content], vectors[content]) for content in words.keys() | vectors.keys()}

    def close(self) -> None:
        with self._changing:
            if self._closed:
                return
            self._closed = True
            if self._sealing:
                self._sealing.cancel()
            with suppress(OSError, ValueError):  # such a part is deleted, and rebuilt at the next start
                self._parts.erase()
            self._parts.close()
            with self._using():
                self._live.close()

    def _by_words(self, terms: Terms, scope: Scope, limit: int) -> list[Hit]:
        """A word is rare or common in the whole scope, wherever its passages lie."""
        search = self._parts.by_words(terms.indices, scope)
        if not (search.size and terms.indices):
            return self._live.by_words(terms, scope.wanted, limit)
        live = self._live.word_counts(terms.indices, scope.wanted)
        rarities = search.weights(live.size, live.holding)
        weights = [value * rarity for value, rarity in zip(terms.values, rarities, strict=True)]
        found = self._live.by_weights(Terms(terms.indices, weights), live, scope.wanted, limit)
        return search.hits(weights, limit, found)

    def _add(self, nodes: dict[int, BaseNode]) -> None:
        live, ids = self._live, list(nodes)
        if not live.path.exists():
            live.lost = True
        shards.check_room(live.path)
        contents = {int(node.ref_doc_id or 0) for node in nodes.values()}
        worded = parts.holding(self._parts.words, ids, contents)
        embedded = parts.holding(self._parts.vectors, ids, contents)
        vectors = {
            key: node.embedding
            for key, node in nodes.items()
            if node.embedding is not None and key not in embedded
        }
        encode = self._keywords.encode_passage
        with self._using():
            held = live.holding(ids)
            if bare := live.without_words(held - worded):  # the part that had them was damaged
                live.set_words([(n, str(nodes[n].ref_doc_id), encode(nodes[n].get_content())) for n in bare])
            if late := {key: vector for key, vector in vectors.items() if key in held}:
                live.set_vectors(late)
        new = [
            Point(
                key,
                str(node.ref_doc_id),
                None if key in worded else encode(node.get_content()),
                vectors.get(key),
            )
            for key, node in nodes.items()
            if key not in held and (key in vectors or key not in worded)
        ]
        if new:
            with self._using():
                live.insert(new)

    def _move_if_full(self) -> None:
        """Where that fails, the live shard just goes on growing."""
        if len(self._live) < LIVE_POINTS or time.monotonic() < self._next_move:
            return
        try:
            shards.check_room(self._live.path, len(self._live) * (4 * self._dimension + WORD_BYTES))
            made = self._parts.write(self._live.copy(parts.FULL, self._using))
            with self._using():
                self._live.unseal()  # or after a kill both would have the points
                self._parts.add(made)
                self._live.empty()
        except (OSError, StorageError):
            if self.lost:
                raise
            log.warning("The search index was not compacted, and stays as it is. Is the disk full?")
            self._next_move = time.monotonic() + RETRY_SECONDS
        else:
            self._parts.tend()

    def _erase(self) -> None:
        with self._using():
            self._live.flush()
        try:
            with _failures():
                self._parts.erase()
        except StorageError:
            self._live.lost = True  # opening it again brings back what else the part held
            raise

    def _seal_soon(self) -> None:
        if self._sealing is None:
            self._sealing = threading.Timer(SEAL_SECONDS, self._seal)
            self._sealing.daemon = True
            self._sealing.start()

    def _seal(self) -> None:
        # If it fails, the next write or `close` tries again.
        with self._changing, suppress(StorageError), _failures():
            self._sealing = None
            if not (self._closed or self.lost):
                self._erase()
                self._move_if_full()
                with self._using():
                    self._live.seal()
                self._parts.tend()

    @contextmanager
    def _change(self) -> Iterator[None]:
        with self._changing, _failures():
            if self._closed or self.lost:
                raise StorageError(REOPENING)
            self._seal_soon()
            yield

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._searching, _failures():
            try:
                yield
            except (KeyboardInterrupt, SystemExit, Exception):
                raise
            except BaseException:  # a panic
                self._live.lost = True
                with suppress(OSError):
                    self._live.unseal()
                raise


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit, StorageError):
        raise
    except BaseException as error:  # Edge raises bare `Exception`, and a panic is not even that
        raise StorageError(f"The search index failed: {error}") from error
