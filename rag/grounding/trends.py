"""Checks "rose to" and "fell from" against the years of a table's row. The model cannot compare amounts."""

import re
from collections.abc import Sequence

from rag.grounding import rows
from rag.grounding.evidence import Piece, Search
from rag.grounding.exact import Fault
from rag.grounding.mentions import Figure, mentions, stated_scale

_MOVE = re.compile(
    r"\b(?:(?P<up>rose|risen|grew|grown|increased|climbed|jumped|up)"
    r"|fell|fallen|dropped|declined|decreased|shrank|shrunk|down)"
    r"(?<!\bup(?= to))"  # "up to 40" is a limit
    r"(?: \w+ly)?(?:(?: by)? [\d.]+ ?(?:%|percent))?(?: in \d{4})?,? (?P<side>to|from) ",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def reversed_trend(claim: str, search: Search, passages: Sequence[str]) -> Fault | None:
    amounts = [m for m in mentions(claim) if isinstance(m, Figure) and not m.is_year]
    claimed_years = {int(year) for year in _YEAR.findall(claim)}
    named = [piece for piece in search.ranked() if piece.header and rows.is_named(piece, search)]
    for move in _MOVE.finditer(claim):
        amount = next((each for each in amounts if each.start == move.end()), None)
        if amount is None or "not" in search.words:
            continue
        readings = []
        for row in named:
            values = _by_year(row, stated_scale(passages[row.span.passage]))
            for year in (year for year, value in values.items() if amount.fits(value)):
                ends = move["side"].lower() == "to"
                others = {other for other in values if (other < year if ends else other > year)}
                # Unless the claim names the other year, it means the nearest.
                if others := others & claimed_years or others:
                    first, last = sorted((year, (max if ends else min)(others)))
                    readings.append((row, values[first], values[last]))
        wrong = [each for each in readings if _runs_against(bool(move["up"]), *each[1:])]
        if wrong and len(wrong) == len(readings):
            row, before, after = wrong[0]
            way = "fall" if move["up"] else "rise"
            return Fault(f"The source shows a {way}, from {before.text} to {after.text}.", row)
    return None


def _runs_against(up: bool, before: Figure, after: Figure) -> bool:
    change = after.written * after.scale - before.written * before.scale
    return change < 0 if up else change > 0


def _by_year(row: Piece, scale: float) -> dict[int, Figure]:
    """Empty where a year heads two columns, or an amount is negative: a loss that "rose" may be either."""
    values: dict[int, Figure] = {}
    for name, cell in row.cells()[1:]:
        years, found = _YEAR.findall(name), mentions(cell, scale)
        if len(years) != 1 or len(found) != 1 or not isinstance(figure := found[0], Figure):
            continue
        if int(years[0]) in values or figure.negative or "(" in cell:
            return {}
        values[int(years[0])] = figure
    return values
