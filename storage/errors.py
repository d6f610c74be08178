"""Failures of a store, in words fit for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class StorageError(Exception):
    pass


class FolderInUse(StorageError):
    pass


@contextmanager
def explained(what: str) -> Iterator[None]:
    """Turns a failure of the disk into a `StorageError` that says `what`, and then the cause."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"{what}: {error.strerror or error}.") from error
