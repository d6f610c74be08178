"""What the page needs to know of all of a collection's documents, brought up to date by what has changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from pydantic_core import from_json

from rag.library.documents import Library, holders, public_status
from rag.library.remembering import until_a_deletion
from rag.library.selections import MOST_IN_MEMORY, Selection, name_digest
from rag.types import DocumentStatus, User
from storage.documents import MOST_LISTED, DocumentRecord

LONGEST_ENDING = 8


@dataclass(frozen=True, eq=False)
class Overview:
    """It is shared between callers, so none may change it. The keys are documents' ids."""

    records: Sequence[DocumentRecord] = ()
    by_id: dict[str, DocumentRecord] = field(default_factory=dict)
    known_as: dict[str, str] = field(default_factory=dict)  # what a search looks through
    name_digests: dict[str, str] = field(default_factory=dict)
    unusable: set[str] = field(default_factory=set)
    states: Counter[DocumentStatus] = field(default_factory=Counter)
    endings: Counter[str] = field(default_factory=Counter)
    holders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the archives and mails it is in
    inside: Mapping[str, Sequence[str]] = field(default_factory=dict)  # and the other way round
    _selected: dict[str, Set[str]] = field(default_factory=dict)  # by the key of a selection

    @property
    def file_types(self) -> list[str]:
        return sorted(each for each in self.endings if each.isalnum() and len(each) <= LONGEST_ENDING)

    def selected(self, key: str, selection: Selection) -> Set[str]:
        if (found := self._selected.get(key)) is None:
            if len(self._selected) >= MOST_IN_MEMORY:
                self._selected.clear()
            found = self._selected[key] = selection.among(self.by_id, self.name_digests)
        return found

    def updated(self, records: Sequence[DocumentRecord]) -> "Overview":
        if records is self.records:
            return self
        old = self.by_id
        came = [each for each in records if (known := old.get(each.id)) is not each and known != each]
        by_id = old | {each.id: each for each in came}
        went = [old[each.id] for each in came if each.id in old]
        known_as = self.known_as | {each.id: _known_as(each) for each in came}
        digests = self.name_digests | {each.id: name_digest(each.name) for each in came}
        if len(by_id) > len(records):
            for key in by_id.keys() - {each.id for each in records}:
                went.append(by_id.pop(key))
                del known_as[key], digests[key]
        within, inside = self.holders, self.inside
        if _places(came) != _places(went):
            within = holders(records)
            inside = _reversed(within)
        return Overview(
            records,
            by_id,
            known_as,
            digests,
            self.unusable - {each.id for each in went} | {each.id for each in came if not is_usable(each)},
            self.states + Counter(map(public_status, came)) - Counter(map(public_status, went)),
            self.endings + _endings(came) - _endings(went),
            within,
            inside,
        )


def overview_of(library: Library, user: User, collection: str | None) -> Overview:
    collection_id, records = library.access.listed(user, collection)
    kept = _kept(collection_id)
    kept[0] = overview = kept[0].updated(records)
    return overview


_kept = until_a_deletion(lambda _collection_id: [Overview()], MOST_LISTED)


def is_usable(record: DocumentRecord) -> bool:
    """A file that failed is still searched if an earlier version of it was read."""
    return record.status != "failed" or record.passages > 0


def _known_as(record: DocumentRecord) -> str:
    # Not by `Library.about`, whose validation takes several times as long.
    about = from_json(record.found_about or "{}") | from_json(record.corrections or "{}")
    words = record.name, about.get("title"), about.get("kind"), *(about.get("names") or ())
    return "\n".join(filter(None, words)).casefold()


def _endings(records: Iterable[DocumentRecord]) -> Counter[str]:
    return Counter(each.name.rpartition(".")[2].lower() for each in records if "." in each.name)


def _places(records: Iterable[DocumentRecord]) -> set[tuple[str, str, str]]:
    return {(each.id, each.parent_id, each.name) for each in records if each.parent_id}


def _reversed(within: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    inside = defaultdict(list)
    for member, keys in within.items():
        for key in keys:
            inside[key].append(member)
    return dict(inside)
