"""Reads and embeds small files together, so that they share each transaction and each write to the index.

The steps and their order are those of one file, so a kill between any two costs only time. A file that
turns out to be more than a short text leaves its group, and is finished alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rag.library.about.recognise import about_columns
from rag.library.ingestion.cleanup import Cleaner
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.pace import Pace
from rag.library.ingestion.pipeline import Pipeline, Timer
from rag.library.ingestion.workers import QueueWorker, persistently
from rag.reading.blocks import Reading
from rag.reading.worker import ReaderProcess
from storage.catalog import Catalog
from storage.contents import Backlog, Job, Recipe
from storage.originals import Originals
from storage.passages import PassageDraft

LONGEST = 100_000  # characters. A small file may be packed text.


class _Note(NamedTuple):
    reading: str
    drafts: list[PassageDraft]
    fields: dict[str, Any]  # of its content


@dataclass(frozen=True)
class Groups:
    catalog: Catalog
    originals: Originals
    indexer: Indexer
    pipeline: Pipeline
    cleaner: Cleaner
    pace: Pace
    timed: Timer

    def read(
        self, jobs: Sequence[Job], reader: ReaderProcess, worker: QueueWorker, folder: Path, recipe: Recipe
    ) -> list[tuple[Job, Reading]]:
        """Makes them searchable. Gives those that have left the group, whose members are in `folder`."""
        files = [(self.originals.path(job.sha256), job.name, folder / str(job.content_id)) for job in jobs]
        notes, others = {}, []
        with reader.reading_ahead(files):
            for job, (path, name, own_folder) in zip(jobs, files, strict=True):
                with worker.attempt(job):
                    report = partial(worker.report, job, "Reading")
                    with self.timed("read"):
                        reading = persistently(partial(reader.read, path, name, report, own_folder))
                    if note := self._note(job, reading):
                        notes[job.content_id] = note
                    else:
                        others.append((job, reading))
        if notes:
            self._publish(notes, recipe)
        weight = sum(job.weight for job in jobs if job.content_id in notes)
        self.pace.note_read(Backlog(weight=weight, passages=sum(len(each.drafts) for each in notes.values())))
        return others

    def embed(self, jobs: Sequence[Job], embedder: str) -> list[Job]:
        """Makes them ready. Gives those that have left the group."""
        index, ids = self.indexer.index(), [job.content_id for job in jobs]
        passages = self.catalog.passages.of_small(ids)
        if not self.pipeline.embed_missing(passages, index):
            return []
        foreign = self.indexer.languages.survey_all(passage for passage, _ in passages)
        done = [each for each in ids if each not in foreign]
        self.catalog.contents.advance_all(done, "searchable", "ready", embedder=embedder)
        return [job for job in jobs if job.content_id in foreign]

    def _note(self, job: Job, reading: Reading) -> _Note | None:
        is_more = reading.members or reading.is_partial or len(reading.text) > LONGEST
        if is_more or not (drafts := self.pipeline.drafts(reading)):
            return None
        fields = {
            "pages": reading.pages,
            "seconds": reading.seconds,
            "passages": len(drafts),
            "warnings": reading.warnings,
        }
        return _Note(
            reading.to_json(), drafts, fields | about_columns(reading.blocks, reading.pages, job.name)
        )

    def _publish(self, notes: Mapping[int, _Note], recipe: Recipe) -> None:
        with self.timed("index"):
            ids = self.catalog.passages.add_first(
                {key: (each.reading, each.drafts) for key, each in notes.items()}
            )
            if not ids:
                return
            self.indexer.add_first(ids)
        with self.cleaner.files_lock:
            # One that replaces an archive is queued again, and then removes its members.
            again, versions = self.catalog.documents.replacing_containers(ids), recipe._asdict()
            fields = {
                key: notes[key].fields | versions | {"status": "queued" if key in again else "searchable"}
                for key in ids
            }
            gone, took_over = self.catalog.passages.publish_all(fields)
        self.indexer.forget(*gone)
        if took_over:
            self.cleaner.sweep_replaced(took_over)
