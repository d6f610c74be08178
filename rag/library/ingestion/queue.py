"""Takes each content from `queued` to `ready`.

    queued -> reading -> searchable -> ready
                 |         ^    |
                 +-----> scanning      while pages wait for OCR, a few at a time
                         transcribing  likewise for a recording, a few minutes at a time

The state is in the catalog, so the work resumes after a restart. Reading, embedding, OCR and transcription
have a thread each: a new file becomes searchable while earlier ones are still being worked on.
Each takes first what is being asked about, and small files go through it in groups.
With a shared catalog, every process does the same, and each job goes to one of them.
"""

import math
import time
from collections.abc import Mapping, Sequence, Set
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from rag.errors import ReadError
from rag.library.about.recognise import about_columns
from rag.library.ingestion.chunker import Chunking
from rag.library.ingestion.cleanup import Cleaner
from rag.library.ingestion.groups import Groups
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.pace import Pace
from rag.library.ingestion.pipeline import Pipeline, Timer, on_pages, with_heard, with_scanned
from rag.library.ingestion.rereading import Rereader
from rag.library.ingestion.sampling import SAMPLE, to_embed
from rag.library.ingestion.transformations import Transformation
from rag.library.ingestion.workers import Activity, QueueWorker, persistently
from rag.models.encoders.loader import Encoders
from rag.reading import READER_VERSION
from rag.reading.blocks import Block, Reading
from rag.reading.speech.transcriber import Transcriber
from rag.reading.tables.model import SAMPLE_ROWS, first_rows
from rag.reading.worker import IDLE_SECONDS, ReaderProcess
from rag.text.names import document_name
from rag.text.wording import clock
from storage.catalog import Catalog
from storage.contents import FIRST_ROWS, TO_EMBED, Backlog, Job, Recipe
from storage.documents import in_turns
from storage.originals import Originals, Received

EMBED_BATCH = 64
LARGE = 2000  # passages; smaller files do not wait until one of these has been embedded
READING_FIRST_SECONDS = 2.0  # small files that come together are all made searchable first
SCAN_BATCH = 10  # pages; each batch is stored and searchable before the next
GIVEN_UP = "on, it could not be transcribed."  # by which `reindex` finds such recordings
NO_SPEECH = "No speech was heard in it: it holds only silence, music or noise."


