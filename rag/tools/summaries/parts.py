"""Divides a long text into the parts that a summary goes through, and says how much they cover."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rag.library.documents import public_status
from rag.reading.blocks import SECTION_SEPARATOR, name_pages
from rag.text.wording import clock, count, page_word
from rag.tools.summaries.subjects import Portion
from rag.types import Passage
from storage.documents import DocumentRecord

SHORT = 6000  # characters; such a text is one part
STRETCHES = 6  # of a long text that its headings do not divide
MOST_SECTIONS = 16
MISSED_HEADINGS = 0.8  # of the text: a heading above so much does not say what each stretch is about
CRUMB = 0.015  # of the text: a title page, say, which joins the section after it


@dataclass(frozen=True)
class SummaryPart:
    title: str
    passages: Sequence[Passage]

    @property
    def size(self) -> int:
        return size_of(self.passages)


def size_of(passages: Sequence[Passage]) -> int:
    return sum(len(passage.text) for passage in passages)


def pages_of(passages: Sequence[Passage]) -> str:
    """Such as "pages 3–9" or "4:10–9:30"; empty for a format without pages or times."""
    if times := [moment for passage in passages for moment in passage.seconds or ()]:
        return f"{clock(times[0])}–{clock(times[-1])}"
    pages = [page for passage in passages for page in passage.pages]
    if not pages:
        return ""
    word = page_word(passages[0].document)
    return f"{word} {pages[0]}" if pages[0] == pages[-1] else f"{word}s {pages[0]}–{pages[-1]}"


def divide(passages: Sequence[Passage]) -> list[SummaryPart]:
    """By its outermost headings. A section that is much of the text is divided again, in equal stretches."""
    total = size_of(passages)
    if total <= SHORT:
        return [SummaryPart("", passages)]
    usual = max(total / STRETCHES, SHORT / 2)
    parts = []
    for section in _sections(passages, total):
        stretches = _stretches(section.passages, max(1, math.floor(section.size / usual + 0.01)))
        for place, stretch in enumerate(stretches, start=1):
            counted = f"part {place} of {len(stretches)}" if len(stretches) > 1 else ""
            where = pages_of(stretch) or counted
            title = f"{section.title} ({where})" if section.title and where else section.title
            if pages_of(stretch) and section.size > MISSED_HEADINGS * total:
                title = ""
            parts.append(SummaryPart(title or where.capitalize(), stretch))
    return parts


def _sections(passages: Sequence[Passage], total: int) -> list[SummaryPart]:
    for depth in (1, 2, 3):
        sections: list[SummaryPart] = []
        waiting: list[Passage] = []
        for path, run in groupby(passages, key=lambda each: each.section.split(SECTION_SEPARATOR)[:depth]):
            waiting += run
            if size_of(waiting) >= CRUMB * total:
                sections.append(SummaryPart(path[-1], waiting))
                waiting = []
        if len(sections) > MOST_SECTIONS:
            break
        if len(sections) > 1:
            return [*sections[:-1], SummaryPart(sections[-1].title, [*sections[-1].passages, *waiting])]
    return [SummaryPart("", passages)]


def _stretches(passages: Sequence[Passage], count: int) -> list[list[Passage]]:
    """Of about equal length, and ending where pages do."""
    total, before = size_of(passages), 0
    stretches: dict[int, list[Passage]] = {}
    for _, run in groupby(passages, key=lambda each: each.pages or each.start):
        page = list(run)
        stretches.setdefault((2 * before + size_of(page)) * count // (2 * total), []).extend(page)
        before += size_of(page)
    return list(stretches.values())


MOST_NAMED = 5

Read = tuple[Portion, Sequence[Passage]]


def coverage(read: Sequence[Read], asked: int, chosen: int | None = None) -> str:
    """`asked` counts the documents that were asked about, and `chosen` the passages that a model read."""
    total, said = sum(len(passages) for _, passages in read), _whole(read, asked)
    if chosen is None or chosen >= total:
        return said
    return f"The model read {chosen:,} of {total:,} passages, chosen from {said.removeprefix('Read ')}"


def _whole(read: Sequence[Read], asked: int) -> str:
    if asked == 1:
        return _of_one(*read[0])
    documents = f"all {asked:,}" if len(read) == asked else f"{len(read):,} of {asked:,}"
    is_whole = all(portion.span is None and portion.pages is None for portion, _ in read)
    said = (
        f"Read {documents} documents." if is_whole else f"Read that part of {count(len(read), 'document')}."
    )
    gaps = [
        f"{name_pages(lost, page_word(portion.record.name))} of {portion.record.name}"
        for portion, passages in read
        if (lost := _textless(portion, passages))
    ]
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
    word = page_word(record.name)
    pages = sorted({page for passage in passages for page in passage.pages})
    if portion.span:
        place = ", ".join(filter(None, [record.name, "" if record.seconds else pages_of(passages)]))
        said = f"Read {'' if lost else 'all of '}“{portion.title}” ({place})."
    elif portion.pages is not None:
        said = f"Read {name_pages(pages, word)} of {record.name}, which has {count(record.pages, word)}."
    elif record.unheard and record.served_id == record.content_id:
        said = f"Read {pages_of(passages)} of {record.name}. The rest is still being transcribed."
    elif lost:
        said = f"Read {len(pages):,} of {count(record.pages, word)}."
    else:
        said = f"Read all {record.pages:,} {word}s." if record.pages > 1 else f"Read all of {record.name}."
    return f"{said} No text was read on {name_pages(lost, word)}." if lost else said


def _textless(portion: Portion, passages: Sequence[Passage]) -> list[int]:
    held = {page for passage in passages for page in passage.pages}
    pages = range(min(held), max(held)) if portion.span and held else range(1, portion.record.pages + 1)
    return [page for page in pages if page not in held and (portion.pages is None or page in portion.pages)]


def _reason(portion: Portion) -> str:
    record = portion.record
    if not record.passages:
        reasons = {"failed": "could not be read", "ready": "has no text"}
        return reasons.get(public_status(record), "is still being read")
    if record.seconds and portion.span:
        return f"has no speech at {portion.title}, and is {clock(record.seconds)} long"
    if not record.pages:
        return "has no pages"
    if portion.pages and min(portion.pages) > record.pages:
        return f"has only {count(record.pages, page_word(record.name))}"
    return "has no text there"


def _some(phrases: Sequence[str]) -> str:
    more = len(phrases) - MOST_NAMED
    return "; ".join(phrases[:MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")
