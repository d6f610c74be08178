"""Turns a page's characters into lines of clean text."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from rag.reading.pdf.glyphs import Glyphs
from rag.reading.pdf.lines import Line
from rag.reading.pdf.scripts import RIGHT_TO_LEFT
from rag.reading.pdf.words import Words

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
