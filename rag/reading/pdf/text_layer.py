"""Turns a page's characters into lines of clean text."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, compress, count, pairwise
from operator import add, ne, sub

from rag.reading.pdf.glyphs import LINE_STEP, Glyphs
from rag.reading.pdf.lines import RIGHT_TO_LEFT, UNSPACED, Line

_WIDE_GAP = 0.62  # of the font's height; a wider gap may part columns or cells
_TYPED_SPACES = 3.3  # typewritten text is justified, and its sentences are parted, with up to three spaces
_SPLIT_TITLE_WORD = re.compile(r"\b[A-Z][a-z]{3,} [nrsty](?=[.,:;](?!\w)|$)")

_LONGEST_SIDEWAYS_LABEL = 100  # points; shorter ones may head a table's column
_SPACES = re.compile("[\t\x1c-\x1f\x85\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_UNUSUAL = re.compile(
    "[\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u0590-\u200f\u2028-\u202f\u205f\u3000\ud800-\uffff]"
)
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_NAMELESS = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]+")
_OUTSIDE_WORDS = re.compile(r"(?<![^\W\d])\ufffd(?![^\W\d])")
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")
# TeX's fonts often name no letters for their ligatures, but keep them at fixed codes.
_TEX_LIGATURES = dict(zip("\x0b\x0c\x0d\x0e\x0f\x1b\x1c\x1d\x1e\x1f", "ﬀﬁﬂﬃﬄ" * 2, strict=True))
_CONTROL_CODE = re.compile("[\x0b\x0c\x0e\x0f\x1b-\x1f]|\r(?!\n)")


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


def read_lines(glyphs: Glyphs) -> list[Line]:
    text = glyphs.text
    hyphens: list[int] = []
    if "\ufffe" in text:
        text = re.sub("\ufffe", lambda match: _identify(match, glyphs, hyphens), text)
    text = text.replace("\xa0", " ")
    unusual = _UNUSUAL.search(text) is not None or text.count("\r") != text.count("\n")
    if unusual:
        text = _SPACES.sub(" ", _CONTROL_CODE.sub(lambda match: _identify(match, glyphs, hyphens), text))
    if unusual and RIGHT_TO_LEFT.search(text):
        lines = _right_to_left_lines(text, glyphs)
    else:
        lines = _left_to_right_lines(text, hyphens, glyphs)
    if unusual:
        for line in lines:
            line.text = _clean(line.text)
    return [line for line in lines if line.text]


def _identify(match: re.Match[str], glyphs: Glyphs, hyphens: list[int]) -> str:
    """pdfium writes U+FFFE both for a hyphen at a line's end and for a glyph that it cannot name."""
    index, text = match.start(), match.string
    if glyphs.is_hyphen(index):
        hyphens.append(index)
        return "-"
    before, after = text[index - 1 : index], text[index + 1 : index + 2]
    if not (before.isalpha() or after.islower()):
        return "\ufffd"
    (left,), (top,), (right,), (bottom,) = glyphs.edges([index])
    width = (right - left) / glyphs.style(index, top - bottom)[0]
    if 0.45 < width < 1 and (ligature := _TEX_LIGATURES.get(chr(glyphs.code(index)))):
        return ligature
    # Inside a word, the only usual ligature that is three letters wide.
    return "ﬃ" if 0.78 < width < 0.98 and before.isalpha() and after.islower() else "\ufffd"


def _clean(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "\ue000" <= text[0] <= "\uf8ff" and text[1:2] in ("", " "):
        text = "•" + text[1:]  # symbol fonts keep their bullets in the private range
    text = _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    if text.endswith("\xad"):
        text = text[:-1] + "-"
    # Within a word, a glyph without a name stays as U+FFFD, to show that a letter is missing.
    text = _OUTSIDE_WORDS.sub("", _NAMELESS.sub("\ufffd", _INVISIBLE.sub("", text)))
    return " ".join(text.split())


def _left_to_right_lines(text: str, hyphens: list[int], glyphs: Glyphs) -> list[Line]:
    words = Words(text, hyphens, glyphs)
    if not words.starts:
        return []
    lines: list[Line] = []
    for first, end in pairwise([0, *words.cuts(), len(words.starts)]):
        last, middle = end - 1, (first + end) // 2
        size, bold = glyphs.style(words.starts[middle], words.heights[middle])
        if bold and last > first:
            bold = all(glyphs.style(words.starts[at], words.heights[at])[1] for at in (first, last))
        top, bottom = glyphs.top - words.tops[middle], glyphs.top - words.bottoms[middle]
        # Some fonts claim a great height for the sake of a few tall symbols.
        if (excess := (bottom - top - 1.25 * size) / 2) > 0:
            top, bottom = top + excess, bottom - excess
        left, right = words.lefts[first], words.rights[last]
        phrase = words.title(first, end, size) if bold else words.phrase(first, end, size)
        aside = abs(words.bottoms[last] - words.bottoms[first]) > _LONGEST_SIDEWAYS_LABEL
        lines.append(Line(phrase, left, top, max(left, right), bottom, size, bold, len(lines), aside))
    return lines


def _line_spans(text: str, glyphs: Glyphs) -> Iterator[tuple[int, int]]:
    for match in re.finditer("[^\r\n]+", text):
        # Vowel marks stand high above their letters.
        letters = [at for at in range(*match.span()) if unicodedata.category(text[at])[0] not in "MZ"]
        yield from pairwise([match.start(), *glyphs.stacked(letters), match.end()])


def _right_to_left_lines(text: str, glyphs: Glyphs) -> list[Line]:
    """pdfium has put each line in reading order, so neighbours in the text need not be so on the page."""
    lefts, tops, rights, bottoms = glyphs.edges(range(len(text)))

    def unligate(match: re.Match[str]) -> str:
        """pdfium reverses the two letters of a lam-alef glyph along with the rest."""
        at = match.start()
        return match[0][::-1] if (lefts[at], rights[at]) == (lefts[at + 1], rights[at + 1]) else match[0]

    text = re.sub("[اأإآ]ل", unligate, text)
    lines: list[Line] = []
    for start, end in _line_spans(text, glyphs):
        drawn = sorted((at for at in range(start, end) if text[at] != " "), key=lefts.__getitem__)
        runs: list[list[int]] = []
        reach = float("-inf")
        for at in drawn:
            if lefts[at] - reach > tops[at] - bottoms[at]:
                runs.append([])
            runs[-1].append(at)
            reach = max(reach, rights[at])
        for run in sorted(runs, key=min):
            words = "".join([(" " if text[at - 1] == " " else "") + text[at] for at in sorted(run)])
            # It also leaves spaces before vowel marks, and on the wrong side of Latin words.
            words = re.sub(" (?=[\u064b-\u0652])", "", words)
            words = re.sub(f"(?<=[A-Za-z])(?={RIGHT_TO_LEFT.pattern})(?=\\w)", " ", words)
            at = run[len(run) // 2]
            size, bold = glyphs.style(at, tops[at] - bottoms[at])
            box = lefts[run[0]], glyphs.top - tops[at], rights[run[-1]], glyphs.top - bottoms[at]
            lines.append(Line(words, *box, size, bold, len(lines)))
    return lines
