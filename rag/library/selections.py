"""Many documents that were ticked or unticked at one stroke. They are stored, so a tab holds only a key."""

import hashlib
import json
import threading
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from rag.types import User
from storage.accounts import PreferenceStore
from storage.documents import DocumentRecord

PREFIX = "selection:"
KEYS = "page.selections"  # the one that was last used comes last
MOST_KEPT = 32  # for each user
MOST_IN_MEMORY = 8
VERSION_DIGITS = 16


class Selection(NamedTuple):
    """It outlives its documents, so it holds only digests of their names."""

    versions: dict[str, str]  # by id
    name_digests: frozenset[str]

    def among(self, by_id: Mapping[str, DocumentRecord], name_digests: Mapping[str, str]) -> set[str]:
        """The ids of its documents, and of those that have taken the place of one."""
        found = self.versions.keys() & by_id.keys()
        if self.name_digests:
            if len(found) < len(self.versions):
                gone = {self.versions[key] for key in self.versions.keys() - found}
                found |= {key for key, each in by_id.items() if each.sha256[:VERSION_DIGITS] in gone}
            found.update([key for key, digest in name_digests.items() if digest in self.name_digests])
        return found


class Selections:
    def __init__(self, preferences: PreferenceStore) -> None:
        self._preferences = preferences
        self._lock = threading.Lock()
        self._parsed = lru_cache(MOST_IN_MEMORY)(self._parse)

    def keep(
        self,
        user: User,
        records: Sequence[DocumentRecord],
        name_digests: Mapping[str, str] | None,
        in_use: Collection[str],
    ) -> str:
        """Gives its key. Only with `name_digests` does it follow a file that is removed and comes back."""
        ids = [each.id for each in records]
        versions = [each.sha256[:VERSION_DIGITS] for each in records] if name_digests else []
        names = [name_digests[key] for key in ids] if name_digests else []
        text = "\n".join(map(" ".join, (ids, versions, names)))
        key = PREFIX + hashlib.sha256(text.encode()).hexdigest()[:32]
        with self._lock:
            stored: list[str] = json.loads(self._preferences.get(user.id, KEYS) or "[]")
            needed = [each for each in stored if each in in_use and each != key] + [key]
            keys = [each for each in stored if each not in needed] + needed
            dropped = keys[: -max(MOST_KEPT, len(needed))]
            changes = dict.fromkeys(dropped) | {KEYS: json.dumps(keys[len(dropped) :])}
            self._preferences.change(user.id, changes if key in stored else changes | {key: text})
        return key

    def find(self, user: User, key: str) -> Selection | None:
        try:
            return self._parsed(user.id, key)
        except KeyError:
            return None

    def _parse(self, user_id: str, key: str) -> Selection:
        text = self._preferences.get(user_id, key)
        if text is None:
            raise KeyError(key)  # so that it is not remembered
        ids, versions, names = (line.split() for line in text.split("\n"))
        by_id = dict(zip(ids, versions, strict=True)) if versions else dict.fromkeys(ids, "")
        return Selection(by_id, frozenset(names))
