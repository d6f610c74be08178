"""Lists the documents, and reads one in order."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from rag.errors import InvalidInput, NotFound, Unavailable
from rag.library.documents import by_id_or_name
from rag.text.wording import count, page_word
from rag.tools.base import ToolContext, ToolResult
from rag.types import Document, Passage
from storage.documents import DocumentRecord
from storage.records import once

PART_CHARACTERS = 10_000


@dataclass(frozen=True, kw_only=True)
class DocumentPart(ToolResult):
    document: Document
    total: int  # passages in the document, or on the pages that were asked for
    next_offset: int | None


def list_documents(
    context: ToolContext, containing: str = "", file_type: str = ""
) -> Sequence[DocumentRecord]:
    """By name: those whose name holds this text and has this ending, in any letter case."""
    if not (containing or file_type):
        return context.scope
    wanted, ending = unicodedata.normalize("NFC", containing).casefold(), file_type and f".{file_type}"
    names = ((record, record.name.casefold()) for record in context.scope)
    return [record for record, name in names if wanted in name and name.endswith(ending.casefold())]


def read(
    context: ToolContext,
    document: str,
    first_page: int | None = None,
    last_page: int | None = None,
    offset: int = 0,
    characters: int = PART_CHARACTERS,
) -> DocumentPart:
    """A document's text in order, by its name or id. A long one comes in parts: go on from `next_offset`."""
    wanted, library = unicodedata.normalize("NFC", document), context.kit.library
    record = by_id_or_name(context.scope).get(wanted)
    if record is None:
        where = f"the collection “{context.collection}”" if context.collection else "the default collection"
        raise NotFound(f"There is no document “{document}” in {where}. The tool `list` gives the names.")
    described, passages = library.describe(record), library.passages(context.user, record.id)
    if not passages:
        is_read = described.status in ("ready", "searchable")
        why = described.error or ("It holds none." if is_read else "It is still being read.")
        raise Unavailable(f"There is no text of “{record.name}”. {why}")
    if first_page or last_page:
        passages = _on_pages(described, passages, first_page or 1, last_page or record.pages)
    if offset and offset >= len(passages):
        raise InvalidInput(f"The offset {offset} is past the end, after {count(len(passages), 'passage')}.")
    part: list[Passage] = []
    for place in range(offset, len(passages)):
        passage = _without_overlap(passages[place], passages[place - 1].end if place else 0)
        characters -= len(passage.text) + len(passage.section)
        if characters < 0 and part:
            break
        part.append(passage)
    end = offset + len(part)
    return DocumentPart(
        [context.evidence.add(passage) for passage in part],
        document=described,
        total=len(passages),
        next_offset=end if end < len(passages) else None,
    )


def _on_pages(document: Document, passages: Sequence[Passage], first: int, last: int) -> list[Passage]:
    if not document.pages:
        raise InvalidInput(f"“{document.name}” has no pages. Leave out `first_page` and `last_page`.")
    if first > document.pages:
        word = page_word(document.name)
        raise InvalidInput(f"“{document.name}” has {count(document.pages, word)}, and no {word} {first}.")
    if first > last:
        raise InvalidInput(f"`first_page` ({first}) is after `last_page` ({last}).")
    return [each for each in passages if any(first <= page <= last for page in each.pages)]


def _without_overlap(passage: Passage, read_to: int) -> Passage:
    if not passage.start < read_to < passage.end:
        return passage
    text = passage.text[read_to - passage.end :].lstrip()
    return passage.model_copy(update={"text": text, "start": passage.end - len(text)})


STILL_BEING_READ = "still being read, so there may be more to find in a moment."


@once
def still_being_read(scope: Sequence[DocumentRecord]) -> str | None:
    stages = ("queued", "reading", "scanning", "transcribing")
    names = [record.name for record in scope if record.status in stages or record.scans or record.unheard]
    if not names:
        return None
    subject = f"{names[0]} is" if len(names) == 1 else f"{len(names):,} documents are"
    return f"{subject} {STILL_BEING_READ}"
