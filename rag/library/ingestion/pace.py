"""Measures how fast each kind of background work goes, and works out from that how long is left."""

import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from rag.types import LOCAL_USER
from storage.catalog import Catalog
from storage.contents import Backlog
from storage.database import new_id
from storage.errors import StorageError

# What is counted: the weight of files that are read, passages that are embedded, pages, seconds of sound.
Work = Literal["weight", "passages", "scans", "unheard"]
LATER: tuple[Work, ...] = ("passages", "scans", "unheard")

HALF_LIFE = 60.0  # seconds of work, after which a measurement counts half
KEPT_SECONDS = 2.0  # for which an estimate is given again
KEY = "pace"  # a preference, in which the processes of a shared library tell each other their rates
TELL_SECONDS = 5.0
SILENT_SECONDS = 180.0  # after which a process no longer counts


class Pace:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lock = threading.Lock()
        self._measured: dict[str, tuple[float, float]] = {}  # amount and seconds
        self._read = Counter[str]()  # the weight of the latest files, and the later work that they gave
        self._name, self._told = new_id(), dict[str, float]()
        self._estimate: tuple[float, float | None] = (-KEPT_SECONDS, None)
        self.embedded: dict[int, int] = {}  # passages, of the contents that are partly done

    @contextmanager
    def measuring(self, work: Work, amount: float) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.note(work, amount, time.perf_counter() - began)

    def note(self, work: Work, amount: float, seconds: float) -> None:
        if amount <= 0:
            return
        kept = 0.5 ** (seconds / HALF_LIFE)
        with self._lock:
            earlier, took = self._measured.get(work, (0, 0))
            self._measured[work] = amount, seconds = earlier * kept + amount, took * kept + seconds
            if work == "weight":
                self._read = Counter({key: value * kept for key, value in self._read.items()})
        if self._catalog.database.shared and time.time() - self._told.get(work, 0) > TELL_SECONDS:
            self._told[work] = time.time()
            with suppress(StorageError):  # of two that write at once, one is heard next time
                told = self._heard() | {f"{work} {self._name}": [time.time(), amount / seconds]}
                self._catalog.preferences.set(LOCAL_USER.id, KEY, json.dumps(told))

    def note_read(self, gave: Backlog) -> None:
        """The files that wait are taken to be like those that were read."""
        with self._lock:
            self._read.update(gave._asdict())

    def seconds_left(self) -> float | None:
        """Until the whole library is ready. None while some kind of work that waits has not been timed."""
        if time.monotonic() - self._estimate[0] >= KEPT_SECONDS or not self._estimate[1]:
            self._estimate = time.monotonic(), self._work_out()
        return self._estimate[1]

    def _work_out(self) -> float | None:
        waiting, left = self._catalog.contents.backlog(), dict.fromkeys(("weight", *LATER), 0.0)
        for status, sums in waiting.items():
            if status in ("queued", "reading"):
                left["weight"] += sums.weight
            else:
                left["passages"] += sums.passages * (status == "searchable")
                left["scans"] += sums.scans
                left["unheard"] += sums.unheard
        partly = self.embedded.copy()
        states = self._catalog.contents.states(list(partly)) if partly else {}
        for content_id, passages in partly.items():
            if states.get(content_id) == "searchable":
                left["passages"] -= passages
            else:
                self.embedded.pop(content_id, None)
        with self._lock:
            for later in LATER if self._read["weight"] else ():
                left[later] += left["weight"] * self._read[later] / self._read["weight"]
            rates = {work: amount / seconds for work, (amount, seconds) in self._measured.items()}
        for key, (_, rate) in self._heard().items() if self._catalog.database.shared else ():
            work, name = key.split()
            rates[work] = rates.get(work, 0) + rate * (name != self._name)
        owed = {work: amount for work, amount in left.items() if amount >= 1}
        if not all(map(rates.get, owed)):
            return None
        # They run side by side, and were timed so.
        return max((amount / rates[work] for work, amount in owed.items()), default=0.0)

    def _heard(self) -> dict[str, list[float]]:
        told = json.loads(self._catalog.preferences.get(LOCAL_USER.id, KEY) or "{}")
        return {key: value for key, value in told.items() if time.time() - value[0] < SILENT_SECONDS}
