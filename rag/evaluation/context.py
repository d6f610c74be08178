"""The parts of the product that evaluation works with."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rag.chat.conversations import Conversations
from rag.chat.defaults import INDEX_FIELDS, Defaults
from rag.evaluation.types import Configuration
from rag.grounding.checker import Checker
from rag.jobs import JobRunner
from rag.library.documents import Library
from rag.library.ingestion.chunker import Chunking
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.queue import IngestionQueue
from rag.library.viewing.viewer import Viewer
from rag.models.encoders.loader import Encoders
from rag.models.providers.registry import Providers
from rag.retrieval.search import Search
from rag.settings import Settings
from rag.tools.base import Toolkit
from rag.types import User
from storage.catalog import Catalog
from storage.originals import Originals


class RunSearch(Search):
    def start_afresh(self) -> None:
        """Or a run would look faster for coming second."""
        self._forget()


class Corpus:
    """Where a run searches: the live library, or a temporary one with other files, chunking or embedder."""

    def __init__(
        self, catalog: Catalog, library: Library, indexer: Indexer, encoders: Encoders, viewer: Viewer
    ) -> None:
        self.library = library
        self.indexer = indexer
        self.encoders = encoders
        self.search = RunSearch(catalog.passages, indexer, encoders)
        self.tools = Toolkit.of(
            library,
            self.search,
            indexer,
            Checker(encoders),
            catalog.derived,
            encoders,
            catalog.preferences,
            viewer,
        )


@dataclass(frozen=True)
class EvaluationContext:
    settings: Settings
    folder: Path  # for a temporary corpus
    catalog: Catalog
    live: Corpus
    providers: Providers
    conversations: Conversations
    defaults: Defaults
    jobs: JobRunner

    def in_force(self, user: User) -> Configuration:
        """The search mode, passages, chunking and embedder. `providers` knows the rest."""
        options = self.defaults.search_options(user)
        index = self.settings.model_dump(include=set(INDEX_FIELDS))
        return Configuration(mode=options.mode, passages=options.passages, **index)

    @contextmanager
    def temporary_corpus(self, user: User, settings: Settings, encoders: Encoders) -> Iterator[Corpus]:
        """Empty, and deleted afterwards. Its readings and vectors come from the cache, and go to it."""
        folder, settings = self.folder, settings.model_copy(update={"qdrant_url": None})
        with ExitStack() as opened:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            opened.callback(shutil.rmtree, folder, ignore_errors=True)
            catalog = Catalog(folder / "catalog.sqlite", borrow_from=self.catalog.evaluation_cache)
            opened.callback(catalog.close)
            catalog.users.ensure(user.id)
            originals = Originals(folder / "originals")
            indexer = Indexer(settings, folder / "index", catalog, encoders)
            opened.callback(indexer.close)
            queue = IngestionQueue(catalog, originals, encoders, indexer, Chunking.of(settings))
            opened.callback(queue.close)
            queue.start()
            library = Library(settings, catalog, originals, queue, indexer)
            viewer = Viewer(library)
            opened.callback(viewer.close)
            yield Corpus(catalog, library, indexer, encoders, viewer)
