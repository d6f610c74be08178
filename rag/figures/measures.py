"""Margins and ratios, by the glossary's formulas."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from rag.figures.cells import Entry, Grid, Heading
from rag.figures.naming import Mention, mentions
from rag.figures.terms import Term, Uncertain, joined
from rag.figures.words import key_of
from rag.retrieval.glossary import load
from rag.text.signs import is_outflow, is_result
from rag.text.words import stems

Key = tuple[str, ...]
_LINE = re.compile(r"\{(mean |any )?([^{}]{1,60})\}")
_SHORT_NAME = re.compile(r"\([“\"]([^()“”\"]{2,40})[”\"]\)")
_NET_OF = re.compile(r"(?<=\w)(?:,? net of|, less|, at cost|, net)\b.{0,200}", re.IGNORECASE)


@cache
def lines() -> dict[str, list[Key]]:
    return {
        name: [key_of(each) for each in labels.split(",")]
        for name, labels in load("finance.toml")["rows"].items()
    }


@cache
def _formulas() -> dict[Heading, tuple[str, list[str]]]:
    """By each of a measure's names."""
    return {
        Heading(each.strip()): (name, formulas)
        for name, (others, *formulas) in load("finance.toml")["formulas"].items()
        for each in (name, *filter(None, others.split(",")))
    }


def _bare(row: Heading) -> Key:
    return Heading(_NET_OF.sub("", row.text)).key if "," in row.text or "net of" in row.text else row.key


def aliases(row: Heading) -> list[Key]:
    """The other names of a statement's line, or the short one that a label gives in brackets."""
    bare, short = _bare(row), [key_of(each) for each in _SHORT_NAME.findall(row.text)]
    return next((keys for keys in lines().values() if bare in keys), list(filter(None, short)))


def sized(entry: Entry, grid: Grid) -> Entry:
    """A statement may print a cost or an outflow in brackets, but people speak of its size."""
    if not entry.value or entry.value > 0 or entry.is_percent or not _is_deducted(entry, grid):
        return entry
    amounts = (x for x in grid.entries if x.row is entry.row and x.year and not x.is_percent)
    if any(x.value and x.value > 0 and not is_result(x.column.text) for x in amounts):
        raise Uncertain  # a charge in one year and a credit in another, and either may be in brackets
    return replace(entry, value=-entry.value, is_size=True)


def _is_deducted(entry: Entry, grid: Grid) -> bool:
    """By its name, or as a line between the revenue and a result."""
    row = entry.row
    if aliases(row) in (lines()["capital expenditure"], lines()["dividends paid"]):
        return True
    if is_result(row.text) or is_result(entry.column.text) or is_result(row.group) > is_outflow(row.text):
        return False
    above = grid.rows[: grid.rows.index(row)]
    is_below_revenue = any(aliases(each) == lines()["revenue"] for each in above)
    return is_outflow(row.text) or is_outflow(row.group) or is_below_revenue


def measures_in(words: Sequence[str]) -> list[Mention]:
    stemmed = set(stems(list(words)))
    found = mentions(words, [each for each in _formulas() if stemmed.issuperset(each.key)])
    # In their order: "sales return" is no return on sales.
    return [
        each
        for each in found
        if key_of(" ".join(words[at] for at in sorted(each.places))) in [x.key for x in each.headings]
    ]


def measured(measure: Heading, year: int, grids: Sequence[Grid]) -> Term:
    """By the first of its formulas for which there are rows."""
    name, formulas = _formulas()[measure]
    for formula in formulas:
        terms: list[Term] = []
        for way, line in _LINE.findall(formula):
            years = [year - 1, year] if way == "mean " else [year]
            entries = [entry for each in years if (entry := _entry(line, each, grids))]
            if f"abs({{{line}}})" in formula or (line == "income tax" and _brackets_costs(year, grids)):
                entries = [_as_a_cost(each, line) for each in entries]
            found = list(map(Term.of, entries))
            if len(found) < len(years) and way != "any ":
                break
            if not found:
                formula = formula.replace(f" + {{any {line}}}", "")
                continue
            said = f"avg({found[0].formula}, {found[1].formula})" if found[1:] else found[0].formula
            formula = formula.replace(f"abs({{{line}}})", said)
            formula, terms = formula.replace(f"{{{way}{line}}}", said), [*terms, *found]
        else:
            return joined(formula, terms, name[0].upper() + name[1:], str(year))
    raise Uncertain


def _brackets_costs(year: int, grids: Sequence[Grid]) -> bool:
    """Whether the tax is printed as a deduction, so that it is added to the profit before it."""
    entries = (_entry(line, year, grids) for line in ("pre-tax income", "income tax", "net income"))
    before, tax, after = (each.value if each else None for each in entries)
    if before and tax and after:
        return abs(before + tax - after) < abs(before - tax - after)
    if tax and tax < 0:
        raise Uncertain
    return False


def _as_a_cost(entry: Entry, line: str) -> Entry:
    if entry.value and entry.value < 0:
        return replace(entry, value=-entry.value, is_size=True)
    if line == "income tax":
        raise Uncertain  # a credit
    return entry


def _entry(line: str, year: int, grids: Sequence[Grid]) -> Entry | None:
    """Of the first table that has the line, under the first of its labels."""
    for grid in grids:
        rows = {row: _bare(row) for row in grid.rows}
        for key in lines()[line]:
            found = [x for x in grid.entries if x.year == year and rows[x.row] == key and not x.is_percent]
            if len({each.value for each in found}) > 1:
                raise Uncertain  # as of a quarter and of the year so far
            if found:
                return found[0] if found[0].value is not None else None
    return None


def is_defined_otherwise(term: Term, text: str) -> bool:
    """Whether the text names a line that the formula lacks, as a definition of one's own may."""
    said, used = key_of(text), [aliases(each.row) for each in term.cells.values()]
    if "averag" in said and "defin" in said and "avg" not in term.formula:
        return True
    wording = f" {' '.join(said)} "
    return "defin" in said and any(
        keys not in used and any(f" {' '.join(key)} " in wording for key in keys if key[1:])
        for keys in lines().values()
    )
