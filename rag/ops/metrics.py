"""What one process has done, in Prometheus's format. No label holds a name or a text of the user's."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from rag.types import Answer

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# From a keyword search to the embedding of a long book.
SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
WAITING = ("queued", "reading", "scanning", "searchable")


class Metrics:
    def __init__(self) -> None:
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
        self.answering = Gauge("footnote_answers_in_progress", "Answers being made.", registry=registry)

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

    def answered(self, answer: Answer) -> None:
        self._answers.labels(answer.outcome).inc()
        for stage, seconds in answer.timings.items():
            self._stages.labels(f"answer_{stage}").observe(seconds)

    def stopped(self) -> None:
        self._answers.labels("stopped").inc()

    def failed(self, error_type: str) -> None:
        self._answers.labels("error").inc()
        self._errors.labels(error_type).inc()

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
