"""Gives each table its caption and its unit, from the lines and headings around it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from rag.reading.blocks import Block
from rag.reading.tables.rows import join_cells, split_cells

LINES_ABOVE = 3
MAX_CAPTION_CHARS = 200
MAX_UNIT_CHARS = 120

SCALE = re.compile(
    r"(?:\bin|[$€£¥]|\b(?:USD|EUR|GBP|CHF)) ?(?:[$€£¥] ?|[A-Z]{3} )?(?P<word>thousand|million|billion)s?\b"
    r"|\((?P<alone>thousand|million|billion)s\b"
    r"|(?:[$€£¥]|\b(?:USD|EUR|GBP|CHF) ?|\bin )(?P<short>['’]?000s?|k|mn?|mm|bn)(?![\w.,]?\w)"
    r"|\b000s\b",
    re.IGNORECASE,
)
_SHORT_SCALES = {"k": "thousand", "m": "million", "mn": "million", "mm": "million", "bn": "billion"}
_BRACKETS = re.compile(r"\([^()]{1,200}\)")
_CURRENCY = re.compile(r"[$€£¥]|\b(?:USD|EUR|GBP|CHF)\b")
# Names that bring a unit of their own, or that count things.
_UNSCALED = re.compile(
    r"%|\((?:[kc]?m[²³2]?|sq\.? ?(?:m|ft)|kg|days?|weeks?|months?|years?|hours?|h|x|no\.?|#)\)"
    r"|\b(?:per|ratio|rate|age|days|weeks|months(?! end)|hours|number of|no\. of|count|quantity|qty"
    r"|headcount|employees|staff(?! cost)|ftes?|people|deals|stores|sites|offices|branches|projects)\b",
    re.IGNORECASE,
)
_OF_FIGURES = re.compile(r"(?:all |the ){0,2}(?:amounts|figures|values)\b", re.IGNORECASE)
_BEFORE_A_UNIT = re.compile(r"(?:(?:stated|expressed|shown|presented|dollars|pounds|euros|in) ){0,2}", re.I)
_AFTER_A_UNIT = re.compile(r"(?: of(?: [\w.$€£¥]{1,12}){1,2})?(?:,? (?:except|unless) .{1,80})?\.", re.I)
_NUMBERED = re.compile(r"(?:table|tab\.|tabelle|tableau|tabla|exhibit|schedule) ?[A-Z]?\.?[\dIVX]", re.I)


def find_scale(text: str) -> re.Match[str] | None:
    """Not the "in m" or "in mm" of a length."""
    found = (each for each in SCALE.finditer(text) if each[0].lower() not in ("in m", "in mm", "in k"))
    return next(found, None)


def scale_of(unit: str) -> str:
    """Such as "million", or nothing."""
    if not (found := find_scale(f"({unit}")):  # "(Millions)" has lost its brackets
        return ""
    short = (found["short"] or "").lower()
    return (found["word"] or found["alone"] or _SHORT_SCALES.get(short, "thousand")).lower()


def holds_for(unit: str, name: str) -> bool:
    """Whether a table's unit is also that of the column of this name."""
    excepted = set(_words(unit.lower().partition("except")[2])) - {"and", "data", "amount", "where", "for"}
    return not (_UNSCALED.search(name) or excepted.intersection(_words(name.lower())))


def currency_of(unit: str) -> str:
    return found[0] if (found := _CURRENCY.search(unit)) else ""


def _words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall(r"[^\W\d]{3,}", text)]


def split_unit(corner: str) -> tuple[str, str]:
    """The first column's own name, and the table's unit."""
    if not (found := find_scale(corner)):
        return corner, ""
    for brackets in _BRACKETS.finditer(corner):
        if brackets.start() <= found.start() < brackets.end():
            return corner.replace(brackets[0], "").strip(), brackets[0][1:-1]
    return "", corner


def with_captions(blocks: list[Block]) -> list[Block]:
    """The unit goes into the header's corner, so that every passage of the table holds it."""
    done: list[Block] = []
    before: Block | None = None  # of the table before: as it was read
    for (kind, header, _, _), run in groupby(blocks, lambda b: (b.kind, b.header, b.section, b.page)):
        rows = list(run)
        if kind == "row":
            above = list(takewhile(lambda block: block.kind != "row", reversed(done[-LINES_ABOVE:])))
            if before and not above and (before.header, before.section) == (header, rows[0].section):
                caption, named = done[-1].caption, done[-1].header  # it goes on from the page before
            else:
                caption = _caption(above, blocks[len(done) + len(rows) :][:1] if len(rows) < 500 else [])
                named = _with_unit(header, [*(block.text for block in above), caption, *rows[0].section[-1:]])
            before = rows[0]
            if caption or named != header:
                rows = [
                    replace(
                        row, text=named if row.text == header else row.text, header=named, caption=caption
                    )
                    for row in rows
                ]
        done += rows
    return done


def _caption(above: Sequence[Block], below: Sequence[Block]) -> str:
    """`above` is the nearest first. A paper puts its captions below."""
    lines = [block.text for block in takewhile(lambda block: block.kind == "paragraph", above)]
    for text in (*lines[:2], *(block.text for block in below if block.kind == "paragraph")):
        if _NUMBERED.match(text):
            return text.partition("\n")[0][:MAX_CAPTION_CHARS]
    text = next((line for line in lines[:2] if not (line.startswith("(") and line.endswith(")"))), "")
    is_title = len(text) <= MAX_CAPTION_CHARS and "\n" not in text and ": " not in text
    return text if is_title and not text.endswith((".", "。", "!", "?")) else ""


def _with_unit(header: str, lines: Sequence[str]) -> str:
    if not header or find_scale(header):
        return header
    corner, *names = split_cells(header)
    unit = next(filter(None, map(_unit_in, lines)), "")
    return join_cells([f"{corner} ({unit})".lstrip(), *names]) if unit else header


def _unit_in(line: str) -> str:
    """From brackets, or from a line that is no sentence: "sold in millions of homes" gives none."""
    for brackets in _BRACKETS.findall(line[-2 * MAX_UNIT_CHARS :]):
        if find_scale(brackets) and (len(line) <= MAX_CAPTION_CHARS or line.rstrip(".: ").endswith(brackets)):
            return str(brackets[1:-1])
    found = find_scale(line) if len(line) <= MAX_UNIT_CHARS else None
    if found and (not line.endswith(".") or _is_only_a_unit(line, found)):
        return line[found.start() :].rstrip(".:")
    return ""


def _is_only_a_unit(line: str, scale: re.Match[str]) -> bool:
    """As "In thousands of pounds." is, for all its full stop."""
    is_bare = _BEFORE_A_UNIT.fullmatch(line, 0, scale.start()) and _AFTER_A_UNIT.fullmatch(line, scale.end())
    return bool(is_bare or _OF_FIGURES.match(line))
