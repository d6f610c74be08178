"""Answers "Which documents do I have?" from the catalog, leaving none out."""

from rag.chat.asking import Asking, Steps, saying
from rag.library.documents import Library, public_status
from rag.text.markdown import escape
from rag.text.wording import count
from rag.tools.summaries.requests import catalog_request
from rag.types import Route
from storage.documents import DocumentRecord


class Listing:
    route: Route = "catalog"

    def __init__(self, library: Library) -> None:
        self._library = library

    def take(self, asking: Asking, insist: bool) -> Steps | None:
        request = catalog_request(asking.text)
        if request is None and not insist:
            return None
        # The scope may be only the ticked ones, but it knows the conversation's collection.
        collection = asking.scope[0].collection if asking.scope else asking.question.collection
        records, noun = self._library.scope(asking.user, collection), "document"
        if request and request.subject:
            records = [each for each in records if each.name.lower().endswith(f".{request.subject}")]
            noun = f"{request.subject.upper()} file"
        place = f"“{self._library.collection_name(collection)}”"
        if not records:
            return saying(asking.draft, escape(f"There are no {noun}s in {place}."))
        searched = {record.id for record in asking.scope}
        lines = [_line(record, record.id in searched) for record in records]
        asking.draft.coverage = f"Listed every {noun} in the collection."
        heading = escape(f"{place} has {count(len(records), noun)}:")
        return saying(asking.draft, "\n".join([heading, "", *lines]))


def _line(record: DocumentRecord, is_searched: bool) -> str:
    remarks = [count(record.pages, "page")] if record.pages else []
    status = public_status(record)
    if status in ("queued", "reading"):
        remarks.append("still being read")
    if not is_searched:
        remarks.append("not ticked")
    if status == "failed":
        kept = " The earlier version is searched." if record.passages else ""
        remarks.append(f"**failed**: {escape(' '.join((record.error or '').split()))}{kept}")
    return f"- {escape(record.name)}" + (f" — {', '.join(remarks)}" if remarks else "")
