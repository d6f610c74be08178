"""Spreads texts over the cores, one text to a thread, and lets questions go before all other work."""

import asyncio
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Interrupt = Callable[[], None]


class Rank(IntEnum):
    """Work gives way to that of a higher one."""

    BACKGROUND = 0
    LONG = 1  # somebody waits for it, but not as for a question: a summary, or the check of a file
    QUESTION = 2


class Interrupted(Exception):
    """A text was given up for a question. The scheduler runs it again."""


@dataclass(frozen=True, eq=False)
class _Hold:
    rank: Rank
    thread: int | None  # None for an answer, which moves between threads
    until: float = math.inf


@dataclass(frozen=True)
class _Answer:
    scheduler: "Scheduler"
    held: ExitStack


# These reach into `asyncio.to_thread`.
_rank = ContextVar("rank", default=Rank.QUESTION)
_answer: ContextVar[_Answer | None] = ContextVar("answer", default=None)
_watch: ContextVar[Callable[[Interrupt], AbstractContextManager[None]] | None] = ContextVar(
    "watch", default=None
)


@contextmanager
def _setting(variable: ContextVar[Item], value: Item) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def in_background() -> AbstractContextManager[None]:
    """What would be a question's work gives way to questions."""
    return _setting(_rank, Rank.BACKGROUND)


def at_length() -> AbstractContextManager[None]:
    """Likewise, but it still goes before background work."""
    stand_back()
    return _setting(_rank, min(_rank.get(), Rank.LONG))


def stand_back() -> None:
    """This answer is about to wait for something else. From now on only its searches and checks go first."""
    if answer := _answer.get():
        answer.held.close()


def let_questions_by() -> None:
    """For a long loop of an answer that is `at_length`, which would keep the interpreter from them."""
    if (answer := _answer.get()) and not _is_on_an_event_loop():
        answer.scheduler.give_way()


def _is_on_an_event_loop() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False


def interruptible(interrupt: Interrupt) -> AbstractContextManager[None]:
    """Around a model's run. If a question wants the core, `interrupt` must make it raise `Interrupted`."""
    watch = _watch.get()
    return watch(interrupt) if watch else nullcontext()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Scheduler:
    def __init__(self, threads: int | None = None, patience: float = 2.0) -> None:
        """Work that has waited `patience` seconds runs freely for half as long, so nothing can starve it."""
        self._threads = threads or usable_cores()
        self._patience = patience
        self._changed = threading.Condition()
        self._holds: list[_Hold] = []
        self._interrupts: list[Interrupt] = []
        self._free_until = dict.fromkeys(Rank, 0.0)

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Holds other work off between an answer's steps too: until `stand_back`, or for `patience`."""
        hold = _Hold(_rank.get(), None, time.monotonic() + self._patience)
        with ExitStack() as held, _setting(_answer, _Answer(self, held)):
            if hold.rank == Rank.QUESTION:
                held.enter_context(self._holding(hold))
            yield

    @contextmanager
    def foreground(self) -> Iterator[None]:
        if (rank := _rank.get()) < Rank.QUESTION:
            self._wait(rank)
        with self._holding(_Hold(rank, threading.get_ident())) if rank else nullcontext():
            yield

    def run_now(
        self, work: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
    ) -> list[Result]:
        with self.foreground():
            return self._spread(self._at(_rank.get(), work), items, threads)

    def run_when_idle(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self._spread(self._at(self._own_rank(), work), items)

    def give_way(self) -> None:
        """Wait while more urgent work is under way."""
        self._wait(self._own_rank())

    @contextmanager
    def watching(self, interrupt: Interrupt) -> Iterator[None]:
        """Meanwhile, each question calls `interrupt` as it begins. That must not wait for anything."""
        with self._changed:
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._changed:
                self._interrupts.remove(interrupt)

    def _own_rank(self) -> Rank:
        """Of work that is for the background, unless it is part of something more urgent."""
        with self._changed:
            own = [each.rank for each in self._holds if each.thread == threading.get_ident()]
        return max(own, default=_rank.get() if _answer.get() else Rank.BACKGROUND)

    @contextmanager
    def _holding(self, hold: _Hold) -> Iterator[None]:
        with self._changed:
            self._holds.append(hold)
            if hold.rank == Rank.QUESTION and time.monotonic() >= max(self._free_until.values()):
                for interrupt in self._interrupts:
                    interrupt()
        try:
            yield
        finally:
            with self._changed:
                self._holds.remove(hold)
                self._changed.notify_all()

    def _wait(self, rank: Rank) -> None:
        deadline = time.monotonic() + self._patience
        with self._changed:
            while (now := time.monotonic()) >= self._free_until[rank]:
                until = max((each.until for each in self._holds if each.rank > rank), default=now)
                if until <= now:
                    return
                if deadline <= now:
                    self._free_until[rank] = now + self._patience / 2
                    self._changed.notify_all()
                    return
                self._changed.wait(min(until, deadline) - now)

    def _at(self, rank: Rank, work: Callable[[Item], Result]) -> Callable[[Item], Result]:
        return work if rank == Rank.QUESTION else partial(self._in_turn, rank, work)

    def _in_turn(self, rank: Rank, work: Callable[[Item], Result], item: Item) -> Result:
        self._wait(rank)
        with suppress(Interrupted), _setting(_watch, self.watching):
            return work(item)
        self._wait(rank)
        return work(item)  # to its end this time, or a long text might never get there

    def _spread(
        self, work: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
    ) -> list[Result]:
        threads = min(threads or self._threads, len(items))
        if threads <= 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(threads, thread_name_prefix="encoder") as pool:
            return list(pool.map(work, items))
