"""Keeps a data folder with its own catalog.

Files that the catalog does not know are deleted as leftovers, so the wrong catalog would delete them all.
"""

from pathlib import Path

from storage.catalog import Catalog
from storage.database import new_id
from storage.disk import write_durably
from storage.errors import StorageError, explained
from storage.folder import DataFolder
from storage.originals import hashes_in
from storage.users import LIBRARY_ID

MARK = "library-id"


def check_folder(folder: DataFolder, *, on_server: bool) -> None:
    """Before the catalog is opened, which would create it."""
    if on_server and folder.catalog.exists():
        raise StorageError(
            f"{folder.root} holds a library of its own, which DATABASE_URL does not name. "
            "Unset DATABASE_URL, or move the library with `rag backup` and `rag restore` into a new folder."
        )
    if on_server or _has_bytes(folder.catalog):
        return
    if (folder.root / MARK).exists():
        raise StorageError(f"The catalog of {folder.root} is in PostgreSQL. Set DATABASE_URL.")
    if hashes_in(folder.originals):
        raise StorageError(
            f"The catalog {folder.catalog} is missing or empty. Put it back, restore a backup, "
            f"or move {folder.originals}, which holds your files, elsewhere to start afresh."
        )


def pair(folder: DataFolder, catalog: Catalog, owner_id: str) -> None:
    """A new or restored PostgreSQL database takes the first folder that fits it, and no other."""
    mark = folder.root / MARK
    with explained(f"{mark} cannot be used"), catalog.database.hold("pairing"):
        library = catalog.preferences.get(owner_id, LIBRARY_ID)
        if library is None:
            known, held = catalog.contents.hashes(), hashes_in(folder.originals)
            if known & held or not (known or held):
                write_durably(mark, library := new_id())
                catalog.preferences.set(owner_id, LIBRARY_ID, library)
        if not mark.exists() or mark.read_text("utf-8") != library:
            raise StorageError(
                f"{folder.root} and the database at DATABASE_URL belong to different libraries. "
                "Every process of a library needs the same database and the same RAG_DATA_DIR."
            )


def _has_bytes(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0
