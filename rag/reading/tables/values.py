"""Decides what a column of cells holds: numbers, dates or text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple, TypeVar

from rag.reading.tables.rows import AFTER_FIGURE, BLANK, half_width

Kind = Literal["number", "date", "text"]
T = TypeVar("T")
_Pair = tuple[str, str]  # a cell as it is shown, and its stored value if it has one

TYPED_SHARE = 0.8  # of the filled cells
MOST_DECIMALS, MOST_DIGITS = 15, 18

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {form: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for form in (name, name[:3])} | {
    "sept": 9
}
_MONEY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr\.?|zł"
_MEASURES = r"%|[kmc]?m[²³]?|[km]?g|m?l|t|lbs?|oz|mi|ft|h|hours?|min|days?|pcs|k?Wh?|[KMGT]B|°[CF]"
CURRENCY = re.compile(_MONEY)
_NUMBER = re.compile(
    rf"([-−–+(]?) ?({_MONEY})? ?([-−–(]?)([.,]?\d(?:[\d.,'’ ]*\d)?)([eE][-+]?\d{{1,2}})?"
    rf"(\)?) ?({_MONEY}|{_MEASURES})?([-)]?){AFTER_FIGURE}?"
)
_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:['’ ]\d{3})+))(?:\.\d+)?")
_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?:,\d+)?")
_FROM_POINT = str.maketrans("", "", ",'’ ")
_FROM_COMMA = str.maketrans(",", ".", ".'’ ")
_NIL = re.compile(rf"(?:{_MONEY}) ?[-–—]|[-–—] ?(?:{_MONEY})")  # an accountant's zero
_CODE = re.compile(r"0\d+")
_DURATION = re.compile(r"(\d{1,5}):([0-5]\d)(?::([0-5]\d))?")
_HOURS = re.compile(r"\b(?:hours?|hrs?|h|overtime|stunden|heures|horas)\b", re.IGNORECASE)
_LENGTH_OF_TIME = re.compile(r"\b(?:duration|dauer|durée|elapsed|spent|worked)\b", re.IGNORECASE)
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(\d{1,4})"
    r"(?:,?[ t](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)?(?:z|[-+]\d\d:?\d\d)?)?"
)


@dataclass(frozen=True)
class Typed:
    kind: Kind
    sql_type: str
    values: list[str | None]  # as DuckDB reads them; None where a cell is empty or unreadable
    unit: str = ""
    unreadable: Sequence[str] = ()
    assumed: str = ""  # ends a sentence that begins with the column's name
    is_rescaled: bool = False  # it shows thousands, or millions, of the values that are stored


class _Figure(NamedTuple):
    digits: str
    is_negative: bool
    exponent: str
    unit: str


def decimal_comma(cells: Iterable[str]) -> bool | None:
    """Whether the figures have decimal commas. None if all of them can be read either way."""
    votes = 0
    for cell in cells:
        if ("," in cell or "." in cell) and (figure := _figure(cell)):
            votes += bool(_COMMA.fullmatch(figure.digits)) - bool(_POINT.fullmatch(figure.digits))
    return votes > 0 if votes else None


def number(cell: str, comma: bool) -> Decimal | None:
    if _is_plain(cell) and not (comma and "." in cell):
        return Decimal(cell)
    figure = _figure(cell)
    if figure is None or not (_COMMA if comma else _POINT).fullmatch(figure.digits):
        return None
    value = Decimal(figure.digits.translate(_FROM_COMMA if comma else _FROM_POINT) + figure.exponent)
    return -value if figure.is_negative else value


def typed(
    cells: Sequence[str], sheet_comma: bool | None = None, stored: Sequence[str] = (), title: str = ""
) -> Typed:
    """`sheet_comma` is how the sheet's other columns write decimals. `stored` has a workbook's own values."""
    stored = stored if any(stored) else _durations(cells, title)
    pairs = list(zip(cells, stored or [""] * len(cells), strict=True))
    filled = Counter(
        {pair: n for pair, n in Counter(pairs).items() if pair[1] or not BLANK.fullmatch(pair[0])}
    )
    texts = Counter({cell: n for (cell, _), n in filled.items()})
    found = filled and (_numbers(pairs, filled, sheet_comma) or _dates(cells, texts, bool(sheet_comma)))
    return found or _text(cells)


def _durations(cells: Sequence[str], title: str) -> list[str]:
    """In hours. Only its title tells 7:30 from a time of day, or from minutes and seconds."""
    is_in_hours = _HOURS.search(title)
    if not (is_in_hours or _LENGTH_OF_TIME.search(title)):
        return []
    found = (_DURATION.fullmatch(cell) for cell in cells)
    return [
        f"{int(each[1]) + int(each[2]) / 60 + int(each[3] or 0) / 3600:.15g} h"
        if each and (is_in_hours or each[3])
        else ""
        for each in found
    ]


def _text(cells: Sequence[str], assumed: str = "") -> Typed:
    return Typed("text", "VARCHAR COLLATE NOCASE", [cell or None for cell in cells], assumed=assumed)


def _is_plain(cell: str) -> bool:
    """As nearly all figures of a large sheet are, which then need no pattern."""
    return cell.isascii() and cell.replace(".", "", 1).isdigit() and cell[-1] != "."


def _figure(cell: str) -> _Figure | None:
    if _is_plain(cell):
        return _Figure(cell, False, "", "")
    found = _NUMBER.fullmatch(half_width(cell))
    if not found:
        return _Figure("0", False, "", cell.strip("-–— ")) if _NIL.fullmatch(cell) else None
    sign, before, inner, digits, exponent, closing, after, last = found.groups("")
    marks = sign + inner + closing + last
    if ("(" in marks) != (")" in marks) or (before and after and not CURRENCY.fullmatch(after)):
        return None
    return _Figure(digits, bool(marks.strip("+")), exponent, before or after)


def _unreadable(filled: Counter[T], read: Collection[T]) -> list[T] | None:
    """None if they are too many for the column to be of this type."""
    if sum(filled[cell] for cell in read) < TYPED_SHARE * filled.total():
        return None
    return [cell for cell in filled.elements() if cell not in read]


def _numbers(pairs: Sequence[_Pair], filled: Counter[_Pair], sheet_comma: bool | None) -> Typed | None:
    figures = {cell: figure for cell, _ in filled if (figure := _figure(cell))}
    if any(_CODE.fullmatch(half_width(cell)) for cell in figures):
        return None  # codes, whose zeros matter
    typed_in = [cell for cell, stored in filled if not stored and cell in figures and not cell.isdigit()]
    own = decimal_comma(typed_in)
    comma = bool(sheet_comma) if own is None else own
    numbers = {pair: value for pair in filled if (value := value_of(*pair, comma)) is not None}
    read = {pair: f"{value:f}" for pair, value in numbers.items()}
    if (unreadable := _unreadable(filled, read)) is None:
        return None
    found = (
        stored.partition(" ")[2] or (figures[cell].unit if cell in figures else "") for cell, stored in read
    )
    units = sorted(set(filter(None, found)))
    if len(units) > 1:
        return _text(
            [cell for cell, _ in pairs], f"mixes {' and '.join(units[:3])}, so it is not computed with."
        )
    decimals = max(len(text.partition(".")[2]) for text in read.values())
    is_wide = decimals > MOST_DECIMALS or max(value.adjusted() for value in numbers.values()) >= MOST_DIGITS
    if is_wide and all(cell.isdigit() and not stored for cell, stored in read):
        return None  # long identifiers, which a float would run together
    sql_type = "DOUBLE" if is_wide else f"DECIMAL(38,{decimals})" if decimals else "BIGINT"
    either = (cell for cell in typed_in if len({number(cell, True), number(cell, False)} - {None}) > 1)
    either = (cell for cell in either if comma or figures[cell].unit not in ("$", "£"))
    is_mixed = any(number(cell, comma) is None for cell in typed_in)
    assumed = ""
    if (own is None or is_mixed) and (doubtful := next(either, None)):
        assumed = f"has figures such as {doubtful}, which was read as {numbers[doubtful, ''].normalize():f}."
    largest = max(numbers, key=lambda pair: abs(numbers[pair]))
    shown = number(largest[0], comma=False) if largest[1] else None
    if is_rescaled := bool(shown and abs(numbers[largest] / shown) > 100):
        assumed = f"shows {largest[0]} for {numbers[largest]:,f}. The stored values were used."
    skipped = [cell for cell, _ in unreadable]
    return Typed(
        "number", sql_type, list(map(read.get, pairs)), "".join(units), skipped, assumed, is_rescaled
    )


def value_of(cell: str, stored: str, comma: bool) -> Decimal | None:
    """A figure that can only be read the other way is read so: people mix 2.5 and 1,50."""
    if (shown := number(cell, comma)) is None:
        shown = number(cell, not comma)
    if stored and shown != (value := Decimal(stored.partition(" ")[0])):
        return value
    return shown  # with its trailing zeros


def _dates(cells: Sequence[str], filled: Counter[str], prefer_day: bool) -> Typed | None:
    parts = {cell: found.groups("") for cell in filled if (found := _DATE.fullmatch(cell.lower()))}
    by_day, by_month = (
        {cell: when for cell, each in parts.items() if (when := _moment(each, day_first))}
        for day_first in (True, False)
    )
    prefer_day = prefer_day or any(each[1] == "." for each in parts.values())
    moments = by_day if (len(by_day), prefer_day) > (len(by_month), False) else by_month
    has_time = any(when.hour or when.minute or when.second for when in moments.values())
    read = {cell: str(when if has_time else when.date()) for cell, when in moments.items()}
    if (unreadable := _unreadable(filled, read)) is None:
        return None
    assumed = ""
    doubtful = next((cell for cell in read if by_day.get(cell) != by_month.get(cell)), None)
    if doubtful and len(by_day) == len(by_month):
        assumed = f"has dates such as {doubtful}, which was read as {moments[doubtful]:%d %B %Y}."
    sql_type = "TIMESTAMP" if has_time else "DATE"
    return Typed("date", sql_type, list(map(read.get, cells)), "", unreadable, assumed)


def _moment(parts: Sequence[str], day_first: bool) -> datetime | None:
    first, _, second, third, hour, minute, seconds, half = parts
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif second.isalpha() or (day_first and first.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    try:
        clock = hours, int(minute or 0), int(seconds or 0)
        return datetime(century + int(year), MONTHS.get(month) or int(month), int(day), *clock)
    except ValueError:
        return None
