"""A cell's value in its column's type: read from what someone typed, found in a sentence, and typed again.

A stored value is text in one form: "yes", "2027-03-31", "30 days", "5%", "EUR 1,234.50", "$5,000 per month".
"""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from rag.errors import InvalidInput
from rag.grids.amount import Amount
from rag.grids.finding_amounts import amounts_in
from rag.grids.found import Found, Rewritten
from rag.grids.types import Cell
from rag.grounding.mentions import Date, mentions
from rag.library.about.dates import MONTH, dates_in
from rag.text.units import ORDINALS, SCALES, any_of
from rag.types import Column

__all__ = ["Amount", "Day", "Found", "normalised", "typed", "values_in"]

LONGEST = 2000  # characters of a value
NOT_FOUND, SILENT_NO = "Not found", "No (not found)"

_YES_NO = dict.fromkeys(["yes", "y", "true", "1", "✓", "ja", "oui", "sí", "si", "sim"], "yes")
_YES_NO |= dict.fromkeys(["no", "n", "false", "0", "✗", "nein", "non", "não", "nee"], "no")
_LEADING_YES_NO = re.compile(r"(yes|no) ?[,;:.(–—]|(yes|no) - ")
_DAYS = ORDINALS | {"thirtieth": 30, "thirty first": 31}
_DAYS |= {f"twenty {word}": 20 + day for word, day in ORDINALS.items() if day < 10}
_SPELLED_DAY = re.compile(
    rf"\b({any_of(_DAYS).replace(re.escape(' '), '[ -]')})(?: \(\d\d?\w\w\))?(?=(?: day)? of {MONTH})",
    re.IGNORECASE,
)
_SHORT_YEAR = re.compile(rf"(?<![\w.])(\d\d?-{MONTH}-|\d\d\.\d\d\.)(\d\d)\b(?!\.\d)", re.IGNORECASE)
_SCALE = re.compile(rf"(?:\bin )?{any_of(SCALES)}s?|(?<=\d) ?(?:bn|[kmb])\b|per \w{{1,20}}$", re.IGNORECASE)
_STORED_DATE = re.compile(r"([12]\d{3})(?:-(\d\d)(?:-(\d\d))?)?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[/.-]([12]\d{3})|([12]\d{3})[/.-](\d\d?)")


class Day(NamedTuple):
    """A date, or the first day of a month or year where no more is known."""

    date: date
    known: int  # 3 with its day, 2 with its month, 1 with only its year


def normalised(column: Column, text: str) -> str:
    """What a person or a model gave, as the column's type."""
    if len(text) > LONGEST:
        raise InvalidInput(f"A value can have at most {LONGEST:,} characters.")
    if not (line := " ".join(text.split())):
        raise InvalidInput("The value is empty.")
    if column.type == "text":
        return text.strip()
    if column.type == "choice":
        return _choice(column, line)
    if column.type == "yes_no":
        return _yes_no(line)
    return _date(line) if column.type == "date" else _amount(column, line)


def values_in(column: Column, text: str, scale: float | None = None) -> list[Found]:
    """The dates, numbers or sums of a text, in its order. Nothing for a column of another type.

    `scale` is what a heading outside the text, such as "in millions", makes its figures worth.
    """
    if column.type == "date":
        return _dates_in(text)
    if column.type not in ("number", "money"):
        return []
    found = amounts_in(text, scale)
    if column.type == "number":
        found = [each for each in found if not each.is_label] or [each for each in found if each.is_long]
    else:  # A table's row may leave the currency to its heading.
        found = [x for x in found if x.amount.currency] or [x for x in found if x.may_be_money]
    return [each.found for each in found]


def typed(column: Column, value: str) -> Day | Amount | str:
    """A stored value, for sorting and export. It stays text if it is not in its column's form."""
    if column.type == "date":
        return _day(value) or value
    return (Amount.stored(value) or value) if column.type in ("number", "money") else value


def shown_as(column: Column, cell: Cell) -> str:
    """For a reader, who must be able to tell a document's silence from its no."""
    if is_silent_no(cell):
        return SILENT_NO
    if cell.value is None:
        return {"not_found": NOT_FOUND, "failed": "Failed"}.get(cell.state, "")
    return cell.value.capitalize() if column.type == "yes_no" else cell.value


def is_silent_no(cell: Cell) -> bool:
    return cell.state == "not_found" and cell.value == "no"


