"""One look at a folder, and the changes that follow from it: renames, then removals, then the rest."""

import hashlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from rag.errors import Conflict, NotFound, ReadError, Unavailable
from rag.library.intake import TOGETHER_BYTES, TOGETHER_FILES
from rag.library.sync.changes import (
    ChangeTracker,
    Fingerprint,
    blocked_moves,
    doubt_about_folder,
    match_moves,
    under,
    unplugged_drives,
)
from rag.library.sync.ledger import Ledger
from rag.library.sync.reports import FileChange, Skipped
from rag.library.sync.scan import File, Identity, Scan, Stamp, Unsettled, open_unchanged
from rag.library.uploads import Busy
from rag.reading import formats
from storage.database import batches
from storage.synced import FolderRecord

EMPTY = hashlib.sha256().hexdigest()
REMOVED_TOGETHER = 1000


@dataclass
class Outcome:
    changes: list[FileChange] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unsettled: set[str] = field(default_factory=set)
    left: int = 0  # for which there was no time, or no room in the queue
    problem: str | None = None
    can_confirm: bool = False
    is_busy: bool = False
    identity: str | None = None  # to know the folder by from now on; None if the pass did not trust it
    mounts: list[str] = field(default_factory=list)
    look_seconds: float = 0


class Pass:
    def __init__(
        self,
        ledger: Ledger,
        scan: Scan,
        tracker: ChangeTracker,
        stopping: threading.Event,
        tell: Callable[[int], None],
    ) -> None:
        """`tell` is given the number of changes that wait, as soon as it is known."""
        self._tell = tell
        self._ledger = ledger
        self._scan = scan
        self._tracker = tracker
        self._stopping = stopping
        self._outcome = Outcome(ledger.changes, scan.skipped)
        self._ready: set[str] = set()  # changed files that have settled, and are still to be dealt with
        self._files: dict[str, File] = {}
        self._taking: dict[str, tuple[File, str]] = {}  # with their hashes; they are added together
        for name, files in scan.files.items():
            if (
                len(files) == 1 and files[0].stamp.size <= formats.MAX_FILE_BYTES
            ):  # nearly all, and far quicker so
                self._files[name] = files[0]
                continue
            with self._trying(name):  # one that has outgrown the limit counts as gone, as its old text is
                file = self._one_of(name, files)
                formats.check_file_size(file.stamp.size, Path(file.path))
                self._files[name] = file
        self._changed = {
            name: file.stamp
            for name, file in self._files.items()
            if str(file.stamp) != ledger.stamps.get(name)
        }
        self._own_ids = {ledger.documents[name].id for name in ledger.stamps}

    def run(self, folder: FolderRecord, identity: Identity, allow_empty: bool, seconds: float) -> Outcome:
        """It begins no removal or addition after `seconds` of them, so that others get their turn."""
        ledger, outcome = self._ledger, self._outcome
        absent = ledger.stamps.keys() - self._files.keys()
        missing = absent - under(absent, self._scan.unseen)
        unplugged = [] if allow_empty else unplugged_drives(folder, self._scan, missing)
        missing -= under(missing, unplugged)
        if allow_empty and folder.can_confirm:
            self._tracker.confirm_absences(missing)
        outcome.unsettled = self._tracker.look(self._changed, missing)
        self._ready = self._changed.keys() - outcome.unsettled
        outcome.unsettled -= ledger.left_out.keys()
        skipped = {each["name"] for each in folder.skipped}  # as they will be again
        waiting = self._changed.keys() - ledger.left_out.keys() - skipped
        if waiting and not folder.can_confirm:
            self._tell(len(waiting))  # before the hashing, which may take long
        displaced = missing | self._edited()
        moves, staying = self._find_moves(displaced)

        lost = missing - moves.keys()
        if doubt := None if allow_empty else doubt_about_folder(folder, identity, self._scan, lost):
            self._tracker.restart_absences()
            outcome.problem, outcome.can_confirm = doubt, True
            outcome.unsettled -= missing
            return outcome
        if unplugged:
            outcome.problem = f"The drive at “{unplugged[0]}” seems unplugged, so its documents are kept."
            outcome.can_confirm = True
        outcome.identity = identity.text if allow_empty or missing == absent else folder.identity
        out_of_sight = under(folder.mounts, self._scan.unseen)
        outcome.mounts = sorted({*self._scan.mounts, *unplugged, *out_of_sight})

        outcome.unsettled -= missing & moves.keys()
        self._tell(len(waiting | (lost - staying)))
        self._move(moves)
        self._finish(lost - staying - set(moves.values()), time.monotonic() + seconds)
        ledger.save()
        return outcome

    def _one_of(self, name: str, files: list[File]) -> File:
        if len(files) == 1:
            return files[0]
        self._skip(name, f"{len(files)} files would have this name, so only one was taken. Rename the rest.")
        known = self._stamp(name).inode if name in self._ledger.stamps else None
        return min(files, key=lambda file: (file.stamp.inode != known, file.path))

    def _edited(self) -> set[str]:
        """The folder's documents whose files now hold other bytes."""
        edited = set()
        for name in self._ready & self._ledger.stamps.keys():
            with self._trying(name):
                if self._hash(name) != self._ledger.documents[name].sha256:
                    edited.add(name)
                else:
                    self._ledger.claim(name, self._changed[name])
                    self._ready.remove(name)
        return edited

    def _find_moves(self, displaced: set[str]) -> tuple[dict[str, str], set[str]]:
        """Old name to new, and the documents that must stay as they are, since their files may have moved."""
        ledger = self._ledger
        for name in [name for name in displaced if ledger.documents[name].id in ledger.of_other_folders]:
            ledger.release(name)  # another folder still has that very file
        left = {
            name: Fingerprint(ledger.documents[name].sha256, self._stamp(name).inode)
            for name in displaced & ledger.stamps.keys()
        }
        sizes = {ledger.documents[name].size for name in left}
        arrived = {}
        for name in [name for name in self._ready if self._changed[name].size in sizes]:
            with self._trying(name):
                if not self._is_in_collection(name):
                    arrived[name] = Fingerprint(self._hash(name), self._changed[name].inode)
        moves = match_moves(left, arrived)

        # A rename keeps size and time, which is all that is known of a file that cannot be read yet.
        unknown = {stamp[:2] for name, stamp in self._changed.items() if self._is_unknown(name)}
        staying = {name for name in left.keys() - moves.keys() if self._stamp(name)[:2] in unknown}
        taken = {name for name in moves.values() if self._clash(name)}
        staying |= blocked_moves(moves, staying | taken)
        self._ready -= (staying | {moves[name] for name in staying & moves.keys()}) - taken
        return {old: new for old, new in moves.items() if old not in staying}, staying

    def _move(self, moves: dict[str, str]) -> None:
        ledger = self._ledger
        places = {old: old for old in moves}  # where each document that has yet to move is now
        overwritten = sorted((ledger.stamps.keys() - moves.keys()).intersection(moves.values()))
        for names in batches(overwritten, REMOVED_TOGETHER):
            self._remove(names)
        for old, new in sorted(moves.items()):
            self._ready.discard(new)
            with self._trying(new):
                self._check_running()
                if places.get(new) == new:
                    places[new] = ledger.set_aside(new)
                elif new in ledger.stamps and new not in places:
                    raise Unsettled  # it could not be removed
                ledger.move(places[old], new, self._changed[new], old)
                del places[old]
        self._ready -= set(places.values())  # what could not move is not to be overwritten

    def _finish(self, gone: set[str], deadline: float) -> None:
        outcome, moved_out = self._outcome, self._follow_left_out()
        removals = sorted((gone & self._ledger.stamps.keys()) - outcome.unsettled)
        for names in batches(removals, REMOVED_TOGETHER):
            if outcome.changes and time.monotonic() > deadline:
                outcome.left += len(names)
            else:
                self._remove(names)
        for name in sorted(self._ready):
            with self._trying(name):
                self._check_running()
                if not self._is_to_be_taken(name):
                    continue
                if outcome.is_busy or ((outcome.changes or self._taking) and time.monotonic() > deadline):
                    outcome.left += 1
                elif name not in self._ledger.stamps and self._hash(name) in moved_out:
                    self._ledger.leave_out(name, self._hash(name), moved_out[self._hash(name)].pop())
                    moved_out = {sha256: old_names for sha256, old_names in moved_out.items() if old_names}
                else:
                    self._taking[name] = self._files[name], self._hash(name)
            size = sum(file.stamp.size for file, _ in self._taking.values())
            if len(self._taking) == TOGETHER_FILES or size >= TOGETHER_BYTES:
                self._take()
        self._take()

    def _remove(self, names: Sequence[str]) -> None:
        self._check_running()
        try:
            self._outcome.unsettled.update(self._ledger.remove(names))
        except NotFound:  # the collection
            self._outcome.unsettled.update(names)

    def _take(self) -> None:
        files, self._taking = self._taking, {}
        errors: dict[str, Exception] = {}
        try:
            errors = self._ledger.take(files, self._check_running) if files else {}
        except NotFound as error:  # the collection
            errors = dict.fromkeys(files, error)
        for name, failure in errors.items():
            with self._trying(name):
                raise failure

    def _follow_left_out(self) -> dict[str, list[str | None]]:
        """The bytes that have gone from the names that are left out, with each name that is now free."""
        moved_out: defaultdict[str, list[str | None]] = defaultdict(list)
        for name, sha256 in list(self._ledger.left_out.items()):
            if any(str(up) in self._ledger.documents for up in PurePosixPath(name).parents):
                continue  # a member of an archive or a mail
            if name not in self._files:
                moved_out[sha256].append(name)
            elif name in self._ready:
                with self._trying(name):
                    if self._hash(name) != sha256:
                        self._ledger.leave_out(name, self._hash(name))
                        moved_out[sha256].append(None)
        moved_out.pop(EMPTY, None)  # any new file may begin so
        return moved_out

    def _is_to_be_taken(self, name: str) -> bool:
        if self._is_in_collection(name):
            self._ledger.adopt(name, self._changed[name])
        elif name in self._ledger.left_out and name not in self._ledger.stamps:
            pass
        elif self._is_member_of_own(name):
            self._outcome.unsettled.add(name)  # a folder has taken an archive's name: the archive goes first
        elif clash := self._clash(name):
            self._skip(name, clash)
        else:
            return True
        return False

    def _is_in_collection(self, name: str) -> bool:
        entry = self._ledger.documents.get(name)
        if entry is None or entry.parent_id or entry.size != self._changed[name].size:
            return False
        return entry.sha256 == self._hash(name)

    def _is_member_of_own(self, name: str) -> bool:
        entry = self._ledger.documents.get(name)
        return bool(entry and entry.parent_id in self._own_ids)

    def _clash(self, name: str) -> str | None:
        ledger = self._ledger
        entry = ledger.documents.get(name)
        if name in ledger.stamps:
            return None
        if entry and entry.id in ledger.of_other_folders:
            return (
                "Another synced folder has a different file of this name. Rename one, or stop syncing that."
            )
        if entry:
            return "The collection has a different document of this name. Remove that, or rename the file."
        if name in self._foreign_folders:  # if it is an archive, its members would replace them
            return "The collection has other documents in a folder of this name. Rename the file."
        return None

    @cached_property
    def _foreign_folders(self) -> set[str]:
        ledger = self._ledger
        foreign = (each for each in ledger.documents.values() if each.name not in ledger.stamps)
        return {str(up) for each in foreign if not each.parent_id for up in PurePosixPath(each.name).parents}

    def _is_unknown(self, name: str) -> bool:
        return name not in self._ready and self._changed[name] not in self._tracker.hashes

    def _stamp(self, name: str) -> Stamp:
        return Stamp.parse(self._ledger.stamps[name])

    def _hash(self, name: str) -> str:
        file, hashes = self._files[name], self._tracker.hashes
        if file.stamp not in hashes:
            with open_unchanged(file, self._check_running) as stream:
                hashes[file.stamp] = hashlib.file_digest(stream, "sha256").hexdigest()
        return hashes[file.stamp]

    @contextmanager
    def _trying(self, name: str) -> Iterator[None]:
        """One file's trouble does not hold up the others."""
        try:
            yield
        except (Unsettled, NotFound):
            self._ready.discard(name)
            self._outcome.unsettled.add(name)
        except (ReadError, Conflict) as error:
            self._ready.discard(name)
            self._skip(name, error.message)
        except Busy as error:
            self._outcome.left += 1
            self._outcome.is_busy = True
            self._outcome.problem = self._outcome.problem or error.message

    def _skip(self, name: str, reason: str) -> None:
        self._outcome.skipped.append(Skipped(name=name, reason=reason))

    def _check_running(self) -> None:
        if self._stopping.is_set():
            raise Unavailable("Footnote is stopping. The next sync goes on from here.")
