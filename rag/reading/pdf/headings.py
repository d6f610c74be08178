"""Decides which paragraphs are headings, and keeps the path of headings above the text."""

import re
from collections import defaultdict
from dataclasses import dataclass

from rag.reading.pdf.lines import Bookmark
from rag.reading.pdf.paragraphs import BULLETS, Paragraph

_LARGER = 1.14  # times the body's type size
_LONGEST = 160
_MOST_STACKED = 3
_KEYWORD = re.compile(
    r"(part|chapter|appendix|annex|exhibit|schedule|article|item|section|note) "
    r"(?:\d+[A-Z]?(?:\.\d+)*|(?-i:[IVXL]+|[A-Z]))(?![\w(,])[.:]?",
    re.I,
)
_KEYWORD_TIERS = {"article": 1, "item": 1, "section": 2, "note": 2}  # the others are 0
_NUMBER = re.compile(r"(\d{1,2}(?:\.\d{1,2})*|[IVX]{1,5}(?=\.)|[A-Z](?:\.\d{1,2})+)\.? (?=[^\W\d])")
_RUN_IN = re.compile(
    r"((?:(?:Section|SECTION|Article|ARTICLE) )?\d{1,2}(?:\.0)?\.? [A-Z][\w ,;&/'’-]{2,70}?[.:]) (?=[A-Z(\"“\d])"
)
_NOT_A_HEADING = re.compile(
    rf"[{BULLETS}(\[$*]|(?:figure|fig\.|table|abbildung|source:|by:|name:|title:|date:|/s/) ?\S|.*(?:[,;=]|\bcontinued\)?)$"
    r"|.*(?:[=@≤≥∈]|://|_{3})",
    re.I,
)
_NOT_LETTERS = re.compile(r"[\W_]+")


@dataclass(frozen=True, slots=True)
class _Heading:
    text: str
    rank: tuple[float, ...]  # the lower, the further out
    series: str  # "item", "note", "1", "1.1": headings of one series are siblings, whatever their type
    page: int


class Sections:
    """Is shown a document's paragraphs in reading order."""

    def __init__(self, bookmarks: list[Bookmark], body_size: float, body_bold: bool, pages: int) -> None:
        self.path: tuple[str, ...] = ()
        self._body_size, self._body_bold = body_size, body_bold
        self._has_cover = pages > 8
        self._open: list[_Heading] = []
        self._stacked = 0  # headings since the last text
        self._bookmarks: dict[int, dict[str, int]] = defaultdict(dict)
        for bookmark in bookmarks:
            self._bookmarks[bookmark.page][_letters(bookmark.title)] = bookmark.depth

    def note_text(self) -> None:
        self._stacked = 0

    def take_heading(self, paragraph: Paragraph, text: str, page: int, page_size: float) -> str:
        """The heading that the paragraph is or begins with, now part of `path`; empty if there is none."""
        if len(text) <= _LONGEST and len(paragraph.lines) <= 3:
            depth = self._outline_depth(text, page)
            if depth is not None or self._looks_like_heading(paragraph, text, page_size):
                self._enter(self._describe(paragraph, text, page, depth))
                return text
        # Contracts run a clause's title into its first sentence.
        if (match := _RUN_IN.match(text)) and _is_title(match[1]):
            self._enter(self._describe(paragraph, match[1], page, None))
            return match[1]
        return ""

    def _outline_depth(self, text: str, page: int) -> int | None:
        titles = self._bookmarks.get(page)
        if not titles or not (letters := _letters(text)):
            return None
        number = _NUMBER.match(text) or _KEYWORD.match(text)
        return titles.pop(
            _letters(text[number.end() :]) if number and letters not in titles else letters, None
        )

    def _looks_like_heading(self, paragraph: Paragraph, text: str, page_size: float) -> bool:
        letters = sum(map(str.isalpha, text))
        if letters < (3 if text.isascii() else 2) or letters < 0.4 * len(text) or text[0].islower():
            return False
        if _NOT_A_HEADING.match(text):
            return False
        words = text.count(" ") + 1
        numbered = _NUMBER.match(text) or _KEYWORD.match(text)
        sentence = text.endswith((".", "。")) and not (numbered and (words < 6 or _is_title(text)))
        if paragraph.lines[0].size >= _LARGER * max(self._body_size, page_size):
            return not sentence or words < 5
        if sentence or paragraph.lines[0].size < 0.85 * min(self._body_size, page_size):
            return False
        if not self._body_bold and all(line.bold for line in paragraph.lines):
            return bool(numbered) or words <= 16
        if numbered:
            return words <= 14 and _is_title(text) and not text[-1].isdigit() or numbered.end() == len(text)
        return text.isupper() and len(paragraph.lines) == 1 and paragraph.centred and words <= 10

    def _describe(self, paragraph: Paragraph, text: str, page: int, depth: int | None) -> _Heading:
        line = paragraph.lines[0]
        size = round(line.size) if line.size >= _LARGER * self._body_size else 0
        series, tier = "", 3 if text.isupper() and paragraph.centred else 9
        if keyword := _KEYWORD.match(text):
            series = keyword[1].lower()
            tier = _KEYWORD_TIERS.get(series, 0)
        elif number := _NUMBER.match(text):
            series = (
                re.sub(r"\w+", "1", number[1].removesuffix(".0"))
                if text[0].isdigit()
                else "I" + "." * number[1].count(".")
            )
            tier = 3 + series.count(".")
        rank = (-size, tier, not line.bold, not text.isupper(), not paragraph.centred)
        return _Heading(text, (*rank, -1 if depth is None else depth), series, page)

    def _enter(self, heading: _Heading) -> None:
        if self._has_cover and heading.page > 1:  # a cover's large type would stand over everything
            self._open = [
                other for other in self._open if other.page > 1 or other.series or other.rank[-1] >= 0
            ]
        # A title printed as several lines, such as a firm's name over a statement's, stays together.
        together = 0 < self._stacked < _MOST_STACKED and not heading.series and heading.rank[-1] < 0
        if not (
            together
            and self._open
            and self._open[-1].page == heading.page
            and heading.rank[0] >= self._open[-1].rank[0]
        ):
            self._stacked = 0
            closed = next(
                (at for at, other in enumerate(self._open) if _closes(heading, other)), len(self._open)
            )
            del self._open[closed:]
        self._open.append(heading)
        self._stacked += 1
        self.path = tuple(other.text for other in self._open)


def _closes(new: _Heading, old: _Heading) -> bool:
    new_depth, old_depth = new.rank[-1], old.rank[-1]
    if new_depth >= 0:
        return old_depth < 0 or new_depth <= old_depth
    if old_depth >= 0:
        return new.rank[0] < old.rank[0] or (bool(new.series) and new.series == old.series)
    return (bool(new.series) and new.series == old.series) or new.rank <= old.rank


def _is_title(text: str) -> bool:
    """In capitals, or with capital initials."""
    words = [word for word in text.split() if len(word) > 3 and word[0].isalpha()]
    return bool(words) and sum(word[0].isupper() for word in words) >= 0.8 * len(words)


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()
