"""Turns a page's characters into lines of clean text."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterator
from itertools import accumulate, compress, count, groupby, pairwise
from operator import add, ne, sub

from rag.reading.parts import raised
from rag.reading.pdf.glyphs import LINE_STEP, Glyphs
from rag.reading.pdf.lines import RIGHT_TO_LEFT, UNSPACED, Line

_WIDE_GAP = 0.62  # of the font's height; a wider gap may part columns or cells
_LEVEL = 0.03  # of that height; another font moves a letter by less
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
_STRUCK = "\ufdd0"  # no character; holds the place of a struck letter until the lines are made
_STRUCK_RUN = re.compile(f" ?{_STRUCK}[{_STRUCK} ]*")
_LAST_DIGIT_INSIDE = re.compile(r"\d(?=[^\s\d.,]|[.,](?!\d))")
_SIGNED_DIGITS = re.compile(r"[-+−]?\d+")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Words:
    """Each list has one entry for each word, in the order of drawing. Here y grows upwards."""

    def __init__(self, text: str, breaks: list[int], glyphs: Glyphs) -> None:
        self._text, self._glyphs = text, glyphs
        self._stepped: list[int] = []  # words that go on with their line at another height
        lengths = list(map(len, text.replace("\r", " ").replace("\n", " ").split(" ")))
        ends = list(compress(map(add, accumulate(lengths), count()), lengths))
        self.starts = list(map(sub, ends, filter(None, lengths)))
        self.stops = [end - 1 for end in ends]
        if breaks:
            self._split_at(breaks)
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
        words = [
            word
            for word in range(0, len(self.starts), len(self.starts) // 20 + 1)
            if self._text[self.starts[word]] < "\u0590" and self._text[self.starts[word]].isalpha()
        ]
        pitches = sorted(
            (self.rights[word] - self.lefts[word]) / (self.stops[word] - self.starts[word] + 1)
            for word in words
        )
        if not _are_alike(pitches):
            return 0.0
        # A few words may be equally wide by chance, but not their letters.
        lefts, _, rights, _ = self._glyphs.edges(
            [*(self.starts[word] for word in words), *(self.stops[word] for word in words)]
        )
        if not _are_alike(sorted(map(sub, rights, lefts))):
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
            self._stepped += before, word
            return False  # raised, lowered or in another font
        # Sideways text, as on a chart's axis, runs on.
        if self.starts[word] - self.stops[before] == 2 and abs(self.lefts[word] - self.lefts[before]) < 2:
            return self._glyphs.turns_at(self.starts[word]) == self._glyphs.turns
        return True

    def mark_raised_digits(self) -> None:
        """Or 140² would read 1402. After `cuts`. Only words whose ends are not level are looked into."""
        text = self._text
        steps = zip(count(), self.bottoms, self._last_bottoms, self.heights)
        uneven = {word for word, first, last, height in steps if abs(first - last) > _LEVEL * height}
        uneven.update(self._stepped)
        inner = [match.start() for match in _LAST_DIGIT_INSIDE.finditer(text)]
        for index, bottom in zip(inner, self._glyphs.rights_and_bottoms(inner)[1], strict=True):
            if bottom != self.bottoms[word := bisect_right(self.starts, index) - 1]:
                uneven.add(word)
        marked = [
            change
            for word in sorted(uneven)
            if _SIGNED_DIGITS.search(text, self.starts[word], self.stops[word] + 1)
            for change in self._off_the_baseline(word)
        ]
        if marked:
            letters = list(text)
            for start, run in marked:
                letters[start : start + len(run)] = run
            self._text = "".join(letters)

    def _off_the_baseline(self, word: int) -> Iterator[tuple[int, str]]:
        text, glyphs = self._text, self._glyphs
        own = range(self.starts[word], self.stops[word] + 1)
        follows = word > 0 and self._are_neighbours(word - 1)
        leads = word + 1 < len(self.starts) and self._are_neighbours(word)
        around = [*self.starts[word - follows : word], *own, *self.starts[word + 1 : word + 1 + leads]]
        _, tops, _, bottoms = glyphs.edges(around)
        heights = list(map(sub, tops, bottoms))
        if glyphs.turns_at(own[0]) != glyphs.turns:
            return
        full = [at for at, height in enumerate(heights) if height >= 0.88 * max(heights)]
        touches = follows and self.lefts[word] - self.rights[word - 1] < 0.12 * max(heights)
        # A word that stands apart has its own baseline: the next cell may be set a little higher.
        main = next((at for at in full if around[at] in own and not touches), full[0])
        baseline, height = glyphs.baseline(around[main]), heights[main]

        def side(index: int) -> int:
            rise = (baseline - glyphs.baseline(index)) / height
            return (0.17 < rise < LINE_STEP) - (-LINE_STEP < rise < -0.06)

        for where, indexes in groupby(own, side):
            start, *rest = indexes
            run = text[start : start + len(rest) + 1]
            if where > 0 and run[0] not in "([":  # brackets keep a mark apart already
                yield start, _SIGNED_DIGITS.sub(lambda match: raised(match[0]), run)
            elif where < 0 and text[max(start - 3, 0) : start].rstrip("\r\n")[-1:].isdigit():
                yield start, run.translate(_LOWERED)  # CO2 is found more easily as it is

    def _are_neighbours(self, first: int) -> bool:
        height = max(self.heights[first : first + 2])
        is_level = abs(self.bottoms[first] - self.bottoms[first + 1]) < LINE_STEP * height
        return is_level and -height < self.lefts[first + 1] - self.rights[first] < _WIDE_GAP * height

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
            parts.append("" if touches and not (text[start].isalpha() or text[start].isdecimal()) else " ")
            parts.append(text[start : self.stops[word] + 1])
        return "".join(parts)


def _are_alike(widths: list[float]) -> bool:
    """They are sorted. The widest and the narrowest fifth do not count."""
    return len(widths) > 3 and widths[-1 - len(widths) // 5] <= 1.03 * widths[len(widths) // 5]


def read_lines(glyphs: Glyphs, struck: Collection[int] = (), cell_starts: Collection[int] = ()) -> list[Line]:
    """Without the `struck` characters."""
    text = glyphs.text
    hyphens: list[int] = []
    if "\ufffe" in text:
        text = re.sub("\ufffe", lambda match: _identify(match, glyphs, hyphens), text)
    text = text.replace("\xa0", " ")
    unusual = _UNUSUAL.search(text) is not None or text.count("\r") != text.count("\n")
    if unusual:
        text = _SPACES.sub(" ", _CONTROL_CODE.sub(lambda match: _identify(match, glyphs, hyphens), text))
    is_right_to_left = unusual and RIGHT_TO_LEFT.search(text)
    if struck:
        text = "".join([_STRUCK if at in struck else letter for at, letter in enumerate(text)])
    if is_right_to_left:
        lines = _right_to_left_lines(text, glyphs)
    else:
        lines = _left_to_right_lines(text, hyphens, glyphs, cell_starts)
    if unusual:
        for line in lines:
            line.text = _clean(line.text)
    if struck:
        for line in lines:
            line.text = _STRUCK_RUN.sub(_close_up, line.text).strip()
    return [line for line in lines if line.text]


def _close_up(match: re.Match[str]) -> str:
    is_spaced = match[0][0] == " " or match[0][-1] == " "
    return " " if is_spaced and match.string[match.end() : match.end() + 1] not in ".,;:)" else ""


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


def _left_to_right_lines(
    text: str, hyphens: list[int], glyphs: Glyphs, cell_starts: Collection[int]
) -> list[Line]:
    # No space follows a hyphen at a line's end, nor need one stand between cells.
    breaks = [at + 1 for at in hyphens if text[at + 1 : at + 2] not in " \r\n"]
    words = Words(text, sorted({*breaks, *(at for at in cell_starts if text[at - 1] not in " \r\n")}), glyphs)
    if not words.starts:
        return []
    lines: list[Line] = []
    cuts = words.cuts()
    words.mark_raised_digits()
    if cell_starts:
        cuts = sorted({*cuts, *(word for word, at in enumerate(words.starts) if word and at in cell_starts)})
    for first, end in pairwise([0, *cuts, len(words.starts)]):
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
        span = words.starts[first], words.stops[last]
        box = left, top, max(left, right), bottom
        lines.append(Line(phrase, *box, size, bold, len(lines), aside, span, span[0] in cell_starts))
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
            lines.append(Line(words, *box, size, bold, len(lines), span=(min(run), max(run))))
    return lines
