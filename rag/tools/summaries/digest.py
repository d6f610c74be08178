"""A summary without a language model: what each document is, and then quotes that suit its kind."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from rag.grounding.citations import Grounded
from rag.library.about.parties import parties_of
from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.markdown import escape
from rag.text.wording import count
from rag.tools.base import ToolContext
from rag.tools.figures import statements_of
from rag.tools.quotes import Quote, quotes_in
from rag.tools.quotes.clauses import is_a_tail
from rag.tools.summaries.extracting import BACK_MATTER, representative, standalone
from rag.tools.summaries.headings import chapters, headings_of
from rag.tools.summaries.layout import SummaryWriter
from rag.tools.summaries.parts import Read, SummaryPart, divide
from rag.tools.summaries.points import points_of
from rag.tools.summaries.rows import with_main_rows
from rag.tools.summaries.sheets import describe
from rag.tools.tables.cache import is_sheet
from rag.tools.tables.query import all_rows
from rag.types import About, Passage, Source
from storage.documents import DocumentRecord

AMONG_SEVERAL = 3  # quotes of each document
MOST_SLIDES, A_SLIDE, A_MAIL = 20, 5, 6  # the last two in lines
A_CONTRACT = 10  # sentences of a short one whose usual points were not found
FROM_ITS_SUMMARY = 4  # sentences, where a document has one
MOST_TABLES, MOST_TOPICS, FEWEST_CHAPTERS = 8, 12, 3
LONGEST_TITLE = 150
# A summary says so if it lacks one of these points, or the document would seem to.
EXPECTED = {"Term", "Payment", "Termination", "Law and disputes", "Key figures", "Method", "Limits"}

Section = tuple[str, list[Quote]]

_OWN_SUMMARY = re.compile(
    r"(?:^|› )(?:(?:executive )?summary|abstract|key findings|zusammenfassung|resumen)(?: ›|$)", re.IGNORECASE
)
_HEADER = re.compile(r"(?:From|To|Cc|Bcc|Date|Sent|Subject|Attachments?): ")


def digest(context: ToolContext, read: Sequence[Read], length: int | None) -> Grounded:
    """`length` is in sentences. The mails of a thread come in the order in which they were sent."""
    page, library = SummaryWriter(context), context.kit.library
    described = [(library.about(each[0].record), each) for each in read]
    is_thread = all(about.kind == "email" for about, _ in described)
    if is_thread:
        described.sort(key=lambda pair: pair[0].date or "")
    if len(read) > 1:
        length = 1 if length else None if is_thread else AMONG_SEVERAL
    for about, (portion, passages) in described:
        record, is_whole = portion.record, portion.span is None and portion.pages is None
        if len(read) > 1:
            page.heading(": ".join(filter(None, [record.name, portion.title])))
        seconds = passages[-1].seconds[1] if passages[-1].seconds and not record.unheard else 0
        if is_whole and (opening := what_it_is(_with_kind(context, record, about), record.pages, seconds)):
            page.paragraph(opening)
            page.paragraph()
        tables = all_rows(context, record) if is_whole and is_sheet(record) else []
        for sheet in tables[:MOST_TABLES]:
            page.heading(sheet.title if len(read) == 1 else "")
            for each in describe(sheet, passages)[: 1 if length else None]:
                page.item(page.quoted(each))
        if tables[MOST_TABLES:]:
            page.paragraph(f"It has {count(len(tables) - MOST_TABLES, 'more table')}.")
        if tables:
            continue
        sections = _sections(context, about if is_whole else About(), (portion, passages), length)
        for title, quotes in sections:
            if quotes and title:
                page.heading(title)
            for quote in quotes:
                remark = _heading(quote) if title == "Results" and about.period else ""
                is_cut = about.kind == "contract" and is_a_tail(quote)
                shown = replace(quote, said=f"… {quote.text}") if is_cut else quote
                page.item(page.quoted(shown), remark=escape(remark))
        lacking = [title.lower() for title, quotes in sections if not quotes and title in EXPECTED]
        if lacking:
            page.paragraph(f"Nothing was picked out for: {', '.join(lacking)}.")
    return page.grounded


def what_it_is(about: About, pages: int, seconds: float = 0) -> str:
    """Such as "“Lease”: a contract between Ash and Oak, dated 3 May 2026 (4 pages)." It may be empty."""
    title = f"“{about.title}”" if about.title and len(about.title) <= LONGEST_TITLE else ""
    if not (title or about.kind):
        return ""
    kind = {"slides": "slide deck", "minutes": "set of minutes"}.get(
        about.kind or "", about.kind or "document"
    )
    said, roles = f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}", about.roles
    if kind in ("contract", "court filing") and (parties := parties_of(about)):
        said += f" {'between' if parties[1:] else 'with'} {_listed(parties)}"
    for role, word in (("Company", "of"), ("Authors", "by"), ("From", "from"), ("To", "to")):
        if role in roles and kind != "contract":
            said += f" {word} {_listed(roles[role].split('; '))}"
    said += f" for {about.period}" if about.period else ""
    if about.date:
        is_end = about.period and kind in ("annual report", "quarterly report")
        said += f", {'which ended on' if is_end else 'dated'} {_in_words(about.date)}"
    said += f" ({pages:,} {'slides' if about.kind == 'slides' else 'pages'})" if pages > 1 else ""
    said += f" (about {count(round(seconds / 60), 'minute')})" if seconds >= 60 else ""
    if said == "a document":
        return f"{title}."
    return f"{title}: {said}." if title else f"{said[0].upper()}{said[1:]}."


def _with_kind(context: ToolContext, record: DocumentRecord, about: About) -> About:
    is_accounts = not about.kind and statements_of(context, record)
    return about.model_copy(update={"kind": "set of accounts"}) if is_accounts else about


def _sections(context: ToolContext, about: About, read: Read, length: int | None) -> list[Section]:
    portion, passages = read
    if points := points_of(context, portion.record, about, passages):
        if not length:
            return [(point.name, quotes) for point, quotes in points]
        # Each point's first, and then each one's second. Sales and income count as one.
        turns = [
            ((max(place - bool(point.lines), 0), point.rank), quote)
            for point, quotes in points
            for place, quote in enumerate(quotes)
        ]
        return [("", [quote for _, quote in sorted(turns, key=lambda pair: pair[0])[:length]])]
    if about.kind == "email" and 0 < len(body := _body(passages, about)) <= (length or A_MAIL):
        return [("", body)]
    if about.kind == "slides" and not length and len(slides := _slides(passages, about)) <= MOST_SLIDES:
        return slides
    if about.kind == "manual" and not length and (contents := _contents(context, portion.record, passages)):
        return contents
    parts = [SummaryPart("", passages)] if length else divide(passages)
    if about.kind == "contract" and not parts[1:]:
        length = length or A_CONTRACT
    own = [each for each in passages if _OWN_SUMMARY.search(each.section)] if parts[1:] else []
    lead = representative([SummaryPart("", own)], FROM_ITS_SUMMARY)[0] if own and portion.span is None else []
    picked = representative(parts, length)
    if not length and (
        portion.span or portion.pages or not parts[1:] or statements_of(context, portion.record)
    ):
        picked = with_main_rows(parts, picked)
    chosen = zip(parts, picked, strict=True)
    return [
        ("Its own summary", lead),
        *(
            (part.title, [x for x in quotes if not (lead and _OWN_SUMMARY.search(x.source.section))])
            for part, quotes in chosen
        ),
    ]


def _heading(quote: Quote) -> str:
    """A report's "Net sales rose" may be those of one segment."""
    heading = quote.source.section.rpartition(SECTION_SEPARATOR)[2].rstrip(":.")
    return f"(under “{heading}”)" if 0 < len(heading) <= LONGEST_TITLE else ""


