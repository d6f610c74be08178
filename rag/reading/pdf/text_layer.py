"""Cuts a page's characters into lines, by looking at the two ends of each word."""

import re
import unicodedata
from itertools import accumulate, compress, count
from operator import add, sub

from rag.reading.pdf.glyphs import Glyphs
from rag.reading.pdf.lines import Line
from rag.reading.pdf.scripts import RIGHT_TO_LEFT

_WIDE_GAP = 0.7  # of the font's height; a wider gap may part columns or cells
_SPACES = re.compile("[\t\x1c-\x1f\x85\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_UNUSUAL = re.compile(
    "[\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u0590-\u200f\u2028-\u202f\u205f\u3000\ud800-\uffff]"
)
_NOISE = re.compile("[\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\ue000-\uf8ff\ufeff\ufffd-\uffff]")
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")
# TeX's fonts often name no letters for their ligatures, but keep them at fixed codes.
_TEX_LIGATURES = dict(zip("\x0b\x0c\x0d\x0e\x0f\x1b\x1c\x1d\x1e\x1f", "ﬀﬁﬂﬃﬄ" * 2, strict=True))
_UNMAPPED = re.compile("[\ufffe\x0b\x0c\x0e\x0f\x1b-\x1f]|\r(?!\n)")


def read_lines(glyphs: Glyphs) -> list[Line]:
    text = glyphs.text
    hyphens: list[int] = []
    if "\ufffe" in text or _UNUSUAL.search(text) or text.count("\r") != text.count("\n"):
        text = _SPACES.sub(" ", _UNMAPPED.sub(lambda match: _identify(match, glyphs, hyphens), text))
    unusual = _UNUSUAL.search(text) is not None
    text = text.replace("\xa0", " ")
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
    if text[index - 1 : index].isalpha() or text[index + 1 : index + 2].islower():
        return _TEX_LIGATURES.get(chr(glyphs.code(index)), "\ufffd")
    return "\ufffd"


def _clean(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "\ue000" <= text[0] <= "\uf8ff" and text[1:2] in ("", " "):
        text = "•" + text[1:]  # symbol fonts keep their bullets in the private range
    text = _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    if text.endswith("\xad"):
        text = text[:-1] + "-"
    return " ".join(_NOISE.sub("", text.replace("\xad", "")).split())


def _word_ends(text: str, hyphens: list[int]) -> tuple[list[int], list[int]]:
    """The index of each word's first and last character."""
    lengths = list(map(len, text.replace("\r", " ").replace("\n", " ").split(" ")))
    stops = list(compress(map(add, accumulate(lengths), count(-1)), lengths))
    starts = [stop - length + 1 for stop, length in zip(stops, filter(None, lengths), strict=True)]
    # No space follows a hyphen at a line's end.
    if inner := [index for index in hyphens if text[index + 1 : index + 2] not in " \r\n"]:
        return sorted(starts + [index + 1 for index in inner]), sorted(stops + inner)
    return starts, stops


def _left_to_right_lines(text: str, hyphens: list[int], glyphs: Glyphs) -> list[Line]:
    starts, stops = _word_ends(text, hyphens)
    if not starts:
        return []
    lefts, tops, first_rights, bottoms = glyphs.edges(starts)
    last_lefts, rights = glyphs.sides(stops)
    heights = list(map(sub, bottoms, tops))
    steps = zip(count(1), map(sub, lefts[1:], rights), map(sub, bottoms[1:], bottoms), heights)
    cuts = [
        word
        for word, gap, drop, height in steps
        if not -height < gap < _WIDE_GAP * height or (drop and abs(drop) > 0.5 * height)
    ]

    def is_false_cut(word: int) -> bool:
        before = word - 1
        if bottoms[word] != bottoms[before]:  # sideways text, as on a chart's axis, runs on
            same_line = starts[word] - stops[before] == 2 and abs(lefts[word] - lefts[before]) < 2
            return same_line and glyphs.turns_at(starts[word]) != glyphs.turns
        # Typewritten text is justified, and its sentences are parted, with two or three spaces.
        pitch = first_rights[word] - lefts[word]
        return (
            0 < lefts[word] - rights[before] < 3.3 * pitch
            and abs(rights[before] - last_lefts[before] - pitch) < 0.01
            and abs(first_rights[before] - lefts[before] - pitch) < 0.01
            and text[starts[word]].isalpha()
        )

    lines: list[Line] = []
    first = 0
    for end in [word for word in cuts if not is_false_cut(word)] + [len(starts)]:
        last = end - 1
        middle = (first + end) // 2
        size, bold = glyphs.style(starts[middle], heights[middle])
        if bold and last > first:
            bold = all(glyphs.style(starts[word], heights[word])[1] for word in (first, last))
        words = text[starts[first] : stops[last] + 1]
        if "\n" in words or "  " in words:
            words = _rejoin(
                text, starts[first:end], stops[first:end], lefts[first:end], rights[first:end], size
            )
        # Some fonts claim a great height for the sake of a few tall symbols.
        top, bottom = tops[middle], bottoms[middle]
        if (excess := (bottom - top - 1.25 * size) / 2) > 0:
            top, bottom = top + excess, bottom - excess
        left = lefts[first]
        lines.append(Line(words, left, top, max(rights[last], left), bottom, size, bold, len(lines)))
        first = end
    return lines


def _rejoin(
    text: str, starts: list[int], stops: list[int], lefts: list[float], rights: list[float], size: float
) -> str:
    """pdfium breaks the line after a raised or lowered character, where there may be no space at all."""
    parts = [text[starts[0] : stops[0] + 1]]
    for start, stop, left, right in zip(starts[1:], stops[1:], lefts[1:], rights, strict=False):
        touches = text[start - 1] == "\n" and left - right < 0.12 * size and not text[start].isalnum()
        parts.append(text[start : stop + 1] if touches else " " + text[start : stop + 1])
    return "".join(parts)


def _right_to_left_lines(text: str, glyphs: Glyphs) -> list[Line]:
    """pdfium has put each line in reading order, so neighbours in the text need not be so on the page."""
    lefts, tops, rights, bottoms = glyphs.edges(range(len(text)))

    def unligate(match: re.Match[str]) -> str:
        """pdfium reverses the two letters of a lam-alef glyph along with the rest."""
        at = match.start()
        return match[0][::-1] if (lefts[at], rights[at]) == (lefts[at + 1], rights[at + 1]) else match[0]

    text = re.sub("[اأإآ]ل", unligate, text)
    lines: list[Line] = []
    for match in re.finditer("[^\r\n]+", text):
        drawn = sorted((at for at in range(*match.span()) if text[at] != " "), key=lefts.__getitem__)
        runs: list[list[int]] = []
        reach = float("-inf")
        for at in drawn:
            if lefts[at] - reach > bottoms[at] - tops[at]:
                runs.append([])
            runs[-1].append(at)
            reach = max(reach, rights[at])
        for run in sorted(runs, key=min):
            words = "".join([(" " if text[at - 1] == " " else "") + text[at] for at in sorted(run)])
            # It also leaves spaces before vowel marks, and on the wrong side of Latin words.
            words = re.sub(" (?=[\u064b-\u0652])", "", words)
            words = re.sub(f"(?<=[A-Za-z])(?={RIGHT_TO_LEFT.pattern})(?=\\w)", " ", words)
            at = run[len(run) // 2]
            size, bold = glyphs.style(at, bottoms[at] - tops[at])
            box = lefts[run[0]], tops[at], rights[run[-1]], bottoms[at]
            lines.append(Line(words, *box, size, bold, len(lines)))
    return lines
