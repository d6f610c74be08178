"""Keeps the search index equal to the catalog."""

import hashlib
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode

from rag.errors import Unavailable
from rag.library.ingestion.languages import Languages
from rag.library.ingestion.priorities import Priorities
from rag.library.ingestion.rebuilding import Rebuild
from rag.models.encoders.loader import Encoders
from rag.settings import Settings
from rag.text.keywords import KEYWORDS_VERSION, Keywords
from rag.types import LOCAL_USER
from storage.accounts import LIBRARY_ID
from storage.catalog import Catalog
from storage.database import batches, new_id
from storage.errors import StorageError
from storage.index import shards
from storage.index.base import PassageIndex, node_id
from storage.index.embedded import EmbeddedIndex
from storage.passages import PassageRecord, Vector

if TYPE_CHECKING:
    from rag.models.encoders.embedder import Embedder
    from storage.index.server_collection import Tuning

BATCH = 256  # passages
LOOK_SECONDS = 0.5  # at a rebuild, by those who wait for it
GENERATION = "index_generation"  # a preference, and part of the index's name


class Indexer:
    def __init__(self, settings: Settings, folder: Path, catalog: Catalog, encoders: Encoders) -> None:
        self._settings = settings
        self._folder = folder
        self._catalog = catalog
        self._database = catalog.database
        self._encoders = encoders
        self._index: PassageIndex | None = None
        self._left: EmbeddedIndex | None = None  # opened only to delete from, until the embedder is there
        self._opening = threading.Lock()
        self._rebuild: Rebuild | None = None
        self._closing = False
        self.serving = False  # a command waits for a rebuild instead, which would end with it
        self._erasing, self._erasers = threading.Lock(), 0
        self._rewriting = threading.Lock()
        self._listeners: list[Callable[[], None]] = []
        self._text_listeners: list[Callable[[Collection[int] | None], None]] = []
        self._owed: set[int] = set()  # deleted contents whose points are still there
        self._seen: int | None = None  # a shared catalog's revision, when the listeners were last told
        self.embedder: str | None = None  # its identity, once the index is open
        self.languages = Languages(catalog, encoders)
        self.priorities = Priorities(catalog)
        self.on_text_change(self.languages.forget)
        if not settings.shared:
            with suppress(StorageError):  # opening the index tries again, and says what is wrong
                shards.remove_unfinished(folder)
                if shards.is_erasing(folder):
                    self._finish_erasing()

    def index(self) -> PassageIndex:
        """Opened at first use, because its name and shape depend on the embedder."""
        embedder = self._encoders.embedder()
        with self._opening:
            index = self._index
            if opening := index is None or index.lost:
                self._close_left()
                self._index = self._open_and_repair(embedder, index)
                self.embedder = embedder.identity
            index = self._index
        assert index is not None
        if opening and self._database.shared:
            self.changed()  # the others may have searched it while it was being repaired
        self.keep_up()
        return index

    def index_to_search(self) -> PassageIndex:
        """`index`, but a server tells how long a rebuild will take, rather than keep a question waiting."""
        while self.serving and self._opening.locked():
            if self._opening.acquire(timeout=LOOK_SECONDS):
                self._opening.release()
                break
            if rebuild := self._rebuild:
                rebuild.refuse_if_long()
        return self.index()

    def refresh(self, content_id: int) -> None:
        self._tell_of_text([content_id])
        self._rewrite(self.index(), content_id)
        self.changed()

    def add_first(self, content_ids: Sequence[int]) -> None:
        """`refresh` for small contents that have no points yet."""
        index, embedder = self.index(), self._encoders.embedder().identity
        self._tell_of_text(content_ids)
        with self.writing(*content_ids), self._rewriting:
            for some in batches(self._catalog.passages.of_small(content_ids), BATCH):
                self._encoders.give_way()
                index.add([to_node(passage, embedder, vector) for passage, vector in some])
        self.changed()

    def distrust(self) -> None:
        """The catalog has gone back in time, and will hand out ids again. The next index starts empty."""
        self._catalog.preferences.set(LOCAL_USER.id, GENERATION, new_id())

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """Around a deletion. After a crash in it, the next start finishes it."""
        with self._erasing:
            self._erasers += 1
            shards.begin_erasing(self._folder)
        try:
            yield
        finally:
            with self._erasing:
                self._erasers -= 1
            self._end_erasing()

    def forget(self, *content_ids: int) -> None:
        """A server's index that is not open yet is put right when it opens, or when it is back."""
        if not content_ids:
            return
        self._tell_of_text(content_ids)
        self._owed.update(content_ids)
        with suppress(StorageError):  # no search finds them meanwhile: each names the contents that it wants
            self.delete_owed()
        for content_id in content_ids:
            self._catalog.passages.release(content_id, seconds=0)
        self.changed()

    def delete_owed(self) -> None:
        if not self._owed:
            return
        owed = self._owed.copy()
        with self._opening:
            index = self._index
            if index is None or index.lost:
                index = None
                self._delete_from_left(owed)
        if index:
            for content_id in owed:
                with self.writing(content_id):
                    index.delete(str(content_id))
            index.erase_deleted()
        self._owed -= owed
        self._end_erasing()

    @contextmanager
    def writing(self, *content_ids: int) -> Iterator[None]:
        """Keeps other processes from changing these contents' points meanwhile."""
        with ExitStack() as held:
            for content_id in sorted(content_ids) if self._database.shared else ():
                held.enter_context(self._database.hold("points", content_id))
            yield

    def on_change(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def on_text_change(self, listener: Callable[[Collection[int] | None], None]) -> None:
        """It is given the contents whose passages were replaced or deleted, or None if any may have been."""
        self._text_listeners.append(listener)

    def changed(self) -> None:
        try:
            if self._database.shared:
                with self._database.write():  # raises the revision, which the other processes watch
                    pass
        finally:
            self._tell()

    def keep_up(self) -> None:
        """Tell the listeners if another process has changed the library."""
        if self._database.shared and (revision := self._database.revision) != self._seen:
            self._tell_of_text(None)
            self._tell()
            self._seen = revision

    def close(self) -> None:
        self.languages.close()
        self._closing = True
        with self._opening:
            self._closing = False
            self._close_left()
            if self._index:
                self._index.close()
                self._index = None

    def _delete_from_left(self, content_ids: set[int]) -> None:
        """A command that only deletes loads no model, and so has no open index."""
        if self._left and self._left.lost:
            self._close_left()
        if not (self._left or self._settings.qdrant_url):
            if self._index:  # it is lost, though its parts may be whole
                self._index.close()
            self._left = EmbeddedIndex.left_in(self._folder, Keywords())
        if self._left is None:
            shards.remove_all(self._folder)  # it would be rebuilt anyway
            return
        for content_id in content_ids:
            self._left.delete(str(content_id))
        self._left.erase_deleted()

    def _finish_erasing(self) -> None:
        """The parts of a large index outlast a crash, and may hold what the catalog has forgotten."""
        self._left = EmbeddedIndex.left_in(self._folder, Keywords())
        if self._left is None:
            shards.remove_all(self._folder)
            return
        self._owed = self._left.counts().keys() - self._catalog.passages.tallies().keys()
        self.delete_owed()
        self._end_erasing()

    def _close_left(self) -> None:
        left, self._left = self._left, None
        if left:
            left.close()

    def _end_erasing(self) -> None:
        with self._erasing, suppress(OSError):  # the mark that stays costs a rebuild
            if not (self._erasers or self._owed):
                shards.end_erasing(self._folder)

    def _tell(self) -> None:
        for listener in self._listeners:
            listener()

    def _tell_of_text(self, content_ids: Collection[int] | None) -> None:
        for listener in self._text_listeners:
            listener(content_ids)

    def _open_and_repair(self, embedder: "Embedder", lost: PassageIndex | None) -> PassageIndex:
        settings = self._settings
        recipe = f"{KEYWORDS_VERSION} {embedder.identity}"
        if settings.qdrant_url and (settings.qdrant_shards or settings.qdrant_replicas):
            recipe += f" {settings.qdrant_shards} {settings.qdrant_replicas}"  # fixed when it is made
        if generation := self._catalog.preferences.get(LOCAL_USER.id, GENERATION):
            recipe += f" {generation}"
        name = hashlib.sha256(recipe.encode()).hexdigest()[:12]
        with self._database.hold("index"):
            if self._database.shared:
                self._take_name(name, reopening=lost is not None)
            if lost:
                with suppress(StorageError):
                    lost.close()
            index = self._open(name, embedder.dimension)
        try:
            self._repair(index, embedder.identity)
        except BaseException:
            with suppress(StorageError):
                index.close()
            raise
        if settings.qdrant_url:  # nothing would delete from the embedded index any more
            with suppress(StorageError):
                shards.remove_all(self._folder)
        return index

    def _take_name(self, name: str, reopening: bool) -> None:
        """Opening an index drops the others, so processes with different settings would do so in turn."""
        if reopening and self._catalog.preferences.get(LOCAL_USER.id, "index_name") != name:
            raise Unavailable(
                "Another process has rebuilt the index with another embedding model or other Qdrant "
                "settings. Restart this one with the same settings."
            )
        self._catalog.preferences.set(LOCAL_USER.id, "index_name", name)

    def _repair(self, index: PassageIndex, embedder: str) -> None:
        """The catalog's vectors are gigabytes, so they are counted only where the index lacks some."""
        wanted = self._catalog.passages.tallies()
        whole = {content_id: (tally.passages, tally.passages) for content_id, tally in wanted.items()}
        held = index.counts(whole)
        short = [content_id for content_id, counts in whole.items() if held.get(content_id, counts) != counts]
        embedded = self._catalog.passages.embedded(short, embedder)
        whole |= {content_id: (wanted[content_id].passages, embedded[content_id]) for content_id in short}
        # A crash can lose a change that left the number of passages as it was.
        present = index.holding([tally.newest for tally in wanted.values()])
        wrong = {
            content_id: wanted[content_id].passages if content_id in wanted else 0
            for content_id in sorted(wanted.keys() | held.keys())
            if whole.get(content_id) != held.get(content_id) or wanted[content_id].newest not in present
        }
        self._rebuild = rebuild = Rebuild(sum(wrong.values()))
        try:
            for content_id, passages in wrong.items():
                if self._closing:
                    raise StorageError("The search index is not complete. The next start goes on with it.")
                self._rewrite(index, content_id)
                rebuild.advance(passages)
        finally:
            self._rebuild = None

    def _rewrite(self, index: PassageIndex, content_id: int) -> None:
        """The new points go in before the old ones go out, so the content can be found throughout."""
        embedder = self._encoders.embedder().identity
        with self.writing(content_id), self._rewriting:
            stale = index.passage_ids(content_id)
            for some in self._catalog.passages.with_vectors(content_id, BATCH):
                self._encoders.give_way()
                index.add([to_node(passage, embedder, vector) for passage, vector in some])
                stale.difference_update(passage.id for passage, _ in some)
            index.drop(content_id, sorted(stale))
            self._catalog.passages.release(content_id)

    def _open(self, name: str, dimension: int) -> PassageIndex:
        settings = self._settings
        if not settings.qdrant_url:
            return EmbeddedIndex(self._folder, name, dimension, Keywords())
        from storage.index import server

        key = settings.qdrant_api_key
        client = server.connect(settings.qdrant_url, key.get_secret_value() if key else None)
        tuning = server_tuning(settings)
        try:
            return server.ServerIndex(client, self._library_id(), name, dimension, Keywords(), tuning)
        except BaseException:
            client.close()
            raise

    def _library_id(self) -> str:
        """Keeps libraries that share a Qdrant server apart."""
        library = self._catalog.preferences.get(LOCAL_USER.id, LIBRARY_ID)
        if library is None:
            library = new_id()
            self._catalog.preferences.set(LOCAL_USER.id, LIBRARY_ID, library)
        return library


def server_tuning(settings: Settings) -> "Tuning":
    from storage.index.server_collection import Tuning

    return Tuning(*(getattr(settings, f"qdrant_{name}") for name in Tuning._fields))


def vector_key(embedder: str, text: str) -> str:
    return hashlib.blake2b(f"{embedder}\n{text}".encode(), digest_size=16).hexdigest()


def to_node(passage: PassageRecord, embedder: str, vector: Vector | None) -> TextNode:
    """The node has an embedding only if this embedder made the vector."""
    text = passage.context + passage.text
    embedding = None
    if vector and vector.key == vector_key(embedder, text):
        embedding = np.frombuffer(vector.data, "<f4").tolist()
    return TextNode(
        id_=node_id(passage.id),
        text=text,
        embedding=embedding,
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=str(passage.content_id))},
    )


def to_vector(text: str, embedding: list[float], embedder: str) -> Vector:
    return Vector(vector_key(embedder, text), np.asarray(embedding, "<f4").tobytes())
