"""What a calculation or a query has found, in a form that a sentence's figures can be held against."""

import calendar
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rag.grounding.mentions import Date, Mention, Quantity, mentions, stated_scale
from rag.reading.tables.rows import cell_spans
from rag.text.language import word_set
from rag.text.signs import is_result
from rag.text.units import SCALES
from rag.text.words import content_stems, tokens
from rag.types import Calculation, Operand, Source

YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# Of arithmetic and the calendar. Any other number without a source is named as such.
CONSTANTS = {0, 1, 2, 4, 12, 24, 52, 60, 100, 360, 365, 366, 10**3, 10**6, 10**9}
_QUOTED = re.compile(r"""'[^'\n]{0,200}+'|"[^"\n]{0,200}+"|--[^\n]*+""")
_NUMBER = r"(\d{1,20}+(?:\.\d{1,20}+)?+)"
_COMPUTED_WITH = re.compile(rf"(?:[-+*/]|(?i:SELECT)) ?{_NUMBER}|(?<![\w.]){_NUMBER} ?[-+*/]")
RATES = ("percent", "points")
_MOST_ROUNDING = 0.1
_BY_SIZE = word_set("loss losses deficit outflow outflows used expense expenses cost costs")
_ISO_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])(?:-\d\d(?:[ T]00:00:00)?)?")


@dataclass(frozen=True, eq=False)
class Fact:
    """A result, a cell of one, or an operand."""

    source: Source
    start: int  # of its evidence in the source's text
    end: int
    text: str
    figure: Mention | None  # None for a cell of words
    operand: Operand | None = None
    column: int = 0
    heading: str = ""  # of that column

    @property
    def month(self) -> str:
        """Such as "June", for 2025-06-01."""
        return calendar.month_name[int(found[1])] if (found := _ISO_MONTH.fullmatch(self.text)) else ""

    @property
    def stems(self) -> set[str]:
        return set(content_stems(tokens(self.text)))

    def bears_out(self, said: Mention, claim: str = "") -> bool:
        """Also rounded, in another scale, or a fraction as a percentage. Signs are not compared."""
        mine = self.figure
        if not (isinstance(mine, Quantity) and isinstance(said, Quantity)):
            return isinstance(said, Date) and mine is not None and said.fits(mine)
        # A cell may be quoted as it is printed, but a result needs its scale, if only as "in millions".
        worked = None if self.operand or not claim else self.source.calculation
        needs_scale = worked and stated_scale(claim) != mine.scale
        readings = [mine, replace(mine, scale=1.0)] if said.scale == 1 and not needs_scale else [mine]
        theirs, own = (each.unit.dimension if each.unit else "" for each in (said, mine))
        if theirs in RATES and own in RATES and mine.unit and said.unit:
            readings = [replace(mine, unit=said.unit._replace(size=mine.unit.size))]
        elif theirs in RATES and not own and not self.operand:
            readings.append(replace(mine, written=mine.written * 100))
        elif own == "percent" and not theirs and said.step < 0.1:
            readings.append(replace(mine, written=mine.written / 100))
        return any(said.fits(each) or rounds_to(each, said) for each in readings)


def rounds_to(exact: Quantity, said: Quantity) -> bool:
    """Further than a quoted figure may be: 0.0142 is 0.01 to two decimals."""
    if (exact.unit and said.unit and exact.unit != said.unit) or said.is_year or not said.written:
        return False
    actual = exact.written * exact.scale / said.scale
    error = abs(actual - said.written)
    return error <= said.step / 2 * (1 + 1e-9) and (said.step <= 0.01 or error <= _MOST_ROUNDING * actual)


def worth(mention: Mention) -> float | None:
    return mention.written * mention.scale if isinstance(mention, Quantity) else None


def figures_of(text: str, table_scale: float = 1.0) -> list[Mention]:
    return [each for each in mentions(text, table_scale) if isinstance(each, Quantity | Date)]


