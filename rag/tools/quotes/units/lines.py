"""A document's lines with their places, which unlike its passages never end inside a sentence or a list."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from rag.library.about.dates import MONTH
from rag.reading.blocks import Block, Reading, placed
from rag.retrieval.provisions import Span
from rag.retrieval.search import LARGEST_OUTLINED
from rag.text.sentences import whole_sentence_spans
from rag.text.words import FUNCTION_WORDS
from rag.tools.base import ToolContext
from storage.documents import DocumentRecord

LONGEST_TITLE = 7  # words
NEAR = 8  # lines

ITEM = re.compile(
    r" {0,12}(?:(?P<bullet>[-•▪◦●·*–■□➢✓]) |(?P<number>\d{1,2})(?:[.)] | (?=[A-Z][a-z]))"
    r"|(?=\(?(?:[a-z]|[ivx]{2,4}|\d{1,2})\)|[a-z]\. |\([A-Z]\)|(?!Fig|Tab)[A-Z][a-z]{2,9} \d\d?: ))"
)
_NUMBER = (
    r"(?:(?i:section|article|clause|§) ?)?"
    r"(?:\(?(?:\d{1,3}(?:\.\d{1,3}){0,3}|[a-zA-Z]|[ivxIVX]{2,5})[.)]|\d{1,3}(?:\.\d{1,3}){1,3})"
)
_RUN_IN = re.compile(rf"(?P<number>{_NUMBER} {{0,3}})?(?P<title>[^\W\d_][^.:!?|\d]{{2,70}})(?:\.(?: |$)|$)")
_CLAUSE = re.compile(r"\d{1,3}\.\d")
STOPS = tuple('.!?:;。！？：；؟।"”’)')


class Line(NamedTuple):
    start: int
    block: Block
    is_item: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.block.text)

    @property
    def text(self) -> str:
        return self.block.text


class Title(NamedTuple):
    text: str
    line: int
    end: int  # in the document's text


class Lines:
    def __init__(self, reading: Reading) -> None:
        self.text = reading.text
        marks = [ITEM.match(block.text) if block.kind == "paragraph" else None for block in reading.blocks]
        self.all = [Line(*each, _is_item(marks, place)) for place, each in enumerate(placed(reading.blocks))]
        self._starts = [line.start for line in self.all]

    def at(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset) - 1, 0)

    def within(self, span: Span) -> list[Line]:
        return self.all[self.at(span[0]) : self.at(span[1] - 1) + 1]

    @cached_property
    def titles(self) -> dict[int, Title]:
        """By line: the headings, and the titles that open a paragraph, as "b) Governing Law." does."""
        found = {}
        for place, line in enumerate(self.all):
            if line.block.kind == "heading":
                found[place] = Title(line.text, place, line.end)
            elif line.block.kind == "paragraph" and (run_in := _run_in(line.text)):
                found[place] = Title(run_in["title"], place, line.start + run_in.end())
        return found

    def under(self, title: Title) -> Span:
        """The title, and all up to the next one of its rank."""
        first, last = self.all[title.line], title.line
        is_heading = first.block.kind == "heading"
        for place in range(title.line + 1, len(self.all)):
            line = self.all[place]
            if line.block.kind == "heading":
                if not is_heading or len(line.block.section) <= len(first.block.section):
                    break
            elif not is_heading and _ends(first.text, line.text, place in self.titles):
                break
            last = place
        return first.start, self.all[last].end

    def title_above(self, place: int) -> Title | None:
        """The innermost that holds this line."""
        above = (self.titles[at] for at in range(place, -1, -1) if at in self.titles)
        return next((title for title in above if self.under(title)[1] >= self.all[place].end), None)

    def paragraph(self, place: int) -> Span:
        """With the lines that a page break or a narrow column has parted from it."""
        first = last = place
        while first and self._runs_on(first - 1):
            first -= 1
        while self._runs_on(last):
            last += 1
        return self.all[first].start, self.all[last].end

    def sentences(self, span: Span) -> list[Span]:
        text = self.text[span[0] : span[1]].replace("\n", " ")
        return [(span[0] + start, span[0] + end) for start, end in whole_sentence_spans(text)]

    def paragraphs_after(self, place: int) -> Iterator[Span]:
        while (place := self.at(self.paragraph(place)[1]) + 1) < len(self.all):
            yield self.paragraph(place)

    def list_around(self, place: int) -> Span | None:
        """The whole list that has this line as an item."""
        first = last = self.at(self.paragraph(place)[0])
        if not self._is_listed(first):
            return None
        while first and self._is_listed(before := self.at(self.paragraph(first - 1)[0])):
            first = before
        for start, _ in self.paragraphs_after(last):
            if not self._is_listed(self.at(start)):
                break
            last = self.at(start)
        return self.all[first].start, self.paragraph(last)[1]

    def _is_listed(self, place: int) -> bool:
        """A clause with a title of its own is no item, however it is numbered."""
        title, line = self.titles.get(place), self.all[place]
        return line.is_item and not (title and title.end < line.end)

    def _runs_on(self, place: int) -> bool:
        if place + 1 >= len(self.all):
            return False
        line, following = self.all[place : place + 2]
        if {line.block.kind, following.block.kind} != {"paragraph"} or following.is_item:
            return False
        is_open = len(line.text) > 40 and not line.text.endswith(STOPS)
        last_word = line.text.rpartition(" ")[2]
        return is_open and (
            following.text[:1].islower() or last_word in FUNCTION_WORDS or last_word[-1] == ","
        )


def lines_of(context: ToolContext, record: DocumentRecord) -> Lines:
    """Empty for a huge sheet of data."""
    if record.passages > LARGEST_OUTLINED:
        return Lines(Reading([]))
    kit = context.kit
    return kit.search.of_text(
        "lines", record.served_id, lambda: Lines(kit.library.reading(context.user, record.id))
    )


def _is_item(marks: Sequence[re.Match[str] | None], place: int) -> bool:
    """ "8 April" opens as a step does, but has no step 7 or 9 near it."""
    mark = marks[place]
    if not (mark and mark["number"] and mark[0].strip().isdigit()):
        return bool(mark)
    near = (other["number"] for other in marks[max(place - NEAR, 0) : place + NEAR] if other)
    is_counted = any(number and abs(int(number) - int(mark["number"])) == 1 for number in near)
    return is_counted and not re.match(MONTH, mark.string[mark.end() :], re.IGNORECASE)


def _run_in(text: str) -> re.Match[str] | None:
    found = _RUN_IN.match(text)
    if not found or len(words := found["title"].split()) > LONGEST_TITLE or not words[0][0].isupper():
        return None
    has_body = found.end() < len(text)
    is_capitalised = all(word[0].isupper() or word in FUNCTION_WORDS or word == "&" for word in words)
    if found["number"]:
        # "2. Eggs" is an item, and "4.1 Late payment. Interest is…" a title.
        is_brief = has_body and len(words) <= 2
        is_alone = text.endswith(".") or text.isupper() or bool(_CLAUSE.match(text))
        return found if is_brief or (is_capitalised and (has_body or is_alone)) else None
    is_sentence = len(whole_sentence_spans(text[: found.end() + 20])) > 1  # "Dr." and "Acme Inc." are not
    return found if has_body and is_capitalised and is_sentence and len(text) > 60 else None


def _ends(first: str, later: str, is_titled: bool) -> bool:
    """Whether a later paragraph is beyond the one that a title opens. Its own items and parts are not."""
    own, other = (re.match(rf"(?:{_NUMBER})?", text) for text in (first, later))
    label, later_label = (found[0].strip("(.)") if found else "" for found in (own, other))
    if not (label and later_label):
        return is_titled
    if label[-1].isdigit():
        is_inner = later_label.startswith(f"{label}.") or not later_label[-1].isdigit()
        return not is_inner
    return is_titled or later_label[0].isdigit() or later_label == chr(ord(label[0]) + 1)
