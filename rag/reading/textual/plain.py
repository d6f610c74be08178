"""Plain text. Lines that were wrapped at a margin are joined again; all other lines stay apart."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from rag.reading.blocks import Progress, Reading
from rag.reading.parts import Part, slices, to_blocks

NARROWEST_MARGIN, WIDEST_MARGIN = 30, 135

_WIDE = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60]")  # two columns each, and no spaces between
_RULE = re.compile(r"\s*([-=~*_#])\1{2,}\s*")
_ITEM = re.compile(r"\s*(?:[-*•·–+>#]+|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]+)[.)]|\d+(?:\.\d+)+\.?(?= +[A-Z]))\s")
_RECORD = re.compile(r"\s*(?:\[?\d+[-/:]\d+[-/:]\d|[^\s:]+(?: [^\s:]+)?: )")  # a log line or "Name: value"
# Not linear: it sees WIDEST_MARGIN characters.
_NOT_PROSE = re.compile(r"[{}=|]|\S(?:\t| {4,})\S|[,;][^\s\d\"'”’)]|\w\(.*\)[:;]?$")
_QUOTE_MARKS = re.compile(r"(?: ?>)++ ?")
_SENTENCE_END = tuple('.!?:。！？؟"”')

_BEFORE_TOP_LEVEL = re.compile(r"\n\n(?=\S)")  # so a function stays in one block


def read_text(text: str, progress: Progress) -> Reading:
    return Reading(to_blocks(part for piece in slices(text, progress) for part in text_parts(piece)))


def text_parts(text: str, top_level: int = 1) -> Iterator[Part]:
    """`top_level` is the level of a heading that is underlined with equals signs."""
    lines = [line.replace("\xa0", " ").rstrip() for line in text.splitlines()]
    margin = _margin(lines)
    words = set(re.findall(r"\w+", text.lower())) if margin and "-\n" in text else set()
    for is_quoted, run in groupby(lines, key=lambda line: line.startswith((">", " >"))):
        if is_quoted:
            yield from _quoted_parts(list(run), words)
        else:
            yield from _own_parts(run, margin, words, top_level)


def split_quote(line: str) -> tuple[str, str]:
    """The marks with which a mail quotes the line, if any, and the rest."""
    marks = _QUOTE_MARKS.match(line)
    return (marks[0], line[marks.end() :]) if marks else ("", line)


def _quoted_parts(lines: list[str], words: set[str]) -> Iterator[Part]:
    """Each paragraph keeps its marks once, so that it is still told from what the writer says."""
    quotes = [*map(split_quote, lines), ("", ""), ("", "")]
    margin = max((_width(line) for _, line in quotes if _width(line) <= WIDEST_MARGIN), default=0)
    paragraph: list[str] = []
    opening = ""
    for (marks, line), (next_marks, following), (later_marks, _) in zip(
        quotes, quotes[1:], quotes[2:], strict=False
    ):
        if not line or _RULE.fullmatch(line):
            continue
        opening = opening if paragraph else marks
        # Quoted again, a full line spills its last words into a line of their own, with fewer marks.
        spills = (
            next_marks.count(">") < marks.count(">") == later_marks.count(">") and following.count(" ") < 3
        )
        is_same_quote = next_marks.count(">") == opening.count(">") or (spills and _is_prose(line))
        if is_same_quote and _quote_runs_on(line, following, margin, bool(paragraph)):
            paragraph.append(_joinable(line.strip(), following.strip(), words))
        else:
            yield Part(opening + "".join(paragraph) + line.strip())
            paragraph = []


def _quote_runs_on(line: str, following: str, margin: int, has_begun: bool) -> bool:
    """A quote is too short to show its margin for certain, and was often wrapped twice."""
    if not following or _RULE.fullmatch(following) or _RECORD.match(following):
        return False
    if line.endswith(_SENTENCE_END):
        return has_begun and _runs_on(line, following, margin)
    is_words = has_begun or (line.count(" ") >= 3 and not _NOT_PROSE.search(line[:WIDEST_MARGIN]))
    if is_words and _is_mid_sentence(following):
        return True
    is_spilt = has_begun and line.count(" ") < 3 and _is_prose(following) and not _ITEM.match(following)
    return is_spilt or _runs_on(line, following, margin)


def _own_parts(lines: Iterable[str], margin: int, words: set[str], top_level: int) -> Iterator[Part]:
    paragraph: list[str] = []
    for line, following in pairwise([*lines, ""]):
        if not line or _RULE.fullmatch(line):
            continue
        if not paragraph and _is_underline(following, line):
            yield Part(line, "heading", top_level + (following.strip()[0] != "="))
        elif margin and _runs_on(line, following, margin):
            paragraph.append(_joinable(line.strip(), following.strip(), words))
        else:
            yield Part("".join(paragraph) + line.strip())
            paragraph = []


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(_WIDE.findall(line))


def _is_underline(rule: str, line: str) -> bool:
    fits = len(line) <= 80 and abs(len(rule.strip()) - _width(line.strip())) <= 3
    return fits and bool(_RULE.fullmatch(rule))


def _margin(lines: list[str]) -> int:
    """The column at which the text is wrapped, or 0 if it is not."""
    pairs = [(line, following) for line, following in pairwise(lines) if following and _is_prose(line)]
    if not pairs:
        return 0
    margin = sorted(_width(line) for line, _ in pairs)[len(pairs) * 9 // 10]
    full = [(line, following) for line, following in pairs if _is_full(line, following, margin)]
    broken = sum(not line.endswith(_SENTENCE_END) and _is_mid_sentence(following) for line, following in full)
    return margin if margin <= WIDEST_MARGIN and broken > len(full) * 0.25 else 0


def _is_prose(line: str) -> bool:
    has_words = line.strip().count(" ") >= 3 or bool(_WIDE.search(line))
    return has_words and _width(line) >= NARROWEST_MARGIN and not _NOT_PROSE.search(line[:WIDEST_MARGIN])


def _is_full(line: str, following: str, margin: int) -> bool:
    word = following.split()[0]
    return _width(line) + 1 + (2 if _WIDE.match(word) else len(word)) > margin * 0.85


def _is_mid_sentence(line: str) -> bool:
    first = line.lstrip()[0]
    return first.isalpha() and not first.isupper() and not _ITEM.match(line)


def _runs_on(line: str, following: str, margin: int) -> bool:
    if not following or not _is_prose(line) or _ITEM.match(following) or _RULE.fullmatch(following):
        return False
    if following.lstrip()[0].islower() and not line.endswith(_SENTENCE_END):
        return True
    is_indented = following[0].isspace() and not line[0].isspace() and not _ITEM.match(line)
    return _is_full(line, following, margin) and not is_indented and not _RECORD.match(following)


def _joinable(line: str, following: str, words: set[str]) -> str:
    """The line with what goes between it and the next."""
    if _WIDE.match(line[-1]) and _WIDE.match(following):
        return line
    if line.endswith("-") and line[-2:-1].isalpha() and following[0].isalnum():
        # "well-known" must keep its hyphen, so one is dropped only if the text has the word without it.
        whole = re.split(r"\W", line[:-1])[-1] + re.split(r"\W", following)[0]
        return line[:-1] if whole.lower() in words else line
    return line + " "


def read_code(text: str, progress: Progress) -> Reading:
    pieces = (piece for lines in slices(text, progress) for piece in _BEFORE_TOP_LEVEL.split(lines))
    return Reading(to_blocks(Part(piece, "code") for piece in pieces))
