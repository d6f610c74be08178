"""Where a document came from, if it was not a file."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from rag.library.about.corrections import is_of_kind
from rag.library.about.saved_answers import SAVED_ANSWER
from rag.library.remembering import until_a_deletion
from storage.documents import DocumentRecord
from storage.records import selection


class Arrival(BaseModel):
    """How one version of a document came. It is a stored format."""

    url: str | None = None
    fetched_at: datetime | None = None
    page: str | None = None  # a web page's hash, without the date that its snapshot has
    has_sign_in: bool = False
    drawn_from: list[str] | None = None  # a saved answer's sources, by id


class Arrivals(BaseModel):
    """By hash: the version that is searched may be the one before, or a file that replaced the link's."""

    versions: dict[str, Arrival] = {}


def arrival_of(record: DocumentRecord) -> Arrival | None:
    return _arrivals(record.origin).versions.get(record.sha256) if record.origin else None


def with_arrival(record: DocumentRecord | None, sha256: str, arrival: Arrival) -> str:
    """What to store, for a new version of the document or for a new document."""
    earlier = {record.sha256: served} if record and (served := arrival_of(record)) else {}
    return Arrivals(versions=earlier | {sha256: arrival}).model_dump_json(exclude_defaults=True)


def provenance(record: DocumentRecord) -> dict[str, Any]:
    """The fields that a Document and each of its passages have."""
    arrival = arrival_of(record)
    at = arrival and arrival.fetched_at
    return {
        "url": arrival.url if arrival else None,
        "fetched": at.astimezone().date().isoformat() if at else None,
        "fetched_at": at.astimezone(UTC).isoformat(timespec="seconds") if at else None,
        "model_written": is_model_written(record),
    }


def is_model_written(record: DocumentRecord) -> bool:
    """The mark is in its text, so it follows every copy. No correction changes what was found."""
    arrival = arrival_of(record)
    is_saved = arrival is not None and arrival.drawn_from is not None
    return is_saved or is_of_kind(record.found_about, None, SAVED_ANSWER)


without_saved_answers = selection(lambda record: not is_model_written(record))


@until_a_deletion
def _arrivals(stored: str) -> Arrivals:
    return Arrivals.model_validate_json(stored)
