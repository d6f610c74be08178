"""The numbers and sums in a text. The checker finds the figures; this adds their currency, sign and unit."""

import re
from decimal import Decimal
from typing import NamedTuple

from rag.grids.amount import LETTER, Amount
from rag.grids.currencies import CODES, NAMES, OF_DIMENSION, SIGNS
from rag.grids.found import Found, Rewritten
from rag.grounding.mentions import Quantity, mentions, stated_scale
from rag.reading.tables.values import number
from rag.text.figures import is_foreign
from rag.text.units import CURRENCIES, SCALES, UNITS, any_of

_SIGN = any_of(SIGNS)
_BEFORE = re.compile(rf"((?<![^\s(|])[-−–])?(?:(?<!{LETTER})({_SIGN}) ?)?(\( ?)?((?<![^\s(|$€£])[-−])?$")
_AFTER = re.compile(rf"(?:[.,]--?)?\)? ?(?:({_SIGN})(?! ?\(?\d)|(?i:({any_of(NAMES)})s?))(?![a-zA-Z])")
_ANY_CASE_CODE = re.compile(rf"(?<!{LETTER}){any_of(CODES.split())}(?!{LETTER})", re.IGNORECASE)
_LOOSE = re.compile(r"(?<=\() (?=[\d$])|(?<=[\d%]) (?=\))|(?<=ty-) ")  # "( 30 )", and "ninety- five"
_RANGE_BEGUN = re.compile(r"\d[\d.,]{0,12}[-–]$")
_NEXT_FIGURE = re.compile(r"[ |]{1,3}[($€£ ]{0,3}\d")
_PER_SHARE = re.compile(r"\bper (?:\w{1,12} )?share\b|\bEPS\b", re.IGNORECASE)
# The number of an item, a page or a clause, a postcode or an account, and a name such as 3M.
_NUMBERING = re.compile(r"\(\d\d?\)|\d{1,4}(?:st|nd|rd|th)|\d{5,20}|\d[KMB]")
_CLAUSE = re.compile(r"\d\d?(?:\.\d\d?\.?|\.) [\"“(]?[A-Z]|-\d{1,3}-")
_NEXT_SUM = re.compile(r"[$£] ?\(?\d")
_PER = re.compile(
    r"(?!(?-i: Per [a-z]))(?: per | ?/ ?| an? (?=[hdwmy]))"  # "Per share" begins a table's next row
    r"(hour|day|week|month|quarter|year|annum|share|unit|user|seat|occurrence|claim|person|employee"
    r"|square (?:foot|met(?:re|er)))\b",
    re.IGNORECASE,
)
# Only after a sum or a rate: "12 monthly payments" are not 12 a month.
_PERIODS = {
    word: period
    for period, words in {
        "day": "daily,each day,per diem,pro tag,par jour",
        "week": "weekly,each week,every week,pro woche",
        "month": "monthly,each month,every month,per calendar month,pcm,monatlich,pro monat,par mois,al mes",
        "quarter": "quarterly,each quarter,every quarter,per calendar quarter",
        "year": "annual,annually,yearly,each year,every year,per calendar year,p.a.,jährlich,pro jahr,par an",
    }.items()
    for word in words.split(",")
}
_PERIOD_AFTER = re.compile(rf" ({any_of(set(_PERIODS) - {'annual'})})(?!\w)", re.IGNORECASE)
_PERIOD_BEFORE = re.compile(rf"\b({any_of(_PERIODS)}) (?:interest )?rate (?:of|is) $", re.IGNORECASE)
_BASE = r"(?:(?:base|prime|reference|bank|lending|discount) rate|prime|LIBOR|SOFR|SONIA|EURIBOR)\b"
_BASE_AFTER = re.compile(rf" (above|over|below) ((?:[\w'’-]{{1,20}} ){{0,6}}?{_BASE})", re.IGNORECASE)
_BASE_BEFORE = re.compile(rf"\b({_BASE}) (?:plus|\+) $", re.IGNORECASE)
_PER_ANYTHING = re.compile(rf"(?: per (?!cent\b)| ?/ ?)({LETTER}{{1,20}}(?: {LETTER}{{1,20}}){{0,3}})")
_DIGITS = re.compile(r"(?<![\d.,'’])(?:\d{1,3}(?: \d{3}){1,5}(?:[.,]\d\d?)?(?![.,]?\d)|\d++(?:[.,'’]\d++)++)")
_FRACTION = re.compile(r"(?<![\d/.,])(?:(\d{1,3})[ -]?)?(?:(?<!\d)([1-7])/([248])(?![\d/])|([¼½¾]))")
_CENTS = re.compile(r" and (?:\d\d|no|xx)/100(?:ths)?", re.IGNORECASE)
_OTHER_SCALES = {"K": 1e3, "lakh": 1e5, "lakhs": 1e5, "crore": 1e7, "crores": 1e7, "B": 1e9, "bln": 1e9}
_OTHER_SCALES |= dict.fromkeys(("MM", "M", "m", "mil", "mln"), 1e6)
_OTHER_SCALE = re.compile(rf"(?<=\d) ?({any_of(_OTHER_SCALES)})\b(?![²³]|/s\b)")
_LEAD = re.compile(rf"[-−]?(?:(?:(?i:{_SIGN}) ?\(?)(?=[\d.])|[$€£¥] ?)?")
_NUMERAL = re.compile(r"(?:[\d.,' ]{0,40}\d)?")
_THREE_PLACES = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?![\d.,]| ?[a-zMB])")
# A range, a fraction or a power: "$5-10 million", "two-thirds", "1e6".
_GOES_ON = re.compile(
    rf"(?:[-–]| to | [-–] )[$€£]?\d[\d.,]{{0,12}} ?{any_of(SCALES)}|[-–/]\d{{1,9}}|[eE][-+]?\d{{1,3}}"
    r"|-(?:half|thirds?|quarters?|fourths?|fifths?|tenths?)\b|-$"
)
_REPEATED = re.compile(r"\( ?([\d,.]{1,30})%?\)")
_REFERENCE = re.compile(
    r"(?:\b(?:section|article|chapter|appendix|annex|suite|box|clause|paragraph|exhibit|schedule"
    r"|item|note|page|table|figure|no\.)s?|[§#]) ?$"
    r"|[a-z]-?$",
    re.IGNORECASE,
)
_COUNTED = re.compile(rf"(?!st$|nd$|rd$|th$) ?{LETTER}{{1,20}}(?: {LETTER}{{1,18}})?")
_SYMBOLS = "mm cm km ft mi mg kg oz ml ha ms mph kph km/h kB MB GB TB kW MW GW kWh MWh GWh Hz kHz MHz GHz kV"
_SPELLING = {each.lower(): each for each in f"{_SYMBOLS} kPa psi bps W V °C °F m g l h".split()}
_MOST_DIGITS = 15  # that a float keeps


