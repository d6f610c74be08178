"""The catalog's stores, on one database."""

from pathlib import Path

from storage.collections import CollectionStore
from storage.contents import ContentStore
from storage.conversations import ConversationStore
from storage.database import Database
from storage.derived import DerivedStore
from storage.documents import DocumentStore
from storage.evaluations import RunStore
from storage.evaluations_borrowing import BorrowingContents, BorrowingPassages
from storage.evaluations_cache import EvaluationCache
from storage.evaluations_records import DecisionStore, MarkStore, SavedStore
from storage.passages import PassageStore
from storage.users import PreferenceStore, UserStore


class Catalog:
    def __init__(self, path: Path, borrow_from: EvaluationCache | None = None) -> None:
        """An evaluation's own catalog borrows readings and vectors."""
        self._database = Database(path)
        self.users = UserStore(self._database)
        self.preferences = PreferenceStore(self._database)
        self.collections = CollectionStore(self._database)
        self.documents = DocumentStore(self._database)
        self.contents = ContentStore(self._database)
        self.passages = PassageStore(self._database)
        self.derived = DerivedStore(self._database)
        self.conversations = ConversationStore(self._database)
        self.evaluation_cache = EvaluationCache(self._database)
        self.evaluation_runs = RunStore(self._database)
        self.evaluation_saved = SavedStore(self._database)
        self.evaluation_decisions = DecisionStore(self._database)
        self.evaluation_marks = MarkStore(self._database)
        if borrow_from:
            self.contents = BorrowingContents(self._database, borrow_from)
            self.passages = BorrowingPassages(self._database, borrow_from)

    def close(self) -> None:
        self._database.close()
