"""`services.folders`: the folders that collections follow. Only administrators reach them."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from datetime import UTC
from pathlib import Path, PurePosixPath

from rag.errors import Forbidden, InvalidInput, NotFound
from rag.events import to_failure
from rag.library.documents import Library
from rag.library.sync.reports import Folder, Skipped, SyncReport
from rag.library.sync.scan import identity_of, is_at, is_within
from rag.library.sync.syncer import NOT_SYNCED, OWN_FOLDER, SyncDeadline, Syncer, pause_after
from rag.settings import Settings
from rag.teams.access import user_with_id
from rag.text.names import document_name
from rag.types import User, require_admin
from storage.catalog import Catalog
from storage.database import now
from storage.errors import StorageError
from storage.synced import FolderRecord, SyncStore

TO_SYNC = "sync a folder on the server"
RETRY_SECONDS = 15.0

log = logging.getLogger(__name__)

TICK_SECONDS = 1.0  # another process may have begun a watch
JOIN_SECONDS = 3.0


class SyncedFolders:
    def __init__(self, settings: Settings, catalog: Catalog, library: Library) -> None:
        self._catalog = catalog
        self._store = catalog.synced
        self._library = library
        self._syncer = Syncer(settings, catalog, library)
        self._watcher = Watcher(catalog.synced, self._look)

    def listed(self, user: User, collection: str | None = None) -> list[Folder]:
        """Of all collections, unless one is named. One's own are listed even after access was lost."""
        require_admin(user, TO_SYNC)
        folders = self._store.where()
        if collection:
            wanted = self._library.collection_id(user, collection)
            folders = [folder for folder in folders if folder.collection_id == wanted]
        writable = {each.id for each, _ in self._catalog.collections.visible(user.id) if each.may_write}
        return [
            self._describe(user, folder)
            for folder in folders
            if folder.collection_id in writable or folder.owner_id == user.id
        ]

    def add(self, user: User, path: str, collection: str | None = None, watch: bool | None = None) -> Folder:
        """Remembers the folder, or finds it again. A new collection is made. `watch=None` changes nothing."""
        require_admin(user, TO_SYNC)
        found = self._library.access.writable(user, collection)
        folder = _resolved(path)
        if not (found and self._store.where(collection_id=found.id, path=str(folder))):
            self._check_usable(folder)
            if found:
                self._follow_if_moved(found.id, folder)
        collection_id = self._library.writable_collection_id(user, collection)
        folder_id = self._store.ensure(collection_id, str(folder), user.id)
        if watch is not None:
            return self.set_watched(user, folder_id, watch)
        return self._describe(user, self._syncer.find(folder_id))

    def set_watched(self, user: User, folder_id: str, watched: bool) -> Folder:
        """A watch acts as the user who began it."""
        self._writable(user, folder_id)
        self._store.change(folder_id, watched=watched, owner_id=user.id)
        self._watcher.wake(folder_id)
        return self._describe(user, self._syncer.find(folder_id))

    def sync(
        self,
        user: User,
        folder_id: str,
        allow_empty: bool = False,
        wait: bool = True,
        bring_back: Sequence[str] = (),
    ) -> SyncReport:
        """Returns when the changes are stored and queued. Without `wait`, after one short pass.

        `bring_back` names files that are left out, and are to be synced again.
        """
        if bring_back:
            self._bring_back(user, folder_id, set(map(document_name, bring_back)))
        changes, patience = [], SyncDeadline()
        while True:
            outcome = self._syncer.once(user, *self._writable(user, folder_id), allow_empty)
            changes += outcome.changes
            if not (wait and patience.lasts(outcome)):
                break
            if self._syncer.stopping.wait(pause_after(outcome, hurried=True)):
                break
        if wait and not outcome.problem:
            self._store.change(folder_id, synced_at=now())
        return SyncReport(
            folder=self._describe(user, self._syncer.find(folder_id)),
            changes=changes,
            unsettled=sorted(outcome.unsettled),
            pause=pause_after(outcome),
        )

    def remove(self, user: User, folder_id: str) -> None:
        """Its documents stay."""
        require_admin(user, TO_SYNC)
        folder = self._syncer.find(folder_id)
        if folder.owner_id != user.id:
            self._writable(user, folder_id)
        self._syncer.forget(folder)

    def watch(self) -> None:
        """For a process that stays: follow the watched folders until `close`."""
        self._watcher.start()

    def close(self) -> None:
        self._syncer.close()
        self._watcher.close()

    def _bring_back(self, user: User, folder_id: str, names: set[str]) -> None:
        folder, collection = self._writable(user, folder_id)
        self._syncer.bring_back(folder, names)
        above = {str(up) for name in names for up in PurePosixPath(name).parents}
        for record in self._library.scope(user, collection):
            if record.name in above and not record.parent_id:
                self._library.unpack_again(user, record.id)

    def _look(self, folder: FolderRecord) -> float:
        user = user_with_id(self._catalog, folder.owner_id)
        try:
            try:
                _, collection = self._writable(user, folder.id)
            except (Forbidden, NotFound):
                right = (
                    "may no longer write to the collection" if user.is_admin else "is no administrator now"
                )
                problem = f"Watching stopped: {user.name or 'the user'}, who began it, {right}."
                self._store.change(folder.id, watched=False, problem=problem, can_confirm=False)
                return RETRY_SECONDS
            return pause_after(self._syncer.once(user, folder, collection))
        except Exception as error:
            if not self._syncer.stopping.is_set():
                self._store.change(folder.id, problem=to_failure(error).message, can_confirm=False)
            return RETRY_SECONDS

    def _writable(self, user: User, folder_id: str) -> tuple[FolderRecord, str]:
        """The folder, and what the user calls its collection."""
        require_admin(user, TO_SYNC)
        folder = self._syncer.find(folder_id)
        collection = self._collection_name(user, folder)
        if collection is None:
            raise NotFound(NOT_SYNCED)
        self._library.access.collection(user, collection, "write")
        return folder, collection

    def _collection_name(self, user: User, folder: FolderRecord) -> str | None:
        visible = self._catalog.collections.visible(user.id)
        return next((each.name for each, _ in visible if each.id == folder.collection_id), None)

    def _check_usable(self, folder: Path) -> None:
        try:
            os.scandir(folder).close()
        except FileNotFoundError:
            raise InvalidInput(f"There is no folder {folder}.") from None
        except NotADirectoryError:
            raise InvalidInput(f"{folder} is not a folder.") from None
        except OSError as error:
            raise InvalidInput(f"The folder {folder} cannot be opened: {error.strerror}.") from None
        if is_within(folder, self._syncer.private):
            raise InvalidInput(OWN_FOLDER)

    def _follow_if_moved(self, collection_id: str, folder: Path) -> None:
        """As a second folder, it could change none of the documents that its old path still claims."""
        identity = identity_of(folder)
        for known in self._store.where(collection_id=collection_id, identity=identity.text):
            if identity.is_certain and not is_at(Path(known.path), identity):
                self._store.change(known.id, path=str(folder))
                return

    def _describe(self, user: User, folder: FolderRecord) -> Folder:
        return Folder(
            id=folder.id,
            path=folder.path,
            collection=self._collection_name(user, folder),
            watched=folder.watched,
            files=self._store.count_files(folder.id),
            left=self._syncer.left.get(folder.id, 0),
            synced_at=folder.synced_at.replace(tzinfo=UTC) if folder.synced_at else None,
            problem=folder.problem,
            can_confirm=folder.can_confirm,
            skipped=[Skipped(**each) for each in folder.skipped],
            left_out=sorted(self._store.left_out(folder.id)),
        )


