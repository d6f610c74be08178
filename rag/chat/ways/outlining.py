"""Answers "What are the chapters?" from the headings that were read, with their pages."""

import asyncio
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import aclosing

from rag.chat.asking import Asking, Steps, say, saying, telling
from rag.library.documents import Library
from rag.text.wording import count
from rag.tools.quotes import Quote
from rag.tools.summaries.coverage import why_unread, without_archives
from rag.tools.summaries.headings import Heading, chapters
from rag.tools.summaries.requests import Request, outline_request
from rag.tools.summaries.subjects import MOST_OPENED, Portion, Subjects, Unclear
from rag.tools.summaries.writing import Citing, Page
from rag.types import Passage, Route, Source

ROOM = 60  # lines; deeper headings are shown as far as they fit, and the chapters always

NOTHING = "There is nothing to outline yet. Add a document, or tick one, and ask again."
WHICH = "Which document do you mean? Name it, or tick it."
NO_HEADINGS = "No headings were found"


class Outlining:
    route: Route = "outline"

    def __init__(self, library: Library) -> None:
        self._library = library

    def take(self, asking: Asking, insist: bool) -> Steps | None:
        request = outline_request(asking.text)
        if request is None and not insist:
            return None
        subject = (request or Request(asking.text)).subject
        # An answer has no chapters, so without a subject the documents are meant.
        subjects = Subjects(self._library, asking.user, asking.scope, asking.history if subject else ())
        try:
            portions = subjects.find(subject)
        except Unclear:
            return saying(asking.draft, WHICH)
        if portions is None and not insist:
            return None
        portions = without_archives(portions or [Portion(each) for each in asking.scope], asking.scope)
        if not portions:
            return saying(asking.draft, NOTHING, "not_found")
        if len(portions) > MOST_OPENED:
            return saying(asking.draft, WHICH)
        return _outline(asking, subjects, portions)


async def _outline(asking: Asking, subjects: Subjects, portions: Sequence[Portion]) -> Steps:
    draft, page = asking.draft, Page()
    citing = Citing(draft.checker, draft.verify)
    listed = total = 0
    for portion in portions:
        name = portion.record.name
        with draft.timed("retrieval"):
            headings = _within(portion, await asyncio.to_thread(subjects.headings, portion.record))
            passages = await asyncio.to_thread(subjects.passages, portion)
        shown = _fitting(headings, ROOM // len(portions)) if passages else []
        listed, total = listed + len(shown), total + len(headings)
        page.heading(name if len(portions) > 1 else "")
        if not shown:
            where = f"“{portion.title}”" if portion.title else name
            page.paragraph(f"{NO_HEADINGS} in {where}." if passages else why_unread([portion]))
        above: list[int] = []
        for heading in shown:
            above = [*(depth for depth in above if depth < heading.depth), heading.depth]
            sentence = citing.quoted(_quote(heading, passages))
            sentence.text = " ".join(heading.title.split())
            page.item(sentence, len(above) - 1, f"(p. {heading.page})" if heading.page else "")
    if not listed:
        yield say(draft, page.grounded.text, "not_found")
        return
    where = portions[0].record.name if len(portions) == 1 else count(len(portions), "document")
    draft.coverage = f"Listed every heading found in {where}."
    if listed < total:
        draft.coverage = f"Listed the {listed:,} outermost of {total:,} headings found in {where}."
    draft.cite_from(citing.sources)
    async with aclosing(telling(draft, page.grounded)) as steps:
        async for event in steps:
            yield event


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
