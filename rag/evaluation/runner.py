"""The background thread that takes queued runs, one at a time."""

import asyncio
import logging
import shutil
import threading
import time
from contextlib import ExitStack

from rag.errors import Conflict, Unavailable
from rag.evaluation.execution import Execution
from rag.evaluation.planning import CHANGED
from rag.evaluation.saved import SavedEvaluations
from rag.evaluation.workshop import Workshop
from rag.events import to_failure
from storage.evaluations import RunRecord

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.05
ACCESS_SECONDS = 0.5
WATCH_SECONDS = 5.0
ENDING_SECONDS = 10.0  # not for a download, which resumes next time
STOPPED = "It was stopped."
CLOSED = "Footnote was closed before it finished."


class Runner:
    def __init__(self, workshop: Workshop, saved: SavedEvaluations) -> None:
        self._workshop = workshop
        self._saved = saved
        self._runs, self._cache = workshop.catalog.evaluation_runs, workshop.catalog.evaluation_cache
        self._wanted, self._closing, self._library_changed = (threading.Event() for _ in range(3))
        self._watching = False
        self._current: str | None = None
        self._stopping: str | None = None
        self._turn = threading.Condition()
        shutil.rmtree(workshop.folder, ignore_errors=True)
        # Never resumed unasked: any command may be what opens the data folder, and a provider may cost money.
        self._runs.interrupt_all(CLOSED)
        self._cache.follow_library()
        self._cache.drop_unused()
        workshop.live.indexer.on_change(self._follow_library)
        self._thread = threading.Thread(target=self._work, name="evaluation", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._wanted.set()

    def watch(self) -> None:
        self._watching = True
        self.wake()

    def stop(self, run_id: str) -> None:
        with self._turn:
            self._runs.change(run_id, ["queued"], status="interrupted", error=STOPPED)
            if self._current == run_id:
                self._stopping = run_id
                self._turn.wait_for(lambda: self._current != run_id, ENDING_SECONDS)

    def close(self) -> None:
        self._closing.set()
        self.wake()
        self._thread.join(ENDING_SECONDS)

    def _follow_library(self) -> None:
        self._cache.follow_library()
        self._library_changed.set()

    def _work(self) -> None:
        while True:
            self._wanted.clear()
            if self._closing.is_set():
                return
            try:
                if record := self._take():
                    self._attempt(record)
                    continue
                if self._watching and asyncio.run(self._saved.queue_changed()):
                    continue
            except Exception:
                log.exception("The evaluations are held up")
                time.sleep(1)
                continue
            self._wanted.wait(WATCH_SECONDS if self._watching else None)

    def _take(self) -> RunRecord | None:
        with self._turn:
            record = self._runs.next()
            if record and self._runs.change(record.id, ["queued"], status="running"):
                self._current, self._stopping = record.id, None
                return record
            return None

    def _attempt(self, record: RunRecord) -> None:
        status, why = "done", None
        try:
            with ExitStack() as opened:
                asyncio.run(self._supervise(Execution(self._workshop, record), opened))
        except Exception as error:
            status, why = (
                "failed" if isinstance(error, Conflict) else "interrupted",
                to_failure(error).message,
            )
        try:
            if record.saved_id and why not in (STOPPED, CLOSED):
                # Before the run shows as ended: a command that waits for it may then close Footnote.
                self._saved.report(record._replace(status=status, error=why))
        finally:
            with self._turn:
                self._current = None
                self._turn.notify_all()
                self._runs.change(record.id, ["running"], status=status, error=why, activity=None)

    async def _supervise(self, execution: Execution, opened: ExitStack) -> None:
        """Cancels the run when it is stopped or unshared, or the library drops one of its documents."""
        task = asyncio.create_task(execution.run(opened))
        checked = time.monotonic()
        try:
            while not (await asyncio.wait([task], timeout=LOOK_SECONDS))[0]:
                if self._closing.is_set() or self._stopping:
                    raise Unavailable(STOPPED if self._stopping else CLOSED)
                if time.monotonic() - checked > ACCESS_SECONDS:
                    execution.check_access()
                    checked = time.monotonic()
                if self._library_changed.is_set():
                    self._library_changed.clear()
                    if not execution.is_intact():
                        raise Conflict(CHANGED)
        except BaseException:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            raise
        task.result()
