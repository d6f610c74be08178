"""A collection's documents, narrowed by filters, and one screen of them with the counts for all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date

from rag.errors import InvalidInput
from rag.library.documents import Library, holders, public_status
from rag.types import About, Document, DocumentStatus, Filters, User
from storage.documents import DocumentRecord

LONGEST_ENDING = 8


@dataclass(frozen=True)
class Row:
    document: Document
    folder: str  # less the name of the archive or mail that it stands under
    file: str
    is_member: bool
    members: int
    holders: list[str]  # ids


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    left: int  # matches after the last row
    states: Counter[DocumentStatus]
    file_types: list[str]
    records: list[DocumentRecord]  # all of the collection's
    matches: list[DocumentRecord]


def is_usable(record: DocumentRecord) -> bool:
    """A file that failed is still searched if an earlier version of it was read."""
    return record.status != "failed" or record.passages > 0


def list_page(
    library: Library,
    user: User,
    collection: str,
    limit: int,
    search: str,
    only_failed: bool,
    filters: Filters,
) -> Listing:
    """Members follow their archive or mail. `only_failed` counts only while something has failed."""
    records = library.scope(user, collection)
    states = Counter(map(public_status, records))
    matches, search = narrowed(records, filters), search.casefold()
    if only_failed and states["failed"]:
        matches = [record for record in matches if record.status == "failed"]
    if search:
        matches = [record for record in matches if search in _known_as(record, library.about(record))]
    members = Counter(record.parent_id for record in records if record.parent_id)
    parents = {record.id: record.name for record in matches if record.id in members}
    if parents:
        matches.sort(key=lambda record: (parents.get(record.parent_id or "", record.name), record.name))
    rows, within = [], holders(records)
    for record in matches[:limit]:
        parent = parents.get(record.parent_id or "")
        folder, _, file = record.name.removeprefix(f"{parent}/" if parent else "").rpartition("/")
        rows.append(
            Row(
                library.describe(record),
                folder,
                file,
                bool(parent),
                members[record.id],
                within.get(record.id, []),
            )
        )
    endings = {record.name.rpartition(".")[2].lower() for record in records if "." in record.name}
    return Listing(
        rows,
        left=len(matches) - len(rows),
        states=states,
        file_types=sorted(ending for ending in endings if ending.isalnum() and len(ending) <= LONGEST_ENDING),
        records=records,
        matches=matches,
    )


def _known_as(record: DocumentRecord, about: About) -> str:
    return "\n".join(filter(None, [record.name, about.title, about.kind, *about.names])).casefold()


def narrowed(scope: Sequence[DocumentRecord], filters: Filters) -> list[DocumentRecord]:
    first, last = filters.added_from or date.min, filters.added_to or date.max
    if first > last:
        raise InvalidInput(f"The first day, {first}, is after the last, {last}.")
    if filters.file_types is not None:
        endings = tuple(f".{kind.strip().lstrip('*.').lower()}" for kind in filters.file_types)
        scope = [record for record in scope if record.name.lower().endswith(endings)]
    if filters.added_from or filters.added_to:
        scope = [r for r in scope if first <= r.added_at.replace(tzinfo=UTC).astimezone().date() <= last]
    return list(scope)
