"""Decides which paragraphs are headings, and keeps the path of headings above the text."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

from rag.reading.pdf.lines import Bookmark
from rag.reading.pdf.paragraphs import BULLETS, Paragraph

_LARGER = 1.14  # times the body's type size
_LONGEST = 160
_MOST_STACKED = 3
_FRONT_PAGES = 5  # where a page with little text is a title page
_KEYWORD = re.compile(
    r"(part|chapter|appendix|annex|exhibit|schedule|article|item|section|note) "
    r"(?:\d+[A-Z]?(?:\.\d+)*|(?-i:[IVXL]+|[A-Z]))(?![\w(,])[.:]?",
    re.I,
)
_KEYWORD_TIERS = {"article": 1, "item": 1, "section": 2, "note": 2}  # the others are 0
_NUMBER = re.compile(r"(\d{1,2}(?:\.\d{1,2})*|[IVX]{1,5}(?=\.)|[A-Z](?:\.\d{1,2})+)\.? (?=[^\W\d])")
_LABEL = re.compile(r"(?:\d+|[A-Z]|[IVX]+)(?:\.\d+)*\.? (?!\d)")
_ATTACHMENTS = ("appendix", "annex", "exhibit", "schedule")
_OUTER = ("part", "item")
_RUN_IN = re.compile(
    r"((?:(?:Section|SECTION|Article|ARTICLE) )?\d{1,2}(?:\.0)?\.? "
    r"[A-Z][\w ,;\u037e&/'’-]{2,70}?[.:]) (?=[A-Z(\"“\d])"
)
_NOT_A_HEADING = re.compile(
    rf"[{BULLETS}(\[$*]|(?:figure|fig\.|table|abbildung|source:|by:|name:|title:|date:|/s/) ?\S"
    r"|.*(?:[,;=]|\bcontinued\)?)$"
    r"|.*(?:[=@≤≥∈]|://|_{3})",
    re.I,
)
_FOOTNOTE = re.compile(r"\d+ [^a-z\n]*[a-z].*:")
_SMALL_WORDS = {
    "with",
    "from",
    "upon",
    "into",
    "under",
    "over",
    "about",
    "after",
    "between",
    "against",
    "etc.",
}
_DIGITS = re.compile(r"\d{1,4}")
_NOT_LETTERS = re.compile(r"[\W_]+")


@dataclass(frozen=True, slots=True)
class _Heading:
    text: str
    depth: int | None  # in the outline
    size: int  # 0 unless it is larger than the body's
    rank: tuple[int, ...]  # among headings of one size; the lower, the further out
    series: str  # "item", "note", "1", "1.1": headings of one series are siblings, whatever their type
    page: int


class Sections:
    """Is shown a document's paragraphs in reading order."""

    def __init__(self, bookmarks: list[Bookmark], body_size: float, body_bold: bool, pages: int) -> None:
        self.path: tuple[str, ...] = ()
        self._body_size, self._body_bold = body_size, body_bold
        self._has_cover = pages > 8
        self._covers: set[int] = set()
        self._letters_on_page = 0
        self._page, self._page_size, self._at_top = 0, body_size, True
        self._previous = ""  # the last text that was no heading
        self._open: list[_Heading] = []
        self._latest: dict[str, list[_Heading]] = {}  # of each series, with those above it
        self._stacked = 0  # headings since the last text
        self._bookmarks: dict[int, dict[str, int]] = defaultdict(dict)
        for bookmark in bookmarks:
            self._bookmarks[bookmark.page][_letters(bookmark.title)] = bookmark.depth

    def turn_page(self, number: int, usual_size: float) -> None:
        """Some pages are set larger than the rest, and that does not make all their lines headings."""
        if self._has_cover and (
            self._page == 1 or (self._page <= _FRONT_PAGES and self._letters_on_page < 500)
        ):
            self._covers.add(self._page)
        self._page, self._page_size, self._at_top, self._letters_on_page = number, usual_size, True, 0

    def note_text(self, text: str) -> None:
        self._previous = text
        self._letters_on_page += len(text)
        self._at_top = self._at_top and len(text) < 30
        if not (text.startswith("(") and text.endswith(")")):  # "(Unaudited)" does not end a title
            self._stacked = 0

    def take_heading(self, paragraph: Paragraph, text: str, following: str) -> str:
        """The heading that the paragraph is or begins with, now part of `path`; empty if there is none."""
        short = len(text) <= _LONGEST and len(paragraph.lines) <= 3
        depth = self._outline_depth(text) if short else None
        # Contracts run a clause's title into its first sentence.
        run_in = _RUN_IN.match(text)
        is_footnote = run_in and _FOOTNOTE.fullmatch(run_in[1]) and self._is_small(paragraph)
        if depth is None and run_in and _is_title(run_in[1]) and not is_footnote:
            text = run_in[1]
        elif depth is None and not (short and self._looks_like_heading(paragraph, text, following)):
            return ""
        self._enter(self._describe(paragraph, text, depth))
        return text

    def _is_small(self, paragraph: Paragraph) -> bool:
        return paragraph.lines[0].size < 0.85 * min(self._body_size, self._page_size)

    def _outline_depth(self, text: str) -> int | None:
        titles = self._bookmarks.get(self._page)
        if not titles:
            return None
        label = _LABEL.match(text) or _KEYWORD.match(text)  # which outlines often leave out
        forms = [_letters(text), _letters(text[label.end() :]) if label else ""]
        return next((titles.pop(form) for form in forms if form and form in titles), None)

    def _looks_like_heading(self, paragraph: Paragraph, text: str, following: str) -> bool:
        letters = sum(map(str.isalpha, text))
        if letters < (3 if text.isascii() else 2) or letters < 0.4 * len(text) or text[0].islower():
            return False
        if _NOT_A_HEADING.match(text) or _FOOTNOTE.fullmatch(text):
            return False
        words = text.count(" ") + 1
        numbered = _NUMBER.match(text) or _KEYWORD.match(text)
        sentence = text.endswith((".", "。")) and not (numbered and (words < 6 or _is_title(text)))
        if paragraph.lines[0].size >= _LARGER * max(self._body_size, self._page_size):
            return not sentence or words < 5
        if sentence or self._is_small(paragraph):
            return False
        if not self._body_bold and all(line.bold for line in paragraph.lines):
            return words <= (24 if numbered else 16)
        if numbered:
            return _is_plain_numbered_title(text, numbered, (self._previous, following))
        after_bare_number = self._stacked and _KEYWORD.fullmatch(self._open[-1].text)
        return (
            text.isupper()
            and words <= 10
            and bool(after_bare_number or (paragraph.centred and len(paragraph.lines) == 1))
        )

    def _describe(self, paragraph: Paragraph, text: str, depth: int | None) -> _Heading:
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
        rank = (tier, not line.bold, not text.isupper(), not paragraph.centred)
        return _Heading(text, depth, size, rank, series, self._page)

    def _enter(self, heading: _Heading) -> None:
        # A cover's large type would stand over everything.
        self._open = [
            old for old in self._open if old.page not in self._covers or old.series or old.depth is not None
        ]
        if not self._continues_title(heading):
            self._open = self._parents(heading)
            self._stacked = 0
        self._open.append(heading)
        self._latest[heading.series] = self._open.copy()
        self._stacked += 1
        self._previous, self._at_top = "", False
        self.path = tuple(other.text for other in self._open)

    def _parents(self, heading: _Heading) -> list[_Heading]:
        *parents, sibling = self._latest.get(heading.series, [heading])
        is_next = heading.depth is None and _follows(heading, sibling)
        at_top = self._at_top and not (is_next and sibling in self._open)
        kept = list(takewhile(lambda old: not _closes(heading, old, at_top), self._open))
        # Large type in between, such as a chart's title, does not stand over the rest of Part II.
        is_stray = kept and not any(_KEYWORD.match(old.text) or old.depth is not None for old in kept)
        if (
            is_next
            and is_stray
            and heading.series in _OUTER
            and not self._stacked
            and all(old.series for old in parents)
        ):
            return parents
        return kept

    def _continues_title(self, heading: _Heading) -> bool:
        """A title of several lines, such as a firm's name over a statement's, stays together."""
        if (
            not (self._open and 0 < self._stacked < _MOST_STACKED)
            or heading.series
            or heading.depth is not None
        ):
            return False
        above = self._open[-1]
        return above.page == heading.page and (
            heading.size <= above.size or bool(_KEYWORD.fullmatch(above.text))
        )


