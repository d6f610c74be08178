"""The contents that some documents hold, as a search needs them."""

from collections.abc import Mapping
from dataclasses import dataclass

from rag.library.ingestion.languages import LARGEST
from rag.retrieval.naming import NO_NAMES
from storage.documents import DocumentRecord
from storage.records import Scope, looked_up, once


@dataclass(frozen=True)
class Holdings:
    holders: Mapping[int, DocumentRecord]  # of bytes that several documents share, the first
    doc_ids: list[str]  # for the index
    sizes: Mapping[int, int]  # in passages, of those that may have second vectors
    key: int


@once
def _names(scope: Scope) -> Mapping[int, str]:
    return {record.served_id: record.name for record in reversed(scope) if record.passages}


@once
def holdings_of(scope: Scope) -> Holdings:
    holders = {record.served_id: record for record in reversed(scope) if record.passages}
    sizes = {
        content: record.passages
        for content, record in holders.items()
        if record.passages <= LARGEST and (record.status == "ready" or content != record.content_id)
    }
    names = _names(scope)
    return Holdings(holders, list(map(str, holders)), sizes, hash((*names, *names.values())))


content_names = looked_up(_names, NO_NAMES)
