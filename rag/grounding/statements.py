"""Finds the statements in an answer's Markdown, and the sources that the model marked each with."""

import re
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from rag.grounding.completion import Claimed, claims_of
from rag.grounding.layout import plain
from rag.grounding.marks import find_marks, without_marks

MOST_BEFORE, MOST_AFTER = 12, 2
_MOST_LISTED = 100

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
    block: int = 0  # numbers those paragraphs and lists
    is_waiting: bool = field(default=False, compare=False)  # `after` may yet grow
    items: tuple[str, ...] = field(default=(), compare=False)  # of the list or table that it leads in to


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
    found = claims_of(text)
    spans = [(each.start, each.end) for each in found]
    marked: list[list[int]] = [[] for _ in spans]
    for position, numbers in marks if spans else []:
        marked[_owner(text, spans, position)] += numbers
    statements, before = [], deque[str](maxlen=MOST_BEFORE)
    for at, (start, end, claim, block, title) in enumerate(found):
        after = tuple(each.claim for each in found[at + 1 : at + 1 + MOST_AFTER] if each.block == block)
        shown, cited = plain(text[start:end]), tuple(dict.fromkeys(marked[at]))
        items = _items(text, found[at : at + _MOST_LISTED]) if shown.endswith((":", "：")) else ()
        earlier = (title, *before) if title else tuple(before)
        statements.append(Statement(start, end, shown, cited, claim, earlier, after, block, items=items))
        before += [claim] if claim else []
    return text, statements


def with_blank_tags(text: str) -> str:
    """An answer loses its <source> tags, which in a user's text would shift what follows."""
    return _SOURCE_TAG.sub(lambda tag: " " * len(tag[0]), text)


def _items(text: str, found: list[Claimed]) -> tuple[str, ...]:
    """The first claim of each item below the first of these, without the lists within it."""
    items = []
    for above, each in pairwise(takewhile(lambda each: each.block == found[0].block, found)):
        _, is_first, line = text[above.end : each.start].rpartition("\n")
        if is_first and each.claim:
            items.append((len(line) - len(line.lstrip()), each.claim))
    listed = takewhile(lambda item: item[0] >= items[0][0], items)
    return tuple(claim for depth, claim in listed if depth == items[0][0])


def _owner(text: str, spans: list[tuple[int, int]], position: int) -> int:
    """A mark belongs to the statement that it is in or follows, unless it opens the next one's line."""
    before = bisect_left(spans, (position, 0)) - 1
    opens_line = before < 0 or "\n" in text[spans[before][1] : position]
    has_next = before + 1 < len(spans) and "\n" not in text[position : spans[before + 1][0]]
    return before + 1 if opens_line and has_next else max(before, 0)
