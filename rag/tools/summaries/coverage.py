"""Says how much a summary rests on, and what it does not."""

from collections.abc import Sequence

from rag.library.documents import public_status
from rag.reading.pdf.usable import name_pages
from rag.text.wording import count
from rag.tools.summaries.parts import pages_of
from rag.tools.summaries.subjects import Portion
from rag.types import Passage
from storage.documents import DocumentRecord

MOST_NAMED = 5

Read = tuple[Portion, Sequence[Passage]]


def coverage(read: Sequence[Read], asked: int) -> str:
    """`asked` is the number of documents that were asked about."""
    if asked == 1:
        return _of_one(*read[0])
    documents = f"all {asked:,}" if len(read) == asked else f"{len(read):,} of {asked:,}"
    is_whole = all(portion.span is None and portion.pages is None for portion, _ in read)
    said = (
        f"Read {documents} documents." if is_whole else f"Read that part of {count(len(read), 'document')}."
    )
    gaps = [f"{name_pages(lost)} of {each[0].record.name}" for each in read if (lost := _textless(*each))]
    return f"{said} No text was read on {_some(gaps)}." if gaps else said


def why_unread(portions: Sequence[Portion]) -> str:
    return _some([f"{portion.record.name} {_reason(portion)}" for portion in portions]) + "."


def without_archives(portions: Sequence[Portion], scope: Sequence[DocumentRecord]) -> list[Portion]:
    """An archive has no text beside that of its files, which are documents themselves."""
    parents = {record.parent_id for record in scope}
    files = [each for each in portions if each.record.passages or each.record.id not in parents]
    return files or list(portions)


def _of_one(portion: Portion, passages: Sequence[Passage]) -> str:
    record, lost = portion.record, _textless(portion, passages)
    pages = sorted({page for passage in passages for page in passage.pages})
    if portion.span:
        place = ", ".join(filter(None, [record.name, pages_of(passages)]))
        said = f"Read {'' if lost else 'all of '}“{portion.title}” ({place})."
    elif portion.pages is not None:
        said = f"Read {name_pages(pages)} of {record.name}, which has {count(record.pages, 'page')}."
    elif lost:
        said = f"Read {len(pages):,} of {count(record.pages, 'page')}."
    else:
        said = f"Read all {record.pages:,} pages." if record.pages > 1 else f"Read all of {record.name}."
    return f"{said} No text was read on {name_pages(lost)}." if lost else said


def _textless(portion: Portion, passages: Sequence[Passage]) -> list[int]:
    held = {page for passage in passages for page in passage.pages}
    pages = range(min(held), max(held)) if portion.span and held else range(1, portion.record.pages + 1)
    return [page for page in pages if page not in held and (portion.pages is None or page in portion.pages)]


def _reason(portion: Portion) -> str:
    record = portion.record
    if not record.passages:
        reasons = {"failed": "could not be read", "ready": "has no text"}
        return reasons.get(public_status(record), "is still being read")
    if not record.pages:
        return "has no pages"
    if portion.pages and min(portion.pages) > record.pages:
        return f"has only {count(record.pages, 'page')}"
    return "has no text there"


def _some(phrases: Sequence[str]) -> str:
    more = len(phrases) - MOST_NAMED
    return "; ".join(phrases[:MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")
