"""The catalog's stores, on one database."""

from pathlib import Path

from storage.collections import CollectionStore
from storage.contents import ContentStore
from storage.conversations import ConversationStore
from storage.database import Database
from storage.derived import DerivedStore
from storage.documents import DocumentStore
from storage.passages import PassageStore
from storage.users import PreferenceStore, UserStore


class Catalog:
    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        self.users = UserStore(self._database)
        self.preferences = PreferenceStore(self._database)
        self.collections = CollectionStore(self._database)
        self.documents = DocumentStore(self._database)
        self.contents = ContentStore(self._database)
        self.passages = PassageStore(self._database)
        self.derived = DerivedStore(self._database)
        self.conversations = ConversationStore(self._database)

    def close(self) -> None:
        self._database.close()
