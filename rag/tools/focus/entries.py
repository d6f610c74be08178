"""What each document in a scope is, and the documents by each thing that is known of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rag.library.about.corrections import corrected
from rag.text.language import language_name
from rag.tools.focus.profiles import Profile, profile_of
from rag.types import About
from storage.documents import DocumentRecord
from storage.lookups import Lookup
from storage.records import Scope, by_id, looked_up, once

Ids = frozenset[str]

FILE_WORDS = 6  # the first of a file's name, by which it is looked up

_FILE_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Entry:
    record: DocumentRecord
    about: About
    profile: Profile


def stem_of(base: str) -> str:
    return base.rpartition(".")[0] or base


def _entry(record: DocumentRecord) -> Entry:
    about = corrected(record.found_about, record.corrections)
    return Entry(record, about, profile_of(record.name, about))


def _facts(entry: Entry) -> list[str]:
    """Each is a field's name, a space and a value."""
    about, profile = entry.about, entry.profile
    stem = stem_of(entry.record.name.lower().rpartition("/")[2])
    known = ("date", about.date), ("period", about.period), ("thread", about.thread)
    return [
        f"file {' '.join(_FILE_WORD.findall(stem)[:FILE_WORDS])}",
        f"language {language_name(about.language or '').lower()}",
        *[f"{field} {value}" for field, value in known if value is not None],
        *map("kinds ".__add__, profile.kinds or [""]),
        *map("names ".__add__, map(" ".join, profile.names)),
        *map("short_names ".__add__, profile.short_names),
        *map("labels ".__add__, profile.labels),
        *map("file_names ".__add__, profile.file_names),
    ]


_lookup = looked_up(by_id, Lookup(_entry, _facts))


@once
def _all_ids(scope: Scope) -> Ids:
    return frozenset(by_id(scope))


class Entries:
    def __init__(self, scope: Scope) -> None:
        self._lookup = _lookup(scope)
        self.scope = scope
        self.entries: Mapping[str, Entry] = self._lookup.described
        self.all = _all_ids(scope)

    def having(self, field: str, wanted: Sequence[str], among: Ids | None = None) -> Ids:
        """Those that have any of these in that field. The kind "" stands for an unknown one."""
        ids = self._lookup.having(f"{field} {each}" for each in wanted)
        return ids if among is None or among is self.all else ids & among

    def values(self, field: str, start: str = "") -> list[str]:
        """Those that any document has in that field."""
        return [each[len(field) + 1 :] for each in self._lookup.starting_with(f"{field} {start}")]

    def values_among(self, field: str, ids: Ids) -> set[str]:
        """Of `date`, `period` or `thread`, for these documents."""
        if len(ids) < len(values := self.values(field)):
            return {value for key in ids if (value := getattr(self.entries[key].about, field)) is not None}
        return {value for value in values if not ids.isdisjoint(self.having(field, [value]))}

    def with_file_in(self, text: str) -> Ids:
        """All whose file's name may be in the text, which is in lower case."""
        words = _FILE_WORD.findall(text)
        runs = (words[at : at + size] for at in range(len(words) + 1) for size in range(FILE_WORDS + 1))
        return self.having("file", list(map(" ".join, runs)))
