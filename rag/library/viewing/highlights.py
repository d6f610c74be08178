"""Where quoted words are on a page: in the boxes that OCR kept, or among the characters that a PDF draws."""

import heapq
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from rag.reading.blocks import Block, placed

Span = tuple[int, int]  # start and end in a text

SLACK = 1.5  # characters added at a cut within a line, whose letters are not equally wide

SURE_RUN = 12  # letters; a shorter run may match by chance
LOCATED_SHARE = 0.7  # of a quote's letters
OFF_LINE_COST = 40  # the far end of a row is nearer than the row below

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_IN_COLUMNS = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s|{_UNSPACED}]+")


class Rect(NamedTuple):
    """y grows downwards. A highlight's edges are fractions of the page as it is displayed."""

    left: float
    top: float
    right: float
    bottom: float

    def joined(self, other: "Rect") -> "Rect":
        return Rect(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def turned(self, quarters: int) -> "Rect":
        """Where it is once its page, a unit square, has been turned clockwise."""
        rect = self
        for _ in range(quarters % 4):
            rect = Rect(1 - rect.bottom, rect.left, 1 - rect.top, rect.right)
        return rect


def within(spans: Iterable[Span], start: int, end: int) -> list[Span]:
    """The parts of `spans` between `start` and `end`, counted from `start`, in order and without overlap."""
    kept: list[Span] = []
    for first, last in sorted(spans):
        first, last = max(first - start, kept[-1][1] if kept else 0), min(last, end) - start
        if first < last:
            kept.append((first, last))
    return kept


def scan_highlights(blocks: Sequence[Block], spans: Sequence[Span]) -> list[Rect]:
    """`blocks` are the page's, and `spans` are in their joined text."""
    turns = _turns([Rect(*box[2:]) for block in blocks for box in block.boxes])
    rects = []
    for offset, block in placed(blocks):
        for start, end, *edges in block.boxes:
            line = block.text[start:end]
            for span in within(spans, offset + start, offset + end):
                rect = Rect(*edges)
                rects.append(rect if turns is None else _part(rect.turned(-turns), line, span).turned(turns))
    return rects


def scan_turns(blocks: Sequence[Block]) -> int:
    """The clockwise quarter turns that set a scanned page upright. Japanese or Chinese may run downwards."""
    turns = _turns([Rect(*box[2:]) for block in blocks for box in block.boxes]) or 0
    text = "".join(block.text for block in blocks)
    return 0 if turns == 1 and len(_IN_COLUMNS.findall(text)) > len(text) / 2 else -turns % 4


def _turns(lines: list[Rect]) -> int | None:
    """How the text lies on the page, from the way its lines follow each other. None if they don't tell."""
    on_its_side = sum(line.bottom - line.top - line.right + line.left for line in lines) > 0
    upright = [line.turned(-on_its_side) for line in lines]
    steps = [b.top - a.top for a, b in pairwise(upright) if abs(b.top - a.top) > (a.bottom - a.top) / 2]
    return on_its_side + (0 if median(steps) > 0 else 2) if steps else None


def _part(rect: Rect, line: str, span: Span) -> Rect:
    start, end = max(span[0] - SLACK, 0) / len(line), min(span[1] + SLACK, len(line)) / len(line)
    if sum(unicodedata.bidirectional(character) in ("R", "AL") for character in line) > len(line) / 2:
        start, end = 1 - end, 1 - start
    width = rect.right - rect.left
    return rect._replace(left=rect.left + start * width, right=rect.left + end * width)


@dataclass
class _Word:
    start: int
    end: int
    letters: str
    line: int
    opens_with_mark: bool  # such as a bracket; otherwise a mark before it is the previous word's
    at: int | None = None  # among the page's letters


def find_spans(text: str, spans: Sequence[Span], drawn: str, boxes: Sequence[Rect]) -> list[Span]:
    """For each word in `spans`, its place in `drawn`. Empty if too little of them is there.

    `boxes` holds an upright box for each character of `drawn`.

    Reading drops hyphens and running headers, opens ligatures, and reorders columns and cells. So only
    letters and digits count, long runs of words are placed first, wherever they are, and a word that is
    left over goes to the free place nearest to its neighbours.
    """
    page = _Page(drawn, boxes)
    words = list(_words(text))
    page.place_runs(words)
    page.place_the_rest(words)
    quoted = [word for word in words if any(start < word.end and word.start < end for start, end in spans)]
    found = sum(len(word.letters) for word in quoted if word.at is not None)
    if found < LOCATED_SHARE * sum(len(word.letters) for word in quoted):
        return []
    return [span for word in quoted if (span := page.span(word))]


@lru_cache(maxsize=8192)
def _letters(character: str) -> str:
    """Decomposed, since a PDF may draw an accent apart from its letter."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", character).casefold()))


def _words(text: str) -> Iterator[_Word]:
    line = seen = 0
    for match in _WORD.finditer(text):
        line, seen = line + text.count("\n", seen, match.start()), match.start()
        if letters := "".join(map(_letters, match[0])):
            yield _Word(*match.span(), letters, line, not _letters(match[0][0]))


class _Page:
    def __init__(self, drawn: str, boxes: Sequence[Rect]) -> None:
        self.drawn = drawn
        self.boxes = boxes
        self.letters = "".join(map(_letters, drawn))
        self.origins = [index for index, character in enumerate(drawn) for _ in _letters(character)]
        self.taken = bytearray(len(self.letters))
        self._places: dict[str, list[int]] = {}

    def span(self, word: _Word) -> Span | None:
        """With the punctuation that touches it."""
        if word.at is None:
            return None
        start, end = self.origins[word.at], self.origins[word.at + len(word.letters) - 1] + 1
        while word.opens_with_mark and start and self._is_punctuation(start - 1):
            start -= 1
        while end < len(self.drawn) and self._is_punctuation(end):
            end += 1
        return start, end

    def place_runs(self, words: list[_Word]) -> None:
        """Longest first, and equal ones in their order, so a repeated phrase goes where its context is."""
        runs = [
            (-length, first, at)
            for first, word in enumerate(words)
            for at in self._occurrences(word.letters)
            if not (first and self.letters.endswith(words[first - 1].letters, 0, at))
            and (length := self._run(words, first, at)[0]) >= SURE_RUN
        ]
        heapq.heapify(runs)
        while runs:
            length, first, at = heapq.heappop(runs)
            end = at - length
            free, last = self._run(words, first, at)
            if at + free >= end:
                for word in words[first:last]:
                    self._take(word, at)
                    at += len(word.letters)
                continue
            while at < end:  # a longer run has taken part of it: its other parts queue again
                free, last = self._run(words, first, at)
                if free >= SURE_RUN:
                    heapq.heappush(runs, (-free, first, at))
                at, first = (at + free, last) if free else (at + len(words[first].letters), first + 1)

    def place_the_rest(self, words: list[_Word]) -> None:
        for word in words:
            if word.at is None and len(places := self._free_places(word)) == 1:
                self._take(word, places[0])
        for index, word in enumerate(words):
            if word.at is None and (places := self._free_places(word)):
                anchor = _anchor(words, index)
                self._take(word, min(places, key=lambda at: self._distance(at, anchor)))

    def _run(self, words: list[_Word], first: int, at: int) -> tuple[int, int]:
        """How many letters match and are free from here on, and the first word that does not."""
        end, last = at, first
        while last < len(words) and words[last].at is None and self._fits(words[last].letters, end):
            end, last = end + len(words[last].letters), last + 1
        return end - at, last

    def _fits(self, letters: str, at: int) -> bool:
        return self.letters.startswith(letters, at) and self.taken.find(1, at, at + len(letters)) < 0

    def _take(self, word: _Word, at: int) -> None:
        word.at = at
        self.taken[at : at + len(word.letters)] = b"\1" * len(word.letters)

    def _occurrences(self, letters: str) -> list[int]:
        if letters not in self._places:
            self._places[letters] = [
                m.start() for m in re.finditer(f"(?={re.escape(letters)})", self.letters)
            ]
        return self._places[letters]

    def _anagrams(self, letters: str) -> list[int]:
        """pdfium may give a right-to-left word backwards, or just the ligatures in it."""
        windows = re.finditer(f"(?=([{re.escape(letters)}]{{{len(letters)}}}))", self.letters)
        return [window.start() for window in windows if sorted(window[1]) == sorted(letters)]

    def _free_places(self, word: _Word) -> list[int]:
        """Whole words, if there are any."""
        letters = word.letters
        is_right_to_left = unicodedata.bidirectional(letters[0]) in ("R", "AL")
        found = self._anagrams(letters) if is_right_to_left else self._occurrences(letters)
        places = [at for at in found if self.taken.find(1, at, at + len(letters)) < 0]
        whole = [at for at in places if self._is_boundary(at) and self._is_boundary(at + len(word.letters))]
        return whole or places

    def _is_boundary(self, at: int) -> bool:
        """pdfium puts no break between single digits that stand below each other."""
        if not 0 < at < len(self.letters) or self.origins[at] - self.origins[at - 1] > 1:
            return True
        before, box = self.boxes[self.origins[at - 1]], self.boxes[self.origins[at]]
        return abs(box.bottom - before.bottom) > (box.bottom - box.top) / 2

    def _is_punctuation(self, index: int) -> bool:
        return unicodedata.category(self.drawn[index])[0] in "PS"

    def _distance(self, at: int, anchor: int | None) -> float:
        if anchor is None:
            return at
        here, there = self.boxes[self.origins[at]], self.boxes[self.origins[anchor]]
        return abs(here.left - there.left) + OFF_LINE_COST * abs(here.bottom - there.bottom)


def _anchor(words: list[_Word], index: int) -> int | None:
    """The place of the nearest word that has one, preferably in the same paragraph or row."""
    line = words[index].line
    near = range(max(index - 30, 0), min(index + 30, len(words)))
    placed = [other for other in near if words[other].at is not None]
    best = min(placed, key=lambda n: (words[n].line != line, n > index, abs(n - index)), default=None)
    return None if best is None else words[best].at
