"""What earlier looks at a folder saw: it tells a finished file from one that is still being written."""

import math
import time
from collections.abc import Iterable, Mapping

from rag.library.sync.scan import Stamp

SECONDS = 2.0  # also the coarsest clock that a file system has, FAT's
RETURN_SECONDS = 600.0  # how long one file that is being copied back holds up the removal of others


class Settling:
    def __init__(self) -> None:
        self.hashes: dict[Stamp, str] = {}
        self._seen: dict[Stamp, float] = {}
        self._missed: dict[str, float] = {}
        self._returning: dict[str, float] = {}

    def look(self, changed: Mapping[str, Stamp], missing: Iterable[str]) -> set[str]:
        """The names that have not settled. An absence must too: editors delete a file to save it."""
        now, long_ago = time.monotonic(), time.time_ns() - SECONDS * 1e9
        self._seen = {stamp: self._seen.get(stamp, now) for stamp in changed.values()}
        self.hashes = {stamp: sha256 for stamp, sha256 in self.hashes.items() if stamp in self._seen}
        changing = {
            name
            for name, stamp in changed.items()
            # A file's times may lie in the future. Then only watching it tells.
            if max(stamp.modified_ns, stamp.changed_ns) > long_ago and now - self._seen[stamp] < SECONDS
        }
        self._returning = {name: since for name, since in self._returning.items() if name in changing}
        self._returning |= dict.fromkeys(self._missed.keys() & changed.keys(), now)
        if any(now - since < RETURN_SECONDS for since in self._returning.values()):
            self.restart_absences()  # a copy is taking the files' place, and the rest may follow
        self._missed = {name: min(self._missed.get(name, now), now) for name in missing}
        return changing | {name for name, since in self._missed.items() if now - since < SECONDS}

    def restart_absences(self) -> None:
        """They are timed from the next look."""
        self._missed = dict.fromkeys(self._missed, math.inf)

    def confirm_absences(self, missing: Iterable[str]) -> None:
        """The user's word needs no waiting, which a watch that is still in doubt would restart for ever."""
        self._missed |= dict.fromkeys(missing, -math.inf)
