"""The catalog's stores, on one database."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection

from storage.accounts import AccountStore, AttemptStore, PreferenceStore, TokenStore, UserStore
from storage.collections import CollectionStore
from storage.contents import ContentStore, DerivedStore
from storage.conversations import ConversationStore
from storage.database import Database
from storage.documents import DocumentStore
from storage.evaluations import DecisionStore, MarkStore, RunStore, SavedStore
from storage.evaluations_cache import BorrowingContents, BorrowingPassages, EvaluationCache
from storage.grids import ColumnSetStore, GridStore
from storage.passages import PassageStore
from storage.synced import SyncStore


class Catalog:
    def __init__(
        self,
        location: Path | str,
        borrow_from: EvaluationCache | None = None,
        before_migration: Callable[[Connection], None] | None = None,
    ) -> None:
        """An evaluation's own catalog borrows readings and vectors."""
        self.database = Database(location, before_migration)
        self.users = UserStore(self.database)
        self.accounts = AccountStore(self.database)
        self.tokens = TokenStore(self.database)
        self.attempts = AttemptStore(self.database)
        self.preferences = PreferenceStore(self.database)
        self.collections = CollectionStore(self.database)
        self.documents = DocumentStore(self.database)
        self.contents = ContentStore(self.database)
        self.passages = PassageStore(self.database)
        self.derived = DerivedStore(self.database)
        self.synced = SyncStore(self.database)
        self.conversations = ConversationStore(self.database)
        self.evaluation_cache = EvaluationCache(self.database)
        self.evaluation_runs = RunStore(self.database)
        self.evaluation_saved = SavedStore(self.database)
        self.evaluation_decisions = DecisionStore(self.database)
        self.evaluation_marks = MarkStore(self.database)
        self.grids = GridStore(self.database)
        self.column_sets = ColumnSetStore(self.database)
        if borrow_from:
            self.contents = BorrowingContents(self.database, borrow_from)
            self.passages = BorrowingPassages(self.database, borrow_from)

    def close(self) -> None:
        self.database.close()
