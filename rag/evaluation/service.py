"""`services.evaluations`: everything that the page, the API and the command line do with evaluations.

Bad input raises `InvalidInput`, an unknown id `NotFound`, and a wrong moment `Conflict`. The `async` methods
may ask a provider; the others only use the catalog.
"""

import asyncio
import logging
import shutil
from typing import IO

from rag.errors import Conflict
from rag.evaluation import planning
from rag.evaluation.context import EvaluationContext
from rag.evaluation.drafting import Drafts
from rag.evaluation.execution import Execution
from rag.evaluation.marks import Marks
from rag.evaluation.promotion import Promotion
from rag.evaluation.reports import Reports
from rag.evaluation.saved import SavedEvaluations
from rag.evaluation.types import Run, RunPlan
from rag.jobs import CLOSED, BackgroundJob, JobRunner
from rag.types import User
from storage.evaluations import RunRecord

log = logging.getLogger(__name__)

WATCH_SECONDS = 5.0


class Evaluations(Reports):
    """Starts and stops the runs that `Reports` shows."""

    def __init__(self, context: EvaluationContext) -> None:
        super().__init__(context.catalog)
        self._context = context
        self.defaults = context.in_force
        self.drafts = Drafts(context)
        self.marks = Marks(context)
        self.promotion = Promotion(context, self)
        self.saved = SavedEvaluations(context, self.start)
        shutil.rmtree(context.folder, ignore_errors=True)
        self._runs.interrupt_all(CLOSED)
        self._cache.follow_library()
        self._cache.drop_unused()

    def add_file(self, user: User, stream: IO[bytes]) -> str:
        """Keeps a file outside the library, and gives its id for `RunPlan.files`."""
        return self._cache.add_file(user.id, stream)

    async def start(self, user: User, plan: RunPlan, saved_id: str | None = None) -> list[Run]:
        """Queues a run for each configuration, and returns. Poll `run` or `runs`."""
        runs = await planning.prepare(self._context, user, plan)
        return await asyncio.to_thread(
            lambda: [self._submit(user, id) for id in self._runs.create(runs, saved_id)]
        )

    def repeat(self, user: User, run_id: str) -> Run:
        """Queues a new run like this one, which asks every question afresh."""
        record = self.record(user, run_id)
        (new,) = self._runs.create(planning.afresh(self._context, user, record), record.saved_id)
        return self._submit(user, new)

    def describe(self, record: RunRecord) -> Run:
        run = super().describe(record)
        run.in_force = self.promotion.is_in_force(User(record.owner_id), run)
        return run

    def stop(self, user: User, run_id: str) -> Run:
        """It becomes `interrupted`, and keeps what it has done."""
        self._context.jobs.stop(self.record(user, run_id).id)
        return self.run(user, run_id)

    def resume(self, user: User, run_id: str) -> Run:
        """Goes on with an interrupted run, or asks a finished run's errors again."""
        record = self.record(user, run_id)
        if record.status == "done" and not self.describe(record).errors:
            raise Conflict("This run is complete.")
        planning.check_can_run(self._catalog, record)
        if self._runs.change(record.id, ["done", "interrupted", "failed"], status="queued", error=None):
            return self._submit(user, record.id)
        return self.describe(record)

    def delete(self, user: User, run_id: str) -> None:
        """With the files, answers and vectors that no other run uses. Decisions on it stay in the log."""
        self._runs.delete(self.stop(user, run_id).id)

    def watch(self) -> None:
        """From now on, reruns saved evaluations whose collection changes. For a process that stays."""
        self._context.jobs.submit(SavedWatch(self.saved, self._context.jobs))

    def _submit(self, user: User, run_id: str) -> Run:
        record = self.record(user, run_id)
        self._context.jobs.submit(Execution(self._context, record, self._report))
        return self.describe(record)

    def _report(self, record: RunRecord) -> None:
        if record.saved_id:
            self.saved.report(self.describe(record))


class SavedWatch(BackgroundJob):
    def __init__(self, saved: SavedEvaluations, jobs: JobRunner) -> None:
        super().__init__("saved evaluations")
        self._saved, self._jobs = saved, jobs

    async def run(self) -> None:
        while True:
            try:
                if not self._jobs.is_busy(
                    Execution
                ):  # or a collection that keeps changing would pile them up
                    await self._saved.rerun_changed()
            except Exception:
                log.exception("The saved evaluations could not be looked at")
            await asyncio.sleep(WATCH_SECONDS)
