import asyncio
import itertools
import threading
import time

import pytest

from rag import jobs
from rag.errors import Conflict, NotFound
from rag.jobs import CLOSED, STOPPED, UNFINISHED, BackgroundJob, JobRunner
from rag.types import Failure
from tests.support.waiting import eventually


class Squares(BackgroundJob):
    """Stores a square for each number that has none yet. `hold` may wait, raise, or give a failure."""

    unit = "number"

    def __init__(self, id="squares", size=6, hold=None, at_once=1, results=None, per_minute=None):
        super().__init__(id, per_minute)
        self.size, self.hold, self.at_once = size, hold, at_once
        self.results = {} if results is None else results
        self.begun, self.saved = [], []

    async def run(self):
        left = [number for number in range(self.size) if number not in self.results]
        await self.each(left, self.square, len(self.results), self.at_once)

    async def square(self, number):
        await self.take_turn()
        self.begun.append(number)
        if failure := self.hold and await self.hold(number):
            return failure
        self.results[number] = number**2
        return None

    def save(self):
        self.saved.append((self.status, self.activity))


class Cubes(Squares):
    pass


def hanging_at(*numbers):
    return lambda number: asyncio.sleep(3600 if number in numbers else 0)


def failing(numbers, type="provider_error"):
    return lambda number: asyncio.sleep(0, Failure(type=type, message="No.") if number in numbers else None)


@pytest.fixture
def runner(monkeypatch):
    monkeypatch.setattr(jobs, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(jobs, "CHECK_SECONDS", 0.01)
    runner = JobRunner()
    yield runner
    runner.close()


def ending(job):
    eventually(lambda: job.saved and job.saved[-1][0] not in UNFINISHED, 30)
    return job.status, job.error and job.error.message


def test_progress_is_saved_as_it_goes(runner):
    runner.submit(job := Squares(size=2))
    assert ending(job) == ("done", None)
    running = [("running", each) for each in (None, "Number 1 of 2", "Number 2 of 2")]
    assert (job.saved, job.finished, job.total) == ([*running, ("done", None)], 2, 2)


def test_a_stopped_job_keeps_its_results_and_the_next_does_the_rest(runner):
    runner.submit(first := Squares(hold=hanging_at(2)))
    eventually(lambda: 2 in first.begun)
    runner.submit(twin := Squares())
    runner.stop(first.id)
    assert (first.saved[-1], first.error.message, first.finished) == (("interrupted", None), STOPPED, 2)

    runner.submit(second := Squares(results=first.results))
    assert ending(second) == ("done", None)
    assert (second.begun, second.saved[1][1], twin.saved) == ([2, 3, 4, 5], "Number 3 of 6", [])


def test_no_more_units_run_at_once_than_it_allows(runner):
    runner.submit(job := Squares(size=10, hold=hanging_at(1, 3, 6), at_once=3))
    eventually(lambda: 6 in job.begun)
    runner.stop(job.id)
    assert (job.begun, list(job.results)) == (list(range(7)), [0, 2, 4, 5])


def test_jobs_of_a_kind_take_turns_and_do_not_hold_up_another_kind(runner):
    first, second, third = Squares("a", hold=hanging_at(0)), Squares("b"), Squares("c")
    for job in (first, second, third, other := Cubes("d")):
        runner.submit(job)
    assert (ending(other), second.status, runner.is_busy(Squares)) == (("done", None), "queued", True)
    runner.stop("b")
    assert (second.saved, third.status) == ([("interrupted", None)], "queued")
    runner.stop("a")
    assert (ending(third), second.begun) == (("done", None), [])


@pytest.mark.parametrize(
    ("hold", "begun", "why"),
    [
        (failing({0, 1, 2, 3, 5, 6}), 8, None),
        (failing({1, 2, 3, 4, 5}), 6, "5 numbers in a row ended in an error (provider_error)."),
        (failing({1}, "rate_limited"), 2, "The provider's rate limit is used up. Resume it later."),
        (failing({7}, "rate_limited"), 8, None),
    ],
)
def test_a_unit_fails_alone_unless_the_rest_would_fail_too(runner, hold, begun, why):
    runner.submit(job := Squares(size=8, hold=hold))
    assert (ending(job), len(job.begun)) == (("interrupted" if why else "done", why), begun)


@pytest.mark.parametrize(
    ("error", "ended"),
    [
        (Conflict("Never."), ("failed", "Never.")),
        (NotFound("Not now."), ("interrupted", "Not now.")),
        (KeyError("a quote"), ("interrupted", "Footnote failed (KeyError). Its log has the details.")),
    ],
)
def test_an_exception_ends_the_job_with_its_other_units(runner, error, ended):
    async def hold(number):
        if number == 1:
            raise error
        await asyncio.sleep(3600)

    runner.submit(job := Squares(hold=hold, at_once=2))
    assert (ending(job), job.begun) == (ended, [0, 1])


def test_a_check_that_fails_ends_a_unit_under_way(runner):
    def refuse():
        raise NotFound("No longer shared.")

    runner.submit(job := Squares(hold=hanging_at(0)))
    eventually(lambda: job.begun)
    job.check = refuse
    assert ending(job) == ("interrupted", "No longer shared.")


def test_units_that_run_at_once_share_one_rate(runner):
    began, times = time.monotonic(), []
    job = Squares(
        size=4, hold=lambda _: asyncio.sleep(0, times.append(time.monotonic())), at_once=4, per_minute=1200
    )
    runner.submit(job)
    assert ending(job) == ("done", None)
    assert all(at - began >= turn - 0.01 for at, turn in zip(times, itertools.count(0, 0.05)))


def test_resources_outlive_a_stopped_jobs_threads(runner):
    order, release = [], threading.Event()

    def slow():
        order.append("began")
        release.wait(30)
        order.append("ended")

    job = Squares(hold=lambda _: asyncio.to_thread(slow))
    job.resources.callback(order.append, "closed")
    runner.submit(job)
    eventually(lambda: order)
    threading.Timer(0.2, release.set).start()
    runner.stop(job.id)
    assert (order, job.status) == (["began", "ended", "closed"], "interrupted")


def test_closing_interrupts_the_running_the_waiting_and_the_late(runner):
    running, waiting, late = Squares("a", hold=hanging_at(0)), Squares("b"), Squares("c")
    runner.submit(running)
    runner.submit(waiting)
    runner.close()
    runner.submit(late)
    assert {(job.saved[-1][0], job.error.message) for job in (running, waiting, late)} == {
        ("interrupted", CLOSED)
    }
    assert waiting.begun == late.begun == []
