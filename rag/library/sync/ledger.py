"""Which of a collection's documents are a folder's, and the only way in which a sync changes them."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import PurePosixPath

from rag.library.documents import Library
from rag.library.sync.reports import ChangeKind, FileChange
from rag.library.sync.scan import File, Stamp, Unsettled, open_unchanged
from rag.library.uploads import Busy
from rag.types import User
from storage.synced import Claim, DocumentEntry, FolderRecord, SyncStore, being_taken


class Ledger:
    """A crash after any write leaves a state from which the next pass reaches the same end."""

    def __init__(
        self, store: SyncStore, library: Library, user: User, folder: FolderRecord, collection: str
    ) -> None:
        self._store = store
        self._library = library
        self._user = user
        self._folder = folder
        self._collection = collection
        self._claimed: dict[str, Claim] = {}  # these two are not stored yet
        self._released: set[str] = set()
        self._is_taking = bool(folder.taking)
        self.changes: list[FileChange] = []
        self.documents = {entry.name: entry for entry in store.entries(folder.collection_id)}
        # After the documents, so that one which is removed in between is not missing from both.
        self.left_out = store.left_out(folder.id)
        self.stamps: dict[str, str] = {}  # of the folder's own documents, by name
        self.of_other_folders: set[str] = set()  # ids
        self._read_claims()

    def _read_claims(self) -> None:
        by_id = {entry.id: entry for entry in self.documents.values() if not entry.parent_id}
        for claim in self._store.claims(self._folder.collection_id):
            entry = by_id.get(claim.document_id)
            is_ours = claim.folder_id == self._folder.id
            if entry is None or entry.sha256 != claim.sha256:  # an upload has replaced it
                if is_ours:
                    self._released.add(claim.document_id)
            elif is_ours:
                self.stamps[entry.name] = claim.stamp
            else:
                self.of_other_folders.add(entry.id)
        for name, sha256, stamp in being_taken(self._folder.taking):
            entry = self.documents.get(name)
            if entry and entry.id in by_id and entry.sha256 == sha256:
                self.claim(name, Stamp.parse(stamp))

    def claim(self, name: str, stamp: Stamp) -> None:
        entry = self.documents[name]
        self.stamps[name] = str(stamp)
        self._claimed[entry.id] = Claim(self._folder.id, entry.id, entry.sha256, str(stamp))

    def adopt(self, name: str, stamp: Stamp) -> None:
        self.claim(name, stamp)
        self._note("adopted", name)

    def release(self, name: str) -> None:
        """The document stays, and is no longer this folder's."""
        del self.stamps[name]
        self._claimed.pop(self.documents[name].id, None)
        self._released.add(self.documents[name].id)

    def take(self, files: Mapping[str, tuple[File, str]], check: Callable[[], None]) -> dict[str, Exception]:
        """Each comes with its hash. Gives what kept any from being taken."""
        try:
            self._library.check_room()
        except Busy as error:
            return dict.fromkeys(files, error)
        self.save(
            [part for name, (file, sha256) in files.items() for part in (name, sha256, str(file.stamp))]
        )
        incoming = [(name, partial(open_unchanged, file, check)) for name, (file, _) in files.items()]
        outcomes = self._library.add_all(self._user, incoming, self._collection, veto=self._changed)
        errors = {}
        for (name, (file, sha256)), added in zip(files.items(), outcomes, strict=True):
            if isinstance(added, Exception):
                errors[name] = added
                continue
            kind: ChangeKind = "updated" if name in self.documents else "added"
            self.documents[name] = DocumentEntry(added.id, name, None, sha256, file.stamp.size)
            self.claim(name, file.stamp)
            self._note(kind, name)
        return errors

    def remove(self, names: Collection[str]) -> Collection[str]:
        """Gives those that stay, since something else has changed them meanwhile."""
        changed = self._changed(names)
        if going := [name for name in names if name not in changed]:
            ids = [self.documents[name].id for name in going]
            self._library.remove_all(self._user, self._collection, ids)
        for name in going:
            self._note("removed", name)
            del self.documents[name], self.stamps[name]
        return changed.keys()

    def leave_out(self, name: str, sha256: str, old_name: str | None = None) -> None:
        """A file that is left out has been edited or renamed."""
        self._store.leave_out(self._folder.id, name, sha256, old_name or name)
        self.left_out.pop(old_name or name, None)
        self.left_out[name] = sha256

    def move(self, name: str, new_name: str, stamp: Stamp, old_name: str) -> None:
        self._rename(name, new_name)
        self.claim(new_name, stamp)
        self._note("renamed", new_name, old_name)

    def set_aside(self, name: str) -> str:
        """Frees the name, for a swap. The ending is kept, since a file that waits is read by it."""
        aside = f"moving {self.documents[name].id}{PurePosixPath(name).suffix}"
        self._rename(name, aside)
        return aside

    def save(self, taking: list[str] | None = None) -> None:
        if taking or self._is_taking or self._claimed or self._released:
            self._store.record(self._folder.id, self._claimed, self._released, taking)
            self._claimed, self._released, self._is_taking = {}, set(), bool(taking)

    def _rename(self, name: str, new_name: str) -> None:
        self._check_unchanged(name)
        self._library.rename(self._user, self.documents[name].id, new_name)
        self.documents[new_name] = self.documents.pop(name)._replace(name=new_name)
        self.stamps[new_name] = self.stamps.pop(name)

    def _check_unchanged(self, name: str) -> None:
        if self._changed([name]):
            raise Unsettled

    def _changed(self, names: Collection[str]) -> dict[str, Unsettled]:
        """Uploads, and renames of the collection, do not wait for a sync."""
        collection = self._library.access.writable(self._user, self._collection)
        is_moved = not collection or collection.id != self._folder.collection_id
        stored = {entry.name: entry for entry in self._store.entries(self._folder.collection_id, names)}
        return {
            name: Unsettled() for name in names if is_moved or stored.get(name) != self.documents.get(name)
        }

    def _note(self, kind: ChangeKind, name: str, old_name: str | None = None) -> None:
        self.changes.append(
            FileChange(kind=kind, name=name, document_id=self.documents[name].id, old_name=old_name)
        )
