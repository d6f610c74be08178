"""Lends each tool call a client, and closes them all when idle, since one may own the data folder."""

import gc
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rag.models.encoders.memory import trim
from rag.settings import Settings
from ui.cli.client import Client

IDLE_SECONDS = 5.0  # a run of calls keeps the models loaded, and the app can be started soon after


class Clients:
    def __init__(self, settings: Settings, idle_seconds: float = IDLE_SECONDS) -> None:
        self._settings = settings
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._open = ExitStack()
        self._free: list[Client] = []
        self._calls = 0
        self._timer: threading.Timer | None = None

    @contextmanager
    def borrowed(self) -> Iterator[Client]:
        """A client finds a new owner by itself, which is not safe with two threads in it."""
        client = None
        try:
            with self._lock:
                self._calls += 1
                self._stop_timer()
                client = self._free.pop(0) if self._free else self._open.enter_context(Client(self._settings))
            yield client
        finally:
            with self._lock:
                self._calls -= 1
                self._free += [client] if client else []
                if not self._calls:
                    self._timer = threading.Timer(self._idle_seconds, self._close_if_idle)
                    self._timer.daemon = True
                    self._timer.start()

    def close(self) -> None:
        with self._lock:
            self._stop_timer()
            self._close_all()

    def _close_if_idle(self) -> None:
        with self._lock:
            if self._timer is not threading.current_thread():  # a call came while this waited for the lock
                return
            self._close_all()
        _give_back_memory()

    def _close_all(self) -> None:
        self._free.clear()
        self._open.close()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


def _give_back_memory() -> None:
    """An idle process would not get round to freeing the models, and glibc would keep what they took."""
    gc.collect()
    trim()
