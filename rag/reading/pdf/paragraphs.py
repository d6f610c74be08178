"""Rejoins lines into paragraphs, and words that were split at a line's end."""

import re
from dataclasses import dataclass
from itertools import pairwise

from rag.reading.pdf.lines import UNSPACED, Line, is_right_to_left

BREAK = "\ufffe"  # stands for a hyphen at a line's end until the whole document can be consulted
BULLETS = "•●○◦▪■□▫‣⁃∙·♦◆◇►▶➢➤✓✔☐☒❖"
MARKER = re.compile(
    rf"[{BULLETS}]|(?:[-–*o]|\(?(?:\d{{1,3}}|[a-zA-Z]|[ivxIVX]{{2,5}})[.)]|\d{{1,2}}(?:\.\d{{1,2}})+\.?"
    rf"|\[\d{{1,3}}\])(?= |$)"
)
CLAUSE = re.compile(r"(?:section|article|item|part|note) [\dIVX][\w.]*(?: |$)", re.I)
_ENDS_SENTENCE = re.compile(r"(?:[.:;!?。：；！？][\"'”’)]?|[;,] (?:and|or))$")
_UNFINISHED = re.compile(r"\w (?:and|or|of|the|for|with|to|on|in|under|&|vs\.)$", re.I)
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*){BREAK}(\w*)")
_WORD = re.compile(rf"[\w{BREAK}]+(?:-[\w{BREAK}]+)*")


@dataclass(slots=True)
class Paragraph:
    lines: list[Line]
    centred: bool = False

    @property
    def text(self) -> str:
        return join_texts([line.text for line in self.lines])


def join_texts(texts: list[str]) -> str:
    parts = [texts[0]]
    for before, text in pairwise(texts):
        last = before[-1]
        if last in "-‐" and before[-2:-1].isalnum():
            if before[-2].isalpha() and text[0].islower():
                suspended = text.startswith(("and ", "or ", "und ", "oder "))  # "short- and long-term"
                parts[-1] = parts[-1] + " " if suspended else parts[-1][:-1] + BREAK
            elif before[-3:-1].isalpha() and before[-3:-1].isupper() and text[:2].isupper():
                parts[-1] = parts[-1][:-1] + BREAK
        elif last < "\u0e00" or not (UNSPACED.match(last) and UNSPACED.match(text)):
            parts.append(" ")
        parts.append(text)
    return "".join(parts)


def split_paragraphs(lines: list[Line], left: float, right: float, leading: float) -> list[Paragraph]:
    """`left` and `right` are the column's edges; `leading` is its usual gap between lines, in type sizes."""
    groups = [[lines[0]]]
    for above, line in pairwise(lines):
        if _begins_paragraph(above, line, left, right, leading):
            groups.append([line])
        else:
            groups[-1].append(line)
    return [Paragraph(group, _is_centred(group[0], left, right)) for group in groups]


def _is_centred(line: Line, left: float, right: float) -> bool:
    indent = line.left - left
    return indent > 3 * line.size and abs(indent - (right - line.right)) < 3 * line.size


