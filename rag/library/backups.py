"""Backups of everything but keys, and restoring them. Neither needs the library to be open."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, Field

from rag.errors import Conflict, Forbidden, InvalidInput, NotFound, Unavailable
from rag.settings import Settings
from rag.types import LOCAL_USER, User
from storage import backup, pairing, restore
from storage.disk import appearing_whole, removed_if_killed
from storage.errors import FolderInUse, StorageError
from storage.folder import DataFolder
from storage.originals import Originals, hashes_in

log = logging.getLogger(__name__)


class Backup(BaseModel):
    file: str
    format: str
    made_at: datetime
    documents: int
    conversations: int
    lost: list[str] = Field(description="Documents whose original file was missing or damaged.")
    accounts: int
    replaced: str | None = Field(default=None, description="Where a restore put the library that was there.")
    login_removed: bool = Field(default=False, description="That library had accounts, and this has none.")


class Backups:
    def __init__(self, settings: Settings) -> None:
        self._folder = DataFolder(settings.data_dir)
        self._kept = settings.data_dir / "backups"
        self._url = settings.database_url.get_secret_value() if settings.database_url else None

    def write(self, user: User, file: Path) -> Backup:
        """While the library is in use or not."""
        _require_owner(user)
        file = file.expanduser().resolve()
        # `backup` typed for `restore` must not overwrite the only good copy.
        if file.is_dir() or (file.exists() and (file.stat().st_size or not file.is_file())):
            raise Conflict(f"{file} exists already, and was left as it is. Give the name of a new file.")
        if file.is_relative_to(self._folder.root.resolve()) and file.parent != self._kept.resolve():
            raise InvalidInput(f"{file} is in the data folder. Put a backup elsewhere.")
        self._check_pairing()
        if not (self._url or self._folder.catalog.exists()):
            raise NotFound(f"There is no library in {self._folder.root} to back up.")
        backup.remove_abandoned(file.parent)
        with _writing(file), appearing_whole(file) as stream:
            return _described(file, self._write(stream, file.parent))

    def temporary(self, user: User) -> IO[bytes]:
        """A backup in a file without a name, which is gone once it is closed."""
        _require_owner(user)
        with _writing(self._folder.root):
            stream = tempfile.TemporaryFile(dir=self._folder.root)  # noqa: SIM115
            try:
                self._write(stream, self._folder.originals)
            except BaseException:
                stream.close()
                raise
        stream.seek(0)
        return stream

    def before_migration(self, connection: Any) -> None:
        """If this fails, the migration does not happen."""
        file = self._new_name("before-migration")
        with _writing(file), appearing_whole(file) as stream:
            backup.write_backup(stream, lambda: nullcontext(connection), self._folder.originals, secrets=True)
        log.warning("The library is being moved to a newer format. A copy is in the data folder's backups.")

    def restore(self, user: User, file: Path) -> Backup:
        _require_owner(user)
        file = file.expanduser().absolute()
        manifest = restore.check(file)
        self._check_pairing()
        with (
            self._alone(),
            (originals := Originals(self._folder.originals)).scratch() as scratch,
            removed_if_killed(scratch),
        ):
            unpacked = DataFolder(scratch)
            restore.unpack(file, manifest, unpacked)
            present = hashes_in(self._folder.originals)
            replaced, had = self._keep_present()
            if self._url:
                restore.replace_on_server(unpacked, self._folder, self._url)
            else:
                restore.replace_files(unpacked, self._folder)
            # `_keep_present` has a copy of each.
            originals.delete(*(present - {Path(name).name for name in manifest.members}))
        restored = _described(file, manifest, replaced)
        restored.login_removed = bool(had and had.rows.get("accounts") and not restored.accounts)
        return restored

    def _write(self, stream: IO[bytes], scratch: Path, secrets: bool = False) -> backup.Manifest:
        snapshot = (
            partial(backup.snapshot_of_server, self._url)
            if self._url
            else partial(backup.snapshot_of_file, self._folder.catalog, scratch)
        )
        return backup.write_backup(stream, snapshot, self._folder.originals, secrets=secrets)

    def _keep_present(self) -> tuple[Path | None, backup.Manifest | None]:
        """As a backup. What is damaged, or from a newer Footnote, is copied file by file."""
        file, saved = self._new_name("before-restore"), None
        try:
            if self._url or self._folder.catalog.exists():
                with _writing(file), appearing_whole(file) as stream:
                    saved = self._write(stream, self._folder.originals, secrets=True)
        except (StorageError, ValueError) as error:  # the latter from a damaged value in a row
            if self._url and not isinstance(error, backup.NoLibrary):
                raise
        copies = file.with_suffix("")
        has_copies = restore.set_aside(self._folder, copies, saved)
        return (file if saved else copies if has_copies else None), saved

    def _check_pairing(self) -> None:
        pairing.check_kind(self._folder, on_server=self._url is not None)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        try:
            try:
                self._folder.acquire()
                if self._url:
                    restore.require_idle_server(self._url)
            except FolderInUse:
                raise Conflict(
                    "The library is in use, so nothing was restored. Stop Footnote, and whatever else "
                    "is connected to its catalog, and try again."
                ) from None
            yield
        finally:
            self._folder.release()

    def _new_name(self, occasion: str) -> Path:
        with _writing(self._kept):
            self._kept.mkdir(mode=0o700, exist_ok=True)
        backup.remove_abandoned(self._kept)
        return self._kept / f"{occasion}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.zip"


def _require_owner(user: User) -> None:
    if user != LOCAL_USER:
        raise Forbidden("A backup holds every user's data, so only the first account may make one.")


@contextmanager
def _writing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"The backup could not be written to {file}: {error.strerror}.") from error


def _described(file: Path, manifest: backup.Manifest, replaced: Path | None = None) -> Backup:
    return Backup(
        file=str(file),
        format=manifest.format,
        made_at=manifest.made_at,
        documents=manifest.rows.get("documents", 0),
        conversations=manifest.rows.get("conversations", 0),
        accounts=manifest.rows.get("accounts", 0),
        lost=manifest.lost,
        replaced=str(replaced) if replaced else None,
    )
