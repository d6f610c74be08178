"""Takes each content from `queued` through `reading` and `searchable` to `ready`.

The state is in the catalog, so the work resumes after a restart. Reading and embedding have a thread
each: a new file becomes searchable while earlier ones are still being embedded.
"""

import threading
from typing import NamedTuple

from rag.encoders.loader import Encoders
from rag.errors import ReadError
from rag.ingestion import pipeline
from rag.ingestion.indexer import Indexer
from rag.ingestion.stage import Stage
from rag.reading import READER_VERSION
from rag.reading.blocks import Reading
from rag.reading.worker import ReaderProcess
from rag.types import User
from storage.catalog import Catalog
from storage.contents import Job
from storage.database import batches
from storage.originals import Originals

EMBED_BATCH = 64


class Activity(NamedTuple):
    label: str
    progress: float | None = None
    problem: str | None = None


class IngestionQueue:
    def __init__(self, catalog: Catalog, originals: Originals, encoders: Encoders, indexer: Indexer) -> None:
        self._catalog = catalog
        self._originals = originals
        self._encoders = encoders
        self._indexer = indexer
        self._reader = ReaderProcess()
        self._activities: dict[int, Activity] = {}
        self._reading = Stage("queued", catalog.contents, self._read)
        self._embedding = Stage("searchable", catalog.contents, self._embed)
        self._stages = self._reading, self._embedding
        # Held from storing a file to recording it, so that a sweep cannot delete it in between.
        self.files_lock = threading.Lock()

    def start(self) -> None:
        self._catalog.contents.requeue_interrupted()
        self.sweep()
        self._originals.keep_only(self._catalog.contents.hashes())
        self._reader.start()
        for stage in self._stages:
            stage.start()

    def wake(self) -> None:
        self._reading.wake()

    def close(self) -> None:
        for stage in self._stages:
            stage.stop()
        self._reader.close()
        for stage in self._stages:
            stage.join()

    def activity(self, content_id: int, status: str) -> Activity | None:
        if status in ("ready", "failed"):
            return None
        stage = self._embedding if status == "searchable" else self._reading
        if stage.problem:
            return Activity("Held up", problem=stage.problem)
        waiting = Activity("Waiting to be indexed" if status == "searchable" else "Waiting")
        return self._activities.get(content_id, waiting)

    def reindex(self, user: User) -> int:
        """Queue the user's contents that failed or are out of date. Gives their number."""
        embedder = self._encoders.embedder()
        count = self._catalog.contents.requeue_outdated(
            user.id, READER_VERSION, pipeline.chunker_version(embedder), embedder.identity
        )
        self.wake()
        return count

    def sweep(self) -> None:
        """Delete every trace of the contents that no document holds any more."""
        with self.files_lock:
            gone = self._catalog.contents.delete_unused()
            for _, sha256 in gone:
                self._originals.delete(sha256)
        for content_id, _ in gone:
            self._indexer.forget(content_id)

    def _read(self, job: Job) -> None:
        self._indexer.index()  # before the state changes, since a first run waits here for its download
        if not self._catalog.contents.advance(job.content_id, "queued", "reading"):
            return
        try:
            self._publish(job, self._reading_of(job))
        except ReadError:
            raise
        except BaseException:
            self._catalog.contents.advance(job.content_id, "reading", "queued")
            raise
        finally:
            self._activities.pop(job.content_id, None)
        self._embedding.wake()
        self.sweep()  # the version that this one replaces

    def _reading_of(self, job: Job) -> Reading:
        def report(progress: float) -> None:
            self._activities[job.content_id] = Activity("Reading", progress)

        report(0)
        if stored := self._catalog.contents.reading(job.content_id, READER_VERSION):
            return Reading.from_json(stored)
        return self._reader.read(self._originals.path(job.sha256), job.name, report)

    def _publish(self, job: Job, reading: Reading) -> None:
        embedder = self._encoders.embedder()
        drafts = pipeline.split(reading, embedder)
        if not drafts:
            raise ReadError("It has no text.")
        if not self._catalog.passages.replace(job.content_id, reading.to_json(), drafts):
            return
        self._indexer.refresh(job.content_id)
        published = self._catalog.passages.publish(
            job.content_id,
            pages=reading.pages,
            passages=len(drafts),
            warnings=reading.warnings,
            reader_version=READER_VERSION,
            chunker_version=pipeline.chunker_version(embedder),
            embedder=embedder.identity,
        )
        if not published:
            self._indexer.forget(job.content_id)

    def _embed(self, job: Job) -> None:
        embedder, index = self._encoders.embedder(), self._indexer.index()
        nodes = self._indexer.nodes(job.content_id)
        missing = [node for node in nodes if node.embedding is None]
        done = len(nodes) - len(missing)
        try:
            for some in batches(missing, EMBED_BATCH):
                if self._embedding.stopping:
                    return
                self._activities[job.content_id] = Activity("Indexing", done / len(nodes))
                if not self._catalog.passages.save_vectors(pipeline.embed(some, embedder, index)):
                    self._indexer.refresh(job.content_id)  # deleted meanwhile: take these points out again
                    return
                done += len(some)
        finally:
            self._activities.pop(job.content_id, None)
        self._catalog.contents.advance(job.content_id, "searchable", "ready", embedder=embedder.identity)
