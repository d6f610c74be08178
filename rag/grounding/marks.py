"""Citation marks, in the spellings that models really write."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

ALWAYS_A_MARK = 99  # a higher number is one only if there is such a source: "[0, 255]" and "[404]" are text
HIGHEST_MARK = 999

# Spaces are taken for good. With two ways to match each, an unclosed list would take exponential time.
_LABEL = r"(?:(?:sources?|src|documents?|doc|passages?|ref|quelle|fuente|s)\.?\s*+[:#]?\s*+|\^)"
_NUMBERS = rf"\d{{1,3}}(?:\s*+(?:[,;，、&–-]|,?\s*+and)\s*+{_LABEL}?\d{{1,3}})*"
_PAGE = r"\s*+(?:†|,\s*+(?:pp?\.|pages?|\d{1,2}:\d\d))[^\]］】\n]{0,200}+"
_ADDRESS = r"\(\S[^\s()]*+\(?[^\s()]*+\)"  # of a link, which "[1]" is only the text of
_MARK = re.compile(
    rf"(?<![ \t\u00a0\u202f])[ \t\u00a0\u202f]*+(?:"
    rf"\[\[(?P<double>\d{{1,3}})\]\]"
    rf"|[\[［【]\s*{_LABEL}?(?P<bracket>{_NUMBERS})(?:{_PAGE})?\s*+[\]］】](?!{_ADDRESS})"
    rf"|\(sources?\s*+[:#]?\s*+\[?(?P<round>{_NUMBERS})\]?\)"
    rf")",
    re.IGNORECASE,
)
CODE = re.compile(
    r"^[ \t]*(`{3,}+(?![^`\n]*`)|~{3,}+).*?(?:^[ \t]*\1[`~]*[ \t]*$|\Z)|(`{1,16}+)[^`\n]++\2",
    re.MULTILINE | re.DOTALL,
)
# `a[1]` and `row_2[0]` outside backticks, as against "the fee[1]".
# Not linear: it sees 60 characters.
_VARIABLE = re.compile(r"(?:(?<![\w'’.])[b-zA-Z]|(?<![\w'’.])a|[A-Za-z0-9]_\w+)(?:\[\w+\])*$")
_INDEXED = re.compile(r"\s*(?:[=+*/<>]|\.[a-z_])")
_BETWEEN = re.compile(r"[,;]|,? (?:and|&)")
# Not linear: it sees _LOOK_BACK characters.
_ASIDE = re.compile(r"[ \t]*\((?:see(?: also)?|cf\.|sources?:?|from|per)?$", re.IGNORECASE)
_SENTENCE_START = r"(?:(?<![^\n])[ \t>*-]*|(?<!\bal)[.!?]\s+)"
_LINE_END = re.compile(r"[. ]*+(?![^\n])")
# Not linear: it sees _LOOK_BACK characters.
_TRAILING_LABEL = re.compile(r"(?:(?<![^\n])|(?<=[.!?]))\s*\**(?:Sources?|References?|Citations?):\**\Z")
# "According to [1], ..." and "[1] says ...", where the sentence needs a word in the mark's place.
_OBJECT_OF = re.compile(
    rf"(?:\b(?i:according to|as (?:stated|mentioned|described|noted|shown) in)"
    rf"|{_SENTENCE_START}(?:Based on|In|From|Per))(?P<noun> (?i:source|document|passage)s?)?\Z"
)
_SUBJECT = re.compile(rf"{_SENTENCE_START}(?P<noun>(?:Source|Document|Passage)s?)?\Z")
_REPORTS = re.compile(r" (?:also )?(?:say|state|mention|note|indicate|show|explain|report)(s?)\b")
_LOOK_BACK = 40  # characters


class CitationMark(NamedTuple):
    start: int  # with the space before it
    end: int
    numbers: list[int]
    stand_in: str = ""  # the words that take its place, where it is part of the sentence


def find_marks(text: str, highest: int = 0) -> Iterator[CitationMark]:
    """Each with whatever would dangle without it, as in "(see [1], [2])". `highest` is the last source."""
    marks: list[CitationMark] = []
    for mark in _bare_marks(text, max(highest, ALWAYS_A_MARK)):
        if marks and (marks[-1].end == mark.start or _BETWEEN.fullmatch(text, marks[-1].end, mark.start)):
            marks[-1].numbers.extend(mark.numbers)
            marks[-1] = marks[-1]._replace(end=mark.end)
        else:
            marks.append(mark)
    floor = 0
    for mark in marks:
        yield (mark := _in_context(text, mark, max(floor, mark.start - _LOOK_BACK)))
        floor = mark.end


def without_marks(text: str, highest: int = 0) -> str:
    pieces, position = [], 0
    for mark in find_marks(text, highest):
        pieces += [text[position : mark.start], mark.stand_in]
        position = mark.end
    return "".join(pieces) + text[position:]


def places_in(text: str) -> list[int]:
    """For each character of the text without its marks and outer spaces, where it is in the text."""
    position = lead = len(text) - len(text.lstrip())
    places: list[int] = []
    for mark in find_marks(text.strip()):
        places += range(position, lead + mark.start)
        position = lead + mark.end
        places += [lead + mark.start, *[position - 1] * len(mark.stand_in)][: len(mark.stand_in)]
    return [*places, *range(position, len(text))]


def is_within(spans: Sequence[tuple[int, int]], position: int) -> bool:
    """Whether the character there is in one of the spans, which are in order and apart."""
    begun = bisect_left(spans, (position + 1, 0))
    return begun > 0 and position < spans[begun - 1][1]


def _bare_marks(text: str, highest: int) -> Iterator[CitationMark]:
    code = [match.span() for match in CODE.finditer(text)]
    for match in _MARK.finditer(text):
        start, end = match.span()
        if is_within(code, end - 1):
            continue
        if text[start] == "[" and _is_subscript(text, start, end):
            continue
        listed = match["double"] or match["bracket"] or match["round"]
        if max(map(int, re.findall(r"\d+", listed))) <= highest:
            yield CitationMark(start, end, _numbers(listed))


def _in_context(text: str, mark: CitationMark, floor: int) -> CitationMark:
    start, end = mark.start, mark.end
    if text[end : end + 1] == ")" and (aside := _ASIDE.search(text, floor, start)):
        return mark._replace(start=aside.start(), end=end + 1)
    if (rest := _LINE_END.match(text, end)) and (label := _TRAILING_LABEL.search(text, floor, start)):
        return mark._replace(start=label.start(), end=rest.end())
    if lead := _OBJECT_OF.search(text, floor, start):
        noun = "sources" if len(mark.numbers) > 1 else "source"
        return mark._replace(start=lead.start("noun") if lead["noun"] else start, stand_in=f" the {noun}")
    if verb := _REPORTS.match(text, end):
        opening = end - len(text[start:end].lstrip())
        if lead := _SUBJECT.search(text, floor, start) or _SUBJECT.search(text, floor, opening):
            start = lead.start("noun") if lead["noun"] else opening
            return mark._replace(start=start, stand_in="The source" if verb[1] else "The sources")
    return mark


def _is_subscript(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 60) : start]
    return bool(_VARIABLE.search(before) or (before[-1:].isalpha() and _INDEXED.match(text, end)))


def _numbers(listed: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", listed):
        numbers += range(int(first), int(last or first) + 1)
    return numbers
