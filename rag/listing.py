"""One screen of a collection's documents, with the counts for all of them."""

from collections import Counter
from dataclasses import dataclass

from rag.library import Library, public_status
from rag.retrieval.filters import narrowed
from rag.types import Document, DocumentStatus, Filters, User

LONGEST_ENDING = 8


@dataclass(frozen=True)
class Row:
    document: Document
    folder: str  # less the name of the archive or mail that it stands under
    file: str
    is_member: bool
    members: int


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    left: int  # matches after the last row
    states: Counter[DocumentStatus]
    file_types: list[str]
    usable: set[str]  # ids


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
        matches = [record for record in matches if search in record.name.casefold()]
    members = Counter(record.parent_id for record in records if record.parent_id)
    parents = {record.id: record.name for record in matches if record.id in members}
    if parents:
        matches.sort(key=lambda record: (parents.get(record.parent_id or "", record.name), record.name))
    rows = []
    for record in matches[:limit]:
        parent = parents.get(record.parent_id or "")
        folder, _, file = record.name.removeprefix(f"{parent}/" if parent else "").rpartition("/")
        rows.append(Row(library.describe(record), folder, file, bool(parent), members[record.id]))
    endings = {record.name.rpartition(".")[2].lower() for record in records if "." in record.name}
    return Listing(
        rows,
        left=len(matches) - len(rows),
        states=states,
        file_types=sorted(ending for ending in endings if ending.isalnum() and len(ending) <= LONGEST_ENDING),
        usable={record.id for record in records if record.status != "failed"},
    )
