"""Which unfinished contents people are asking about. Every kind of background work takes those first."""

import json
from collections.abc import Sequence
from contextlib import suppress

from rag.types import LOCAL_USER
from storage.catalog import Catalog
from storage.documents import DocumentRecord
from storage.errors import StorageError

KEY = "asked_about"  # a preference, so that the other processes of a shared library see it
MOST = 200  # a question about more documents than this favours none of them


class Priorities:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._own: list[int] = []

    def contents(self) -> list[int]:
        """The latest question's come first."""
        if not self._catalog.database.shared:
            return self._own
        return list(json.loads(self._catalog.preferences.get(LOCAL_USER.id, KEY) or "[]"))

    def ask_about(self, scope: Sequence[DocumentRecord], found: Sequence[DocumentRecord] = ()) -> None:
        """`found` are those of the scope in which a search found something, the best first."""
        records = [*found, *scope] if len(scope) <= MOST else found
        if not (asked := [each.content_id for each in records if each.status not in ("ready", "failed")]):
            return
        with suppress(StorageError):  # the question can be answered all the same
            before = self.contents()
            if (wanted := list(dict.fromkeys([*asked, *before]))[:MOST]) != before:
                self._own = wanted
                if self._catalog.database.shared:
                    self._catalog.preferences.set(LOCAL_USER.id, KEY, json.dumps(wanted))
