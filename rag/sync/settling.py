"""What earlier looks at a folder saw: it tells a finished file from one that is still being written."""

import time
from collections.abc import Iterable, Mapping

from rag.sync.scan import Stamp

SECONDS = 2.0  # also the coarsest clock that a file system has, FAT's


class Settling:
    def __init__(self) -> None:
        self.hashes: dict[Stamp, str] = {}
        self._seen: dict[Stamp, float] = {}
        self._missed: dict[str, float] = {}

    def look(self, changed: Mapping[str, Stamp], missing: Iterable[str]) -> set[str]:
        """The names that have not settled. An absence must too: editors delete a file to save it."""
        now, long_ago = time.monotonic(), time.time_ns() - SECONDS * 1e9
        self._seen = {stamp: self._seen.get(stamp, now) for stamp in changed.values()}
        self._missed = {name: self._missed.get(name, now) for name in missing}
        self.hashes = {stamp: sha256 for stamp, sha256 in self.hashes.items() if stamp in self._seen}
        return {name for name, since in self._missed.items() if now - since < SECONDS} | {
            name
            for name, stamp in changed.items()
            # A file's times may lie in the future. Then only watching it tells.
            if max(stamp.modified_ns, stamp.changed_ns) > long_ago and now - self._seen[stamp] < SECONDS
        }

    def forget_absences(self) -> None:
        self._missed = {}
