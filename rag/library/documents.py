"""A user's collections and documents."""

import io
import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from rag.errors import Conflict, NotFound
from rag.library.about.corrections import checked, corrected, corrected_fields, with_changes
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.queue import IngestionQueue
from rag.library.ingestion.workers import Activity
from rag.library.intake import Incoming, Intake, Stored, Veto, from_stream
from rag.library.origins import Arrival, arrival_of, provenance, with_arrival
from rag.library.selections import Selections
from rag.library.unsynced import Unsynced
from rag.library.uploads import IfExists, Upload, check_disk
from rag.reading.blocks import Reading, placed
from rag.reading.tables.model import first_rows
from rag.settings import Settings
from rag.teams.access import Access
from rag.text import names
from rag.types import About, Collection, Document, DocumentStatus, Passage, Segment, User
from storage.catalog import Catalog
from storage.contents import FIRST_ROWS
from storage.documents import DocumentRecord
from storage.index.shards import SPARE_BYTES
from storage.originals import Originals
from storage.passages import PassageRecord
from storage.records import Records, by_id, once, part_of, with_ids


class Library:
    """`collection=None` means the default one, which exists before anything has been put in it."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        originals: Originals,
        queue: IngestionQueue,
        indexer: Indexer,
    ) -> None:
        self.access = Access(catalog, settings.collection)
        self.selections = Selections(catalog.preferences)
        self.unsynced = Unsynced()
        self._intake = Intake(catalog, originals, queue, settings.max_queued_files)
        self._data_dir = settings.data_dir
        self._catalog = catalog
        self._originals = originals
        self._queue = queue
        self._indexer = indexer

    def collections(self, user: User) -> list[Collection]:
        return self.access.collections(user)

    def collection_id(self, user: User, collection: str | None) -> str | None:
        """None for the default collection while it is not stored."""
        found = self.access.collection(user, collection, "read")
        return found.id if found else None

    def writable_collection_id(self, user: User, collection: str | None) -> str:
        """A collection that does not exist is made."""
        found = self.access.writable(user, collection)
        name = self.collection_name(collection)
        return found.id if found else self._catalog.collections.ensure(user.id, name)

    def create_collection(self, user: User, name: str) -> Collection:
        name = self.access.new_name(name)
        if any(existing.name == name for existing in self.collections(user)):
            raise Conflict(f"There is already a collection called “{name}”.")
        self._catalog.collections.ensure(user.id, name)
        return Collection(name=name, documents=0)

    def rename_collection(self, user: User, name: str, new_name: str) -> str:
        """Gives the name as it was stored."""
        self.access.collection(user, name, "own")
        new_name = self.access.new_name(new_name)
        if not self._catalog.collections.rename(self.access.stored(user, name, "own"), new_name):
            raise Conflict(f"There is already a collection called “{new_name}”.")
        return new_name

    def delete_collection(self, user: User, name: str) -> None:
        if found := self.access.collection(user, name, "own"):
            self._catalog.collections.delete(found.id)
            self._queue.sweep(removed=True)

    def add(
        self,
        user: User,
        name: str,
        stream: IO[bytes],
        collection: str | None = None,
        if_exists: IfExists = "replace",
    ) -> Upload:
        """Store a file and queue it. It replaces a document of the same name once it has been read.

        `if_exists` counts only where that document has other bytes.
        """
        (added,) = self.add_all(user, [from_stream(name, stream)], collection, if_exists)
        if isinstance(added, Exception):
            raise added
        return added

    def add_all(
        self,
        user: User,
        files: Iterable[Incoming],
        collection: str | None = None,
        if_exists: IfExists = "replace",
        veto: Veto | None = None,
    ) -> list[Upload | Exception]:
        """`add` for many, and far quicker. A file that is not stored has what `add` would raise in its place.

        `veto` is asked at the last moment, when no upload can come between.
        """
        found = self.access.writable(user, collection)
        shown = {"collection": found.name} if found else {}
        collection_id = partial(self.writable_collection_id, user, collection)
        return [
            Upload(**vars(self.describe(each.record)) | shown, replaced=each.replaced)
            if isinstance(each, Stored)
            else each
            for each in self._intake.store_all(files, collection_id, if_exists, veto)
        ]

    def add_from(
        self,
        user: User,
        name: str,
        stream: IO[bytes],
        collection: str | None,
        arrival: Arrival,
        replaces: str | None = None,
    ) -> Upload:
        """For what was not a file. It replaces the document of its address, and never one of its name."""

        def place(collection_id: str, sha256: str) -> tuple[str, str]:
            old = self.linked(collection_id, arrival.url) if arrival.url else None
            if replaces and not old:
                raise NotFound("The document has been removed or replaced meanwhile.")
            free = self._intake.free_name(collection_id, name, None if arrival.url else sha256)
            return old.name if old else free, with_arrival(old, sha256, arrival)

        self.access.writable(user, collection)
        put = self._intake.store(stream, partial(self.writable_collection_id, user, collection), place)
        return Upload(**dict(self.document(user, put.document_id)), replaced=put.replaced)

    def linked(self, collection_id: str, url: str) -> DocumentRecord | None:
        records = self._catalog.documents.in_collection(collection_id)
        return next((each for each in records if (came := arrival_of(each)) and came.url == url), None)

    def queue_depth(self) -> dict[str, int]:
        """How many files, of all users, are in each state short of ready."""
        return self._catalog.contents.depth()

    def seconds_left(self, states: Mapping[DocumentStatus, int]) -> float | None:
        """Until documents in these states are ready, at the pace so far. None until that is known."""
        is_done = not any(states.get(status) for status in ("queued", "reading", "searchable"))
        return 0 if is_done else self._queue.pace.seconds_left()

    def count_unsynced(self, user: User, collection: str | None) -> int:
        """Changes that were seen in its folders, and are not even in the queue yet."""
        return self.unsynced.of(self.collection_id(user, collection)) if self.unsynced else 0

    def hurry(self, scope: Sequence[DocumentRecord]) -> None:
        """A question is about these, so they go first if they are not ready."""
        self._indexer.priorities.ask_about(scope)

    def check_room(self) -> None:
        self._intake.check_room()

    def check_disk(self, size: int = 0) -> None:
        """The index stops working without some room to spare, so no upload may take that."""
        check_disk(self._data_dir, size, SPARE_BYTES)

    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary folder in the data folder. What a kill leaves of it is tidied away."""
        return self._originals.scratch()

    def try_storing(self) -> None:
        """Only a write shows a quota, or a disk that has become read-only."""
        self.check_disk()
        with self._originals.receive(io.BytesIO(b"?")):
            pass

    def documents(self, user: User, collection: str | None = None) -> list[Document]:
        return [self.describe(record) for record in self.scope(user, collection)]

    def document(self, user: User, document_id: str) -> Document:
        return self.describe(self._record(user, document_id))

    def scope(self, user: User, collection: str | None, documents: Sequence[str] | None = None) -> Records:
        """The collection's documents, or those of them that are named by name or id.

        An archive or a mail that is named is followed by its members.
        """
        records = self.access.documents(user, collection)
        if documents is None:
            return records

        def named() -> Iterable[DocumentRecord]:
            known, members, chosen = by_id_or_name(records), _members(records), dict[str, DocumentRecord]()
            for wanted in documents:
                record = known.get(unicodedata.normalize("NFC", wanted))
                if record is None:
                    place = self.collection_name(collection)
                    raise NotFound(f"There is no document “{wanted}” in the collection “{place}”.")
                chosen[record.id] = record
                for member in members.get(record.id, ()):
                    chosen[member] = known[member]
            return chosen.values()

        return part_of(records, ("named", *documents), named)

    def passages(self, user: User, document_id: str) -> list[Passage]:
        record = self._record(user, document_id)
        return [to_passage(found, record) for found in self._catalog.passages.of_content(record.served_id)]

    def original(self, user: User, document_id: str) -> tuple[Path, str]:
        """Where the uploaded file is, and its name."""
        record = self._record(user, document_id)
        return self._originals.path(record.sha256), record.name

    def reading(self, user: User, document_id: str) -> Reading:
        """The document as it was read and transformed: empty until then."""
        stored = self._catalog.contents.reading(self._record(user, document_id).served_id)
        return Reading.from_json(stored, transformed=True) if stored else Reading([])

    def first_rows(self, user: User, document_id: str) -> Reading:
        """Of each of its tables. They are kept apart, since a large sheet's reading takes seconds to load."""
        content_id = self._record(user, document_id).served_id
        if stored := self._catalog.derived.get(content_id, FIRST_ROWS):
            return Reading.from_json(stored)
        whole = self.reading(user, document_id)
        return first_rows(whole.blocks, whole.decimal_comma)

    def is_transformed(self, user: User, document_id: str) -> bool:
        """Whether transformations have changed its text, which its pages still show as it was."""
        stored = self._catalog.contents.reading(self._record(user, document_id).served_id)
        return "transformed" in json.loads(stored or "{}")

    def segments(self, user: User, document_id: str) -> list[Segment]:
        """The transcript so far. Empty for a document without times."""
        return [
            Segment(text=block.text, start=start, end=start + len(block.text), seconds=list(block.seconds))
            for start, block in placed(self.reading(user, document_id).blocks)
            if block.seconds
        ]

    def rename(self, user: User, document_id: str, name: str) -> Document:
        """It keeps its id, so citations still open it, and nothing is read or embedded again."""
        name = names.document_name(name)
        if not self._catalog.documents.rename(self.access.document(user, document_id, "write").id, name):
            raise Conflict(f"There is already a document called “{name}”.")
        return self.document(user, document_id)

    def correct(self, user: User, document_id: str, about: Mapping[str, Any] | None) -> Document:
        """Set these fields of its `about`. None, for a field or for all, brings back what was found."""
        record, changes = self.access.document(user, document_id, "write"), checked(about)
        self._catalog.documents.correct(record.id, lambda stored: with_changes(stored, changes))
        return self.document(user, document_id)

    def remove(self, user: User, document_id: str) -> None:
        """A synced file does not come back."""
        self._catalog.documents.delete(self.access.document(user, document_id, "write").id, leave_out=True)
        self._queue.sweep(removed=True)

    def remove_all(self, user: User, collection: str, document_ids: Sequence[str]) -> None:
        """For files that a folder has lost. They share one erasure, which costs as much for one."""
        if found := self.access.collection(user, collection, "write"):
            try:
                self._catalog.documents.delete_all(found.id, document_ids)
            finally:
                self._queue.sweep(removed=True)

    def unpack_again(self, user: User, document_id: str) -> None:
        """An archive or a mail gets back the members that were removed."""
        self._catalog.documents.unpack_again(self.access.document(user, document_id, "write").id)
        self._queue.wake()

    def drop_superseded(self) -> None:
        """A synced file that can no longer be read must not go on answering with its earlier text."""
        self._queue.drop_superseded()

    def outdated(self, user: User) -> int:
        """How many files wait for `reindex` to bring them up to date. They are searched meanwhile."""
        older = self.older(user)
        return max(self._queue.outdated(self.access.maintained(user)) - older, 0)

    def older(self, user: User) -> int:
        """How many files an older Footnote read, and `reread` has yet to redo."""
        return self._queue.older(self.access.maintained(user))

    def reread(self) -> None:
        """From now on, redo the `older` files of all users in the background."""
        self._queue.rereader.start()

    def is_outdated(self, user: User, collection: str | None) -> bool:
        found = self.collection_id(user, collection)
        return bool(found and self._queue.outdated([found]))

    def reindex(self, user: User) -> int:
        return self._queue.reindex(self.access.maintained(user))

    def retransform(self, user: User, document_id: str) -> None:
        """Queue a document again if other transformations than those in use made its passages."""
        record = self.access.document(user, document_id, "write")
        if self._is_transformed_otherwise(record):
            self._catalog.contents.advance(record.content_id, "ready", "queued")
            self._queue.wake()

    def _is_transformed_otherwise(self, record: DocumentRecord) -> bool:
        version = record.chunker_version or ""
        return record.status == "ready" and self._queue.pipeline.transformed_otherwise(version)

    def collection_name(self, collection: str | None) -> str:
        return self.access.name(collection)

    def _record(self, user: User, document_id: str) -> DocumentRecord:
        return self.access.document(user, document_id, "read")

    def about(self, record: DocumentRecord) -> About:
        """With its corrections. It is shared between callers, so none may change it."""
        return corrected(record.found_about, record.corrections)

    def describe(self, record: DocumentRecord) -> Document:
        warnings = list(record.warnings)
        if record.status == "failed" and record.served_id != record.content_id:
            warnings.append("The earlier version of this file is kept, and is the one that is searched.")
        if record.status == "ready" and self._indexer.embedder not in (None, record.embedder):
            warnings.append("Another embedding model indexed it: until `rag reindex`, only keywords find it.")
        if self._is_transformed_otherwise(record):
            warnings.append("It was not indexed with the transformations now in use. A reindex changes that.")
        activity = self._queue.activity(record.content_id, record.status) or Activity("")
        return Document(
            id=record.id,
            name=record.name,
            collection=record.collection,
            parent_id=record.parent_id,
            added_at=record.added_at.replace(tzinfo=UTC),
            status=public_status(record),
            version=record.sha256,
            pages=record.pages,
            seconds=record.seconds,
            passages=record.passages,
            error=record.error or activity.problem,
            warnings=warnings,
            progress=activity.progress,
            activity=activity.label or None,
            about=self.about(record),
            corrected=corrected_fields(record.corrections),
            **provenance(record),
        )


