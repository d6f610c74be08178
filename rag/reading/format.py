"""How a format is known and read. Each module in `kinds/` declares one or more."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from rag.reading import kinds
from rag.reading.blocks import Progress, Reading


@dataclass(frozen=True)
class BinaryFormat:
    name: str
    label: str  # what such a file "holds"; formats that programs use for one another have the same
    read: Callable[[Path, Progress], Reading] | None  # None for an archive or a mail, which is unpacked
    suffixes: str = ""  # ".a .b": a file with such a name and other content gets a warning
    # Takes the file and its first bytes, and is asked before `detect.py` tells the usual formats apart.
    recognises: Callable[[Path, bytes], bool] | None = None


@dataclass(frozen=True)
class TextFormat:
    name: str
    label: str
    read: Callable[[str, Progress], Reading]  # takes the decoded text, with "\n" for line ends
    # The same, but takes the start of the text, and the name's suffix in lower case.
    recognises: Callable[[str, str], bool] | None = None


Format = BinaryFormat | TextFormat


def imported(function: str) -> Callable[[Any, Progress], Reading]:
    """The reader "module:function", whose module is imported only when a file needs it."""
    return lambda source, progress: pkgutil.resolve_name(function)(source, progress)


@cache
def known_formats() -> dict[str, Format]:
    """By name. They are found at the first file, so that no process pays for them at its start."""
    known: dict[str, Format] = {}
    for entry in pkgutil.iter_modules(kinds.__path__):
        module = import_module(f"{kinds.__name__}.{entry.name}")
        declared = getattr(module, "FORMATS", None)
        if not isinstance(declared, list) or not all(isinstance(each, Format) for each in declared):
            raise ImportError(f"{module.__name__} must set FORMATS to a list of formats.")
        for each in declared:
            if known.setdefault(each.name, each) is not each:
                raise ImportError(f"{module.__name__} declares {each.name!r}, and so does another module.")
    return known
