"""Formulas over cells, and the operations that combine them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rag.figures.cells import Entry
from rag.figures.request import Request

PAIRED = ("change", "growth", "compound")
RANKED = ("highest", "lowest")
_NAME = re.compile(r"c\d+")
SIZES = "Costs and outflows that are printed as negative were taken by their size."
SIGNS = "Negative figures kept their sign, so a larger loss or outflow counts as lower."
NEGATIVE_BASE = "The earlier figure is negative, so a percentage says little: compare the two amounts."


class Uncertain(Exception):
    """Arithmetic is asked for, but it is not certain of which cells."""


class SumOfRates(Uncertain):
    """Each year's percentage is of another whole, so their sum means nothing."""


@dataclass(frozen=True)
class Term:
    formula: str
    cells: Mapping[str, Entry]
    name: str
    period: str
    stated: Entry | None = None  # the table's own, rounded figure for it
    warning: str = ""

    @classmethod
    def of(cls, entry: Entry) -> "Term":
        if entry.value is None:
            raise Uncertain
        key = f"c{id(entry)}"
        return cls(key, {key: entry}, entry.row.shown, entry.period)

    @property
    def bracketed(self) -> str:
        return self.formula if _NAME.fullmatch(self.formula) else f"({self.formula})"

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.name, self.period]))

    @property
    def notes(self) -> list[str]:
        has_sizes = any(each.is_size for each in self.cells.values())
        is_signed = self.cells.keys() != {self.formula} and any(
            (x.value or 0) < 0 for x in self.cells.values()
        )
        return list(filter(None, [SIZES * has_sizes, self.warning or SIGNS * is_signed]))

    @property
    def year(self) -> int:
        return max(each.year or 0 for each in self.cells.values())


def joined(formula: str, terms: Sequence[Term], name: str, period: str) -> Term:
    cells = {key: entry for term in terms for key, entry in term.cells.items()}
    return Term(formula, cells, name, period)


def quotient(part: Term, whole: Term, kind: str) -> Term:
    period = " and ".join(dict.fromkeys(filter(None, [part.period, whole.period])))
    formula = f"{part.bracketed} / {whole.bracketed}"
    if kind == "ratio":
        return joined(formula, [part, whole], f"Ratio of {part.name} to {whole.name}", period)
    return joined(f"{formula} * 100", [part, whole], f"{part.name} as a share of {whole.name}", period)


def combined(outer: str, terms: Sequence[Term]) -> list[Term]:
    """One term, unless they are to be ranked or listed."""
    if not outer:
        return list(terms)
    if len(terms) < 2 or (outer in PAIRED and len(terms) > 2):
        raise Uncertain
    if outer in RANKED:
        return list(terms)
    names = list(dict.fromkeys(term.name for term in terms))
    periods = list(dict.fromkeys(term.period for term in terms))
    cells = [entry for term in terms for entry in term.cells.values()]
    is_of_rates = any(x.is_percent for x in cells) or any("/" in term.formula for term in terms)
    if outer == "total" and is_of_rates and len({term.year for term in terms}) > 1:
        raise SumOfRates
    if outer in ("average", "total"):
        if len({term.cells[term.formula].is_size for term in terms if term.formula in term.cells}) > 1:
            raise Uncertain  # is the deduction to be added, or taken off?
        formula = " + ".join(term.bracketed for term in terms)
        formula = formula if outer == "total" else f"({formula}) / {len(terms)}"
        name = f"{'Sum' if outer == 'total' else 'Average'} of {_listed(names)}"
        return [joined(formula, terms, name, _listed(periods))]
    old, new = sorted(terms, key=lambda term: term.year)
    is_in_time = old.year != new.year
    a, b, period = old.bracketed, new.bracketed, f"{old.period} to {new.period}"
    if outer == "change" and not is_in_time:
        name = f"{old.title} less {new.title}" if periods[1:] else f"{old.name} less {new.name}"
        return [joined(f"{a} - {b}", terms, name, "" if periods[1:] else old.period)]
    if outer == "change":
        return [joined(f"{b} - {a}", terms, f"Change in {new.name}", period)]
    if not is_in_time and (outer == "compound" or len(names) > 1):
        raise Uncertain  # which of the two is the base?
    is_negative = any((each.value or 0) < 0 for each in old.cells.values())
    if outer == "compound" and is_negative:
        raise Uncertain
    if outer == "compound":
        formula = f"(({b} / {a}) ^ (1 / {new.year - old.year}) - 1) * 100"
        return [joined(formula, terms, f"Compound annual growth of {new.name}", period)]
    base = f"abs({old.formula})" if is_negative else a
    growth = joined(f"({b} - {a}) / {base} * 100", terms, f"Percentage change in {new.name}", period)
    return [replace(growth, warning=NEGATIVE_BASE * is_negative)]


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def years_for(request: Request, outer: str, held: Sequence[int]) -> list[int]:
    """Those over which `outer` is taken, when a row has the years `held`."""
    years = sorted(request.years)
    if not (years or held):
        raise Uncertain
    last = years[-1] if years else max(held) - request.back
    if outer in PAIRED:
        if len(years) > 2 and outer == "compound":
            return [years[0], last]
        if len(years) > 1:
            return years
        return [last - (request.count or 1), last] if request.count or outer != "compound" else []
    if not outer:
        return list(range(years[0], last + 1)) if request.is_span else years or [last]
    if request.is_span:
        years = list(range(years[0], last + 1))
    elif len(years) < 2:
        years = list(range(last - request.count + 1, last + 1)) if request.count else years or sorted(held)
    if request.count not in (0, len(years)):
        raise Uncertain
    return years
