"""Keeps typed tables in memory, for as long as their documents exist."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rag.errors import NotFound
from rag.library.documents import Library
from rag.reading.blocks import Reading
from rag.tools.tables import words
from rag.tools.tables.phrases import FILLERS, PHRASES
from rag.tools.tables.sheets import Sheets, vocabulary
from rag.types import User
from storage.documents import DocumentRecord
from storage.records import selection, with_ids

SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_CELLS = 1_000_000  # kept typed, beside those of the largest document
LARGE_SHEET = 500  # passages

# Another reader or transformation makes other text of the same bytes.
_Key = tuple[str, int, int | None, str | None]


@dataclass(frozen=True)
class _Entry:
    user: User
    collection: str
    document_id: str
    named: frozenset[str]
    held: frozenset[str]
    first_rows: Sheets | None  # of a large sheet


def is_sheet(record: DocumentRecord) -> bool:
    return record.passages > 0 and record.name.lower().endswith(SUFFIXES)


def is_large(record: DocumentRecord) -> bool:
    return record.passages > LARGE_SHEET and is_sheet(record)


sheets_in = selection(is_sheet)
large_sheets_in = selection(is_large)
without_sheets = selection(lambda record: not is_sheet(record))


class SheetCache:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._lock = threading.Lock()
        self._entries: dict[_Key, _Entry] = {}
        self._typed: OrderedDict[_Key, Sheets] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries.keys() | self._typed.keys())

    def ranked(
        self, user: User, records: Sequence[DocumentRecord], question: str
    ) -> list[tuple[int, DocumentRecord]]:
        """By how much of the question their names, headers and first rows hold. Nothing is typed for it."""
        asked = {words.singular(w) for w in words.split(question) if w not in FILLERS and w not in PHRASES}
        is_new = any(_key(record) not in self._entries for record in records)
        scored = []
        for record in records:
            entry = self._entry(user, record)
            in_name = asked.intersection(words.name_words(record.name))
            known = asked & entry.held | asked & entry.named | in_name
            scored.append((2 * len(known) + len(asked & entry.named) + len(in_name), record))
        if is_new:
            self.sweep()  # one may have been deleted while it was read
        return sorted(scored, key=lambda pair: -pair[0])

    def first_rows(self, user: User, record: DocumentRecord) -> Sheets:
        """All rows, unless the sheet is large. For telling whether a question is about it."""
        return self._entry(user, record).first_rows or self.sheets(user, record)

    def is_typed(self, record: DocumentRecord) -> bool:
        sheets = self._typed.get(_key(record))
        return sheets is not None and sheets.is_typed

    def sheets(self, user: User, record: DocumentRecord) -> Sheets:
        key = _key(record)
        with self._lock:
            if key in self._typed:
                self._typed.move_to_end(key)
                return self._typed[key]
        self._entry(user, record)
        sheets = Sheets(self._reading(user, record))
        with self._lock:
            sheets = self._typed.setdefault(key, sheets)
            while len(self._typed) > 1 and self._cells() > MOST_CELLS:
                self._typed.popitem(last=False)
        self.sweep()
        return sheets

    def sweep(self) -> None:
        """Forgets what is no longer in the collection that it was read from."""
        with self._lock:
            read = defaultdict[tuple[User, str], set[str]](set)
            for each in self._entries.values():
                read[each.user, each.collection].add(each.document_id)
            alive: set[_Key] = set()
            for (user, collection), ids in read.items():
                with suppress(NotFound):
                    alive.update(map(_key, with_ids(self._library.scope(user, collection), ids)))
            self._entries = {key: each for key, each in self._entries.items() if key in alive}
            for key in self._typed.keys() - self._entries.keys():
                del self._typed[key]

    def _entry(self, user: User, record: DocumentRecord) -> _Entry:
        entry = self._entries.get(_key(record))
        if entry is None:
            reading = self._reading(user, record, is_whole=not is_large(record))
            first_rows = Sheets(reading) if is_large(record) else None
            entry = _Entry(user, record.collection, record.id, *vocabulary(reading), first_rows)
            with self._lock:
                self._entries[_key(record)] = entry
        return entry

    def _reading(self, user: User, record: DocumentRecord, is_whole: bool = True) -> Reading:
        try:
            return (self._library.reading if is_whole else self._library.first_rows)(user, record.id)
        except NotFound:  # deleted since the question was asked
            return Reading([])

    def _cells(self) -> int:
        """Without the largest, or any small table that is opened would push a huge one out."""
        return sum(sorted(sheets.cell_count for sheets in self._typed.values())[:-1])


def _key(record: DocumentRecord) -> _Key:
    return record.sha256, record.passages, record.reader_version, record.chunker_version
