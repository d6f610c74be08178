"""Finds where a page's lines and cells end, by looking at the two ends of each word."""

import re
from itertools import accumulate, compress, count
from operator import add, ne, sub

from rag.reading.pdf.glyphs import LINE_STEP, Glyphs
from rag.reading.pdf.scripts import UNSPACED

_WIDE_GAP = 0.62  # of the font's height; a wider gap may part columns or cells
_TYPED_SPACES = 3.3  # typewritten text is justified, and its sentences are parted, with up to three spaces
_SPLIT_TITLE_WORD = re.compile(r"\b[A-Z][a-z]{3,} [nrsty](?=[.,:;](?!\w)|$)")


class Words:
    """Each list has one entry for each word, in the order of drawing. Here y grows upwards."""

    def __init__(self, text: str, hyphens: list[int], glyphs: Glyphs) -> None:
        self._text, self._glyphs = text, glyphs
        lengths = list(map(len, text.replace("\r", " ").replace("\n", " ").split(" ")))
        ends = list(compress(map(add, accumulate(lengths), count()), lengths))
        self.starts = list(map(sub, ends, filter(None, lengths)))
        self.stops = [end - 1 for end in ends]
        # No space follows a hyphen at a line's end.
        if inner := [index for index in hyphens if text[index + 1 : index + 2] not in " \r\n"]:
            self._split_at([index + 1 for index in inner])
        self._measure()
        if stacked := self._stacked():
            self._split_at(stacked)
            self._measure()

    def _split_at(self, starts: list[int]) -> None:
        self.starts = sorted(self.starts + starts)
        self.stops = sorted(self.stops + [start - 1 for start in starts])

    def _measure(self) -> None:
        self.lefts, self.tops, _, self.bottoms = self._glyphs.edges(self.starts)
        self.rights, self._last_bottoms = self._glyphs.rights_and_bottoms(self.stops)
        self.heights = list(map(sub, self.tops, self.bottoms))

    def _stacked(self) -> list[int]:
        """Where a word goes on in another line. Chinese and Japanese may really be written downwards."""
        return [
            index
            for word in compress(count(), map(ne, self.bottoms, self._last_bottoms))
            if abs(self.bottoms[word] - self._last_bottoms[word]) > LINE_STEP * self.heights[word]
            and not UNSPACED.search(self._text, self.starts[word], self.stops[word] + 1)
            for index in self._glyphs.stacked(range(self.starts[word], self.stops[word] + 1))
        ]

    def cuts(self) -> list[int]:
        """The words that begin a new line, the first apart."""
        typed = _TYPED_SPACES * self._typewriter_pitch()
        steps = zip(count(1), self.lefts[1:], self.rights, self.bottoms[1:], self.bottoms, self.heights)
        return [
            word
            for word, left, right, y, y_before, height in steps
            if (
                (
                    not -height < left - right < _WIDE_GAP * height
                    and not (0 < left - right < typed and self._is_typed_space(word))
                )
                if y == y_before
                else self._leaves_line(word)
            )
        ]

    def _typewriter_pitch(self) -> float:
        """The width of every character, if that is the same for most of the page; otherwise 0."""
        sample = range(0, len(self.starts), len(self.starts) // 20 + 1)
        pitches = sorted(
            (self.rights[word] - self.lefts[word]) / (self.stops[word] - self.starts[word] + 1)
            for word in sample
            if self._text[self.starts[word]] < "\u0590" and self._text[self.starts[word]].isalpha()
        )
        if len(pitches) < 4 or pitches[-1 - len(pitches) // 5] > 1.03 * pitches[len(pitches) // 5]:
            return 0.0
        return pitches[len(pitches) // 2]

    def _is_typed_space(self, word: int) -> bool:
        return not (self._text[self.starts[word]].isdigit() and self._text[self.stops[word - 1]].isdigit())

    def _leaves_line(self, word: int) -> bool:
        before = word - 1
        height = max(self.heights[before], self.heights[word])
        gap = self.lefts[word] - self.rights[before]
        if (
            -height < gap < _WIDE_GAP * height
            and abs(self.bottoms[word] - self.bottoms[before]) < 0.5 * height
        ):
            return False  # raised, lowered or in another font
        # Sideways text, as on a chart's axis, runs on.
        if self.starts[word] - self.stops[before] == 2 and abs(self.lefts[word] - self.lefts[before]) < 2:
            return self._glyphs.turns_at(self.starts[word]) == self._glyphs.turns
        return True

    def _is_stray_letter(self, word: int, size: float) -> bool:
        """A link target in a title can push its last letter off by less than a space: "Balance Shee t"."""
        after_word = (
            self.stops[word - 1] - self.starts[word - 1] > 2 and self._text[self.stops[word - 1]].islower()
        )
        narrow = self.lefts[word] - self.rights[word - 1] < 0.23 * size
        return after_word and narrow and self._text[self.starts[word]] in "degnrst"

    def title(self, first: int, end: int, size: float) -> str:
        """In a bold title the gap may be as wide as a narrow space, and anywhere: "Director s, Officers"."""
        phrase = self.phrase(first, end, size)
        for match in reversed(list(_SPLIT_TITLE_WORD.finditer(phrase))):
            space = match.end() - 2
            word = first + phrase.count(" ", 0, space + 1)
            if word < end and self.lefts[word] - self.rights[word - 1] < 0.275 * size:
                phrase = phrase[:space] + phrase[space + 1 :]
        return phrase

    def phrase(self, first: int, end: int, size: float) -> str:
        text = self._text
        phrase = text[self.starts[first] : self.stops[end - 1] + 1]
        if phrase[-2:-1] == " " and phrase[-1].islower() and self._is_stray_letter(end - 1, size):
            return " ".join(phrase[:-2].split()) + phrase[-1]
        if "\n" not in phrase:
            return " ".join(phrase.split()) if "  " in phrase else phrase
        # pdfium breaks the line after a raised or lowered character, where there may be no space at all.
        parts = [text[self.starts[first] : self.stops[first] + 1]]
        for word in range(first + 1, end):
            start = self.starts[word]
            touches = text[start - 1] == "\n" and self.lefts[word] - self.rights[word - 1] < 0.12 * size
            parts.append("" if touches and not text[start].isalnum() else " ")
            parts.append(text[start : self.stops[word] + 1])
        return "".join(parts)
