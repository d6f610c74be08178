"""Finds the files under the paths that a user names."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rag.errors import InvalidInput

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__"}
_OF_THE_DRIVE = {"lost+found", "$recycle.bin", "system volume information", "@eadir", "#recycle"}
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".download", ".opdownload", ".!qb")
_TEMPORARY = (".tmp", ".temp", ".swp", ".crswap", "~", "___jb_tmp___", "___jb_old___")


def is_litter(relative: Path | str) -> bool:
    """Hidden files, and what operating systems and Office leave in folders."""
    return any(map(_is_litter, Path(relative).parts))


def is_passed_over(name: str) -> bool:
    """Whether a sync leaves out a file or folder: litter, or the work of a program that is not done."""
    lower = name.lower()
    is_autosave = name.startswith("#") and name.endswith("#")
    return (
        _is_litter(name) or is_autosave or lower in _OF_THE_DRIVE or lower.endswith(_UNFINISHED + _TEMPORARY)
    )


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def is_address(given: Path | str) -> bool:
    """Of any scheme, so that one which is not fetched is refused as such, and not as a missing file."""
    scheme, separator, _ = given.partition("://") if isinstance(given, str) else ("", "", "")
    return bool(separator) and scheme.isalpha() and len(scheme) > 1


def find_files(paths: Iterable[Path | str]) -> dict[str, Path]:
    """By document name: a file's own name, or its path from the folder that was given."""
    found: dict[Path, tuple[str, Path]] = {}
    for path in (Path(given).expanduser() for given in paths):
        if path.is_dir():
            inside = [file for file in sorted(path.rglob("*")) if file.is_file()]
            names = {file: file.relative_to(path).as_posix() for file in inside}
            names = {file: name for file, name in names.items() if not is_litter(name)}
            if not names:
                raise InvalidInput(f"The folder {path} has no files.")
            found |= {file.absolute(): (name, path.resolve()) for file, name in names.items()}
        elif path.is_file():
            found[path.absolute()] = path.name, path.absolute().parent.resolve()
        else:
            raise InvalidInput(f"There is no file or folder {path}.")
    return _told_apart(found)


def _told_apart(found: dict[Path, tuple[str, Path]]) -> dict[str, Path]:
    """Files that would share a name, and so replace each other, get their folders' names in front."""
    while True:
        uses = Counter(name for name, _ in found.values())
        clashing = {
            file: (name, base) for file, (name, base) in found.items() if uses[name] > 1 and base.name
        }
        if not clashing:
            return {name: file for file, (name, _) in found.items()}
        found |= {file: (f"{base.name}/{name}", base.parent) for file, (name, base) in clashing.items()}
