"""Leaves out page numbers and running headers and footers."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from rag.reading.pdf.lines import Row, TextPage

_DEPTH = 3  # rows looked at from each edge
_NEAR_EDGE = 0.14  # of the page's height
_MARGIN = 0.07
_PAGE_NUMBER = re.compile(
    r"[-–—(\[ ]*(?:(?:page|p\.|seite|página|pagina|第) ?|[A-Z]{1,2} ?-)?(\d{1,5}|[ivx]{1,6})"
    r"(?: ?(?:of|/|von|de|sur|di) ?\d+| ?页)?[-–—)\] ]*",
    re.I,
)
_NUMBER = re.compile(r"\d{1,5}|\b[ivx]{1,6}\b")
_LABELLED_NUMBER = re.compile(r"(?:\b(?:page|seite|página|pagina|p\.)|[|•·–—]) ?$", re.I)
_ROMAN = {"i": 1, "v": 5, "x": 10}


@dataclass(slots=True)
class _EdgeRow:
    row: Row
    page: int
    keys: list[Hashable]  # what it must share with rows of other pages
    is_number: bool
    set_apart: bool  # from the next row inwards
    marginal: bool  # by its place or its small type


def strip_margins(pages: list[TextPage], rows_of: list[list[Row]], body_size: float) -> None:
    """Takes them out of `rows_of`. A repeated row that might be content stays where each run of it begins."""
    edges = [
        (rows, list(_candidates(page, inwards, at_top, body_size)))
        for page, rows in zip(pages, rows_of, strict=True)
        for at_top, inwards in ((True, rows[: _DEPTH + 2]), (False, rows[: -_DEPTH - 3 : -1]))
    ]
    seen: dict[Hashable, list[int]] = defaultdict(list)
    for _, candidates in edges:
        for candidate in candidates:
            for key in candidate.keys:
                if seen[key][-1:] != [candidate.page]:
                    seen[key].append(candidate.page)

    needed = 2 if len(pages) < 4 else 3
    for rows, candidates in edges:
        dropped: list[Row] = []
        pending: list[Row] = []
        for candidate in candidates:
            found_on = max((seen[key] for key in candidate.keys), key=len, default=[])
            if candidate.is_number:
                own_number = ("number", 0) in candidate.keys and candidate.marginal
                if len(found_on) < needed and not own_number:
                    break
            elif len(found_on) < needed or (len(pages) < 3 and not candidate.marginal):
                break
            numbered = len(found_on) > len(seen[candidate.keys[0]])  # it repeats but for the page's number
            widespread = len(found_on) >= 0.3 * len(pages)
            certain = candidate.is_number or (candidate.marginal and (numbered or widespread))
            if certain or _continues_run(candidate, found_on, len(pages)):
                pending.append(candidate.row)
            if candidate.set_apart or candidate.is_number:
                dropped += pending
                pending = []
        if len(dropped) < len(rows) or all(candidate.is_number for candidate in candidates):
            gone = {id(row) for row in dropped}
            rows[:] = [row for row in rows if id(row) not in gone]


def _candidates(page: TextPage, inwards: list[Row], at_top: bool, body_size: float) -> Iterator[_EdgeRow]:
    for depth, row in enumerate(inwards[:_DEPTH]):
        line = row[0]
        text = " ".join([cell.text for cell in row])
        distance = (line.top if at_top else page.height - line.bottom) / max(page.height, 1)
        marginal = distance < _MARGIN or line.size < 0.92 * body_size or (not at_top and distance < 0.1)
        following = inwards[depth + 1 : depth + 3]
        gap = _gap(row, following[0]) if following else page.height
        if len(row) == 1 and gap > 0.3 * line.size and (number := _PAGE_NUMBER.fullmatch(text)):
            yield _EdgeRow(
                row, page.number, [("number", _value(number[1]) - page.number)], True, True, marginal
            )
            continue
        in_table = len(row) > 1 and bool(following) and len(following[0]) >= len(row) and gap < 2 * line.size
        if distance > _NEAR_EDGE or in_table or (line.size > 1.15 * body_size and distance > _MARGIN):
            return
        place = (at_top, round(line.size))
        keys: list[Hashable] = [(place, text)]
        for match in _NUMBER.finditer(text):
            before, after = text[: match.start()], text[match.end() :]
            # "Invoice 7" on page 7 is content. A page number is labelled, alone or in small print.
            alone = len(row) > 1 and match[0] in (row[0].text, row[-1].text)
            if alone or _LABELLED_NUMBER.search(before) or (marginal and line.size < 0.92 * body_size):
                keys.append((place, before, _value(match[0]) - page.number, after))
        set_apart = gap > (0.5 if marginal else 1.2) * body_size
        yield _EdgeRow(row, page.number, keys, False, set_apart, marginal)


def _continues_run(candidate: _EdgeRow, found_on: list[int], pages: int) -> bool:
    """A heading may top a few nearby pages by chance, so bold type needs a longer run."""
    page = candidate.page
    at = bisect_left(found_on, page)
    nearby = bisect_left(found_on, page + 9) - bisect_left(found_on, page - 8)
    return at > 0 and page - found_on[at - 1] <= 2 and nearby >= min(5 if candidate.row[0].bold else 3, pages)


def _gap(one: Row, other: Row) -> float:
    return max(other[0].top - one[0].bottom, one[0].top - other[0].bottom)


def _value(numeral: str) -> int:
    if numeral.isdecimal():
        return int(numeral)
    digits = [_ROMAN.get(letter, 1) for letter in numeral.lower()]
    return sum(
        -digit if digit < after else digit for digit, after in zip(digits, [*digits[1:], 0], strict=True)
    )
