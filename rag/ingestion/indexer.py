"""Keeps the search index equal to the catalog."""

import hashlib
import threading
from collections.abc import Callable
from pathlib import Path

from rag.encoders.loader import Encoders
from rag.ingestion.nodes import to_node
from rag.retrieval.keywords import KEYWORDS_VERSION, Keywords
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage.catalog import Catalog
from storage.database import new_id
from storage.index.base import PassageIndex
from storage.index.embedded import EmbeddedIndex

BATCH = 256  # passages


class Indexer:
    def __init__(self, settings: Settings, folder: Path, catalog: Catalog, encoders: Encoders) -> None:
        self._settings = settings
        self._folder = folder
        self._catalog = catalog
        self._encoders = encoders
        self._index: PassageIndex | None = None
        self._opening = threading.Lock()
        self._rewriting = threading.Lock()
        self._listeners: list[Callable[[], None]] = []
        self.embedder: str | None = None  # its identity, once the index is open

    def index(self) -> PassageIndex:
        """Opened at first use, because its name and shape depend on the embedder."""
        embedder = self._encoders.embedder()
        with self._opening:
            if self._index is None:
                name = hashlib.sha256(f"{KEYWORDS_VERSION} {embedder.identity}".encode()).hexdigest()[:12]
                index = self._open(name, embedder.dimension)
                try:
                    self._repair(index, embedder.identity)
                except BaseException:
                    index.close()
                    raise
                self._index, self.embedder = index, embedder.identity
            return self._index

    def refresh(self, content_id: int) -> None:
        self._rewrite(self.index(), content_id)
        self.changed()

    def forget(self, content_id: int) -> None:
        """An index that is not open yet is put right when it opens."""
        with self._opening:
            index = self._index
        if index:
            index.delete(str(content_id))
        self._catalog.passages.release(content_id, seconds=0)
        self.changed()

    def on_change(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def changed(self) -> None:
        for listener in self._listeners:
            listener()

    def close(self) -> None:
        with self._opening:
            if self._index:
                self._index.close()
                self._index = None

    def _repair(self, index: PassageIndex, embedder: str) -> None:
        wanted, held = self._catalog.passages.counts(embedder), index.counts()
        # A crash can lose a change that left the number of passages as it was.
        newest = self._catalog.passages.newest()
        present = index.holding(list(newest.values()))
        for content_id in wanted.keys() | held.keys():
            if wanted.get(content_id) != held.get(content_id) or newest.get(content_id) not in present:
                self._rewrite(index, content_id)

    def _rewrite(self, index: PassageIndex, content_id: int) -> None:
        """The new points go in before the old ones go out, so the content can be found throughout."""
        embedder = self._encoders.embedder().identity
        with self._rewriting:
            stale = index.passage_ids(content_id)
            for some in self._catalog.passages.with_vectors(content_id, BATCH):
                self._encoders.give_way()
                index.add([to_node(passage, embedder, vector) for passage, vector in some])
                stale.difference_update(passage.id for passage, _ in some)
            index.drop(content_id, sorted(stale))
            self._catalog.passages.release(content_id)

    def _open(self, name: str, dimension: int) -> PassageIndex:
        if not self._settings.qdrant_url:
            return EmbeddedIndex(self._folder, name, dimension, Keywords())
        from qdrant_client import QdrantClient

        from storage.index.server import ServerIndex

        key = self._settings.qdrant_api_key
        client = QdrantClient(
            url=self._settings.qdrant_url,
            check_compatibility=False,
            api_key=key.get_secret_value() if key else None,
        )
        return ServerIndex(client, self._library_id(), name, dimension, Keywords())

    def _library_id(self) -> str:
        """Keeps libraries that share a Qdrant server apart."""
        library = self._catalog.preferences.get(LOCAL_USER.id, "library_id")
        if library is None:
            library = new_id()
            self._catalog.preferences.set(LOCAL_USER.id, "library_id", library)
        return library
