"""Reads the pages of a long PDF on several cores. pdfium is not thread-safe, so each takes a process.

This process reads from the front, and its helpers from the back. They last for one file. The pages of one
that fails in any way are read here, so a file fails only if it would have without them.
"""

import pickle
import threading
import time
from base64 import b64decode
from collections import deque
from contextlib import closing
from pathlib import Path

import psutil

from rag.errors import FootnoteError
from rag.models.encoders.scheduling import usable_cores
from rag.reading.blocks import Progress
from rag.reading.pdf.pages import Pages, ReadPage
from rag.reading.worker import ReaderProcess

READ_SOME = "rag.reading.pdf.pages:read_some"
MOST_HELPERS = 7
HELPER_BYTES = 512 * 2**20
SECONDS_A_HELPER = 0.6  # of reading that is left. A helper takes a third of that to start.
FEWEST_TIMED = 3  # pages, before the rest is judged by them
MOST_AT_ONCE = 8  # pages


def read_pages(path: Path, total: int, progress: Progress) -> list[ReadPage]:
    """All of them, in order."""
    with closing(Pages(path)) as pages, closing(_Team(path, total)) as team:
        began, own = time.thread_time(), 0
        while len(team.done) < total:
            if number := team.next_own():
                team.done[number] = pages.read(number)
                if (own := own + 1) >= FEWEST_TIMED:
                    team.grow((time.thread_time() - began) / own)
            progress(min((own + team.helped) / total, 1))
        return [team.done[number] for number in range(1, total + 1)]


class _Team:
    def __init__(self, path: Path, total: int) -> None:
        self._path = path
        self._total = total
        self._waiting = deque(range(1, total + 1))
        self._helpers: list[ReaderProcess] = []
        self._most = min(usable_cores() - 1, MOST_HELPERS)
        self._changed = threading.Condition()
        self.done: dict[int, ReadPage] = {}
        self.helped = 0  # pages

    def next_own(self) -> int | None:
        """If the helpers have all that is left, None once one of them has got further."""
        with self._changed:
            if self._waiting:
                return self._waiting.popleft()
            if len(self.done) < self._total:
                self._changed.wait()
            return None

    def grow(self, seconds_a_page: float) -> None:
        while len(self._helpers) < min(self._most, seconds_a_page * len(self._waiting) // SECONDS_A_HELPER):
            if psutil.virtual_memory().available < HELPER_BYTES * (len(self._helpers) + 1):
                return
            self._helpers.append(
                helper := ReaderProcess(reader=READ_SOME, memory_bytes=HELPER_BYTES, is_helper=True)
            )
            threading.Thread(target=self._help, args=[helper], daemon=True).start()

    def close(self) -> None:
        for helper in self._helpers:
            helper.close()

    def _help(self, helper: ReaderProcess) -> None:
        numbers: list[int] = []  # none at first, so that no page waits for it to start
        try:
            while True:
                sent = helper.call(READ_SOME, self._path, numbers, progress=self._note)
                read = dict(zip(numbers, pickle.loads(b64decode(sent)), strict=True))
                with self._changed:
                    self.done |= read
                    self._changed.notify()
                    # Fewer towards the end, so that all finish together.
                    share = -(-len(self._waiting) // (3 * (len(self._helpers) + 1)))
                    numbers = [self._waiting.pop() for _ in range(min(share, MOST_AT_ONCE))]
                if not numbers:
                    return
        except (FootnoteError, OSError):
            pass  # `finally` hands its pages back
        finally:
            with self._changed:
                self._waiting.extend(numbers)
                self._changed.notify()

    def _note(self, share: float) -> None:
        with self._changed:
            self.helped += share > 0
            self._changed.notify()
