"""A background thread that looks at each watched folder when it is due."""

import logging
import threading
import time
from collections.abc import Callable

from storage.errors import StorageError
from storage.synced import FolderRecord, SyncStore

log = logging.getLogger(__name__)

TICK_SECONDS = 1.0  # another process may have begun a watch
JOIN_SECONDS = 3.0


class Watcher:
    def __init__(self, store: SyncStore, look: Callable[[FolderRecord], float]) -> None:
        """`look` gives the seconds until the next."""
        self._store = store
        self._look = look
        self._due: dict[str, float] = {}
        self._woken = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="folder-watcher", daemon=True)

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def wake(self, folder_id: str) -> None:
        self._due.pop(folder_id, None)
        self._woken.set()

    def close(self) -> None:
        self._closed = True
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(JOIN_SECONDS)

    def _run(self) -> None:
        while not self._closed:
            pause = TICK_SECONDS
            try:
                for folder in self._store.where(watched=True):
                    due = self._due.get(folder.id, 0)
                    if not self._closed and due <= time.monotonic():
                        due = self._due[folder.id] = self._look(folder) + time.monotonic()
                    pause = min(pause, due - time.monotonic())
            except StorageError:
                pass  # the catalog is down, which /readyz and every request say
            except Exception:
                log.exception("The folders could not be watched")
            self._woken.wait(pause)
            self._woken.clear()