def _begins_paragraph(above: Line, line: Line, left: float, right: float, leading: float) -> bool:
    size, text = line.size, line.text
    gap = (line.top - above.bottom) / size
    if gap < leading + 0.5 and _title_goes_on(above, line, gap <= leading + 0.15):
        return False
    if line.left > above.right or line.right < above.left:
        return True
    if text[1:2] == " " and text[0].isalnum() and text[2:3].isupper() and above.text[-1] == ".":
        return True  # an item with a bare letter or number
    if text[0].islower() and text[1:2] not in ".)":
        wraps = above.text[-1] not in ".:" and right - above.right < 0.25 * (right - left)
        return gap > leading + (1.2 if wraps else 0.35) or abs(size - above.size) > 0.25 * size
    if gap > leading + 0.3 or abs(size - above.size) > 0.08 * size:
        return True
    room = above.left - left if is_right_to_left(above.text) else right - above.right
    first_word = 2 if UNSPACED.match(text) else len(text.partition(" ")[0]) + 1
    # Had the paragraph gone on, the next word would have fitted on the line above.
    spare = (room - first_word * (line.right - line.left) / len(text)) / size
    ended = _ENDS_SENTENCE.search(above.text[-6:]) is not None
    if CLAUSE.match(text):  # or a reference to one, in mid-sentence
        return ended or line.bold != above.bold or (spare > 1 and not above.text.rpartition(" ")[2].islower())
    if MARKER.match(text):
        return ended or spare > 1 or text[0] in BULLETS or line.bold != above.bold or _is_item(above, line)
    if line.bold != above.bold:
        return ended or spare > 1
    if ended:
        return spare > 2 or (line.left - above.left > 0.8 * size and not MARKER.match(above.text))
    if size > 13 and abs(line.left + line.right - above.left - above.right) < size:
        return False  # a centred title, broken by hand
    if len(above.text) > 30 and (above.text[-1] == "," or abs(above.right - line.right) < 3 * size):
        return False  # text that is set narrower, as beside a picture
    return spare > max(4, 0.25 * (right - left) / size)


def _title_goes_on(above: Line, line: Line, is_close: bool) -> bool:
    """Titles are broken by hand, or wrap in a box of their own, so the room left in the line says nothing."""
    before, text = above.text, line.text
    if above.bold != line.bold or not (line.bold or (before.isupper() and text.isupper())):
        return False
    is_under = line.left < above.right and line.right > above.left and abs(above.size - line.size) < 0.5
    if not is_under or MARKER.match(text) or len(before) > 120:
        return False
    if _UNFINISHED.search(before[-8:]):
        return True
    is_numbered = CLAUSE.match(before) and len(before) > 40 and not _ENDS_SENTENCE.search(before[-6:])
    return bool(is_close and is_numbered and before.isupper() == text.isupper() and not CLAUSE.match(text))


def _is_item(above: Line, line: Line) -> bool:
    return abs(above.left - line.left) < 1 and MARKER.match(above.text) is not None


def usual_leading(lines: list[Line]) -> float:
    """Taken where a sentence plainly runs on, so that double spacing is not read as paragraph breaks."""
    gaps = sorted(
        (line.top - above.bottom) / line.size
        for above, line in pairwise(lines)
        if line.text[0].islower() or (UNSPACED.match(above.text[-1]) and above.text[-1].isalpha())
    )
    return min(max(gaps[len(gaps) // 2], 0.0), 1.5) if gaps else 0.25


def runs_on(before: Paragraph, after: Paragraph) -> bool:
    """Whether a paragraph at the foot of a column goes on at the head of the next."""
    last, first = before.lines[-1], after.lines[0]
    unfinished = len(last.text) > 20 and not _ENDS_SENTENCE.search(last.text)
    return unfinished and first.text[0].islower() and abs(last.size - first.size) < 0.5


class Hyphens:
    """Tells "re-/trieval" from "long-/term" by the words that the document uses elsewhere."""

    def __init__(self, texts: list[str]) -> None:
        self._words: set[str] = set()
        if any(BREAK in text for text in texts):
            tokens: set[str] = set()
            for text in texts:
                tokens.update(text.split())
            self._words = set(_WORD.findall(" ".join(tokens).lower()))
            self._words.update([part for word in self._words if "-" in word for part in word.split("-")[1:]])

    def mend(self, text: str) -> str:
        return _BROKEN_WORD.sub(self._mend_word, text).replace(BREAK, "") if BREAK in text else text

    def _mend_word(self, match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2].lower()
        words = self._words
        # Capitals are seldom hyphenated for want of room, and often as in "NON-GAAP".
        two_words = match[2][:1].isupper() or (min(len(head), len(tail)) > 2 and {head, tail} <= words)
        compound = f"{head}-{tail}" in words or (two_words and head + tail not in words)
        return f"{match[1]}-{match[2]}" if compound else match[1] + match[2]
