"""Spreads texts over the cores, one text to a thread, and lets questions go before background work."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_in_background = ContextVar("in_background", default=False)


@contextmanager
def in_background() -> Iterator[None]:
    """What would be a question's work gives way to questions. This reaches into `asyncio.to_thread`."""
    token = _in_background.set(True)
    try:
        yield
    finally:
        _in_background.reset(token)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Scheduler:
    def __init__(self, threads: int | None = None, patience: float = 2.0) -> None:
        """A background text waits `patience` seconds at most, so endless questions cannot starve it."""
        self._threads = threads or usable_cores()
        self._patience = patience
        self._changed = threading.Condition()
        self._holders: list[int] = []

    @contextmanager
    def foreground(self) -> Iterator[None]:
        if _in_background.get():
            self.give_way()
            yield
            return
        holder = threading.get_ident()
        with self._changed:
            self._holders.append(holder)
        try:
            yield
        finally:
            with self._changed:
                self._holders.remove(holder)
                self._changed.notify_all()

    def run_now(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if _in_background.get():
            return self.run_when_idle(work, items)
        with self.foreground():
            return self._spread(work, items)

    def run_when_idle(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        with self._changed:
            part_of_a_question = threading.get_ident() in self._holders
        if part_of_a_question:
            return self._spread(work, items)

        def give_way_then_work(item: Item) -> Result:
            self.give_way()
            return work(item)

        return self._spread(give_way_then_work, items)

    def give_way(self) -> None:
        """Wait while another thread serves a question."""
        with self._changed:
            if threading.get_ident() not in self._holders:
                self._changed.wait_for(lambda: not self._holders, self._patience)

    def _spread(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        threads = min(self._threads, len(items))
        if threads <= 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(threads, thread_name_prefix="encoder") as pool:
            return list(pool.map(work, items))
