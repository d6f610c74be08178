"""Deletes what is no longer wanted, and finishes a deletion that a crash or a failing store cut short."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress

from rag.errors import FootnoteError
from rag.library.ingestion.indexer import Indexer
from rag.library.remembering import forget_names
from rag.library.selections import erase_digests_of_deleted
from storage.catalog import Catalog
from storage.database import SharedLock
from storage.errors import StorageError
from storage.originals import Originals

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
RETRY_SECONDS = 5.0
GATHER_SECONDS = 5.0  # for which replaced versions wait for others, to share an erasure
ABANDONED_SECONDS = 3600.0  # a temporary file that nobody has written to for so long
SHARED_TIDY_SECONDS = 300.0  # another process may have died, and none may start in its place


class Cleaner:
    def __init__(
        self, catalog: Catalog, originals: Originals, indexer: Indexer, on_recovery: Callable[[], None]
    ) -> None:
        self._contents, self._database = catalog.contents, catalog.database
        self._catalog = catalog
        self._originals = originals
        self._indexer = indexer
        self._on_recovery = on_recovery
        self._owed = False
        self._replaced: set[int] = set()
        self._replaced_at = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ingest-cleanup", daemon=True)
        # Held from storing a file to recording it, so that a sweep cannot delete it in between.
        self.files_lock = SharedLock(catalog.database, "files")

    def start(self) -> None:
        """A full disk does not stop the start, or nothing could be deleted to make room."""
        try:
            self._tidy(ABANDONED_SECONDS if self._database.shared else 0)
        except StorageError:
            self._owed = True
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(timeout=10)
        if self._replaced:
            with suppress(StorageError):  # the next start does it
                self.sweep(())

    def sweep_replaced(self, content_ids: Collection[int]) -> None:
        """While more files wait to be read, it is left to a later sweep. No search finds them meanwhile."""
        if not self._contents.count_queued():
            self.sweep(content_ids)
            return
        with self.files_lock:
            if not self._replaced:
                self._replaced_at = time.monotonic()
            self._replaced.update(content_ids)

    def sweep(self, among: Collection[int] | None = None, removed: bool = False) -> None:
        """Delete every trace of the contents that no document holds any more. `among` spares the search.

        `removed` says that a document has gone: its name must go too, though another may hold its content.
        """
        gone: dict[int, str] = {}
        try:
            with ExitStack() as afterwards, self.files_lock:
                replaced, self._replaced = self._replaced, set()
                if gone := self._contents.unused(None if among is None else replaced.union(among)):
                    afterwards.enter_context(self._indexer.erasing())
                    # The files go first: after a crash, only their rows prove that they were removed.
                    try:
                        self._originals.delete(*gone.values())
                    finally:
                        self._contents.delete_unused(list(gone))
                        afterwards.callback(self._indexer.forget, *gone)
            if gone or removed:
                erase_digests_of_deleted(self._catalog)
                forget_names()
                self._catalog.documents.forget_listings()
                self._database.erase_deleted()
        except StorageError:
            self._owed = True
            raise

    def _tidy(self, spare_seconds: float) -> None:
        self.sweep()
        with self.files_lock:
            if unknown := self._originals.tidy(self._contents.hashes(), spare_seconds):
                self._indexer.distrust()
                self._originals.set_aside(unknown)
                log.warning(
                    "Files that the catalog does not know were set aside. `rag doctor` adds them again."
                )
        self._database.erase_deleted()

    def _run(self) -> None:
        tidied, pause = time.monotonic(), LOOK_SECONDS
        while not self._stopping.wait(pause):
            owed, self._owed, pause = self._owed, False, LOOK_SECONDS
            try:
                self._indexer.keep_up()
                if owed or (self._database.shared and time.monotonic() - tidied > SHARED_TIDY_SECONDS):
                    self._tidy(ABANDONED_SECONDS)
                    tidied = time.monotonic()
                    self._on_recovery()
                elif self._replaced and time.monotonic() - self._replaced_at > GATHER_SECONDS:
                    self.sweep(())
                elif self._database.unerased:
                    self._database.erase_deleted()
                    pause = RETRY_SECONDS
                self._indexer.delete_owed()
            except Exception as error:
                if not isinstance(error, StorageError | FootnoteError):
                    log.exception("The library could not be tidied")
                self._owed, pause = self._owed or owed, RETRY_SECONDS