class Stated(NamedTuple):
    amount: Amount
    found: Found
    is_long: bool  # four digits or more and no comma: a year or a postcode, but it may be a count
    is_label: bool  # it names something, as in "Section 5"
    may_be_money: bool  # though it has no currency


class _Read(NamedTuple):
    figure: Quantity
    amount: Amount
    start: int
    end: int
    doubt: str | None


def amounts_in(text: str, scale: float | None = None, is_whole: bool = False) -> list[Stated]:
    """`is_whole` says that the text is meant as one value, so the word after a number is its unit."""
    plain = Rewritten(text)
    foreign, scale = is_foreign(plain.text), scale or stated_scale(plain.text)
    if is_whole:
        plain.replace(_ANY_CASE_CODE, lambda code: code[0].upper())
    plain.replace(_LOOSE, lambda _: "")
    if not foreign:
        plain.replace(_CENTS, lambda _: "")
        plain.replace(_FRACTION, _decimal)
        plain.replace(_DIGITS, _with_a_point)
    line = plain.text
    has_per_share = bool(_PER_SHARE.search(line))  # Those figures are not in the table's millions.
    read: list[_Read] = []
    for figure in mentions(line, foreign=foreign):
        if not isinstance(figure, Quantity) or (read and figure.start < read[-1].end):
            continue
        if re.search(r"\d\.\d+\.\d", figure.text) and not figure.step:  # 1.2.3
            continue
        each = _read(figure, line, 1 if has_per_share and figure.step == 0.01 else scale, is_whole)
        if read and (both := _repeated(read[-1], each, line)):
            read[-1] = both
        else:
            read.append(_bracketed(each, line))
    return [_stated(_with_terms(each, line), plain) for each in read]


def _decimal(match: re.Match[str]) -> str:
    part = ("¼½¾".index(match[4]) + 1) / 4 if match[4] else int(match[2]) / int(match[3])
    return f"{int(match[1] or 0) + part:g}" if part < 1 else match[0]


def _with_a_point(match: re.Match[str]) -> str:
    """1.234,50 and 1'234.50 as English has them. "2019 100 200" may be a row, so spaces need more to show."""
    value = number(match[0], comma=False)
    value = number(match[0], comma=True) if value is None else value
    before, after = match.string[max(match.start() - 12, 0) : match.start()], match.string[match.end() :][:30]
    is_sum = (_BEFORE.search(before) or [""] * 3)[2] or _AFTER.match(after) or not (before or after)
    return match[0] if value is None or (" " in match[0] and not is_sum) else f"{value:,f}"


