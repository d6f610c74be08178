"""Long work in the background, which shows its progress, and can be stopped and resumed.

A job stores the result of each of its units as that ends. So to resume one, even after a kill, its owner
submits a new job for the units that have no result. Nothing resumes unasked: any command may be what opens
the data folder, and a provider may cost money.
"""

import asyncio
import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from typing import ClassVar, Literal, TypeVar

from rag.errors import Conflict, FootnoteError, ProviderError, Unavailable
from rag.events import Event, Status, to_failure
from rag.models.encoders.scheduling import in_background
from rag.types import Failure

log = logging.getLogger(__name__)

JobStatus = Literal["queued", "running", "done", "interrupted", "failed"]
Unit = TypeVar("Unit")

UNFINISHED = ("queued", "running")
STOPPED = "It was stopped."
CLOSED = "Footnote was closed before it finished."
FAILURES_IN_A_ROW = 5
LOOK_SECONDS = 0.1
CHECK_SECONDS = 0.5
ENDING_SECONDS = 10.0  # not for a download, which resumes next time


class BackgroundJob(ABC):
    """It has `failed` if it raises `Conflict`, which says that it can never finish.

    After any other exception, or a stop, it is `interrupted`.
    """

    unit: ClassVar[str] = "step"  # as in "Step 3 of 20"
    jobs_at_once: ClassVar[int] = 1  # of its class; the others wait their turn

    def __init__(self, id: str, per_minute: int | None = None) -> None:
        self.id = id
        self.status: JobStatus = "queued"
        self.activity: str | None = None
        self.finished = self.total = 0  # units
        self.error: FootnoteError | None = None
        self.stop_reason: str | None = None
        self.resources = ExitStack()  # closed once the threads that `run` has started are done with them
        self._per_minute = per_minute
        self._next_turn = 0.0

    @abstractmethod
    async def run(self) -> None:
        """On an event loop of its own. It is cancelled when the job is stopped."""

    def check(self) -> None:  # noqa: B027
        """Raises if the job may not go on. It is called first, and then twice a second."""

    def save(self) -> None:  # noqa: B027
        """Stores `status`, `activity` and `error`. It is called whenever they change."""

    def say(self, activity: str) -> None:
        if activity != self.activity:
            self.activity = activity
            self.save()

    async def say_waiting(self, event: Event) -> None:
        """Takes a model call's events, and shows its countdown to the end of a rate limit."""
        if isinstance(event, Status) and event.stage == "waiting":
            self.say(event.message)

    async def take_turn(self) -> None:
        """Before a call to a provider, to keep to `per_minute`."""
        if self._per_minute:
            turn = max(self._next_turn, time.monotonic())
            self._next_turn = turn + 60 / self._per_minute
            await asyncio.sleep(turn - time.monotonic())
        self.check()

    async def each(
        self,
        units: Sequence[Unit],
        work: Callable[[Unit], Awaitable[Failure | None]],
        finished: int = 0,
        at_once: int = 1,
    ) -> None:
        """Works through the units that are left after `finished` others, in order.

        A unit for which `work` gives a failure fails alone, unless that shows the rest would fail too.
        """
        self.finished, self.total = finished, finished + len(units)
        waiting, in_a_row = iter(units), 0

        async def worker() -> None:
            nonlocal in_a_row
            for unit in waiting:
                self.say(f"{self.unit.capitalize()} {self.finished + 1:,} of {self.total:,}")
                failure = await work(unit)
                self.finished += 1
                in_a_row = in_a_row + 1 if failure else 0
                if failure and self.finished < self.total:
                    if failure.type == "rate_limited":
                        raise ProviderError("The provider's rate limit is used up. Resume it later.")
                    if in_a_row >= FAILURES_IN_A_ROW:
                        raise ProviderError(
                            f"{in_a_row} {self.unit}s in a row ended in an error ({failure.type})."
                        )
                await asyncio.sleep(0)  # so that work which never waits can be stopped too

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(at_once):
                    workers.create_task(worker())
        except ExceptionGroup as group:
            raise group.exceptions[0] from None


class JobRunner:
    """Gives each job a thread, in the order in which they came."""

    def __init__(self) -> None:
        self._jobs: dict[str, BackgroundJob] = {}
        self._changed = threading.Condition()
        self._closed = False

    def submit(self, job: BackgroundJob) -> None:
        """Does nothing while another with its id is unfinished."""
        with self._changed:
            if job.id in self._jobs and self._jobs[job.id].status in UNFINISHED:
                return
            self._jobs.pop(job.id, None)  # or it would take that one's place in the queue
            self._jobs[job.id] = job
            if self._closed:
                self._stop(job, CLOSED)
            self._start_waiting()

    def is_busy(self, kind: type[BackgroundJob]) -> bool:
        with self._changed:
            return any(isinstance(job, kind) for job in self._jobs.values())

    def stop(self, job_id: str) -> None:
        """Waits until it has ended. One that has ended already stays as it is."""
        with self._changed:
            if job := self._jobs.get(job_id):
                self._stop(job, STOPPED)
                self._changed.wait_for(lambda: self._jobs.get(job_id) is not job, ENDING_SECONDS)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for job in list(self._jobs.values()):
                self._stop(job, CLOSED)
            self._changed.wait_for(lambda: not self._jobs, ENDING_SECONDS)

    def _stop(self, job: BackgroundJob, reason: str) -> None:
        job.stop_reason = reason
        if job.status == "queued":
            self._end(job, Unavailable(reason))

    def _start_waiting(self) -> None:
        jobs = self._jobs.values()
        for job in [] if self._closed else [job for job in jobs if job.status == "queued"]:
            if sum(type(each) is type(job) and each.status != "queued" for each in jobs) < job.jobs_at_once:
                job.status = "running"
                threading.Thread(target=self._run, args=(job,), name="job", daemon=True).start()

    def _run(self, job: BackgroundJob) -> None:
        error = None
        try:
            with job.resources, in_background():
                job.save()
                asyncio.run(_supervise(job))
        except FootnoteError as raised:
            error = raised
        except Exception as raised:
            failure = to_failure(raised)
            error = FootnoteError(failure.message, type=failure.type)
        self._end(job, error)

    def _end(self, job: BackgroundJob, error: FootnoteError | None) -> None:
        job.error, job.activity = error, None
        job.status = "done" if error is None else "failed" if isinstance(error, Conflict) else "interrupted"
        try:
            job.save()
        except Exception:
            log.exception("A job's ending could not be stored")
        with self._changed:
            if self._jobs.get(job.id) is job:
                del self._jobs[job.id]
            self._start_waiting()
            self._changed.notify_all()


async def _supervise(job: BackgroundJob) -> None:
    job.check()
    task, checked = asyncio.create_task(job.run()), time.monotonic()
    try:
        while not (await asyncio.wait([task], timeout=LOOK_SECONDS))[0]:
            if job.stop_reason:
                raise Unavailable(job.stop_reason)
            if time.monotonic() - checked > CHECK_SECONDS:
                job.check()
                checked = time.monotonic()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
    task.result()
