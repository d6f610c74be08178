"""Finds the statements in an answer's Markdown, and the sources that the model marked each with."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from rag.grounding.marks import CODE, find_marks, is_within, without_marks
from rag.text.markdown import unescape
from rag.text.sentences import sentence_spans

MOST_BEFORE, MOST_AFTER = 12, 2

_LINE = re.compile(r"[^\n]+")
_LEAD = re.compile(r"\s*(?:>\s*)*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
_DECORATION = re.compile(r"\s*+(?:#{1,6}\s.*+|[-*_=|:\s]*+|\*\*[^*.\d]{1,60}\*\*:?)\s*")
_TABLE_RULE = re.compile(r"\n[ \t]*+\|?[ \t]*+:?-{2,}:?[ \t]*\|")
_EMPHASIS = re.compile(r"(?<!\\)(?:\*{1,3}|`+|(?<!\w)_{1,2}|_{1,2}(?!\w))")
_LINK = re.compile(r"(?<!\\)!?\[([^\[\]]*+)\]\([^()]*+\(?[^()]*+\)")
# A model's own list of sources, which ours replaces. A line is taken whole, or the time is exponential.
_BIBLIOGRAPHY = re.compile(
    r"\n[ \t#*_]*(?:sources?|references?|citations?)[*_: \t]*+(?:\n?[ \t*-]*\[\d{1,3}\][^\n]*+\n*+)+\Z",
    re.IGNORECASE,
)
_SOURCE_TAG = re.compile(r"</?source>")


@dataclass(frozen=True)
class Statement:
    start: int  # in the text without marks
    end: int
    text: str  # plain
    marked: tuple[int, ...]
    claim: str = ""  # what it asserts, completed by its layout so that it stands alone; empty for a title
    before: tuple[str, ...] = ()  # the last claims before it, in order
    # The next claims of its paragraph or list. They grow while an answer is written.
    after: tuple[str, ...] = field(default=(), compare=False)


def split_answer(answer: str, highest: int = 0) -> tuple[str, list[Statement]]:
    """The answer without its marks, and its sentences, list items and table rows.

    `highest` is the number of its last source.
    """
    answer = _BIBLIOGRAPHY.sub("", _SOURCE_TAG.sub("", answer)).strip()
    marks, removed = [], 0
    for mark in find_marks(answer, highest):
        marks.append((mark.start - removed + len(mark.stand_in), mark.numbers))
        removed += mark.end - mark.start - len(mark.stand_in)
    text = without_marks(answer, highest)
    spans = _spans(text)
    marked: list[list[int]] = [[] for _ in spans]
    for position, numbers in marks if spans else []:
        marked[_owner(text, spans, position)] += numbers
    claims = [plain(text[start:end]) for start, end in spans]
    statements = []
    for at, (start, end) in enumerate(spans):
        before = tuple(claims[max(0, at - MOST_BEFORE) : at])
        after = tuple(claims[at + 1 : at + 1 + MOST_AFTER])
        numbers = list(dict.fromkeys(marked[at]))
        statements.append(Statement(start, end, claims[at], tuple(numbers), claims[at], before, after))
    return text, statements


def plain(markdown: str) -> str:
    return " ".join(unescape(_EMPHASIS.sub("", _LINK.sub(r"\1", markdown))).split())


def _spans(text: str) -> list[tuple[int, int]]:
    fenced = [match.span() for match in CODE.finditer(text) if match[1]]
    spans = []
    for line in _LINE.finditer(text):
        if is_within(fenced, line.start()) or _DECORATION.fullmatch(line[0]):
            continue
        if line[0].lstrip().startswith("|"):
            if not _TABLE_RULE.match(text, line.end()):  # the header row states nothing
                inner = line[0].strip(" \t|")
                start = line.start() + line[0].index(inner)
                spans.append((start, start + len(inner)))
            continue
        lead = _LEAD.match(line[0])
        offset = line.start() + (lead.end() if lead else 0)
        spans += [(offset + start, offset + end) for start, end in sentence_spans(text[offset : line.end()])]
    return [(start, end) for start, end in spans if any(char.isalnum() for char in text[start:end])]


def _owner(text: str, spans: list[tuple[int, int]], position: int) -> int:
    """A mark belongs to the statement that it is in or follows, unless it opens the next one's line."""
    before = bisect_left(spans, (position, 0)) - 1
    opens_line = before < 0 or "\n" in text[spans[before][1] : position]
    has_next = before + 1 < len(spans) and "\n" not in text[position : spans[before + 1][0]]
    return before + 1 if opens_line and has_next else max(before, 0)
