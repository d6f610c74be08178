"""Redoes, in the background, the contents that an older reader or chunker made.

It works beside the queue and not in it. A content stays `ready` throughout, so it takes no place in the
queue and nothing calls it unread. Its versions are raised last, so work that was cut short is done again.
"""

import logging
import threading
from collections.abc import Callable

from rag.errors import ReadError, Unavailable
from rag.library.about.recognise import about_columns
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.pipeline import Pipeline, on_pages, with_heard, with_scanned
from rag.library.ingestion.sampling import to_embed
from rag.library.ingestion.workers import FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, persistently
from rag.models.encoders.scheduling import Scheduler
from rag.reading.blocks import Reading
from rag.reading.worker import ReaderProcess
from storage.catalog import Catalog
from storage.contents import Job, Recipe
from storage.errors import StorageError
from storage.originals import Originals

log = logging.getLogger(__name__)

EMBED_BATCH = 16  # small, since an upload shares the embedder
BUSY_SECONDS = 0.5  # between looks at a queue that has work
DONE_SECONDS = 30.0  # between looks for more, which another process may leave by dying


class Rereader:
    def __init__(
        self,
        catalog: Catalog,
        originals: Originals,
        indexer: Indexer,
        pipeline: Pipeline,
        recipe: Callable[[], Recipe],
        scheduler: Scheduler,
    ) -> None:
        self._scheduler = scheduler
        self._contents, self._passages = catalog.contents, catalog.passages
        self._originals = originals
        self._indexer = indexer
        self._pipeline = pipeline
        self._recipe = recipe
        self._reader = ReaderProcess(scheduler=scheduler)  # of its own, so that no upload waits for it
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ingest-again", daemon=True)
        self.replacing = threading.Lock()  # or the queue might redo the same content at the same time

    def start(self) -> None:
        if not self._thread.ident:
            self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._reader.close()
        if self._thread.is_alive():
            self._thread.join(timeout=10)

    def _run(self) -> None:
        pause, retry = 0.0, FIRST_RETRY_SECONDS
        while not self._stopping.wait(pause):
            try:
                pause, retry = self._take(), FIRST_RETRY_SECONDS
            except Exception as error:  # a model or store that is down only holds the work up
                if not (isinstance(error, Unavailable | StorageError) or self._stopping.is_set()):
                    log.exception("The library could not be read again")
                pause, retry = retry, min(retry * 2, LAST_RETRY_SECONDS)

    def _take(self) -> float:
        """Redo one content, if it is time. Gives the seconds until the next look."""
        if not self._indexer.embedder or self._contents.is_busy():
            return BUSY_SECONDS
        recipe = self._recipe()
        with self._contents.claim_older(recipe) as job:
            if job:
                self._attempt(job, recipe)
                return 0
        self._reader.close()  # for its memory: the next one has no process until it reads
        self._reader = ReaderProcess(scheduler=self._scheduler)
        return DONE_SECONDS

    def _attempt(self, job: Job, recipe: Recipe) -> None:
        try:
            reading = self._read(job, recipe)
            with self.replacing:
                if self._contents.is_older(job.content_id, recipe):
                    self._replace(job, reading, recipe)
        except Exception as error:
            if isinstance(error, Unavailable | StorageError) or self._stopping.is_set():
                raise
            if isinstance(error, ReadError):
                reason = error.message
            else:
                log.exception("Content %s could not be read again", job.content_id)
                reason = f"It could not be indexed ({type(error).__name__})."
            warning = f"It could not be read again after an upgrade, so it is searched as before. {reason}"
            self._contents.keep_older(job.content_id, recipe, warning)

    def _read(self, job: Job, recipe: Recipe) -> Reading:
        if stored := self._contents.reading(job.content_id, recipe.reader_version):
            return Reading.from_json(stored)
        path = self._originals.path(job.sha256)
        with self._originals.scratch() as folder:  # for an archive's members, which are contents of their own
            reading = persistently(lambda: self._reader.read(path, job.name, lambda _: None, folder))
        if reading.unheard:
            return with_heard(reading, self._contents.reading(job.content_id))
        if not (reading.scans and (stored := self._contents.reading(job.content_id))):
            return reading
        earlier = Reading.from_json(stored)
        warnings = [warning for warning in earlier.warnings if warning not in reading.warnings]
        scanned = Reading(on_pages(earlier, reading.scans), warnings=warnings)  # OCR is too slow to repeat
        return with_scanned(reading, reading.scans, scanned)

    def _replace(self, job: Job, reading: Reading, recipe: Recipe) -> None:
        run = self._pipeline.run(job, reading)
        if run.stored is None:
            return
        found = {"pages": reading.pages, "passages": run.stored, "warnings": reading.warnings + run.warnings}
        about = about_columns(run.blocks, reading.pages, job.name)
        if not self._passages.publish(
            job.content_id, scans=0, seconds=reading.seconds, **found, **about
        ).alive:
            self._indexer.forget(job.content_id)
            return
        index = self._indexer.index()
        for some in to_embed(self._passages.with_vectors(job.content_id, EMBED_BATCH)):
            if self._stopping.is_set() or not self._pipeline.embed_missing(some, index):
                return
        if any(self._stopping.is_set() for _ in self._indexer.languages.prepare(job.content_id)):
            return
        self._contents.advance(job.content_id, "ready", "ready", **recipe._asdict())
        self._indexer.changed()
