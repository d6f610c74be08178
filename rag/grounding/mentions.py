"""Finds the figures, dates, times and names in a text, and says when two mean the same."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from rag.text.figures import Amount, Clock, Day, figures_in, heading_scale, is_foreign
from rag.text.language import word_set
from rag.text.units import CARDINALS, CURRENCIES, MONTHS, ORDINALS, SCALES, SHORT_SCALES, UNITS, Unit, any_of
from rag.text.words import FUNCTION_WORDS, stems, tokens

_MONTH = (
    r"(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>[12]\d{3})\b"
_DATES = [
    re.compile(rf"(?<![\w.]){form}", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})-(?P<month>[01]\d)-(?P<day>[0-3]\d)(?!\d)",
        rf"(?P<either>[0-3]?\d)[/.](?P<or>[0-3]?\d)[/.]{_YEAR}",
        r"(?<!/)(?P<either>[0-3]?\d)/(?P<or>[0-3]?\d)/(?P<year>\d\d)(?![\d/])",
        rf"{_DAY}[ -](?:(?:day )?of )?(?=(?-i:[A-Z])){_MONTH}(?:,?[ -]{_YEAR})?",
        rf"(?=(?-i:[A-Z])){_MONTH} {_DAY}(?![.,:]\d\d\d?\b)(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
    )
]
_TIME = re.compile(
    r"(?<![\w:.])(?P<hour>[0-2]?\d)(?=:\d\d|(?:\.\d\d)? ?[ap]\.?m\b)(?:[:.](?P<minute>\d\d))?"
    r"(?: ?(?P<half>[ap])\.?m\b)?",
    re.IGNORECASE,
)
_NUMBER_WORD = any_of([*CARDINALS, *SCALES])
_FIGURE = re.compile(
    r"(?P<minus>(?<![^\s(|])[-−])?"
    r"(?:(?P<currency>(?:\b(?:US|C|A))?\$|[€£¥₹]|\b(?:USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD)) ?\(?)?"
    r"(?:(?P<digits>\d+(?:\.\d+){2,}|\d{1,3}(?:[,\u202f]\d{3})+(?!\d)(?:\.\d+)?"
    r"|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    rf"(?:st\b|nd\b|rd\b|th\b)?(?:(?:\)? |-)?(?P<scale>{any_of(SCALES)})s?\b"
    r"|(?P<short> ?[bmt]n|mm|[kmb])\b(?!/))?"
    rf"|\b(?P<words>(?:half an?|one[ -]half(?: of one)?)(?= (?:{any_of(UNITS)})\b)"
    rf"|(?:(?:half )?a (?={any_of(SCALES)}))?{_NUMBER_WORD}"
    rf"(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and ){_NUMBER_WORD}| and (?:a|one)[ -]half)*"
    rf"|{any_of(ORDINALS)})\b(?: \([\d,.]+%?(?=\)))?)"
    rf"(?:\)?[ \u00a0-]?(?!has\b|vs\b)(?P<unit>{any_of(UNITS)})s?(?![^\W\d]))?",
    re.IGNORECASE,
)
_FISCAL_YEAR = re.compile(
    r"\b(?:FY ?['’]?(?P<short>\d\d)\b(?![.,]\d)|(?:FY ?|Fiscal (?:Year )?)(?=[12]\d{3}\b))"
)
HEDGE = re.compile(
    r"(?:\b(?P<least>(?:no|not) (?:less|fewer) than|at least|over|more than|above"
    r"|exceed(?:s|ed|ing)?|minimum of)"
    r"|\b(?P<most>(?:no|not) more than|not (?:to )?exceed(?:ing)?|at most|up to|under"
    r"|(?:less|fewer) than|below|maximum of)"
    r"|(?P<about>~|\b(?:about|around|approximately|roughly|nearly|almost|some|close to|estimated))) ?$",
    re.IGNORECASE,
)
_STATED_SCALE = re.compile(
    r"(?:\bin |\(|[$€£] ?|\b(?:USD|EUR|GBP) )(thousand|million|billion)s?\b|[$€£] ?(k|m|mm|bn)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]+")
_TITLES = word_set("mr mrs ms dr prof inc ltd llc co corp plc no not yes")
_MONTH_NAME = re.compile(_MONTH)
_MOST_ROUNDING = 0.05
_MOST_HEDGED_ROUNDING = 0.15
_LOOSEST_BOUND = 1.5  # "over 2,000" fits 2,400, but not 24,000


@dataclass(frozen=True, kw_only=True)
class Mention:
    text: str
    start: int
    end: int

    def fits(self, source: "Mention") -> bool:
        """Whether the source's mention bears this one out."""
        raise NotImplementedError

    def rivals(self, source: "Mention") -> bool:
        """Whether the two could answer the same question."""
        return type(self) is type(source)


