"""What one process has done, in Prometheus's format. No label holds a name or a text of the user's."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from rag import events
from rag.characters import Public
from rag.library.uploads import Busy

log = logging.getLogger(__name__)

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# From a keyword search to the embedding of a long book.
SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
WAITING = ("queued", "reading", "scanning", "transcribing", "searchable")


class Metrics:
    def __init__(self, most_answers: int) -> None:
        self._most_answers, self._slots = most_answers, threading.BoundedSemaphore(most_answers)
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._stages = Histogram(
            "footnote_stage_seconds", "Time in a stage.", ["stage"], buckets=SECONDS, registry=registry
        )
        self._failures = Counter(
            "footnote_stage_failures", "Stages that ended in an error.", ["stage"], registry=registry
        )
        self._answers = Counter("footnote_answers", "Answers, by outcome.", ["outcome"], registry=registry)
        self._errors = Counter(
            "footnote_answer_errors", "Questions that ended in an error.", ["type"], registry=registry
        )
        self._responses = Counter(
            "footnote_http_responses", "HTTP responses.", ["route", "status"], registry=registry
        )
        self._queue = Gauge("footnote_queue_files", "Files not yet ready.", ["state"], registry=registry)
        self._answering = Gauge("footnote_answers_in_progress", "Answers being made.", registry=registry)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """`stage` is one of a few fixed words, since each makes a series of its own."""
        started = time.perf_counter()
        try:
            yield
        except Exception:
            self._failures.labels(stage).inc()
            raise
        finally:
            self._stages.labels(stage).observe(time.perf_counter() - started)

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Past the limit the refusal is immediate: nothing waits in line."""
        if not self._slots.acquire(blocking=False):
            raise Busy(
                f"Footnote is busy with other questions: its limit is {self._most_answers:,} at once "
                "(MAX_ANSWERS). Ask again in a moment."
            )
        try:
            with self._answering.track_inprogress():
                yield
        except asyncio.CancelledError:
            self._answers.labels("stopped").inc()
            raise
        finally:
            self._slots.release()

    def ended(self, ending: events.Done | events.Error) -> None:
        if isinstance(ending, events.Error):
            self._answers.labels("error").inc()
            self._errors.labels(ending.error.type).inc()
            log.info("A question failed: %(type)s", {"type": Public(ending.error.type)})
            return
        self._answers.labels(ending.outcome).inc()
        for stage, seconds in ending.timings.items():
            self._stages.labels(f"answer_{stage}").observe(seconds)
        named = {name: Public(getattr(ending, name)) for name in ("outcome", "route", "provider")}
        log.info(
            "A question took %(seconds).1f s: %(outcome)s, by %(route)s, with %(provider)s",
            {"seconds": ending.timings["total"], **named},
        )

    def responded(self, route: str, status: int) -> None:
        self._responses.labels(route, str(status)).inc()

    def exposition(self, queue: Mapping[str, int] | None) -> bytes:
        """`queue` counts the files in each state. None: it cannot be read, and is left out."""
        if queue is None:
            self._queue.clear()
        else:
            for state in WAITING:
                self._queue.labels(state).set(queue.get(state, 0))
        return generate_latest(self.registry)