def _contents(context: ToolContext, record: DocumentRecord, passages: Sequence[Passage]) -> list[Section]:
    """A manual's steps say little apart, so each chapter is told by what it covers."""
    headings = headings_of(context.kit.library.reading(context.user, record.id))
    if not FEWEST_CHAPTERS <= len(outermost := chapters(headings)) <= MOST_SLIDES:
        return []
    sections = []
    for chapter in outermost:
        inner = [each for each in headings if chapter.start < each.start < chapter.end]
        topics = list(
            dict.fromkeys(each.title for each in inner if each.depth == min(x.depth for x in inner))
        )
        own = [each for each in passages if each.start < chapter.end and chapter.start < each.end]
        if BACK_MATTER.search(chapter.title) or not own:
            continue
        if topics[1:]:
            more = f"; and {len(topics) - MOST_TOPICS} more" if topics[MOST_TOPICS:] else ""
            source = Source(**dict(own[0]), n=0)
            said = f"Covers: {'; '.join(topics[:MOST_TOPICS])}{more}."
            sections.append((chapter.title, [Quote(source, 0, len(source.text.partition("\n")[0]), said)]))
        else:
            within = [each for each in standalone(own) if chapter.title in each.source.section]
            sections.append((chapter.title, within[:1]))
    return sections


def _lines(passages: Sequence[Passage]) -> list[Quote]:
    return [quote for each in passages for quote in quotes_in(Source(**dict(each), n=0))]


def _body(passages: Sequence[Passage], about: About) -> list[Quote]:
    """Without its header, greeting and signature."""
    return [
        each
        for each in _lines(passages)
        if each.text != about.title
        and not _HEADER.match(each.text)
        and not each.source.text[: each.end].rpartition("\n")[2].startswith(">")  # an earlier mail's words
        and not (each.text.endswith(",") and len(each.text.split()) <= 4)
        and (
            each.said or each.text[-1] in ".!?。" or len(each.text.split()) > 4 or re.search(r"\d", each.text)
        )
    ]


def _slides(passages: Sequence[Passage], about: About) -> list[Section]:
    slides = []
    for section, run in groupby(passages, key=lambda each: each.section):
        title = section.rpartition(SECTION_SEPARATOR)[2]
        lines = [
            Quote(source, *found.span())
            for source in (Source(**dict(each), n=0) for each in run)
            for found in re.finditer(r"[^\n]+", source.text)
            if found[0] != title and " |" not in found[0]
        ]
        if lines[A_SLIDE:]:
            lines[A_SLIDE - 1] = replace(lines[A_SLIDE - 1], said=f"{lines[A_SLIDE - 1].text} …")
        slides.append(("" if title == about.title else title, lines[:A_SLIDE]))
    return slides


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]


def _in_words(date: str) -> str:
    year, *rest = date.split("-")
    return " ".join(
        [*(day.lstrip("0") for day in rest[1:]), *(calendar.month_name[int(m)] for m in rest[:1]), year]
    )