@dataclass(frozen=True, kw_only=True)
class Name(Mention):
    stems: tuple[str, ...]
    initials: str

    def fits(self, source: Mention) -> bool:
        if not isinstance(source, Name):
            return False
        mine, theirs = set(self.stems), set(source.stems)
        abbreviated = self.initials == source.initials and (self.text.isupper() or source.text.isupper())
        return mine <= theirs or theirs <= mine or abbreviated


@dataclass(frozen=True, kw_only=True)
class Date(Mention):
    year: int | None
    readings: frozenset[tuple[int, int | None]]  # month and day; 03/05 has two

    def fits(self, source: Mention) -> bool:
        if not isinstance(source, Date) or (self.year and source.year and self.year != source.year):
            return False
        return any(
            m == month and d in (None, day) for m, d in self.readings for month, day in source.readings
        )


@dataclass(frozen=True, kw_only=True)
class Time(Mention):
    minutes: frozenset[int]  # since midnight; 7:40 has two

    def fits(self, source: Mention) -> bool:
        return isinstance(source, Time) and bool(self.minutes & source.minutes)


@dataclass(frozen=True, kw_only=True)
class Quantity(Mention):
    written: float  # before its scale
    scale: float
    step: float  # the worth of its last written digit
    unit: Unit | None
    hedge: str | None
    negative: bool
    vague: bool  # "one" and "first" are seldom counts
    table_scale: float = 1.0
    other_reading: "Quantity | None" = None  # 1.577 beside 1577, where the language does not settle it

    @property
    def is_year(self) -> bool:
        is_bare = (len(self.text) == 4 and self.text.isdigit()) or self.text.startswith("FY")
        return is_bare and 1000 <= self.written <= 2100

    def rivals(self, source: Mention) -> bool:
        if isinstance(source, Date):
            return self.is_year and source.year is not None
        return isinstance(source, Quantity) and self.is_year == source.is_year

    def fits(self, source: Mention) -> bool:
        if isinstance(source, Date):
            days = {day for _, day in source.readings}
            return not self.unit and self.written * self.scale in {source.year, *days}
        if not isinstance(source, Quantity) or {self.hedge, source.hedge} == {"least", "most"}:
            return False
        if (self.other_reading and self.other_reading.fits(source)) or (
            source.other_reading and self.fits(source.other_reading)
        ):
            return True
        factor = 1.0
        if self.unit and source.unit:
            if self.unit.dimension != source.unit.dimension:
                return False
            factor = source.unit.size / self.unit.size
        scales = {source.scale, source.table_scale if source.scale == 1 else source.scale}
        return any(self._covers(source.written * scale * factor, source) for scale in scales)

    def _covers(self, actual: float, source: "Quantity") -> bool:
        value = self.written * self.scale
        if math.isclose(value, actual, rel_tol=1e-12):
            return True
        if self.is_year or not value or not actual:
            return False
        error = abs(value - actual)
        if error <= min(self.step * self.scale / 2, _MOST_ROUNDING * actual):
            return True
        if self.hedge is None or self.hedge == source.hedge:
            return False
        if self.hedge == "about":
            digits = f"{value:.0f}"
            step = max(
                self.step * self.scale,
                10 ** (len(digits) - len(digits.rstrip("0"))) * (value > 9 and value % 1 == 0),
            )
            return error <= min(step / 2, _MOST_HEDGED_ROUNDING * actual)
        return 1 < (actual / value if self.hedge == "least" else value / actual) <= _LOOSEST_BOUND


def stated_scale(text: str) -> float:
    """What a heading such as "in millions" makes a table's figures worth."""
    if is_foreign(text) and (scale := heading_scale(text)) > 1:
        return scale
    match = _STATED_SCALE.search(text)
    return (SCALES | SHORT_SCALES)[(match[1] or match[2]).lower()] if match else 1.0


def mentions(text: str, table_scale: float = 1.0, *, foreign: bool | None = None) -> list[Mention]:
    """In the order of the text. No two overlap.

    `foreign` says whether it is in another language than English, which a table's cell does not show.
    """
    found: list[Mention] = []
    rest = text

    def take(more: Iterable[Mention]) -> None:
        nonlocal rest
        for mention in list(more):
            found.append(mention)
            rest = rest[: mention.start] + "\0" * (mention.end - mention.start) + rest[mention.end :]

    if is_foreign(text) if foreign is None else foreign:
        take(_foreign(figure, text, table_scale) for figure in figures_in(text))
    else:
        if any(map(str.isdigit, text)):
            for form in _DATES:
                take(map(_date, form.finditer(rest)))
            take(map(_time, _TIME.finditer(rest)))
            take(_fiscal_year(match) for match in _FISCAL_YEAR.finditer(rest) if match["short"])
            rest = _FISCAL_YEAR.sub(lambda match: "\0" * len(match[0]), rest)  # "FY" is no name
        take(_figure(match, table_scale) for match in _FIGURE.finditer(rest))
    take(_names(rest))
    return sorted(found, key=lambda mention: mention.start)


