"""The embedded index's files: which in `index/` are its own, whether they are whole, and erasing them."""

import json
import logging
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from storage import disk
from storage.disk import sync_folder
from storage.errors import StorageError, explained

log = logging.getLogger(__name__)

ERASING = ".footnote-erasing"  # there from before the catalog forgets a content until the index has
SEAL = "seal.json"
SEAL_VERSION = 2  # an index with an earlier seal kept the vectors of deleted passages, and is rebuilt
# Beside parts. A release that knows none must not search such a shard, and what it writes would double them.
SEAL_VERSION_WITH_PARTS = 3
PART_LIST = "parts.json"
SPARE_BYTES = 32 * 2**20  # Edge writes to mapped files, so a full disk would end the process
_IN_A_SHARD = {"edge_config.json", "segments", SEAL}
_BLOCK, _PAGE = 128, 32 * 2**20  # bytes, in Edge's store of sparse vectors


def own(root: Path) -> list[Path]:
    named = (path for path in root.glob("*/") if re.fullmatch("[0-9a-f]{12}", path.name))
    return [path for path in named if (path / "edge_config.json").is_file() and not path.is_symlink()]


def parts_of(shard: Path) -> Path:
    return shard.with_name(f"{shard.name}-parts")


def part_files(folder: Path) -> list[Path]:
    named = r"[0-9a-f]{12}\.(?:words|vectors|graph|draft)"
    return [path for path in folder.glob("*") if re.fullmatch(named, path.name)]


def names(root: Path) -> list[str]:
    """Of the indexes there. One may have only its live shard, or only parts."""
    return sorted({path.name[:12] for path in own(root) + _part_folders(root)})


def strangers(root: Path) -> list[Path]:
    """What Footnote did not put there."""
    shards, folders = own(root), _part_folders(root)
    inside = [path for shard in shards for path in shard.iterdir() if path.name not in _IN_A_SHARD]
    for folder in folders:
        inside += sorted({*folder.iterdir()} - {*part_files(folder), folder / PART_LIST})
    return [path for path in root.glob("*") if path not in shards + folders and path.name != ERASING] + inside


def check_room(folder: Path, needed: int = 0) -> None:
    with explained(f"The search index in {folder} cannot be used"):
        # Work that can wait leaves room for the catalog to grow meanwhile.
        if shutil.disk_usage(folder).free < SPARE_BYTES + 2 * needed:
            raise StorageError(f"The disk that holds {folder} is full. Free some space.")


def discard(path: Path) -> None:
    with suppress(FileNotFoundError):
        disk.remove(path)


def remove(shard: Path) -> None:
    unseal(shard)
    with suppress(FileNotFoundError):
        shutil.rmtree(shard / "segments")
    for draft in shard.glob(".atomicwrite*"):  # Edge was killed while it wrote its settings
        discard(draft)
    (shard / "edge_config.json").unlink(missing_ok=True)  # last, since it tells whose folder this is
    with suppress(OSError):  # it holds someone else's file
        shard.rmdir()


def remove_others(root: Path, name: str | None) -> None:
    for shard in own(root):
        if shard.name != name:
            remove(shard)
    for folder in _part_folders(root):
        if folder.name[:12] != name:
            for path in (folder / PART_LIST, *part_files(folder)):
                discard(path)
            with suppress(OSError):
                folder.rmdir()


def remove_all(root: Path) -> None:
    with explained(f"The search index in {root} could not be deleted"):
        remove_others(root, None)
        end_erasing(root)
    with suppress(OSError):
        root.rmdir()


def begin_erasing(root: Path) -> None:
    with suppress(OSError):  # there is no index, or the disk is full, which must not stop a delete
        (root / ERASING).touch()
        sync_folder(root)


def end_erasing(root: Path) -> None:
    (root / ERASING).unlink(missing_ok=True)


def is_erasing(root: Path) -> bool:
    return (root / ERASING).exists()


def remove_unfinished(root: Path) -> None:
    """A live shard that was killed in the middle of a change may still hold what was deleted.

    Parts are whole at any moment, and stay. So does the mark, until they have been looked through.
    """
    if not is_erasing(root) and all(map(is_sealed, own(root))):
        return
    if not _part_folders(root):
        log.warning(
            "The search index will be rebuilt from the catalog: it was not closed, or is out of date."
        )
        remove_all(root)
        return
    log.warning("The newest part of the search index will be rebuilt from the catalog: it was not closed.")
    with explained(f"The search index in {root} could not be deleted"):
        for shard in own(root):
            remove(shard)


def blocks_in_use(shard: Path) -> dict[Path, int]:
    """For each store of sparse vectors, a number with a bit for each block."""
    masks = shard.glob("segments/*/vector_storage-*/store/bitmask.dat")
    return {mask.parent: int.from_bytes(mask.read_bytes(), "little") for mask in masks}


def zero_freed(shard: Path, before: dict[Path, int]) -> None:
    """Edge leaves the bytes in a block that it frees, and only `optimize()` would rewrite the file.

    The layout is that of the pinned release. The tests search the files for what was deleted.
    """
    for store, now in blocks_in_use(shard).items():
        freed = f"{before.get(store, 0) & ~now:b}"[::-1]
        per_page = _PAGE // _BLOCK
        for number, start in enumerate(range(0, len(freed), per_page)):
            if runs := list(re.finditer("1+", freed[start : start + per_page])):
                with (store / f"page_{number}.dat").open("r+b") as page:
                    for run in runs:
                        page.seek(run.start() * _BLOCK)
                        page.write(bytes(len(run[0]) * _BLOCK))
                    page.flush()
                    os.fsync(page.fileno())


def seal(folder: Path) -> None:
    """Lists the files and their sizes. The list is there only while all that was written is on the disk.

    The embedded index has no write-ahead log, so one without its seal may load and still be wrong.
    """
    (folder / SEAL).write_text(json.dumps(_description(folder)))


def unseal(folder: Path) -> None:
    (folder / SEAL).unlink(missing_ok=True)
    sync_folder(folder)


def is_sealed(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / SEAL).read_bytes()) == _description(folder))
    except (OSError, ValueError):
        return False


def _part_folders(root: Path) -> list[Path]:
    named = (path for path in root.glob("*/") if re.fullmatch("[0-9a-f]{12}-parts", path.name))
    return [path for path in named if not path.is_symlink()]


def _description(folder: Path) -> list[object]:
    version = SEAL_VERSION_WITH_PARTS if (parts_of(folder) / PART_LIST).exists() else SEAL_VERSION
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != SEAL)
    return [version, {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}]
