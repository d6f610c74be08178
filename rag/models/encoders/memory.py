"""Gives working memory back to the system once the models have rested for a while."""

import atexit
import ctypes
import sys
import threading
import time
from collections.abc import Callable

REST_SECONDS = 10.0


def trim() -> None:
    """glibc keeps what was freed, in a pool for each thread."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)


class AtRest:
    """Does the latest of the chores that it is given, when none has come for `seconds`, and trims."""

    def __init__(self, seconds: float = REST_SECONDS) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()
        self._chore: Callable[[], None] | None = None
        self._due = 0.0
        atexit.register(self._lock.acquire, timeout=1)  # ending a thread in native code aborts the process

    def then(self, chore: Callable[[], None]) -> None:
        with self._lock:
            if self._chore is None:
                threading.Thread(target=self._wait, name="at-rest", daemon=True).start()
            self._chore, self._due = chore, time.monotonic() + self._seconds

    def _wait(self) -> None:
        while True:
            time.sleep(max(self._due - time.monotonic(), 0))
            with self._lock:
                if self._chore and self._due <= time.monotonic():
                    try:
                        self._chore()
                    finally:
                        self._chore = None  # it may be all that keeps a model loaded
                    trim()
                    return
