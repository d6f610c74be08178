"""Where the text is struck through, and where cells stand too close together for their gap to part them."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from rag.reading.pdf.glyphs import Glyphs
from rag.reading.pdf.lines import CURRENCIES, Line, Rule

_STRIKE_HEIGHT = 0.14, 0.52  # above the baseline, in type sizes
_OVERSHOOT = 1.2  # type sizes by which a strike may be longer than its words
_WIDER_THAN_A_SPACE = 0.37  # type sizes
_WORD = re.compile(r"\S+")
_FIGURES_MEET = re.compile(r"\d[%)]? [-−(]?[$€£]?\d")
_FIGURE = re.compile(r"[-−(]?[$€£]?\d(?:[\d.,/:-]*\d)?[%)]?")
_GROUPED = re.compile(r"\d[.,]\d")


class _ByHeight:
    def __init__(self, lines: list[Line]) -> None:
        self._lines = sorted(lines, key=lambda line: line.middle)
        self._middles = [line.middle for line in self._lines]

    def between(self, top: float, bottom: float) -> list[Line]:
        return self._lines[bisect_left(self._middles, top) : bisect_left(self._middles, bottom)]


def struck_characters(glyphs: Glyphs, lines: list[Line], across: list[Rule], marked: list[Rule]) -> set[int]:
    """`marked` are the middles of StrikeOut annotations. A line drawn on past the words is a rule."""
    struck: set[int] = set()
    if not (across or marked):
        return struck
    near, (low, high) = _ByHeight(lines), _STRIKE_HEIGHT
    for rule, is_drawn in [(rule, True) for rule in across] + [(rule, False) for rule in marked]:
        met = [
            line
            for line in near.between(rule.at - 8, rule.at + 8)
            if abs(line.middle - rule.at) < (0.3 if is_drawn else 0.5) * line.size
            and line.left < rule.stop
            and rule.start < line.right
        ]
        if not met:
            continue
        size = met[0].size
        overshoot = max(min(o.left for o in met) - rule.start, rule.stop - max(o.right for o in met))
        if is_drawn and overshoot > _OVERSHOOT * size:
            continue
        indexes = [at for line in met for at in range(line.span[0], line.span[1] + 1)]
        crossed = [
            (at, left, right)
            for at, left, top, right, bottom in zip(indexes, *glyphs.edges(indexes), strict=True)
            if rule.start < (left + right) / 2 < rule.stop
            and not glyphs.text[at].isspace()
            and glyphs.turns_at(at) == glyphs.turns
            and (
                not is_drawn
                or low < (glyphs.baseline(at) - rule.at) / glyphs.style(at, top - bottom)[0] < high
            )
        ]
        # Formulas and diagrams have bars that happen to touch a letter.
        covered = sum(right - left for _, left, right in crossed)
        fits = len(crossed) > 5 or covered > rule.stop - rule.start - 0.65 * size
        if not is_drawn or (fits and any(glyphs.ink_top(at) < rule.at for at, _, _ in crossed)):
            struck.update(at for at, _, _ in crossed)
    return struck


def cell_starts(glyphs: Glyphs, lines: list[Line], down: list[Rule]) -> set[int]:
    """The characters that begin a cell in the middle of a line."""
    phrases = [line for line in lines if " " in line.text]
    tight = [line for line in phrases if len(line.text) < 400 and _FIGURES_MEET.search(line.text)]
    starts = {at for line in lines if _is_spread(line) for at in _after_gaps(glyphs, line)}
    if not (down or tight):
        return starts
    near = _ByHeight(phrases)
    for wall in down:
        met = [o for o in near.between(wall.start, wall.stop) if o.left + 1 < wall.at < o.right - 1]
        parted = [
            after.start()
            for line in met
            for before, after, left, right in _gaps(glyphs, line)
            if left - 0.6 < wall.at < right + 0.6 and before[0] not in CURRENCIES
        ]
        if 2 * len(parted) > len(met):  # otherwise it lies behind the text
            starts.update(parted)
    # Without rules, figures side by side give a table away, and its header stands just above them.
    rows = [(line, found) for line in tight if (found := set(_between_figures(glyphs, line)))]
    if len(rows) > 1:
        for line, found in rows:
            starts |= found
            gaps = [(left, right) for _, _, left, right in _gaps(glyphs, line)]
            for other in near.between(line.top - 3 * line.size, line.bottom + 1.5 * line.size):
                if other.left < line.right and line.left < other.right:
                    wide = [
                        (after.start(), left, right)
                        for _, after, left, right in _gaps(glyphs, other)
                        if right - left > _WIDER_THAN_A_SPACE * other.size
                    ]
                    shared = [at for at, left, right in wide if any(a < right and left < b for a, b in gaps)]
                    if len(shared) > 0.7 * len(wide):
                        starts.update(shared)
    return starts


def _is_spread(line: Line) -> bool:
    """Spreadsheets print neighbouring cells of one digit as one word with its letters far apart."""
    length = len(line.text)
    return length > 1 and line.right - line.left > line.size * (0.7 * length + 1) and line.text.isascii()


def _after_gaps(glyphs: Glyphs, line: Line) -> list[int]:
    indexes = [at for at in range(line.span[0], line.span[1] + 1) if not glyphs.text[at].isspace()]
    lefts, _, rights, _ = glyphs.edges(indexes)
    steps = zip(indexes[1:], lefts[1:], rights, strict=False)
    return [at for at, left, right in steps if left - right > line.size and glyphs.text[at - 1].isdigit()]


def _gaps(glyphs: Glyphs, line: Line) -> Iterator[tuple[re.Match[str], re.Match[str], float, float]]:
    """The words on either side of each, and its edges."""
    words = list(_WORD.finditer(glyphs.text, line.span[0], line.span[1] + 1))
    lefts = glyphs.edges([word.start() for word in words])[0]
    rights = glyphs.edges([word.end() - 1 for word in words])[2]
    for at, (before, after) in enumerate(pairwise(words)):
        yield before, after, rights[at], lefts[at + 1]


def _between_figures(glyphs: Glyphs, line: Line) -> Iterator[int]:
    """Not at a typed space, as in "12 500" or a telephone number."""
    for before, after, left, right in _gaps(glyphs, line):
        if _FIGURE.fullmatch(before[0]) and _FIGURE.fullmatch(after[0]):
            is_wide = right - left > _WIDER_THAN_A_SPACE * line.size and glyphs.is_generated(before.end())
            if is_wide or (_GROUPED.search(before[0]) and _GROUPED.search(after[0])):
                yield after.start()
