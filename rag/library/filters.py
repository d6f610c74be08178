"""Narrows a search by file type and by the day of upload."""

from collections.abc import Sequence
from datetime import UTC, date

from rag.errors import InvalidInput
from rag.types import Filters
from storage.documents import DocumentRecord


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