def _read(figure: Quantity, line: str, table_scale: float, is_whole: bool) -> _Read:
    first = _matched(_LEAD, line, figure.start).end()  # of the number itself
    before = _BEFORE.search(line, max(first - 12, 0), first)
    assert before  # all of it is optional
    minus, sign, bracket, inner_minus = before.groups("")
    unit, scale, end = _after(figure, line, first, SIGNS.get(sign, ""))
    end += line.startswith(")", end) and line.count("(", first, end) + bool(sign and bracket) > line.count(
        ")", first, end
    )
    per, end = _per(line, end, is_whole)
    if is_whole and not unit and not per and (counted := _COUNTED.fullmatch(line, end)):
        unit, end = counted[0].strip(), counted.end()
    if scale == 1 and not (figure.is_year or per) and (not unit or unit in SIGNS):
        scale = table_scale
    value = Decimal(f"{figure.written:.{_MOST_DIGITS}g}") * int(scale)
    if figure.unit and figure.unit.dimension == "dollar":
        value *= Decimal(str(figure.unit.size))  # cents
    is_negative = minus or inner_minus or (sign and bracket)
    amount = Amount(_tidy(-value if is_negative else value, unit), unit, per)
    start = before.start() if sign or is_negative else first
    return _Read(figure, amount, start, end, _doubt(figure, amount, line, start, end))


def _after(figure: Quantity, line: str, first: int, currency: str) -> tuple[str, float, int]:
    """Its unit, scale and end, with the scales and currencies that the checker does not tell apart."""
    unit, scale, end = currency or _unit(figure), figure.scale, figure.end
    last = _matched(_NUMERAL, line[:end], first).end()
    if end - 1 > first and _NEXT_SUM.match(line, end - 1):  # In "$ 1,204 $ 980" that sign is the next one's.
        end = len(line[: end - 1].rstrip())
    word = _OTHER_SCALE.match(line, last) if scale == 1 else None
    if word and (currency or word[1] not in ("m", "mil") or _AFTER.match(line, word.end())):  # or metres
        unit, scale, end = currency, _OTHER_SCALES[word[1]], word.end()
    ends = (_AFTER.match(line, at) for at in range(max(last, first + 1), end + 1))
    if after := next((each for each in ends if each and each.end() >= end), None):
        named = SIGNS[after[1]] if after[1] else NAMES.get(after[2].lower(), unit)
        unit, end = named if currency in ("", "$", "¥") else currency, after.end()
    return unit, scale, end


def _per(line: str, end: int, is_whole: bool = False) -> tuple[str, int]:
    per = (
        is_whole and not _BASE_AFTER.search(line, end) and _PER_ANYTHING.fullmatch(line, end)
    ) or _PER.match(line, end)
    return (per[1].lower().replace("annum", "year"), per.end()) if per else ("", end)


def _with_terms(read: _Read, line: str) -> _Read:
    """The period of a sum or rate in other words than "per", and what a rate is added to."""
    amount, start, end = read.amount, read.start, read.end
    per, base, is_rate = amount.per, "", amount.unit == "%"
    if not (is_rate or amount.currency):
        return read
    if not per and (period := _PERIOD_AFTER.match(line, end)):
        per, end = _PERIODS.get(period[1].lower(), ""), period.end()
    elif not per and is_rate and (period := _PERIOD_BEFORE.search(line, max(start - 40, 0), start)):
        per = _PERIODS.get(period[1].lower(), "")
    if is_rate and (after := _BASE_AFTER.match(line, end)):
        base, end = f"{after[1].lower().replace('over', 'above')} {after[2]}", after.end()
        per, end = (per, end) if per else _per(line, end)
    elif is_rate and (before := _BASE_BEFORE.search(line, max(start - 30, 0), start)):
        base = f"above {before[1]}"
    return read._replace(amount=amount._replace(per=per, base=base), end=end)


def _matched(optional: re.Pattern[str], line: str, place: int) -> re.Match[str]:
    match = optional.match(line, place)
    assert match
    return match


def _tidy(value: Decimal, unit: str) -> Decimal:
    """No noughts at its end, but for a sum's cents."""
    value = Decimal(f"{value.normalize():f}")
    return Decimal(f"{value:.2f}") if unit in SIGNS and value.as_tuple().exponent == -1 else value


