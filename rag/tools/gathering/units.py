"""Whole units of a document: what a question asks for by name, and the rest of a passage's list or table."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rag.reading.blocks import SECTION_SEPARATOR, name_pages
from rag.reading.tables.rows import has_cells
from rag.retrieval.merging import own_text
from rag.retrieval.moments import TIMES, named_times
from rag.retrieval.naming import named_pages
from rag.retrieval.provisions import Provisions, references_in
from rag.text.words import content_stems, tokens
from rag.tools.summaries.headings import without_number
from storage.passages import PassageRecord

MOST_AROUND = 4  # passages on each side
MOST_MENTIONS = 2  # of a figure, in the running text

CAPTIONED = re.compile(
    r"\b(fig(?:ure|\.)?|table|chart|abbildung|tabelle)s? ?(\d{1,3}(?:[.-]\d{1,2})?)\b", re.I
)
_A_SECTION = re.compile(r"\b(?:section|chapter|part|clause|heading|abschnitt|kapitel)\b", re.IGNORECASE)
_ITEM = re.compile(r"\s*(?:[-•▪◦●·*–]|\(?(?:[a-z]|[ivx]{2,4}|\d{1,2})[.)]|\([A-Z]\))\s")
_GOES_ON = re.compile(r"(?:[:;,：]|\b(?:and|or|as follows\.|below\.))\s*\Z")


class Unit(NamedTuple):
    name: str  # such as "page 4"
    passages: Sequence[PassageRecord]


def names_a_part(question: str) -> bool:
    marks = named_pages(question), references_in(question, is_question=True), TIMES.search(question)
    return any(marks) or bool(CAPTIONED.search(question) or _A_SECTION.search(question))


def asked_for(
    question: str, passages: Sequence[PassageRecord], provisions: Provisions, page_word: str = "page"
) -> Iterator[Unit]:
    """Pages, times, clauses, figures and sections, of one document."""
    for stretch in named_times(question, passages[-1].seconds[1] if passages and passages[-1].seconds else 0):
        if spoken := [each for each in passages if stretch.holds(each.seconds)]:
            yield Unit(f"the part at {stretch.name}", spoken)
    if pages := named_pages(question):
        pages |= set(passages[-1].pages) if passages and -1 in pages else set()
        if on_them := [each for each in passages if pages.intersection(each.pages)]:
            yield Unit(
                name_pages(sorted({page for each in on_them for page in each.pages}), page_word), on_them
            )
    for reference in references_in(question, is_question=True):
        if span := provisions.clause(reference):
            yield Unit(reference.written, [x for x in passages if x.start < span[1] and span[0] < x.end])
    for word, number in CAPTIONED.findall(question):
        if found := _captioned(word, number, passages):
            yield Unit(f"{word} {number}", found)
    if _A_SECTION.search(question) and (unit := _titled(question, passages)):
        yield unit


def with_its_rest(passage: PassageRecord, passages: Sequence[PassageRecord]) -> list[PassageRecord]:
    """In reading order: with the rest of a list, table or sentence that it is a part of."""
    first = last = passage.position
    while last + 1 < min(len(passages), passage.position + 1 + MOST_AROUND) and _runs_on(
        *passages[last : last + 2]
    ):
        last += 1
    while first > max(0, passage.position - MOST_AROUND) and _runs_on(*passages[first - 1 : first + 1]):
        first -= 1
    return list(passages[first : last + 1])


def _runs_on(before: PassageRecord, after: PassageRecord) -> bool:
    end, start = before.text.rpartition("\n")[2], own_text(after).partition("\n")[0]
    if after.text != own_text(after):  # its table's header is repeated
        return True
    if _GOES_ON.search(end[-20:]) or start[:1].islower():
        return True
    return before.section == after.section and bool(_ITEM.match(start))


def caption_pattern(word: str, number: str) -> re.Pattern[str]:
    name = _name(word, number)
    return re.compile(rf"(?i:^{name})(?! [a-z]|[,)])|(?i:{name}):", re.M)


def _name(word: str, number: str) -> str:
    return rf"\b{word[:3]}[a-z.]{{0,6}} ?{re.escape(number)}(?![.-]?\d)"


def _captioned(word: str, number: str, passages: Sequence[PassageRecord]) -> list[PassageRecord]:
    """Its caption, the tables beside that, and the first passages that speak of it."""
    caption, mention = caption_pattern(word, number), re.compile(_name(word, number), re.I)
    found = []
    for at, passage in enumerate(passages):
        if caption.search(passage.text):
            beside = passages[max(at - 1, 0) : at + 2]
            tables = [
                x for x in beside if x.pages == passage.pages and any(map(has_cells, x.text.split("\n")))
            ]
            found += [piece for each in (passage, *tables) for piece in with_its_rest(each, passages)]
    mentions = [each for each in passages if each not in found and mention.search(each.text)]
    return list({each.id: each for each in [*found, *mentions[:MOST_MENTIONS]]}.values())


def _titled(question: str, passages: Sequence[PassageRecord]) -> Unit | None:
    """The section whose whole title the question has: of several, the one with the longest title."""
    asked = set(content_stems(tokens(_A_SECTION.sub(" ", question))))
    titles = {
        title for section in {each.section for each in passages} for title in section.split(SECTION_SEPARATOR)
    }
    words = {title: set(content_stems(tokens(without_number(title)))) for title in sorted(titles)}
    under = {
        title: [each for each in passages if title in each.section.split(SECTION_SEPARATOR)]
        for title in words
        if words[title] and words[title] <= asked
    }
    sections = [title for title in under if len(under[title]) < len(passages)]
    best = max(sections, key=lambda title: (len(words[title]), len(under[title])), default=None)
    return None if best is None else Unit(f"“{best}”", under[best])
