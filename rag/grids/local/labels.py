"""The labelled values of a form: "Total: 12", a table's row, or a heading above its value."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from rag.grids.local.fields import fields
from rag.grids.local.statements import Statement
from rag.library.about.dates import dates_in
from rag.reading.tables.captions import find_scale
from rag.text.units import any_of
from rag.tools.quotes import Quote
from rag.types import Passage, Source

LONGEST_LABEL = 5  # words
LONGEST_LINE = 300  # characters

_BETWEEN = re.compile(r"\||:(?!\d\d\b)|\.{3,}|(?<=\d)\. (?=[A-Z][a-z]+ [a-z])")
_ASIDE = re.compile(r"\([^()]{0,40}\)|@? ?\d{1,2}(?:[.,]\d{1,3})? ?%")
_NUMBER = re.compile(r"#|\bn[°º]|\b(?:no|nr|num|número|numéro)\b")
_FIGURE = re.compile(r"(?<![^\s#])(?:[A-Z]{3} |[$€£] ?)?[^\s#]{0,12}\d")


class Labelled(NamedTuple):
    label: str  # `plain`
    value: str
    statement: Statement


def plain(label: str) -> str:
    """Without a rate, and with one spelling of "number"."""
    return " ".join(re.findall(r"\w+", _NUMBER.sub(" number ", _ASIDE.sub(" ", label.casefold()))))


def labelled_in(passages: Iterable[Passage]) -> list[Labelled]:
    found = []
    for passage in passages:
        if "|" in passage.text and find_scale(passage.text):  # a statement, whose columns are periods
            continue
        source, lines = Source(**dict(passage) | {"n": 0}), list(re.finditer(".+", passage.text))
        texts = [line[0] for line in lines] + ["", ""]
        for place, line in enumerate(lines):
            cells, below = _cells(line[0]), _cells(texts[place + 1])
            is_a_list = 0 < line[0].count("|") == texts[place + 2].count("|")  # its first row is one of many
            is_above = len(below) == len(cells) and not is_a_list and _are_headings(cells, line[0])
            quote = Quote(source, line.start(), lines[place + 1].end() if is_above else line.end())
            pairs = zip(cells, below, strict=True) if is_above else _beside(cells)
            found += [Labelled(plain(x), y, Statement(quote)) for x, y in pairs if _is_a_label(x)]
    return found


def are_a_bills(labelled: Iterable[Labelled]) -> bool:
    """They give a total, and two more of its usual things."""
    labels = {each.label for each in labelled}
    given = [each for each in fields()["bill"] if not labels.isdisjoint(each.labels.split(", "))]
    return len(given) > 2 and any(each.then for each in given)


@cache
def known() -> frozenset[str]:
    return frozenset(label for each in fields()["bill"] for label in each.labels.split(", ") if label)


def _cells(line: str) -> list[str]:
    return [cell for each in _BETWEEN.split(line) if (cell := each.strip())] * (len(line) <= LONGEST_LINE)


def _is_a_label(text: str) -> bool:
    label = plain(text)
    return 0 < len(label.split()) <= LONGEST_LABEL and not any(map(str.isdigit, label))


def _are_headings(cells: Sequence[str], line: str) -> bool:
    if len(cells) == 1:
        return line.endswith(":") or plain(line) in known()
    usual = sum(plain(cell) in known() - {"total"} for cell in cells)  # which also heads the items' amounts
    return all(map(_is_a_label, cells)) and usual >= (1 if len(cells) > 2 and "|" in line else 2)


def _beside(cells: Sequence[str]) -> Iterator[tuple[str, str]]:
    for place, cell in enumerate(cells):
        rest = cells[place + 1 :]
        if rest and plain(rest[0]) not in known():
            # Before a label may stand the end of another's value.
            is_figures = not any(map(_is_a_label, rest)) and len(rest) > 1 and rest[0][0] in "0123456789$€£"
            yield re.split(r"\d (?!%)", _ASIDE.sub("", cell))[-1], " | ".join(rest) if is_figures else rest[0]
            yield from _stacked(cell, rest[0])
        bare = _ASIDE.sub(lambda aside: " " * len(aside[0]), cell)
        starts = [each.start for each in dates_in(bare)] + [each.start() for each in _FIGURE.finditer(bare)]
        if starts:
            yield cell[: min(starts)], cell[min(starts) :]
        if leading := re.match(rf"({any_of(x for x in known() if x.endswith(' to'))}) (.+)", cell, re.I):
            yield leading[1], leading[2]


def _stacked(cell: str, beside: str) -> Iterable[tuple[str, str]]:
    """A block of labels beside a block of values, each of which was read as one cell."""
    backwards = re.findall(rf"\b{any_of(each[::-1] for each in known())}\b", plain(cell)[::-1])
    labels = [each[::-1] for each in backwards[::-1]]  # from the end, for "Date Due Date"
    if len(labels) < 2 or " ".join(labels) != plain(cell):
        return []
    values, end = [], 0
    for day in dates_in(beside):
        values += [*beside[end : day.start].split(), beside[day.start : day.end]]
        end = day.end
    values += beside[end:].split()
    return zip(labels, values, strict=True) if len(values) == len(labels) else []
