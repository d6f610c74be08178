"""Keeps a data folder with its own catalog. Both hold the library's id."""

from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from storage.accounts import LIBRARY_ID
from storage.catalog import Catalog
from storage.database import new_id
from storage.disk import peek, write_durably
from storage.errors import StorageError, explained
from storage.folder import DataFolder
from storage.originals import hashes_in


def check_kind(folder: DataFolder, *, on_server: bool) -> None:
    if on_server and folder.catalog.exists():
        raise StorageError(
            f"{folder.root} holds a library of its own, which DATABASE_URL does not name. "
            "Unset DATABASE_URL, or move the library with `rag backup` and `rag restore` into a new folder."
        )
    if not on_server and not _has_bytes(folder.catalog) and folder.server_mark.exists():
        raise StorageError(f"The catalog of {folder.root} is in PostgreSQL. Set DATABASE_URL.")


def check_folder(folder: DataFolder, *, on_server: bool) -> None:
    """Before the catalog is opened, which would create or migrate it."""
    check_kind(folder, on_server=on_server)
    if on_server:
        return
    if not _has_bytes(folder.catalog) and hashes_in(folder.originals):
        raise StorageError(
            f"The catalog {folder.catalog} is missing or empty. Put it back, restore a backup, "
            f"or move {folder.originals}, which holds your files, elsewhere to start afresh."
        )
    ids = peek(folder.catalog, "SELECT value FROM preferences WHERE key = ?", LIBRARY_ID)
    if ids and ids[0] == _read(folder.catalog_mark):
        return
    if ids is not None and (known := peek(folder.catalog, "SELECT sha256 FROM contents")) is not None:
        _require_own(folder, ids[0] if ids else None, set(known))


def pair(folder: DataFolder, catalog: Catalog, owner_id: str, *, on_server: bool) -> None:
    if on_server:
        _pair_with_server(folder, catalog, owner_id)
        return
    library, marked = catalog.preferences.get(owner_id, LIBRARY_ID), _read(folder.catalog_mark)
    if library and library == marked:
        return
    _require_own(folder, library, catalog.contents.hashes())
    with suppress(StorageError, OSError):  # a full disk must not stop the start, and the next one tries again
        if library is None:
            catalog.preferences.set(owner_id, LIBRARY_ID, library := marked or new_id())
        if marked is None:
            write_durably(folder.catalog_mark, library)


def _require_own(folder: DataFolder, library: str | None, known: Set[str]) -> None:
    """Where one of them has no id, as before format 0003 or after a restore, the files decide."""
    marked = _read(folder.catalog_mark)
    if library and marked:
        fits = library == marked
    elif held := hashes_in(folder.originals):
        # One file in common proves little: two libraries may well hold the same manual.
        fits = held <= known or 2 * len(known & held) > len(known)
    else:
        fits = not (marked and known)
    if not fits:
        raise StorageError(
            f"The catalog {folder.catalog} belongs to another library than the files in {folder.originals}. "
            "Nothing was changed. Put this folder's own catalog back, or restore a backup."
        )


def _pair_with_server(folder: DataFolder, catalog: Catalog, owner_id: str) -> None:
    """A new or restored PostgreSQL database takes the first folder that fits it, and no other."""
    mark = folder.server_mark
    with explained(f"{mark} cannot be used"), catalog.database.hold("pairing"):
        library = catalog.preferences.get(owner_id, LIBRARY_ID)
        if library is None:
            known, held = catalog.contents.hashes(), hashes_in(folder.originals)
            if known & held or not (known or held):
                write_durably(mark, library := new_id())
                catalog.preferences.set(owner_id, LIBRARY_ID, library)
        if library is None or _read(mark) != library:
            raise StorageError(
                f"{folder.root} and the database at DATABASE_URL belong to different libraries. "
                "Every process of a library needs the same database and the same RAG_DATA_DIR."
            )


def _read(mark: Path) -> str | None:
    with explained(f"{mark} cannot be used"):
        return mark.read_text("utf-8") if _has_bytes(mark) else None


def _has_bytes(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0
