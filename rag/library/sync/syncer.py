"""Runs passes over folders, one at a time for each collection, and stores how each went."""

import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rag.errors import NotFound
from rag.library.documents import Library
from rag.library.sync import changes
from rag.library.sync.changes import ChangeTracker
from rag.library.sync.ledger import Ledger
from rag.library.sync.passes import Outcome, Pass
from rag.library.sync.scan import identity_of, is_within, scan
from rag.settings import Settings
from rag.types import User
from storage.catalog import Catalog
from storage.database import now
from storage.synced import FolderRecord

SLICE_SECONDS = 2.0
LOOK_SECONDS = 1.0
TURN_SECONDS = 0.05  # between two slices, for whoever waits for the collection
IDLE_FACTOR = 50  # looking takes a fiftieth of the time at most, however large the folder
HURRIED_FACTOR = 5
LONGEST_PAUSE = 300.0
SETTLING_ROUNDS = 3  # how many times a file's settling time one sync waits for it
QUEUE_SECONDS = 60.0  # how long one sync waits for a full queue that does not move
OWN_FOLDER = "This is Footnote's own folder, or lies inside it. Choose another."
NOT_SYNCED = "That folder is not synced, or no longer."


class Syncer:
    def __init__(self, settings: Settings, catalog: Catalog, library: Library) -> None:
        self.private = settings.data_dir, settings.cache_dir
        self.stopping = threading.Event()
        self.left: dict[str, int] = {}
        self._catalog = catalog
        self._library = library
        self._tracker: defaultdict[str, ChangeTracker] = defaultdict(ChangeTracker)
        self._locks: dict[str, threading.Lock] = {}

    def find(self, folder_id: str) -> FolderRecord:
        for folder in self._catalog.synced.where(id=folder_id):
            return folder
        raise NotFound(NOT_SYNCED)

    def once(self, user: User, folder: FolderRecord, collection: str, allow_empty: bool = False) -> Outcome:
        with self._turn(folder):
            folder = self.find(folder.id)
            outcome = self._pass(user, folder, collection, allow_empty)
            self.left[folder.id] = outcome.left
            self._tell(folder, outcome.left + len(outcome.unsettled))
            return outcome

    def bring_back(self, folder: FolderRecord, names: Set[str]) -> None:
        with self._turn(folder):
            if unknown := names - self._catalog.synced.left_out(folder.id).keys():
                raise NotFound(f"No file called “{min(unknown)}” is left out of this folder.")
            self._catalog.synced.bring_back(folder.id, names)

    def forget(self, folder: FolderRecord) -> None:
        with self._turn(folder):
            self._catalog.synced.delete(folder.id)
            self._tracker.pop(folder.id, None)
            self.left.pop(folder.id, None)
            self._tell(folder, 0)

    def close(self) -> None:
        self.stopping.set()
        for lock in list(self._locks.values()):
            if lock.acquire(timeout=SLICE_SECONDS):  # a dead network drive may never answer
                lock.release()

    @contextmanager
    def _turn(self, folder: FolderRecord) -> Iterator[None]:
        """By collection, since its folders compete for names."""
        number = zlib.crc32(folder.collection_id.encode()) >> 1
        lock = self._locks.setdefault(folder.collection_id, threading.Lock())
        with lock, self._catalog.database.hold("sync", number):
            yield

    def _pass(self, user: User, folder: FolderRecord, collection: str, allow_empty: bool) -> Outcome:
        began, path, seen = time.monotonic(), Path(folder.path), self._tracker[folder.id]
        try:
            identity = identity_of(path)
            if is_within(path.resolve(), self.private):
                return self._stored(folder, Outcome(problem=OWN_FOLDER))
            found = scan(path, self.private)
            if identity_of(path) != identity:  # unplugged, or plugged in, meanwhile
                raise FileNotFoundError
        except OSError as error:
            seen.restart_absences()
            return self._stored(folder, Outcome(problem=_out_of_reach(error)))
        mounts = sorted({*folder.mounts, *found.mounts})
        if not folder.identity or mounts != folder.mounts:  # before any file is taken, in case of a crash
            self._catalog.synced.change(folder.id, identity=folder.identity or identity.text, mounts=mounts)
            folder = self.find(folder.id)
        ledger = Ledger(self._catalog.synced, self._library, user, folder, collection)
        this = Pass(ledger, found, seen, self.stopping, partial(self._tell, folder))
        looked = time.monotonic() - began
        outcome = this.run(folder, identity, allow_empty, max(SLICE_SECONDS, HURRIED_FACTOR * looked))
        outcome.look_seconds = looked
        self._library.drop_superseded()
        return self._stored(folder, outcome)

    def _tell(self, folder: FolderRecord, changes: int) -> None:
        self._library.unsynced.note(folder.collection_id, folder.id, changes)

    def _stored(self, folder: FolderRecord, outcome: Outcome) -> Outcome:
        """An idle pass writes nothing."""
        skipped = [each.model_dump() for each in sorted(outcome.skipped, key=lambda each: each.name)]
        values: dict[str, Any] = {
            "problem": outcome.problem,
            "can_confirm": outcome.can_confirm,
            "skipped": skipped,
        }
        if outcome.identity:
            values |= {"identity": outcome.identity, "mounts": outcome.mounts}
        if outcome.changes or (outcome.identity and not outcome.unsettled and not folder.synced_at):
            values["synced_at"] = now()
        if changed := {key: value for key, value in values.items() if value != getattr(folder, key)}:
            self._catalog.synced.change(folder.id, **changed)
        return outcome


class SyncDeadline:
    """How long one sync goes on: while there is work, and a little longer for files that are changing."""

    def __init__(self) -> None:
        self._worked = time.monotonic()
        self._waiting_since: float | None = None

    def lasts(self, outcome: Outcome) -> bool:
        moment = time.monotonic()
        if outcome.left:
            self._worked = moment if outcome.changes else self._worked
            return moment - self._worked < QUEUE_SECONDS
        self._waiting_since = self._waiting_since or moment
        has_time = moment - self._waiting_since <= SETTLING_ROUNDS * changes.SETTLE_SECONDS
        # A pass that worked may have used the time up, while the rest settled unseen.
        return bool(outcome.unsettled and (has_time or outcome.changes))


def pause_after(outcome: Outcome, hurried: bool = False) -> float:
    if outcome.left and not outcome.is_busy:
        return TURN_SECONDS
    if hurried:
        return max(changes.SETTLE_SECONDS / 8, TURN_SECONDS, outcome.look_seconds)
    factor = HURRIED_FACTOR if outcome.left or outcome.unsettled else IDLE_FACTOR
    return min(max(LOOK_SECONDS, factor * outcome.look_seconds), LONGEST_PAUSE)


def _out_of_reach(error: OSError) -> str:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "The folder is not there, so nothing was removed. Is its drive plugged in?"
    return f"The folder cannot be opened: {error.strerror}. Nothing was removed."
