"""Makes sense of what a scan found: which files have settled, which are really gone, and which have moved."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

from rag.library.sync.scan import Identity, Scan, Stamp
from rag.text.wording import count
from storage.synced import FolderRecord

SETTLE_SECONDS = 2.0  # also the coarsest clock that a file system has, FAT's
RETURN_SECONDS = 600.0  # how long one file that is being copied back holds up the removal of others

LAST_FEW = 2  # files whose deletion may empty a folder without a question


class ChangeTracker:
    """What earlier looks saw, which tells a finished file from one that is still being written."""

    def __init__(self) -> None:
        self.hashes: dict[Stamp, str] = {}
        self._seen: dict[Stamp, float] = {}
        self._missed: dict[str, float] = {}
        self._returning: dict[str, float] = {}

    def look(self, changed: Mapping[str, Stamp], missing: Iterable[str]) -> set[str]:
        """The names that have not settled. An absence must too: editors delete a file to save it."""
        now, long_ago = time.monotonic(), time.time_ns() - SETTLE_SECONDS * 1e9
        self._seen = {stamp: self._seen.get(stamp, now) for stamp in changed.values()}
        self.hashes = {stamp: sha256 for stamp, sha256 in self.hashes.items() if stamp in self._seen}
        changing = {
            name
            for name, stamp in changed.items()
            # A file's times may lie in the future. Then only watching it tells.
            if max(stamp.modified_ns, stamp.changed_ns) > long_ago
            and now - self._seen[stamp] < SETTLE_SECONDS
        }
        self._returning = {name: since for name, since in self._returning.items() if name in changing}
        self._returning |= dict.fromkeys(self._missed.keys() & changed.keys(), now)
        if any(now - since < RETURN_SECONDS for since in self._returning.values()):
            self.restart_absences()  # a copy is taking the files' place, and the rest may follow
        self._missed = {name: min(self._missed.get(name, now), now) for name in missing}
        return changing | {name for name, since in self._missed.items() if now - since < SETTLE_SECONDS}

    def restart_absences(self) -> None:
        """They are timed from the next look."""
        self._missed = dict.fromkeys(self._missed, math.inf)

    def confirm_absences(self, missing: Iterable[str]) -> None:
        """The user's word needs no waiting, which a watch that is still in doubt would restart for ever."""
        self._missed |= dict.fromkeys(missing, -math.inf)


def under(names: Iterable[str], folders: Iterable[str]) -> set[str]:
    starts = tuple(f"{folder}/" for folder in folders)
    return {name for name in names if f"{name}/".startswith(starts)} if starts else set()


def doubt_about_folder(folder: FolderRecord, identity: Identity, scan: Scan, lost: Set[str]) -> str | None:
    """Why nothing may be changed. `lost` are the documents whose bytes are nowhere in the folder."""
    is_same = identity.text == folder.identity
    if not lost or (is_same and (scan.files or (identity.is_certain and len(lost) <= LAST_FEW))):
        return None
    kept = f"so nothing was removed ({count(len(lost), 'document')} kept)."
    if not scan.files:
        return f"The folder is empty, as if its drive were unplugged, {kept}"
    return f"This is not the folder that was synced here before, and files are missing from it, {kept}"


def unplugged_drives(folder: FolderRecord, scan: Scan, missing: Set[str]) -> list[str]:
    """The drives among the sub-folders that lack files, and are now unmounted or empty."""
    # A file may be saved to a bare mount point, and an automounter's is a drive even with none behind it.
    present = [mount for mount in scan.mounts if under(scan.files, [mount])]
    return [mount for mount in folder.mounts if mount not in present and under(missing, [mount])]


class Fingerprint(NamedTuple):
    sha256: str
    inode: int


def match_moves(left: Mapping[str, Fingerprint], arrived: Mapping[str, Fingerprint]) -> dict[str, str]:
    """Old name to new. Among files with equal bytes, the inode says which is which."""
    moves: dict[str, str] = {}
    for fields in (2, 1):
        taken = set(moves.values())
        free: defaultdict[tuple[object, ...], deque[str]] = defaultdict(deque)
        for name in sorted(arrived.keys() - taken):
            free[arrived[name][:fields]].append(name)
        for name in sorted(left.keys() - moves.keys()):
            if candidates := free[left[name][:fields]]:
                moves[name] = candidates.popleft()
    return moves


def blocked_moves(moves: Mapping[str, str], staying: Set[str]) -> set[str]:
    """The old names of the moves that end, directly or by a chain, at a name that is `staying`."""
    sources = {new: old for old, new in moves.items()}
    blocked: set[str] = set()
    for name in staying:
        while (source := sources.get(name)) and source not in blocked:
            blocked.add(name := source)
    return blocked
