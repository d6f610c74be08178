"""Where a run searches: the live library, or a passing one with other files, chunking or embedder."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rag.grounding.checker import Checker
from rag.library.documents import Library
from rag.library.ingestion.chunker import Chunking
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.queue import IngestionQueue
from rag.models.encoders.loader import Encoders, ModelStatus
from rag.retrieval.search import Search
from rag.settings import Settings
from rag.tools.base import Toolkit
from rag.types import User
from storage.catalog import Catalog
from storage.evaluations_cache import EvaluationCache
from storage.originals import Originals

if TYPE_CHECKING:
    from rag.models.encoders.entailment import Entailment
    from rag.models.encoders.reranker import Reranker


class RunSearch(Search):
    def start_afresh(self) -> None:
        """Or a run would look faster for coming second."""
        self._forget()


class Shelf:
    def __init__(
        self, settings: Settings, catalog: Catalog, library: Library, indexer: Indexer, encoders: Encoders
    ) -> None:
        self.library = library
        self.indexer = indexer
        self.encoders = encoders
        self.search = RunSearch(library, catalog.passages, indexer, encoders)
        self.tools = Toolkit.of(library, self.search, indexer, Checker(encoders), catalog.derived)


class OtherEmbedder(Encoders):
    """Loads only its embedder: memory is short."""

    def __init__(self, settings: Settings, shared: Encoders) -> None:
        super().__init__(settings)
        self._shared = shared
        self._scheduler = shared._scheduler  # so that the chat's questions still come first

    def reranker(self) -> "Reranker | None":
        return self._shared.reranker()

    def checker(self, *, download: bool = True) -> "Entailment | None":
        return self._shared.checker(download=download)

    def status(self) -> list[ModelStatus]:
        return [super().status()[0], *self._shared.status()[1:]]


@contextmanager
def passing_shelf(
    folder: Path, user: User, settings: Settings, encoders: Encoders, cache: EvaluationCache
) -> Iterator[Shelf]:
    """Empty, and deleted afterwards. Its readings and vectors come from the cache, and go to it."""
    settings = settings.model_copy(update={"qdrant_url": None})
    with ExitStack() as opened:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        opened.callback(shutil.rmtree, folder, ignore_errors=True)
        catalog = Catalog(folder / "catalog.sqlite", borrow_from=cache)
        opened.callback(catalog.close)
        catalog.users.ensure(user.id)
        originals = Originals(folder / "originals")
        indexer = Indexer(settings, folder / "index", catalog, encoders)
        opened.callback(indexer.close)
        queue = IngestionQueue(catalog, originals, encoders, indexer, Chunking.of(settings))
        opened.callback(queue.close)
        queue.start()
        yield Shelf(
            settings, catalog, Library(settings, catalog, originals, queue, indexer), indexer, encoders
        )
