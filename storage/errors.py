"""Failures of a store, in words fit for the user."""


class StorageError(Exception):
    pass


class FolderInUse(StorageError):
    pass
