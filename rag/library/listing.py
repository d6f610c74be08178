"""A collection's documents, narrowed by filters, and one page of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from rag.errors import InvalidInput
from rag.library.documents import Library
from rag.library.overview import Overview
from rag.types import Document, Filters
from storage.documents import DocumentRecord

# No file was added outside them, and Windows cannot tell the time zone there.
FIRST_DAY, LAST_DAY = date(1971, 1, 1), date(3000, 1, 1)


@dataclass(frozen=True)
class Row:
    document: Document
    folder: str  # less the name of the archive or mail that it stands under
    file: str
    is_member: bool
    members: int
    holders: Sequence[str]  # ids


def matching(overview: Overview, search: str, only_failed: bool, filters: Filters) -> list[DocumentRecord]:
    """`only_failed` counts only while something has failed."""
    matches, search, known_as = narrowed(overview.records, filters), search.casefold(), overview.known_as
    if only_failed and overview.states["failed"]:
        matches = [record for record in matches if record.status == "failed"]
    return [record for record in matches if search in known_as[record.id]] if search else matches


def rows_of(
    library: Library, overview: Overview, matches: Sequence[DocumentRecord], start: int, end: int
) -> list[Row]:
    """Members follow their archive or mail."""
    inside = overview.inside
    parents = {x.id: x.name for x in matches if x.id in inside and not x.parent_id} if inside else {}
    if parents:  # a stable sort of what is in order of name
        matches = sorted(matches, key=lambda record: parents.get(record.parent_id or "", record.name))
    rows = []
    for record in matches[start:end]:
        parent = parents.get(record.parent_id or "")
        folder, _, file = record.name.removeprefix(f"{parent}/" if parent else "").rpartition("/")
        members = 0 if record.parent_id else len(inside.get(record.id, ()))
        within = overview.holders.get(record.id, ())
        rows.append(Row(library.describe(record), folder, file, bool(parent), members, within))
    return rows


def narrowed(scope: Sequence[DocumentRecord], filters: Filters) -> list[DocumentRecord]:
    first, last = filters.added_from or date.min, filters.added_to or date.max
    if first > last:
        raise InvalidInput(f"The first day, {first}, is after the last, {last}.")
    if filters.file_types is not None:
        endings = tuple(f".{kind.strip().lstrip('*.').lower()}" for kind in filters.file_types)
        scope = [record for record in scope if record.name.lower().endswith(endings)]
    if filters.added_from or filters.added_to:
        start = _as_stored(first, time.min.replace(tzinfo=filters.time_zone))
        end = _as_stored(last, time.max.replace(tzinfo=filters.time_zone, fold=1))
        scope = [record for record in scope if start <= record.added_at <= end]
    return list(scope)


def _as_stored(day: date, clock: time) -> datetime:
    local = datetime.combine(min(max(day, FIRST_DAY), LAST_DAY), clock)
    return local.astimezone(UTC).replace(tzinfo=None)
