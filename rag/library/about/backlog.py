"""Works out what the documents are that an older Footnote stored, from their stored text."""

import logging
import threading
import time

from rag.library.about.recognise import ABOUT_VERSION, about_columns
from rag.reading.blocks import Reading
from storage.contents import ContentStore
from storage.errors import StorageError

log = logging.getLogger(__name__)

START_SECONDS = 3.0  # that opening may take longer, once, so that a command's first question has them
TURN_SECONDS = 0.5  # of work for each write
BATCH = 200
RETRY_SECONDS = 30.0


class Backlog:
    def __init__(self, contents: ContentStore) -> None:
        self._contents = contents
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ingest-about", daemon=True)

    def start(self) -> None:
        until = time.monotonic() + START_SECONDS
        try:
            while time.monotonic() < until:
                if not self._take():
                    return
        except StorageError:
            pass  # a full disk must not stop the start
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(timeout=10)

    def _run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                if not self._take():
                    return
                pause = TURN_SECONDS / 5  # for questions
            except StorageError:
                pause = RETRY_SECONDS

    def _take(self) -> bool:
        """False if none is left."""
        found, until = {}, time.monotonic() + TURN_SECONDS
        for content_id, name in self._contents.without_about(ABOUT_VERSION, BATCH):
            try:
                reading = Reading.from_json(self._contents.reading(content_id) or "{}", transformed=True)
            except ValueError:
                log.warning("The stored text of content %s is damaged", content_id)
                reading = Reading([])
            found[content_id] = about_columns(reading.blocks, reading.pages, name)
            if time.monotonic() > until:
                break
        if found:
            self._contents.set_about(ABOUT_VERSION, found)
        return bool(found)
