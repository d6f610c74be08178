"""Synced folders, and what each file was like when it was last taken in."""

from storage.database import Database


class SyncStore:
    def __init__(self, database: Database) -> None:
        self._database = database
