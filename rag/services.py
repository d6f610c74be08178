"""The product's parts, wired together on one data folder."""

import logging
import threading
from contextlib import ExitStack
from typing import Self

import truststore

from rag.chat.answering import Chat
from rag.chat.conversations import Conversations
from rag.chat.reviews import Reviews
from rag.chat.routing import ways_of_answering
from rag.encoders.loader import Encoders
from rag.errors import FootnoteError
from rag.evaluation.defaults import Defaults, Ways
from rag.evaluation.service import Evaluations
from rag.evaluation.shelves import Shelf
from rag.evaluation.workshop import Workshop
from rag.grounding.checker import Checker
from rag.ingestion.chunking import Chunking
from rag.ingestion.indexer import Indexer
from rag.ingestion.queue import IngestionQueue
from rag.library import Library
from rag.providers.registry import Providers
from rag.retrieval.search import Search
from rag.settings import Settings
from rag.types import LOCAL_USER
from rag.viewing.viewer import Viewer
from storage.catalog import Catalog
from storage.errors import StorageError
from storage.folder import DataFolder
from storage.originals import Originals

log = logging.getLogger(__name__)


class Services:
    """Owns the data folder until it is closed. Raises `FolderInUse` if another process does."""

    def __init__(self, settings: Settings, encoders: Encoders | None = None) -> None:
        truststore.inject_into_ssl()  # a company's proxy signs with a certificate that only the system knows
        self.folder = DataFolder(settings.data_dir)
        with ExitStack() as opened:
            self.folder.acquire()
            opened.callback(self.folder.release)
            catalog = Catalog(self.folder.catalog)
            opened.callback(catalog.close)
            catalog.users.ensure(LOCAL_USER.id)
            defaults = Defaults(settings, catalog.preferences)
            self.settings = settings = defaults.settings  # with a promoted chunking and embedder
            self.encoders = encoders or Encoders(settings)
            originals = Originals(self.folder.originals)
            self.indexer = Indexer(settings, self.folder.index, catalog, self.encoders)
            opened.callback(self.indexer.close)
            queue = IngestionQueue(catalog, originals, self.encoders, self.indexer, Chunking.of(settings))
            opened.callback(queue.close)

            self.preferences = catalog.preferences
            self.derived = catalog.derived
            self.providers = Providers(settings, catalog.preferences)
            self.library = Library(settings, catalog, originals, queue, self.indexer)
            self.viewer = Viewer(self.library)
            opened.callback(self.viewer.close)
            self.search = Search(self.library, catalog.passages, self.indexer, self.encoders)
            self.conversations = Conversations(catalog.conversations)
            self.checker = Checker(self.encoders)
            self.reviews = Reviews(
                settings, self.preferences, self.conversations, self.providers, self.checker
            )
            ways = Ways(
                settings,
                lambda each: ways_of_answering(each, self.library, self.search, self.indexer, self.derived),
            ).following(defaults.in_force)
            self.chat = Chat(
                ways, self.library, self.conversations, self.providers, self.reviews, self.checker
            )
            live = Shelf(settings, catalog, self.library, self.indexer, self.encoders)
            self.evaluations = Evaluations(
                Workshop(
                    settings,
                    self.folder.evaluation,
                    catalog,
                    live,
                    self.providers,
                    self.conversations,
                    self.checker,
                    defaults,
                )
            )
            opened.callback(self.evaluations.close)
            queue.start()
            self._opened = opened.pop_all()

    def warm_up(self) -> None:
        """For a process that stays: load the models before the first question, and watch for changes."""
        self.evaluations.watch()

        def load() -> None:
            try:
                self.indexer.index()
                self.encoders.reranker()
                self.encoders.checker()
            except (FootnoteError, StorageError) as error:
                log.warning("%s", error)

        threading.Thread(target=load, name="warm-up", daemon=True).start()

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
