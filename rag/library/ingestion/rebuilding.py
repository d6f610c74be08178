"""How far a rebuild of the search index has come. For a large library it takes minutes."""

import logging
import math
import time

from rag.errors import Unavailable

log = logging.getLogger(__name__)

QUIET_SECONDS = 5.0  # the pace is not known sooner
WORTH_WAITING_SECONDS = 15.0
LOG_SECONDS = 30.0


class Rebuild:
    def __init__(self, passages: int) -> None:
        self._total, self._done = passages, 0
        self._began = time.monotonic()
        self._next_log = self._began + QUIET_SECONDS

    def advance(self, passages: int) -> None:
        self._done += passages
        if time.monotonic() >= self._next_log and (state := self._state()):
            log.warning("The search index is being rebuilt: %d%% is done, %d min left.", *state)
            self._next_log = time.monotonic() + LOG_SECONDS

    def refuse_if_long(self) -> None:
        if state := self._state():
            percent, minutes = state
            raise Unavailable(
                f"The search index is being rebuilt: {percent}% is done. Try again in about {minutes} min."
            )

    def _state(self) -> tuple[int, int] | None:
        """The percentage done and the minutes left, unless it will soon be over."""
        spent, done = time.monotonic() - self._began, self._done
        if not done or spent < QUIET_SECONDS:
            return None
        left = spent * (self._total - done) / done
        return (100 * done // self._total, math.ceil(left / 60)) if left > WORTH_WAITING_SECONDS else None