def _unit(figure: Quantity) -> str:
    if not (unit := figure.unit):
        return ""
    if unit.dimension in CURRENCIES:
        return "lb" if re.search("(?i)lbs?$", figure.text) else OF_DIMENSION[unit.dimension]
    if unit.dimension == "percent":
        return "%"
    names = [name for name, each in UNITS.items() if each == unit]
    written = (
        name for name in names if figure.text.lower().removesuffix("s").endswith(name.removesuffix("s"))
    )
    name = max(written, key=len, default=names[0])
    if name in _SPELLING or figure.written * figure.scale == 1:
        return _SPELLING.get(name, name)
    return name if name.endswith(("s", "feet", " c", " f", "heit")) else f"{name}s"


def _doubt(figure: Quantity, amount: Amount, line: str, start: int, end: int) -> str | None:
    written = line[start:end]
    begun, more = _RANGE_BEGUN.search(line, max(start - 14, 0), start), _GOES_ON.match(line, end)
    if (begun or more) and not figure.is_year:
        return f"{begun[0] if begun else ''}{written}{more[0] if more else ''} is not one plain number."
    if amount.currency not in (None, "$", "USD", "GBP") and (either := _THREE_PLACES.search(written)):
        return f"{written} may be {either[0].replace('.', '')} or {either[0]}."
    if other := figure.other_reading:
        return f"{written} may be {figure.written:.15g} or {other.written:.15g}."
    if len(re.sub(r"\D", "", figure.text).strip("0")) > _MOST_DIGITS and "(" not in figure.text:
        return f"{written[:40]} has more than {_MOST_DIGITS} digits, and would be rounded."
    repeated = _REPEATED.search(written) if written[0].isalpha() and not amount.currency else None
    if repeated and number(repeated[1], comma=False) != amount.number:
        return f"The words and the figures of “{written}” differ."
    return None


def _repeated(words: _Read, figures: _Read, line: str) -> _Read | None:
    """As one, if they are like "five percent (5%)" or "$500 (five hundred dollars)"."""
    is_spelled = [not any(map(str.isdigit, each.figure.text)) for each in (words, figures)]
    if line[words.end : figures.start].strip() != "(" or is_spelled[0] == is_spelled[1]:
        return None
    exact, other = (figures, words) if is_spelled[0] else (words, figures)
    end = figures.end + line.startswith(")", figures.end)
    units = sorted((exact.amount.unit, other.amount.unit), key=lambda unit: (not unit, unit == "$"))
    per, last = _per(line, end)
    is_same = abs(exact.amount.number - other.amount.number) < (1 if exact.amount.currency else 0.01)
    if not is_same and all(units) and units[0] != units[1]:  # "one year (365 days)"
        return None
    doubt = None if is_same else f"The words and the figures of “{line[words.start : end]}” differ."
    amount = Amount(exact.amount.number, units[0], per or exact.amount.per or other.amount.per)
    return _Read(exact.figure, amount, words.start, last, doubt)


def _bracketed(read: _Read, line: str) -> _Read:
    """Accounts put a loss in brackets, and prose puts an aside there."""
    start, end, amount = read.start - 1, read.end, read.amount
    if line[max(start, 0) : read.start] != "(" or not read.figure.step or read.figure.is_year:
        return read
    is_closed_within = ")" in line[read.start : end]
    if not (is_closed_within or line.startswith(")", end)) or (amount.unit not in ("", "%", *SIGNS)):
        return read
    end += not is_closed_within
    if (
        amount.unit
        and line[max(start - 2, 0) : start].strip()[-1:].isalpha()
        and not _NEXT_FIGURE.match(line, end)
    ):
        if line[end : end + 2].strip().islower():  # the sentence goes on
            return read
        doubt = f"The brackets of {line[start:end]} may mean that it is negative."
        return read._replace(doubt=read.doubt or doubt)
    return read._replace(amount=amount._replace(number=-abs(amount.number)), start=start, end=end)


def _stated(read: _Read, plain: Rewritten) -> Stated:
    figure, amount, start, end, doubt = read
    line, is_bare = plain.text, not amount.unit
    is_year = is_bare and figure.is_year
    is_cell = "|" in line
    is_numbering = not is_cell and bool(_NUMBERING.fullmatch(line, start, end) or _CLAUSE.match(line, start))
    is_reference = bool(_REFERENCE.search(line, max(start - 12, 0), start))
    is_vague = figure.vague and "(" not in figure.text
    is_label = is_bare and (is_year or is_vague or is_numbering or is_reference)
    is_grouped = is_cell or figure.scale > 1 or figure.step == 0.01 or "," in figure.text
    found = plain.found(str(amount), start, end, doubt)
    return Stated(
        amount,
        found,
        end - start > 3 and line[start:end].isdecimal(),
        is_label,
        is_bare and not is_label and is_grouped,
    )