def _resolved(path: str) -> Path:
    """One spelling for each folder."""
    try:
        given = Path(path).expanduser()
        resolved = os.path.realpath(given)
        resolved.encode()
    except (ValueError, RuntimeError):  # a NUL, bytes that are no text, or the home of nobody
        raise InvalidInput(f"{path!a} cannot be used as a folder's path.") from None
    if not given.is_absolute():
        raise InvalidInput("Give the folder's full path, on the machine where Footnote runs.")
    return Path(resolved)


class Watcher:
    """A background thread that looks at each watched folder when it is due."""

    def __init__(self, store: SyncStore, look: Callable[[FolderRecord], float]) -> None:
        """`look` gives the seconds until the next."""
        self._store = store
        self._look = look
        self._due: dict[str, float] = {}
        self._woken = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="folder-watcher", daemon=True)

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def wake(self, folder_id: str) -> None:
        self._due.pop(folder_id, None)
        self._woken.set()

    def close(self) -> None:
        self._closed = True
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(JOIN_SECONDS)

    def _run(self) -> None:
        while not self._closed:
            pause = TICK_SECONDS
            try:
                for folder in self._store.where(watched=True):
                    due = self._due.get(folder.id, 0)
                    if not self._closed and due <= time.monotonic():
                        due = self._due[folder.id] = self._look(folder) + time.monotonic()
                    pause = min(pause, due - time.monotonic())
            except StorageError:
                pass  # the catalog is down, which /readyz and every request say
            except Exception:
                log.exception("The folders could not be watched")
            self._woken.wait(pause)
            self._woken.clear()
