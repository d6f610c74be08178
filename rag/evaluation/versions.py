"""Hashes that name what went into a result, so that it can be traced and reused."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pydantic_core import to_jsonable_python

PRODUCT = Path(__file__).parent.parent
SOURCES = (".py", ".toml", ".npz")


def digest(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(inputs), sort_keys=True).encode()).hexdigest()[:24]


def snapshot(hashes: Mapping[str, str]) -> str:
    """Of documents, given as each one's SHA-256 by its name."""
    return digest(dict(hashes))


@cache
def code(*packages: str) -> str:
    """Of Footnote's own source, so that no result is reused after a change to what made it."""
    folders = [(PRODUCT / package).resolve(strict=True) for package in packages]
    files = sorted(file for folder in folders for file in folder.rglob("*") if file.suffix in SOURCES)
    return digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])
