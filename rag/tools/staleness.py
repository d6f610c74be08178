"""Tells that an answer may rest on text which its file no longer has."""

from collections.abc import Iterable

from rag.text.wording import count
from rag.tools.base import ToolContext
from rag.types import Source
from storage.documents import DocumentRecord
from storage.records import by_id


def unsynced_notice(context: ToolContext) -> str | None:
    if not context.unsynced:
        return None
    changes = count(context.unsynced, "change")
    return f"Syncing has yet to take in {changes} to your files, so this may be out of date."


def superseded_notice(context: ToolContext, cited: Iterable[Source]) -> str | None:
    known = by_id(context.scope)
    records = [known[key] for key in dict.fromkeys(each.document_id for each in cited) if key in known]
    old = [each for each in records if _has_newer(each) or _is_repacked(known.get(each.parent_id or ""))]
    if not old:
        return None
    if len(old) > 1:
        return f"{len(old)} of the cited documents have newer versions, and this is from the earlier ones."
    why = "could not be read" if old[0].status == "failed" else "is not read yet"
    return f"A newer version of {old[0].name} {why}, so this is from the earlier one."


def _has_newer(record: DocumentRecord) -> bool:
    return record.served_id != record.content_id


def _is_repacked(holder: DocumentRecord | None) -> bool:
    """An archive or a mail keeps its old members until its new version has been read."""
    if holder is None:
        return False
    return _has_newer(holder) or (holder.status in ("queued", "reading") and holder.reader_version is None)