@once
def holders(records: Sequence[DocumentRecord]) -> dict[str, list[str]]:
    """For each member's id, those of the archives and mails that it is in. Only its name tells inner ones."""
    members = {(record.parent_id, record.name): record.id for record in records if record.parent_id}
    found = {}
    for (parent, name), member in members.items():
        found[member] = [parent]
        while name := name.rpartition("/")[0]:
            if (parent, name) in members:
                found[member].append(members[parent, name])
    return found


@once
def _members(records: Sequence[DocumentRecord]) -> dict[str, list[str]]:
    """The other way round."""
    members = defaultdict(list)
    for member, ids in holders(records).items():
        for holder in ids:
            members[holder].append(member)
    return dict(members)


@once
def by_id_or_name(records: Sequence[DocumentRecord]) -> dict[str, DocumentRecord]:
    return {record.name: record for record in records} | dict(by_id(records))


def with_members(scope: Sequence[DocumentRecord], ids: frozenset[str]) -> Records:
    """These documents and all that is in them, in the scope's order."""

    def chosen() -> list[DocumentRecord]:
        members = _members(scope)
        return with_ids(scope, ids.union(*(members[key] for key in members.keys() & ids)))

    return part_of(scope, ids, chosen)


def public_status(record: DocumentRecord) -> DocumentStatus:
    if record.status in ("scanning", "transcribing"):
        return "searchable" if record.passages and record.served_id == record.content_id else "reading"
    return cast(DocumentStatus, record.status)


def to_passage(passage: PassageRecord, document: DocumentRecord) -> Passage:
    return Passage(
        id=f"{document.id}-{passage.id}",
        document_id=document.id,
        document=document.name,
        pages=passage.pages,
        section=passage.section,
        text=passage.text,
        start=passage.start,
        end=passage.end,
        version=document.sha256,
        **provenance(document),
        seconds=list(passage.seconds) if passage.seconds else None,
    )