def _foreign(figure: Day | Clock | Amount, text: str, table_scale: float) -> Mention:
    fields: dict[str, Any] = figure._asdict() | {"text": text[figure.start : figure.end]}
    if not isinstance(figure, Amount):
        return Date(**fields) if isinstance(figure, Day) else Time(**fields)
    likeliest, *others = (
        Quantity(**fields, written=written, step=step, table_scale=table_scale)
        for written, step in fields.pop("readings")
    )
    return replace(likeliest, other_reading=others[0]) if others else likeliest


def _fiscal_year(match: re.Match[str]) -> Quantity:
    return Quantity(
        text=match[0],
        start=match.start(),
        end=match.end(),
        written=_full_year(int(match["short"])),
        scale=1.0,
        step=1.0,
        unit=None,
        hedge=None,
        negative=False,
        vague=False,
    )


def _full_year(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)  # as POSIX reads it


def _date(match: re.Match[str]) -> Date:
    parts = match.groupdict()
    readings: set[tuple[int, int | None]]
    if "either" in parts:
        readings = {(int(parts["either"]), int(parts["or"])), (int(parts["or"]), int(parts["either"]))}
    else:
        month = MONTHS.get(parts["month"][:3].casefold()) or int(parts["month"])
        readings = {(month, int(parts["day"]) if "day" in parts else None)}
    year = _full_year(int(parts["year"])) if parts["year"] else None
    text = match[0].rstrip(".")
    return Date(text=text, start=match.start(), end=match.end(), year=year, readings=frozenset(readings))


def _time(match: re.Match[str]) -> Time:
    hour = int(match["hour"])
    if match["half"]:
        hours = {hour % 12 + 12 * (match["half"].lower() == "p")}
    else:
        hours = {hour, hour + 12} if hour < 12 and match["hour"][0] != "0" else {hour}
    minutes = frozenset(hour * 60 + int(match["minute"] or 0) for hour in hours)
    return Time(text=match[0], start=match.start(), end=match.end(), minutes=minutes)


def _figure(match: re.Match[str], table_scale: float) -> Quantity:
    unit = UNITS.get((match["currency"] or match["unit"] or "").lower())
    scale = SCALES.get((match["scale"] or "").lower(), 1.0)
    if short := (match["short"] or "").strip().lower():
        if short in UNITS and not (unit and unit.dimension in CURRENCIES):
            unit = UNITS[short]  # 5m is metres, and $5m millions
        else:
            scale = SHORT_SCALES.get(short, 1.0)
    words = (match["words"] or "").lower()
    whole, *decimals = re.sub(r"[,\u202f]", "", match["digits"] or "").split(".")
    if len(decimals) > 1:  # A clause or version number: only its exact form fits.
        written, step = float(whole + "".join(part.zfill(3) for part in decimals)), 0.0
    elif words:
        written, step = _spelled(words), 0.0
    else:
        written, step = float(".".join([whole, *decimals])), 10.0 ** -len("".join(decimals))
    hedge = HEDGE.search(match.string[max(match.start() - 24, 0) : match.start()])
    unclosed = match[0].count("(") > match[0].count(")")
    return Quantity(
        text=match[0] + ")" if unclosed else match[0] if "(" in match[0] else match[0].replace(")", ""),
        start=match.start(),
        end=match.end(),
        written=written,
        scale=scale,
        step=step,
        unit=unit,
        hedge=hedge.lastgroup if hedge else None,
        negative=bool(match["minus"]),
        vague=words in ORDINALS or (bool(words) and written <= 2 and not unit),
        table_scale=table_scale,
    )


def _spelled(words: str) -> float:
    total = group = 0.0
    for word in re.split(r"[ -]", re.sub(r"one[ -]half(?: of one)?", "half", words)):
        if word in ("dozen", "hundred"):
            group = (group or 1) * SCALES[word]
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0.0
        elif word == "half":
            group += 0.5
        else:
            group += CARDINALS.get(word) or ORDINALS.get(word, 0)
    return total + group


def _names(text: str) -> Iterator[Name]:
    """Runs of capitalised words."""
    runs: list[list[re.Match[str]]] = []
    for word in _WORD.finditer(text):
        lower = word[0].lower()
        common = lower in FUNCTION_WORDS and word[0] not in ("US", "IT", "WHO", "May") and lower != "s"
        if not word[0][0].isupper() or common or lower in _TITLES:
            continue
        gap = text[runs[-1][-1].end() : word.start()] if runs else None
        if gap in (" ", "-") or (gap in (".", ". ") and len(runs[-1][-1][0]) == 1):
            runs[-1].append(word)
        else:
            runs.append([word])
    for run in runs:
        start, end = run[0].start(), run[-1].end()
        name = text[start:end]
        words = tokens(name[:3] if _MONTH_NAME.fullmatch(name) else name)
        initials = "".join(filter(str.isupper, name))
        yield Name(text=name, start=start, end=end, stems=tuple(stems(words)), initials=initials)