def _follows(new: _Heading, old: _Heading) -> bool:
    """As Item 9 or 8A follows Item 8, and Part III follows Part II."""
    if not new.series or new is old:
        return False
    numbers = [_DIGITS.search(heading.text[:12]) for heading in (new, old)]
    if numbers[0] and numbers[1]:
        return int(numbers[0][0]) - int(numbers[1][0]) in {0, 1}
    return not any(numbers) and (new.size, new.rank[:2]) == (old.size, old.rank[:2])


def _closes(new: _Heading, old: _Heading, at_top: bool) -> bool:
    if new.depth is not None:
        return old.depth is None or new.depth <= old.depth
    siblings = bool(new.series) and new.series == old.series
    if old.depth is not None:
        if new.size == old.size:
            return siblings or (new.size > 0 and not new.series)
        return new.size > old.size > 0
    if {new.series, old.series} == {"part", "item"}:  # whichever is set larger
        return new.series == "part"
    if at_top and new.series in _ATTACHMENTS:
        return True
    # A wrong heading over a passage does more harm than a missing one, so at a new page weak ones end.
    if at_top and not old.series and (new.size >= old.size or old.text.endswith(":")):
        return True
    return siblings or (-new.size, new.rank) <= (-old.size, old.rank)


def _is_plain_numbered_title(text: str, number: re.Match[str], neighbours: tuple[str, str]) -> bool:
    """For type like the body's, where an address or an item of a list looks much the same."""
    if number.end() == len(text):
        return True
    if (
        text.count(" ") > (23 if number.re is _KEYWORD or text.isupper() else 13)
        or not _is_title(text)
        or text[-1].isdigit()
    ):
        return False
    if number.re is _KEYWORD or text.isupper():
        return True
    others = [match for other in neighbours if len(other) < 100 and (match := _NUMBER.match(other))]
    return "." in number[0] and not any(other[1].count(".") == number[1].count(".") for other in others)


def _is_title(text: str) -> bool:
    """In capitals, or with capital initials."""
    words = [word for word in text.split() if len(word) > 3 and word[0].isalpha()]
    words = [word for word in words if word not in _SMALL_WORDS]
    return bool(words) and sum(word[0].isupper() for word in words) >= 0.8 * len(words)


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()
