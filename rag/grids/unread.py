"""What keeps a document from having been considered whole."""

from rag.text.wording import clock, count
from storage.documents import DocumentRecord


def unread(record: DocumentRecord) -> str | None:
    """As a cell's coverage, if a part of it has no text yet."""
    if record.scans:
        return f"Read all but {count(record.scans, 'scanned page')}, still to be recognised."
    if record.unheard:
        return f"Read all but the last {clock(record.unheard)}, still to be transcribed."
    return None
