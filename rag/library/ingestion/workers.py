"""A background thread for the contents in one state, and tells a file's fault from the computer's."""

import errno
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import takewhile
from typing import NamedTuple

from rag.characters import Public
from rag.errors import ReadError, Unavailable
from rag.events import to_failure
from rag.reading.blocks import Reading
from rag.reading.worker import ReaderEnded
from storage.catalog import Catalog
from storage.contents import LARGE_BYTES, Job
from storage.errors import StorageError

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 2.0
LAST_RETRY_SECONDS = 60.0
POLL_SECONDS = 0.5  # for work that another process has queued, or has left by dying
PATIENCE_SECONDS = 300.0  # for which smaller files may be read ahead of a large one

ATTEMPTS = 3
NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


class Activity(NamedTuple):
    label: str
    progress: float | None = None
    problem: str | None = None


class QueueWorker:
    """A fault in a file fails that file. A model or store that is down only holds the work up."""

    def __init__(
        self,
        status: str,
        waiting: str,
        catalog: Catalog,
        work: Callable[[Job], None],
        fail: Callable[[int, str], None],
        first: Callable[[], Sequence[int]],
        together: Callable[[Sequence[Job]], None] | None = None,
    ) -> None:
        """`first` gives the contents to take before all others. `together` does `work` for small ones."""
        self.status = status
        self._waiting = Activity(waiting)
        self._current: dict[int, Activity] = {}
        self._problem: str | None = None
        self._contents = catalog.contents
        self._idle_seconds = POLL_SECONDS if catalog.database.shared else None
        self._work = work
        self._fail = fail
        self._first = first
        self._together = together
        self._resting = threading.Event()
        self._rested = 0.0  # when it last had nothing to do
        self._overtaking: float | None = None  # since when small files have been read, and no large one
        self._wanted = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"ingest-{status}", daemon=True)

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    def report(self, job: Job, label: str, progress: float) -> None:
        self._current = {job.content_id: Activity(label, progress)}

    def activity(self, content_id: int) -> Activity:
        if problem := self._problem:
            return Activity("Held up", problem=problem)
        return self._current.get(content_id, self._waiting)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._problem = None
        self._wanted.set()

    def stop(self) -> None:
        self._stopping.set()
        self._wanted.set()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout=10)  # not for a download, which resumes next time

    def _run(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            self._wanted.clear()
            if self.stopping:
                return
            try:
                worked = self.take()
            except Exception as error:  # this thread must outlive it, or nothing would move again
                self._problem = to_failure(error).message
                self._wanted.wait(pause)
                pause = min(pause * 2, LAST_RETRY_SECONDS)
                continue
            self._problem, pause = None, FIRST_RETRY_SECONDS
            if not worked:
                self._resting.set()
                self._wanted.wait(self._idle_seconds)
                self._resting.clear()
                self._rested = time.monotonic()

    def let_finish(self, seconds: float) -> None:
        """Wait until it has nothing to do, or has been at work for so long."""
        self._resting.wait(self._rested + seconds - time.monotonic())

    def take(self, most_passages: int | None = None) -> bool:
        """Work on one content, or on some small ones. False if there is none."""
        first = self._first()
        since = self._overtaking or time.monotonic()
        large_last = self.status == "queued" and time.monotonic() - since < PATIENCE_SECONDS
        with self._contents.claim(self.status, most_passages, first, large_last) as job:
            self._overtaking = since if job and job.size <= LARGE_BYTES else None
            if job is None:
                return False
            is_alone = not self._together or job.content_id in first
            with nullcontext([job]) if is_alone else self._contents.claim_group(job) as jobs:
                if len(jobs) == 1 or not self._attempt_together(jobs):
                    for each in takewhile(lambda _: not self.stopping, jobs):
                        with self.attempt(each):
                            self._work(each)
        return True

    def _attempt_together(self, jobs: Sequence[Job]) -> bool:
        """False after a fault that is not known to be one file's. Each is then tried alone."""
        assert self._together
        try:
            self._together(jobs)
        except (Unavailable, StorageError):
            raise
        except Exception as error:
            if not self.stopping:
                log.warning("Some small files are tried again one by one (%s)", Public(type(error).__name__))
            return False
        finally:
            self._current = {}
        return True

    @contextmanager
    def attempt(self, job: Job) -> Iterator[None]:
        """What goes wrong in the block, through no fault of the computer's, fails this file."""
        try:
            yield
        except (Unavailable, StorageError):
            raise
        except ReadError as error:
            self._fail(job.content_id, error.message)
        except Exception as error:
            if not self.stopping:
                log.exception("Content %s could not be indexed", job.content_id)
                self._fail(job.content_id, f"Footnote could not index it ({type(error).__name__}).")
        finally:
            self._current = {}


def persistently(read: Callable[[], Reading]) -> Reading:
    """A reader that ends once may have been killed. The count is not stored, so a killed server adds none."""
    for _ in range(ATTEMPTS):
        try:
            return read()
        except ReaderEnded as error:
            reason = error.message
        except ReadError as error:
            if any(words in error.message for words in NO_ROOM):
                raise StorageError("The disk that holds the data folder is full. Free some space.") from error
            raise
    raise ReadError(f"{reason} It was tried {ATTEMPTS} times.")
