"""Parses an answer's Markdown for the page and for Word, with its citations and its sentences' edges."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from rag.types import Sentence

CITATION = re.compile(r"\[(\d{1,4}(?:, ?\d{1,4})*)\]")
MARKUP_LINE = re.compile(r"[\s`~|:=*_>-]*")  # a fence or a rule, which a tag would undo
# Stands around a sentence's index at its end. It is punctuation, so `**bold.**` before it still closes.
TAG = "\u2e3b"
SENTENCE_EDGE = re.compile(rf"{TAG}(,?)(\d+){TAG}")  # with the comma, its start
_LEAD = re.compile(r"(?:[\s>|]|(?:[-*+]|#{1,6}|\d{1,9}[.)])[ \t]|(?:```|~~~)[^`\n]{0,40}+\n)*+")


def answer_parser() -> MarkdownIt:
    """No raw HTML and no images. `env["places"]` has the numbers that make a `citation` token."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # With references on, a line such as "[1]: report.pdf" would vanish and turn each [1] into a link.
    parser.disable(["image", "reference"])
    parser.inline.ruler.before("link", "citation", _read_citation)
    return parser


def tagged(text: str, sentences: Sequence[Sentence], with_starts: bool = False) -> str:
    text = text.replace(TAG, "—")
    ends = ((sentence.end, index) for index, sentence in enumerate(sentences) if sentence.end)
    pieces, position = [], 0
    for end, index in sorted(ends):
        end = position + len(text[position:end].rstrip(" \t\r\n|"))  # what follows a last bar is not shown
        end += end > 0 and text.startswith("\\|", end - 1)  # an escaped bar belongs to the cell
        if not MARKUP_LINE.fullmatch(text, text.rfind("\n", 0, end) + 1, end):
            if with_starts:
                start = _after_lead(text, max(position, sentences[index].start), end)
                pieces += [text[position:start], f"{TAG},{index}{TAG}"]
                position = start
            pieces += [text[position:end], f"{TAG}{index}{TAG}"]
            position = end
    return "".join(pieces) + text[position:]


def _after_lead(text: str, start: int, end: int) -> int:
    """A tag before a line's bullet, bar or fence would undo it."""
    lead = _LEAD.match(text, text.rfind("\n", 0, start) + 1, end)
    return max(start, lead.end()) if lead else start


def _read_citation(state: StateInline, silent: bool) -> bool:
    mark = CITATION.match(state.src, state.pos, state.posMax)
    if not mark or state.linkLevel:
        return False
    numbers = [int(number) for number in mark[1].split(",")]
    if not all(number in state.env["places"] for number in numbers):
        return False
    if not silent:
        state.pending = state.pending.rstrip(" ")
        state.push("citation", "", 0).meta = {"numbers": numbers}
    state.pos = mark.end()
    return True