def with_terms(value: str, quote: str) -> str:
    """A text that ends in "1.5%" gets the "per month" or "above base rate" that its quote gives it."""
    if len(own := amounts_in(value)) != 1 or value[own[0].found.end :].strip(" .)"):
        return value
    given = own[0].amount
    same = {each.amount for each in amounts_in(quote) if each.amount[:2] == given[:2]}
    if len(same) != 1 or not given.unit:
        return value
    stated = same.pop()
    lacking = stated._replace(per="" if given.per else stated.per, base="" if given.base else stated.base)
    return f"{value.rstrip('.')} {lacking.terms}" if lacking.terms else value


def sort_key(column: Column, value: str) -> tuple[int, str, Decimal]:
    """Sums of one currency and period stay together, and two weeks come before 30 days. Text comes last."""
    found = typed(column, value)
    if isinstance(found, Day):
        return 0, "", Decimal(found.date.toordinal())
    if isinstance(found, Amount):
        return 0, f"{found.measure[0]} {found.terms}".strip(), found.measure[1]
    return 1, found.casefold(), Decimal(0)


def _yes_no(text: str) -> str:
    if leading := _LEADING_YES_NO.match(text.lower()):
        return leading[1] or leading[2]
    if not (value := _YES_NO.get(_bare(text))):
        raise InvalidInput(f"{_quoted(text)} is neither yes nor no.")
    return value


def _choice(column: Column, text: str) -> str:
    same = (each for each in column.choices if _bare(each) == _bare(text))
    if not (value := text if text in column.choices else next(same, None)):
        raise InvalidInput(f"{_quoted(text)} is not one of the choices: {', '.join(column.choices)}.")
    return value


def _date(text: str) -> str:
    if short := _MONTH_AND_YEAR.fullmatch(text):
        stored = f"{short[2] or short[3]}-{int(short[1] or short[4]):02}"
    else:
        stored = text.replace(".", "-")
    if _day(stored):
        return stored
    if not (found := _dates_in(text)):
        raise InvalidInput(f"{_quoted(text)} is not a date with a year. Write it as 2027-03-31.")
    return _only(found, text, "date").value


def _amount(column: Column, text: str) -> str:
    if (stored := Amount.stored(text)) and column.type == "number" and not (stored.unit or stored.per):
        return str(stored)
    kind, example = ("sum of money", "USD 2,500") if column.type == "money" else ("number", "30 days")
    found = amounts_in(text, is_whole=True)
    if column.type == "money":
        is_bare = not any(map(str.isalpha, _SCALE.sub("", text)))  # or a currency that is not known is lost
        found = [each for each in found if each.amount.currency or (is_bare and not each.amount.unit)]
    if not (found := [each for each in found if not each.is_label] or found):
        raise InvalidInput(f"{_quoted(text)} is not a {kind}. Write it as {example}.")
    if len({(each.amount.measure, each.amount.terms) for each in found}) == 1:  # "5 years (60 months)"
        found = found[:1]
    return _only([each.found for each in found], text, kind).value


def _only(found: list[Found], text: str, kind: str) -> Found:
    if len({each.value for each in found}) > 1:
        raise InvalidInput(f"{_quoted(text)} holds more than one {kind}. Give one.")
    if found[0].doubt:
        raise InvalidInput(f"{found[0].doubt} Write the one that is meant.")
    return found[0]


def _dates_in(text: str) -> list[Found]:
    plain = Rewritten(text)
    plain.replace(_SPELLED_DAY, lambda day: str(_DAYS.get(day[1].lower().replace("-", " "), day[0])))
    plain.replace(_SHORT_YEAR, lambda short: f"{short[1]}{19 if short[2] >= '70' else 20}{short[2]}")
    found, rest = [], list(plain.text)
    for each in dates_in(plain.text):
        doubt = f"{plain.text[each.start : each.end]} may be {' or '.join(each.either)}."
        found.append(plain.found(each.date, each.start, each.end, doubt if each.either else None))
        rest[each.start : each.end] = " " * (each.end - each.start)
    for other in mentions("".join(rest)):  # These know more languages' months.
        if isinstance(other, Date) and other.year and len(other.readings) == 1:
            [(month, day)] = other.readings
            if _day(value := f"{other.year}-{month:02}" + ("" if day is None else f"-{day:02}")):
                found.append(plain.found(value, other.start, other.end))
    return sorted(found, key=lambda each: each.start)


def _day(value: str) -> Day | None:
    if stored := _STORED_DATE.fullmatch(value):
        with suppress(ValueError):
            return Day(date(*map(int, stored.groups("1"))), stored.lastindex or 1)
    return None


def _bare(text: str) -> str:
    return " ".join(text.casefold().replace("-", " ").replace("_", " ").split()).strip("\"'“”‘’*.! ")


def _quoted(text: str) -> str:
    return f"“{text[:60]}{'…' * (len(text) > 60)}”"
