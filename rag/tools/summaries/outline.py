"""Lists the headings that were read, with their pages."""

from bisect import bisect_right
from collections.abc import Sequence

from rag.text.wording import cite_pages, clock, count
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.quotes import Quote
from rag.tools.summaries.extracting import representative
from rag.tools.summaries.headings import Heading, chapters
from rag.tools.summaries.layout import SummaryWriter
from rag.tools.summaries.parts import SummaryPart, why_unread
from rag.tools.summaries.subjects import Portion, Subjects
from rag.types import Passage, Source

ROOM = 60  # lines; deeper headings are shown as far as they fit, and the chapters always
NO_HEADINGS = "No headings were found"
MOMENTS = 15
BY_TIME = "A recording has no headings, so this is a telling sentence from each stretch of it."


def outline(context: ToolContext, portions: Sequence[Portion]) -> ToolResult:
    """The headings of these documents, or of these parts of them."""
    subjects, page = Subjects(context.kit.library, context.user, context.scope), SummaryWriter(context)
    listed = total = recordings = 0
    for portion in portions:
        name = portion.record.name
        with context.progress.timed("retrieval"):
            headings = _within(portion, subjects.headings(portion.record))
            passages = subjects.passages(portion)
        if passages and passages[0].seconds and not headings:
            page.heading(name if len(portions) > 1 else "")
            recordings += _by_time(page, passages, min(MOMENTS, ROOM // len(portions)))
            continue
        shown = _fitting(headings, ROOM // len(portions)) if passages else []
        listed, total = listed + len(shown), total + len(headings)
        page.heading(name if len(portions) > 1 else "")
        if not shown:
            where = f"“{portion.title}”" if portion.title else name
            page.paragraph(f"{NO_HEADINGS} in {where}." if passages else why_unread([portion]))
        above: list[int] = []
        for heading in shown:
            above = [*(depth for depth in above if depth < heading.depth), heading.depth]
            sentence = page.quoted(_quote(heading, passages))
            sentence.text = " ".join(heading.title.split())
            page.item(sentence, len(above) - 1, f"({cite_pages(name, heading.page)})" if heading.page else "")
    if recordings and not listed:
        return ToolResult(list(context.evidence), page.grounded, coverage=BY_TIME)
    if not listed:
        return reply(page.grounded.text, "not_found")
    where = portions[0].record.name if len(portions) == 1 else count(len(portions), "document")
    which = "every heading" if listed == total else f"the {listed:,} outermost of {total:,} headings"
    return ToolResult(list(context.evidence), page.grounded, coverage=f"Listed {which} found in {where}.")


def _by_time(page: SummaryWriter, passages: Sequence[Passage], most: int) -> bool:
    (quotes,) = representative([SummaryPart("", passages)], max(min(most, len(passages)), 1))
    for quote in quotes:
        page.item(
            page.quoted(quote), remark=f"({clock(quote.source.seconds[0])})" if quote.source.seconds else ""
        )
    return bool(quotes)


def _within(portion: Portion, headings: Sequence[Heading]) -> list[Heading]:
    if span := portion.span:
        return [heading for heading in headings if span[0] < heading.start < span[1]]
    return [heading for heading in headings if portion.pages is None or heading.page in portion.pages]


def _fitting(headings: Sequence[Heading], room: int) -> list[Heading]:
    deepest = max((heading.depth for heading in chapters(headings)), default=0)
    for depth in sorted({heading.depth for heading in headings if heading.depth > deepest}):
        if sum(heading.depth <= depth for heading in headings) <= room:
            deepest = depth
    return [heading for heading in headings if heading.depth <= deepest]


def _quote(heading: Heading, passages: Sequence[Passage]) -> Quote:
    passage = passages[max(0, bisect_right(passages, heading.start, key=lambda each: each.start) - 1)]
    start = max(0, len(passage.text) - (passage.end - heading.start))
    return Quote(Source(**dict(passage), n=0), start, min(len(passage.text), start + len(heading.title)))
