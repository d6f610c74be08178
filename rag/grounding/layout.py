"""Reads a text's lines as headings, list items, table rows and prose, with Markdown or without."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from rag.grounding.grammar import DETERMINERS, PREPOSITIONS
from rag.grounding.marks import CODE, is_within
from rag.text.markdown import unescape
from rag.text.sentences import sentence_spans, trimmed

BOLD_LEVEL = 7  # below Markdown's six

_LINE = re.compile(r"[^\n]+")
_LEAD = re.compile(
    r"(?P<indent>[ \t\u00a0]*+)(?:>[ \t]*+)*+(?:(?P<hashes>#{1,6})\s++(?:\d{1,2}[.)]\s++)?"
    r"|(?P<number>\(?\d{1,3}[.)])\s++"
    r"|(?P<bullet>(?:[-*+–—]|\(?(?:[a-z]|[ivx]{1,4})\)|[a-h]\.|o(?=\t))(?:\s++|$)|[•◦▪▫‣●○■·・\uf0b7]\s*+)"
    r"(?:(?:\[[ xX]\]|\((?:[a-z]|[ivx]{1,4})\))\s++)?)?"
)
_RULE = re.compile(r"[-*_=|:\s]*+")
_BOLD = re.compile(r"(\*\*|__)(?:\d{1,2}[.)] )?[^*_\n]{1,200}+\1:?")
_TABLE_RULE = re.compile(r"\n[ \t]*+\|?[ \t]*+:?-{2,}+:?[ \t]*+\|")
_BAR = re.compile(r"(?<!\\)\|")
_LABELLED = re.compile(r"[*A-Z][^:.\n]{0,30}+:")
_EMPHASIS = re.compile(r"(?<!\\)(?:\*{1,3}|`+|(?<!\w)_{1,2}|_{1,2}(?!\w))")
_LINK = re.compile(r"(?<!\\)!?\[([^\[\]]*+)\]\([^()]*+\(?[^()]*+\)")
_WRAPS_FROM = 40  # characters; a shorter line was ended on purpose
_FULL_LINE = 50


@dataclass
class Line:
    """With the lines that it was wrapped into."""

    kind: Literal["heading", "item", "row", "header", "prose"]
    start: int  # after its bullet
    end: int
    depth: int = 0  # a heading's level, or a number that grows as lists are nested
    is_apart: bool = False  # after a blank line
    cells: list[str] = field(default_factory=list)


def plain(markdown: str) -> str:
    return " ".join(unescape(_EMPHASIS.sub("", _LINK.sub(r"\1", markdown))).split())


def read_lines(text: str) -> list[Line]:
    lines: list[Line] = []
    for line in _unjoined(text):
        if lines and _goes_on(text, lines[-1], line):
            lines[-1].end = line.end
        else:
            lines.append(line)
    return lines


def _unjoined(text: str) -> Iterator[Line]:
    fenced = [match.span() for match in CODE.finditer(text) if match[1]]
    last_end, in_table = -2, False
    for found in _LINE.finditer(text):
        if is_within(fenced, found.start()) or _RULE.fullmatch(found[0]):
            last_end = found.end() if in_table and "|" in found[0] else last_end
            continue
        lead = _LEAD.match(text, *found.span())
        assert lead
        is_apart, last_end = found.start() > last_end + 1, found.end()
        for start, end in trimmed(text, lead.end(), found.end()):
            line, words = (
                Line("prose", start, end, 2 * len(lead["indent"].expandtabs(4)), is_apart),
                text[start:end],
            )
            is_header = "|" in words and bool(_TABLE_RULE.match(text, found.end()))
            if lead["hashes"]:
                line.kind, line.depth = "heading", len(lead["hashes"])
            elif lead["number"] or lead["bullet"]:
                # Bullets under a numbered item are often not indented.
                line.kind, line.depth = "item", line.depth + (1 if lead["number"] else 2)
            elif words[0] == "|" or is_header or (in_table and not is_apart and "|" in words):
                line.kind = "header" if is_header else "row"
                line.cells = _BAR.split(words.removeprefix("|").removesuffix("|"))
                line.start += len(words) - len(words.lstrip(" \t|"))
                line.end -= len(words) - len(words.rstrip(" \t|"))
            elif "\t" in words and len(sentence_spans(words.split("\t")[0])) == 1:
                line.kind, line.cells = "row", found[0].split("\t")
            elif _BOLD.fullmatch(words) and not words.rstrip("*_").endswith((".", "!", "。")):
                line.kind, line.depth = "heading", BOLD_LEVEL
            in_table = bool(line.cells)
            yield line


def _goes_on(text: str, above: Line, line: Line) -> bool:
    """Whether the break between them is only where a page ended the line."""
    if line.kind != "prose" or line.is_apart or above.kind not in ("prose", "item"):
        return False
    last = text[max(above.start, text.rfind("\n", above.start, above.end)) : above.end]
    if len(last) < _WRAPS_FROM or last[-1] in ":：":
        return False
    if text[line.start].islower() or last[-1] == "," or last.split()[-1] in DETERMINERS | PREPOSITIONS:
        return True
    is_unfinished = last[-1].isalnum() and not _LABELLED.match(text, line.start, line.end)
    return is_unfinished and len(last) >= _FULL_LINE and (above.kind == "prose" or line.depth > 0)
