"""How much work is taken on at once. Past a limit the refusal is immediate: nothing waits in line."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rag.errors import FootnoteError


class Busy(FootnoteError):
    """The same request may succeed later."""

    type = "busy"


def check_queue(depth: Mapping[str, int], most: int) -> None:
    """`depth` counts the files in each state."""
    if depth.get("queued", 0) >= most:
        raise Busy(
            f"The queue is full: its limit is {most:,} waiting to be read (MAX_QUEUED_FILES). "
            "Add more files when some have been read."
        )


class AnswerSlots:
    def __init__(self, most: int) -> None:
        self._most = most
        self._free = threading.BoundedSemaphore(most)

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise Busy(
                f"Footnote is busy with other questions: its limit is {self._most:,} at once (MAX_ANSWERS). "
                "Ask again in a moment."
            )
        try:
            yield
        finally:
            self._free.release()
