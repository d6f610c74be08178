"""Decides whether files that are missing were deleted, or are only out of sight."""

from collections.abc import Iterable, Set

from rag.library.sync.identity import Identity
from rag.library.sync.scan import Scan
from rag.text.wording import count
from storage.synced import FolderRecord

LAST_FEW = 2  # files whose deletion may empty a folder without a question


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


def unplugged(folder: FolderRecord, scan: Scan, missing: Set[str]) -> list[str]:
    """The drives among the sub-folders that lack files, and are now unmounted or empty."""
    # A file may be saved to a bare mount point, and an automounter's is a drive even with none behind it.
    present = [mount for mount in scan.mounts if under(scan.files, [mount])]
    return [mount for mount in folder.mounts if mount not in present and under(missing, [mount])]
