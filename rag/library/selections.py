"""Many documents that were ticked or unticked at one stroke. They are stored, so a tab holds only a key."""

import hashlib
import json
import threading
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from rag.library.remembering import until_a_deletion
from rag.types import User
from storage.accounts import PreferenceStore
from storage.catalog import Catalog
from storage.database import now
from storage.documents import DocumentRecord
from storage.records import by_id

PREFIX = "selection:"
KEYS = "page.selections"  # the one that was last used comes last
MOST_KEPT = 32  # for each user
MOST_IN_MEMORY = 8
VERSION_DIGITS = 16


class Selection(NamedTuple):
    """Unticked documents have digests, by which a file is known again when it is moved or saved anew."""

    collection_id: str
    ids: Sequence[str]
    versions: Sequence[str] = ()  # in the order of `ids`, as are the names
    names: Sequence[str] = ()
    lost_at: datetime | None = None  # when it first lost a document, and with it that one's digests

    @classmethod
    def parse(cls, text: str) -> "Selection":
        collection_id, ids, versions, names, lost_at = text.split("\n")
        lost = datetime.fromisoformat(lost_at) if lost_at else None
        return cls(collection_id, ids.split(), versions.split(), names.split(), lost)

    def text(self) -> str:
        lists = map(" ".join, (self.ids, self.versions, self.names))
        return "\n".join([self.collection_id, *lists, self.lost_at.isoformat() if self.lost_at else ""])

    def among(self, records: Mapping[str, DocumentRecord], name_digests: Mapping[str, str]) -> set[str]:
        """The ids of its documents, and of those that may have taken the place of one."""
        found = records.keys() & self.ids
        if names := set(self.names):
            if len(found) < len(self.ids):
                gone = {x for key, x in zip(self.ids, self.versions, strict=True) if key not in found}
                found |= {key for key, each in records.items() if _version(each) in gone}
            found.update([key for key, digest in name_digests.items() if digest in names])
        if self.lost_at:  # any that came since may be the lost one
            found.update([key for key, each in records.items() if each.added_at > self.lost_at])
        return found

    def without_deleted(self, records: Mapping[str, DocumentRecord]) -> "Selection":
        """And without replaced versions. Those that have taken a deleted one's place by now stay in it."""
        own = dict(zip(self.ids, zip(self.versions, self.names, strict=True), strict=True))
        gone = [own.pop(key) for key in own.keys() - records.keys()]
        own = {key: (_version(records[key]), name) for key, (_, name) in own.items()}
        traces, heirs = {digest for digests in gone for digest in digests}, set[str]()
        for key in records.keys() - own.keys() if gone else ():
            digests = _version(records[key]), name_digest(records[key].name)
            if not traces.isdisjoint(digests):
                own[key] = digests
                heirs.update(digests)
        is_lost = any(map(heirs.isdisjoint, gone))
        versions, names = [each[0] for each in own.values()], [each[1] for each in own.values()]
        lost_at = self.lost_at or (now() if is_lost else None)
        return Selection(self.collection_id, list(own), versions, names, lost_at)


class Selections:
    def __init__(self, preferences: PreferenceStore) -> None:
        self._preferences = preferences
        self._lock = threading.Lock()

    def keep(
        self,
        user: User,
        collection_id: str,
        records: Sequence[DocumentRecord],
        name_digests: Mapping[str, str] | None,
        in_use: Collection[str],
    ) -> str:
        """Gives its key. Only with `name_digests` does it follow a file that is removed and comes back."""
        ids = [each.id for each in records]
        versions = list(map(_version, records)) if name_digests else []
        names = [name_digests[key] for key in ids] if name_digests else []
        text = Selection(collection_id, ids, versions, names).text()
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
            return _stored(self, user.id, key)
        except KeyError:
            return None

    def _read(self, user_id: str, key: str) -> Selection:
        text = self._preferences.get(user_id, key)
        if text is None:
            raise KeyError(key)  # so that it is not remembered
        return Selection.parse(text)


_stored = until_a_deletion(Selections._read, MOST_IN_MEMORY)


def erase_digests_of_deleted(catalog: Catalog) -> None:
    """From every user's selections, since a digest can confirm a guess at a name or a file."""
    for user_id, key, text in catalog.preferences.starting_with(PREFIX):
        if (selection := Selection.parse(text)).names:
            kept = selection.without_deleted(by_id(catalog.documents.listed(selection.collection_id)))
            if kept != selection:
                catalog.preferences.update(user_id, key, kept.text())


def name_digest(name: str) -> str:
    return hashlib.blake2s(name.encode(), digest_size=8).hexdigest()


def _version(record: DocumentRecord) -> str:
    return record.sha256[:VERSION_DIGITS]