class IngestionQueue:
    def __init__(
        self,
        catalog: Catalog,
        originals: Originals,
        encoders: Encoders,
        indexer: Indexer,
        chunking: Chunking,
        timed: Timer = nullcontext,
        transformations: Sequence[Transformation] = (),
    ) -> None:
        self._timed = timed
        self.pace = Pace(catalog)
        self.pipeline = Pipeline(
            catalog.passages, encoders, indexer, chunking, transformations, timed, self.pace
        )
        self._catalog = catalog
        self._originals = originals
        self._encoders = encoders
        self._indexer = indexer
        self._reader = ReaderProcess(scheduler=encoders.scheduler, idle_seconds=IDLE_SECONDS)
        self._scanner = ReaderProcess(scheduler=encoders.scheduler, idle_seconds=IDLE_SECONDS)
        self._first = indexer.priorities.contents
        self.transcriber = Transcriber(encoders)
        worker = partial(QueueWorker, catalog=catalog, fail=self._fail, first=self._first)
        read_together = None if self.pipeline.transforms else self._read_together
        self._reading = worker("queued", "Waiting", work=self._read, together=read_together)
        self._embedding = worker(
            "searchable", "Waiting to be indexed", work=self._embed, together=self._embed_together
        )
        self._scanning = worker("scanning", "Waiting to read scanned pages", work=self._scan)
        self._transcribing = worker("transcribing", "Waiting to be transcribed", work=self._transcribe)
        self._workers = self._reading, self._embedding, self._scanning, self._transcribing
        self._cleaner = Cleaner(catalog, originals, indexer, self.wake)
        self._groups = Groups(catalog, originals, indexer, self.pipeline, self._cleaner, self.pace, timed)
        self.rereader = Rereader(catalog, originals, indexer, self.pipeline, self._recipe, encoders.scheduler)
        self.files_lock, self.sweep = self._cleaner.files_lock, self._cleaner.sweep

    def start(self) -> None:
        self._cleaner.start()
        self._reader.start()
        for worker in self._workers:
            worker.start()

    def wake(self) -> None:
        self._reading.wake()

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._reader.close()
        self._scanner.close()
        self.transcriber.close()
        self.rereader.close()
        for worker in self._workers:
            worker.join()
        self._cleaner.close()

    def activity(self, content_id: int, status: str) -> Activity | None:
        if status in ("ready", "failed"):
            return None
        worker = next((worker for worker in self._workers if worker.status == status), self._reading)
        activity = worker.activity(content_id)
        if status == "reading" and activity.progress is None and not activity.problem:
            return Activity("Reading")  # in another process
        if status == "transcribing" and (model := self.transcriber.fetching()):
            return Activity(f"{model.state.capitalize()} the speech model. This happens once", model.progress)
        return activity

    def outdated(self, collection_ids: Sequence[str] | None) -> int:
        """How many contents of these collections, or of all, another reader, chunker or embedder made.

        Never waits for the embedder: it is 0 until the index is open.
        """
        if not self._indexer.embedder:
            return 0
        return self._catalog.contents.count_outdated(collection_ids, self._recipe())

    def older(self, collection_ids: Sequence[str] | None) -> int:
        """How many of the `outdated` are redone unasked."""
        if not self._indexer.embedder:
            return 0
        return self._catalog.contents.count_older(collection_ids, self._recipe())

    def reindex(self, collection_ids: Sequence[str] | None) -> int:
        """Queue the contents that failed or are out of date. Gives their number."""
        self._indexer.index()  # opening it copies the library to a Qdrant server that lacks it
        count = self._catalog.contents.requeue_outdated(collection_ids, self._recipe(), GIVEN_UP)
        for worker in self._workers:
            worker.wake()
        return count

    def discard_unheld(self, hashes: Set[str]) -> None:
        """Delete those of these files, just kept, that no content came to hold. Needs `files_lock`."""
        for sha256 in self._catalog.documents.unknown_hashes(hashes):
            self._originals.delete(sha256)

    def drop_superseded(self) -> None:
        """For files that had failed by the time that a folder claimed them."""
        with self.files_lock:
            dropped = self._catalog.synced.drop_superseded()
        if dropped:
            self.sweep()

    def _fail(self, content_id: int, error: str) -> None:
        """An upload keeps its earlier version, which may be the only copy. A synced file is the truth."""
        with self.files_lock:
            dropped = self._catalog.synced.drop_superseded(content_id)
            self._catalog.contents.fail(content_id, error)
        if dropped:
            self.sweep()

    def _recipe(self) -> Recipe:
        return Recipe(READER_VERSION, self.pipeline.version(), self._encoders.embedder().identity)

    def _read_together(self, jobs: Sequence[Job]) -> None:
        self._indexer.index()
        with self._originals.scratch() as folder:
            with self.pace.measuring("weight", sum(job.weight for job in jobs)):
                others = self._groups.read(jobs, self._reader, self._reading, folder, self._recipe())
            self._embedding.wake()
            for job, reading in others:
                with self._reading.attempt(job):
                    self._read(job, reading)

    def _read(self, job: Job, in_group: Reading | None = None) -> None:
        self._indexer.index()  # before the state changes, since a first run waits here for its download
        with self.rereader.replacing if job.passages else nullcontext():
            if not self._catalog.contents.advance(job.content_id, job.status, "reading"):
                return
        try:
            with (
                self._originals.scratch() as folder,
                self.pace.measuring("weight", 0 if in_group else job.weight),
            ):
                self.pace.note_read(self._publish(job, in_group or _taken_up(self._reading_of(job, folder))))
        except ReadError:
            raise
        except BaseException:
            self._catalog.contents.advance(job.content_id, "reading", "queued")
            raise

    def _reading_of(self, job: Job, folder: Path) -> Reading:
        report = partial(self._reading.report, job, "Reading")
        report(0)
        stored = self._catalog.contents.reading(job.content_id, READER_VERSION)
        if stored and not job.members:
            return Reading.from_json(stored)
        path = self._originals.path(job.sha256)
        with self._timed("read"):
            reading = persistently(lambda: self._reader.read(path, job.name, report, folder))
        if reading.unheard:
            return with_heard(reading, self._catalog.contents.reading(job.content_id))
        if reading.scans and (stored := self._catalog.contents.reading(job.content_id)):
            # What OCR found before is searched until these pages have been recognised again.
            return with_scanned(reading, [], Reading(on_pages(Reading.from_json(stored), reading.scans)))
        return reading

    def _scan(self, job: Job) -> None:
        stored = self._catalog.contents.reading(job.content_id)
        if stored is None:
            return  # deleted meanwhile
        reading = Reading.from_json(stored)
        pages = reading.scans[:SCAN_BATCH]

        def report(progress: float) -> None:
            left = len(reading.scans) - progress * len(pages)
            label = f"Reading scanned pages, {math.ceil(left)} left"
            self._scanning.report(job, label, 1 - left / max(reading.pages, 1))

        report(0)
        try:
            scanned = Reading([])
            if pages:  # none are left if a crash came between storing the last ones and saying so
                path = self._originals.path(job.sha256)
                with self._timed("ocr"), self.pace.measuring("scans", len(pages)):
                    scanned = persistently(lambda: self._scanner.recognize(path, pages, report))
        except ReadError as error:
            listed = f"Page {pages[0]}" if len(pages) == 1 else f"Pages {', '.join(map(str, pages))}"
            scanned = Reading([], warnings=[f"{listed} could not be recognised. {error.message}"])
        self._publish(job, with_scanned(reading, pages, scanned))

    def _transcribe(self, job: Job) -> None:
        stored = self._catalog.contents.reading(job.content_id)
        if stored is None:
            return  # deleted meanwhile
        reading = Reading.from_json(stored)
        if reading.unheard:  # nothing is left if a crash came between storing the last part and saying so
            (start, end, _), began = reading.unheard, time.perf_counter()
            reading = self._with_next_part(job, reading, start, end)
            if not reading.given_up:
                heard = (reading.unheard.start if reading.unheard else end) - start
                self.pace.note("unheard", heard, time.perf_counter() - began)
        if not (reading.blocks or reading.unheard):
            raise ReadError(" ".join(reading.warnings) or NO_SPEECH)
        self._publish(job, reading)

    def _with_next_part(self, job: Job, reading: Reading, start: float, end: float) -> Reading:
        def report(moment: float) -> None:
            reached = min(max(moment, start), end)
            self._transcribing.report(job, f"Transcribing, {clock(reached)} of {clock(end)}", reached / end)

        report(start)
        path = self._originals.path(job.sha256)
        try:
            with self._timed("transcribe"):
                return persistently(lambda: self.transcriber.carry_on(path, reading, report))
        except ReadError as error:
            if not reading.blocks:
                raise
            warning = f"From {clock(start)} {GIVEN_UP} {error.message} `rag reindex` tries the rest again."
            warnings = [warning, *reading.warnings]
            return replace(reading, unheard=None, given_up=reading.unheard, warnings=warnings)

    def _publish(self, job: Job, reading: Reading) -> Backlog:
        """Gives the work that follows from it."""
        run = self.pipeline.run(job, reading)
        if run.stored is None:
            return Backlog()
        unheard = math.ceil(reading.unheard.end - reading.unheard.start) if reading.unheard else 0
        stage = self._embedding if run.stored else self._owed(len(reading.scans), unheard) or self._embedding
        wanted = self._note_tables(job, reading, run.blocks, run.stored)
        about = about_columns(run.blocks, reading.pages, job.name)
        members = {document_name(m.name): self._originals.measure(m.path) for m in reading.members}
        parents = self._catalog.documents.packed(job.content_id, bool(members))
        for parent_id in parents:
            self._unpack(job, parent_id, members)
        with self.files_lock:
            # The same archive may have been uploaded again while its members were being stored.
            is_owed = self._catalog.documents.packed(job.content_id, bool(members))
            published = self._catalog.passages.publish(
                job.content_id,
                status="queued" if is_owed else stage.status,
                pages=reading.pages,
                seconds=reading.seconds,
                passages=run.stored,
                scans=len(reading.scans),
                unheard=unheard,
                members=len(members),
                warnings=reading.warnings + run.warnings,
                **self._recipe()._asdict(),
                **about,
            )
        if not published.alive:
            self._indexer.forget(job.content_id)
        stage.wake()
        if parents:
            self.sweep()
        elif published.took_over:
            self._cleaner.sweep_replaced(published.took_over)
        return Backlog(1, job.weight, wanted, len(reading.scans), unheard)

    def _note_tables(self, job: Job, reading: Reading, blocks: Sequence[Block], passages: int) -> int:
        """Keeps the first rows of long tables, and gives how many of the passages will be embedded."""
        if passages <= SAMPLE or sum(each.kind == "row" and not each.page for each in blocks) <= SAMPLE_ROWS:
            return passages
        derived = self._catalog.derived
        derived.put(job.content_id, FIRST_ROWS, first_rows(blocks, reading.decimal_comma).to_json())
        wanted = sum(map(len, to_embed(self._catalog.passages.with_vectors(job.content_id, LARGE))))
        derived.put(job.content_id, TO_EMBED, str(wanted))
        return wanted

    def _owed(self, scans: int, unheard: int) -> QueueWorker | None:
        """The slow stage that has yet to finish a content, if any."""
        return self._scanning if scans else self._transcribing if unheard else None

    def _unpack(self, job: Job, parent_id: str, members: Mapping[str, Received]) -> None:
        """Make the members the document's only ones.

        A few at a time, so that questions and uploads get their turn. After a crash it is done again.
        """
        store, adopted = self._catalog.documents, set()
        for names in in_turns(list(members)):
            files = {name: (members[name].sha256, members[name].size) for name in names}
            with self.files_lock:
                try:
                    for name in names:
                        self._originals.keep(members[name])
                    ids = store.adopt(job.content_id, parent_id, files)
                finally:
                    self.discard_unheld({sha256 for sha256, _ in files.values()})
            if ids is None:
                return
            adopted.update(ids)
        stale = [member for member in store.members(parent_id) if member not in adopted]
        for some in in_turns(stale):
            with self.files_lock:
                if parent_id not in store.packed(job.content_id, bool(members)):  # replaced meanwhile
                    return
                store.delete_members(some)
        store.mark_unpacked(job.content_id, parent_id)

    def _embed_together(self, jobs: Sequence[Job]) -> None:
        self._reading.let_finish(READING_FIRST_SECONDS)
        self._embedding.report(jobs[0], "Indexing", 0)
        for job in self._groups.embed(jobs, self._encoders.embedder().identity):
            self._embed(job)

    def _embed(self, job: Job) -> None:
        embedder, index = self._encoders.embedder(), self._indexer.index()
        of_others = self._asked_before(job) if self._catalog.database.shared else set()

        def must_stop() -> bool:
            return self._embedding.stopping or not self._asked_before(job) <= of_others

        embedded = 0
        for some in to_embed(self._catalog.passages.with_vectors(job.content_id, EMBED_BATCH)):
            if job.passages > LARGE and job.content_id not in self._first():
                while not must_stop() and self._embedding.take(LARGE):
                    pass
            if must_stop():
                return
            self._embedding.report(job, "Indexing", min(some[0][0].position / max(job.passages, 1), 1))
            if not self.pipeline.embed_missing(some, index):
                return
            self.pace.embedded[job.content_id] = embedded = embedded + len(some)
        self.pace.embedded.pop(job.content_id, None)
        stage = self._owed(job.scans, job.unheard)
        for done in () if stage else self._indexer.languages.prepare(job.content_id):
            if self._embedding.stopping:
                return
            self._embedding.report(job, "Indexing across languages", done)
        status = stage.status if stage else "ready"
        self._catalog.contents.advance(job.content_id, "searchable", status, embedder=embedder.identity)
        if stage:
            stage.wake()

    def _asked_before(self, job: Job) -> set[int]:
        """The contents that wait to be embedded, and that questions have put before this one."""
        ahead = list(takewhile(lambda each: each != job.content_id, self._first()))
        states = self._catalog.contents.states(ahead) if ahead else {}
        return {each for each in states if states[each] == "searchable"}


def _taken_up(reading: Reading) -> Reading:
    """A recording goes on from where it was given up."""
    if not reading.given_up:
        return reading
    warnings = [each for each in reading.warnings if GIVEN_UP not in each]
    return replace(reading, unheard=reading.given_up, given_up=None, warnings=warnings)
