"""Stores files and queues them. Those that come together share their writes to the disk and the catalog."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from rag.errors import NotFound
from rag.library.ingestion.queue import IngestionQueue
from rag.library.uploads import Busy, IfExists, NameTaken, numbered, within_limit
from rag.text import names
from storage.catalog import Catalog
from storage.documents import DocumentRecord, Put
from storage.errors import StorageError
from storage.originals import Originals, Received

TOGETHER_FILES = 100
TOGETHER_BYTES = 20_000_000  # so that the first are read while the rest are copied

Incoming = tuple[str, Callable[[], AbstractContextManager[IO[bytes]]]]  # a name, and what opens its file
Veto = Callable[[Collection[str]], Mapping[str, Exception]]  # why some of these names must not be stored


def from_stream(name: str, stream: IO[bytes]) -> Incoming:
    return name, lambda: nullcontext(stream)


def from_path(name: str, path: Path) -> Incoming:
    return name, lambda: path.open("rb")


class Stored(NamedTuple):
    record: DocumentRecord
    replaced: bool


@dataclass
class _File:
    name: str
    received: Received
    outcome: Put | Exception | None = None


class Intake:
    def __init__(
        self, catalog: Catalog, originals: Originals, queue: IngestionQueue, most_queued: int
    ) -> None:
        self._contents, self._documents = catalog.contents, catalog.documents
        self._originals = originals
        self._queue = queue
        self._most_queued = most_queued

    def check_room(self) -> None:
        if self._room() <= 0:
            raise self._full()

    def store(
        self,
        stream: IO[bytes],
        collection_id: Callable[[], str],
        place: Callable[[str, str], tuple[str, str | None]],
    ) -> Put:
        """`place` is given the collection's id and the file's hash, and gives a name and any origin."""
        self.check_room()
        with self._originals.receive(within_limit(stream)) as received, self._queue.files_lock:
            collection = collection_id()
            name, origin = place(collection, received.sha256)
            put = self._put(collection, name, received, origin)
        self._announce([put])
        return put

    def store_all(
        self,
        files: Iterable[Incoming],
        collection_id: Callable[[], str],
        if_exists: IfExists,
        veto: Veto | None,
    ) -> Iterator[Stored | Exception]:
        """For each file in order, what became of it. What is wrong with one costs no other."""
        left = iter(files)
        for first in left:
            with self._originals.receiving() as copy:
                group = self._copy_some(chain([first], left), copy)
                copied = [each for each in group if isinstance(each, _File)]
                if self._flush(copied):
                    with self._queue.files_lock:
                        self._record(copied, collection_id, if_exists, veto)
            puts = [each.outcome for each in copied if isinstance(each.outcome, Put)]
            self._announce(puts)
            records = self._documents.find_all([put.document_id for put in puts])
            for each in group:
                outcome = each.outcome if isinstance(each, _File) else each
                if isinstance(outcome, Exception):
                    yield outcome
                elif outcome and outcome.document_id in records:
                    yield Stored(records[outcome.document_id], outcome.replaced)
                else:
                    yield NotFound("The document has been removed meanwhile.")

    def free_name(self, collection_id: str, name: str, sha256: str | None) -> str:
        """The name, or the first numbered one, that no other bytes have."""
        latest = self._documents.latest_hashes
        return next(
            each for each in numbered(name) if latest(collection_id, [each]).get(each) in (None, sha256)
        )

    def _room(self) -> int:
        return self._most_queued - self._contents.count_queued()

    def _full(self) -> Busy:
        return Busy(
            f"The queue is full: its limit is {self._most_queued:,} waiting to be read "
            "(MAX_QUEUED_FILES). Add more files when some have been read."
        )

    def _copy_some(
        self, files: Iterator[Incoming], copy: Callable[[IO[bytes]], Received]
    ) -> list[_File | Exception]:
        group: list[_File | Exception] = []
        room, sizes = self._room(), [0]
        for name, opened in files:
            try:
                name = names.document_name(name)
                if room <= 0:
                    raise self._full()
                with opened() as stream:
                    received = copy(within_limit(stream))
            except Exception as error:
                group.append(error)
            else:
                group.append(_File(name, received))
                room, sizes = room - 1, [*sizes, received.size]
                if room == 0:
                    break  # some may have been read by the time that these are stored
            # Without the largest: queued alone, it would be read before the small ones that follow it.
            if len(group) == TOGETHER_FILES or sum(sizes) - max(sizes) >= TOGETHER_BYTES:
                break
        return group

    def _flush(self, files: Sequence[_File]) -> bool:
        """Whether there is anything to record."""
        try:
            self._originals.flush(*(each.received for each in files))
        except StorageError as error:  # a second try could succeed although the bytes are lost
            for each in files:
                each.outcome = error
            return False
        return bool(files)

    def _record(
        self, files: Sequence[_File], collection: Callable[[], str], if_exists: IfExists, veto: Veto | None
    ) -> None:
        vetoed = veto([each.name for each in files]) if veto else {}
        for file in files:
            file.outcome = vetoed.get(file.name)
        if not (files := [each for each in files if each.outcome is None]):
            return  # and no collection is made
        collection_id = collection()
        taken = self._documents.latest_hashes(collection_id, [each.name for each in files])
        pending: dict[str, _File] = {}
        for file in files:
            sha256 = file.received.sha256
            is_taken = if_exists != "replace" and taken.get(file.name, sha256) != sha256
            if is_taken and if_exists == "refuse":
                file.outcome = NameTaken("The collection has a different file of this name.")
            else:
                if is_taken or file.name in pending:  # the catalog must know those before it
                    self._put_all(collection_id, pending)
                    pending = {}
                name = self.free_name(collection_id, file.name, sha256) if is_taken else file.name
                pending[name], taken[name] = file, sha256
        self._put_all(collection_id, pending)

    def _put_all(self, collection_id: str, files: Mapping[str, _File]) -> None:
        if len(files) > 1:
            with suppress(StorageError):  # each is then tried alone
                self._originals.keep(*(each.received for each in files.values()))
                sizes = {name: (each.received.sha256, each.received.size) for name, each in files.items()}
                for name, put in self._documents.put_all(collection_id, sizes).items():
                    files[name].outcome = put
                return
        for name, file in files.items():
            try:
                file.outcome = self._put(collection_id, name, file.received)
            except StorageError as error:
                file.outcome = error

    def _put(self, collection_id: str, name: str, received: Received, origin: str | None = None) -> Put:
        try:
            self._originals.keep(received)
            return self._documents.put(collection_id, name, received.sha256, received.size, origin)
        except StorageError:
            self._queue.discard_unheld({received.sha256})
            raise

    def _announce(self, puts: Sequence[Put]) -> None:
        self._queue.wake()
        if freed := [put.freed for put in puts if put.replaced]:
            among = None if None in freed else [each for some in freed for each in some or ()]
            with suppress(StorageError):  # the files are stored, and a sweep that fails is tried again
                self._queue.sweep(among)