def with_operands(numbers: Iterable[int], sources: Sequence[Source]) -> set[int]:
    """These sources, and all that their calculations rest on."""
    found = set(numbers)
    for source in sorted(sources, key=lambda each: -each.n):  # an operand comes before its result
        if source.n in found and source.calculation:
            found |= {each.n for each in source.calculation.operands if each.n}
    return found


def results_of(source: Source) -> list[Fact]:
    if source.calculation:
        return [_result(source, source.calculation)]
    return list(_cells(source)) if source.is_query else []


def unsourced_in(source: Source, sources: Sequence[Source]) -> list[str]:
    """The figures that it computes with, and that no document gave."""
    if source.calculation:
        return source.calculation.unsourced
    sql = _QUOTED.sub("", source.text[: source.result_start])
    written = [each[1] or each[2] for each in _COMPUTED_WITH.finditer(sql)]
    if not (written := [each for each in written if float(each) not in CONSTANTS]):
        return []
    texts = (
        each.text[each.result_start :] for each in sources if each is not source and not each.calculation
    )
    given = (each for text in texts for each in figures_of(text) if isinstance(each, Quantity))
    known = {round(x.written * scale, 6) for x in given for scale in (1, x.scale, 0.01)}
    return [each for each in written if known.isdisjoint({float(each), round(abs(float(each) - 1), 6)})]


def operands_of(source: Source, sources: Sequence[Source]) -> list[Fact]:
    """One that no source has is evidenced by the formula."""
    numbered, facts = {each.n: each for each in sources}, []
    for operand in source.calculation.operands if source.calculation else ():
        holder = numbered.get(operand.n or 0)
        span = (operand.start, operand.end) if holder else (0, source.text.index("\n"))
        facts += [
            Fact(holder or source, *span, operand.text, each, operand) for each in figures_of(operand.text)
        ]
    return facts


def _result(source: Source, calculation: Calculation) -> Fact:
    figure = next(iter(figures_of(calculation.result)), None)
    if isinstance(figure, Quantity):
        exact = float(calculation.value)
        figure = replace(
            figure, written=abs(exact), scale=SCALES.get(calculation.scale, 1.0), negative=exact < 0
        )
    return Fact(source, 0, source.text.index("\n"), calculation.result, figure)


def _cells(source: Source) -> Iterator[Fact]:
    """Each has its whole row as evidence."""
    header, *rows = source.text[source.result_start :].split("\n")
    names = [header[start:end].replace("_", " ") for start, end in cell_spans(header)]
    start = source.result_start + len(header) + 1
    for row in rows:
        for column, (name, span) in enumerate(zip(names, cell_spans(row), strict=False)):
            cell = row[slice(*span)]
            found = figures_of(cell, stated_scale(name))
            is_figure = len(found) == 1 and 2 * len(found[0].text) >= len(cell)
            figure = found[0] if is_figure else None
            yield Fact(source, start, start + len(row), cell, figure, column=column, heading=name)
        start += len(row) + 1


def trend(calculation: Calculation, claim: str) -> int | None:
    """1 or -1 if it is over one row in two years, and that rose or fell. None if a cost changed its sign."""
    by_year = {}
    for operand in calculation.operands:
        years, found = YEAR.findall(operand.period), figures_of(operand.text)
        if len(years) == 1 and found and isinstance(found[0], Quantity):
            by_year[years[0]] = found[0].written * found[0].scale * (-1 if found[0].negative else 1)
    sourced = [each for each in calculation.operands if each.n]
    if not len(by_year) == len(sourced) == 2 or sourced[0].label != sourced[1].label:
        return 0
    first, last = (by_year[year] for year in sorted(by_year))
    is_by_size = not is_result(sourced[0].label.rpartition("›")[2]) or not _BY_SIZE.isdisjoint(tokens(claim))
    if is_by_size and first * last < 0:
        return None
    first, last = (abs(first), abs(last)) if is_by_size else (first, last)
    return (last > first) - (last < first)
