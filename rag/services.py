"""The product's parts, wired together on one data folder."""

import logging
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Self

import truststore

from rag.characters import Public
from rag.chat.conversations import Conversations
from rag.chat.defaults import Defaults
from rag.chat.engine import Chat
from rag.chat.forgetting import Forgetting
from rag.chat.reviews import Reviews
from rag.chat.saving import SavedAnswers
from rag.chat.tabulating.storing import AnswerGrids
from rag.checks.running import Checks
from rag.errors import FootnoteError
from rag.evaluation.context import Corpus, EvaluationContext
from rag.evaluation.saved import triggered_by
from rag.evaluation.service import Evaluations
from rag.grids.column_sets import ColumnSets
from rag.grids.service import Grids
from rag.grounding.checker import Checker
from rag.jobs import JobRunner
from rag.library.about.backlog import Backlog
from rag.library.backups import Backups
from rag.library.documents import Library
from rag.library.health import Readiness, Recovery
from rag.library.ingestion.chunker import Chunking
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.queue import IngestionQueue
from rag.library.ingestion.transformations import Transformation
from rag.library.links.service import Links
from rag.library.sync.folders import SyncedFolders
from rag.library.viewing.viewer import Viewer
from rag.metrics import Metrics
from rag.models.encoders.loader import Encoders
from rag.models.providers.registry import Providers
from rag.retrieval.search import Search
from rag.settings import Settings
from rag.teams.access import Sharing
from rag.teams.accounts import Accounts, Tokens
from rag.teams.sessions import Sessions
from rag.tools.base import Toolkit
from rag.tools.focus.preparing import prepare_names
from rag.types import LOCAL_USER, User
from storage import pairing
from storage.catalog import Catalog
from storage.errors import StorageError
from storage.folder import DataFolder
from storage.originals import Originals

if TYPE_CHECKING:
    from rag.word.exports import WordExport

log = logging.getLogger(__name__)


class Services:
    """Owns the data folder until it is closed. Raises `FolderInUse` if another process does.

    With both stores on servers, it shares the folder instead.
    """

    def __init__(
        self,
        settings: Settings,
        encoders: Encoders | None = None,
        transformations: Sequence[Transformation] = (),
    ) -> None:
        truststore.inject_into_ssl()  # a company's proxy signs with a certificate that only the system knows
        self.folder = DataFolder(settings.data_dir)
        self.metrics = Metrics(settings.max_answers)
        self.backups = Backups(settings)
        with ExitStack() as opened:
            self.folder.acquire(shared=settings.shared)
            opened.callback(self.folder.release)
            url = settings.database_url.get_secret_value() if settings.database_url else None
            pairing.check_folder(self.folder, on_server=bool(url))
            catalog = Catalog(url or self.folder.catalog, before_migration=self.backups.before_migration)
            opened.callback(catalog.close)
            catalog.users.ensure(LOCAL_USER.id)
            pairing.pair(self.folder, catalog, LOCAL_USER.id, on_server=bool(url))
            if not settings.shared:
                self.folder.remove_old_run()
            defaults = Defaults(settings, catalog.preferences)
            self.settings = settings = defaults.settings  # with a promoted chunking and embedder
            self.encoders = encoders or Encoders(settings)
            originals = Originals(self.folder.originals)
            self.indexer = Indexer(settings, self.folder.index, catalog, self.encoders)
            opened.callback(self.indexer.close)
            queue = IngestionQueue(
                catalog,
                originals,
                self.encoders,
                self.indexer,
                Chunking.of(settings),
                self.metrics.timed,
                transformations,
            )
            opened.callback(queue.close)

            self.transcriber = queue.transcriber
            self._prepare_names = partial(prepare_names, catalog, self.encoders.give_way)
            self.preferences = catalog.preferences
            self.derived = catalog.derived
            self.triggered_by = partial(triggered_by, catalog)
            self.providers = Providers(settings, catalog.preferences)
            self.library = Library(settings, catalog, originals, queue, self.indexer)
            self.recovery = Recovery(self.folder, catalog, self.library)
            self.sessions = Sessions(catalog)
            self.accounts = Accounts(catalog, self.sessions, queue.sweep)
            self.tokens = Tokens(catalog)
            self.sharing = Sharing(catalog, self.library.access)
            self.folders = SyncedFolders(settings, catalog, self.library)
            opened.callback(self.folders.close)
            self.readiness = Readiness(self.library, self.indexer, self.encoders)
            self.viewer = Viewer(self.library)
            opened.callback(self.viewer.close)
            self.links = Links(settings, self.library)
            opened.callback(self.links.close)
            self.search = Search(catalog.passages, self.indexer, self.encoders)
            self.conversations = Conversations(catalog.conversations)
            self.forgetting = Forgetting(self.library, self.conversations)
            self.saved_answers = SavedAnswers(self.library, self.conversations)
            self.checker = Checker(self.encoders)
            self.tools = Toolkit.of(
                self.library,
                self.search,
                self.indexer,
                self.checker,
                self.derived,
                self.encoders,
                self.preferences,
                self.viewer,
            )
            self.reviews = Reviews(settings, self.preferences, self.conversations, self.providers)
            self.chat = Chat(
                self.tools,
                self.conversations,
                self.providers,
                defaults.search_options,
                self.reviews,
                self.metrics,
            )
            self.checks = Checks(self.tools, self.metrics)
            self.jobs = JobRunner()
            opened.callback(self.jobs.close)
            self.column_sets = ColumnSets(catalog.column_sets)
            self.grids = Grids(catalog.grids, self.tools, self.providers, self.jobs)
            self.answer_grids = AnswerGrids(self.library, self.conversations, self.grids)
            self._evaluation_context = EvaluationContext(
                settings,
                self.folder.evaluation,
                catalog,
                Corpus(catalog, self.library, self.indexer, self.encoders, self.viewer),
                self.providers,
                self.conversations,
                defaults,
                self.jobs,
            )
            self.indexer.on_change(catalog.evaluation_cache.follow_library)
            self._evaluations = None if settings.shared else Evaluations(self._evaluation_context)
            self._starting = threading.Lock()
            backlog = Backlog(catalog.contents)
            opened.callback(backlog.close)
            backlog.start()
            queue.start()
            self._opened = opened.pop_all()

    @property
    def evaluations(self) -> Evaluations:
        """On a shared library they start at first use, because starting interrupts the runs under way."""
        with self._starting:
            self._evaluations = self._evaluations or Evaluations(self._evaluation_context)
            return self._evaluations

    def warm_up(self) -> None:
        """For a process that stays: load the models before the first question, and watch for changes."""
        self.indexer.serving = True
        self.evaluations.watch()
        self.folders.watch()
        self.library.reread()

        def load() -> None:
            try:
                self.indexer.index()
                self.encoders.reranker()
                self._prepare_names()
                self.encoders.checker()
                self.search.warm_up()
                self.encoders.fetch("reader")
            except (FootnoteError, StorageError) as error:
                log.warning("%s", Public(str(error)))

        threading.Thread(target=load, name="warm-up", daemon=True).start()

    def word(self, user: User) -> "WordExport":
        from rag.word.exports import WordExport  # its libraries would slow every start

        return WordExport(self.library, self.viewer, self.conversations, user)

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
