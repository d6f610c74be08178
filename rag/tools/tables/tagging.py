"""Says what each word of a question is to one sheet: a column, a value, a number, an operation or unknown."""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal

from rag.reading.tables.values import CURRENCY, MONTHS, number
from rag.text.words import FUNCTION_WORDS
from rag.tools.tables import words
from rag.tools.tables.phrases import FILLERS, KINDS_OF_RECORD, PHRASES, RECORDS, ROWS, WITH_AMOUNTS
from rag.tools.tables.sheets import IDENTIFYING, Column, Sheet

LONGEST_PHRASE = 12  # words
MOST_VALUES = 200
PERIODS = ("year", "quarter", "month", "day")
_SPELLED = dict(
    zip(["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], range(2, 11), strict=True)
)
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_BY = re.compile(r"\b(?:by|per) ([^\W\d]{2,30}(?: [^\W\d]{2,30})?) ?(?:$|[,(])", re.IGNORECASE)
_MONTH, _YEAR, _DAY = "|".join(MONTHS), r"(?:1[89]|20)\d\d", r"(\d\d?)(?:st|nd|rd|th)?"


@dataclass(eq=False)
class Tag:
    # A meaning in PHRASES, or column, value, number, period, unit, rows, record, name, verb or unknown.
    kind: str
    text: str
    column: Column | None = None
    values: dict[Column, list[str]] = field(default_factory=dict)
    number: Decimal | None = None
    span: tuple[date, date] | None = None  # the first day, and the day after the last
    months: Sequence[int] = ()  # of a period without a year
    unit: str = ""
    after: str = ""  # the word before it

    @property
    def is_plural(self) -> bool:
        return self.text.endswith("s") and words.singular(self.text) != self.text

    @property
    def names_rows(self) -> bool:
        """As "orders" does beside a column of order numbers."""
        column = self.column if self.kind == "column" and self.is_plural else None
        return self.kind in ("rows", "record") or bool(column and IDENTIFYING.intersection(column.words[-1:]))


def tag(question: str, sheet: Sheet, name: str) -> list[Tag]:
    """The longest phrase wins at each place. Words that say nothing are left out."""
    said = words.split(question)
    if said[:1] in (["whose"], ["whos"]):  # later on, it only opens a condition
        said[0] = "who"
    lexicon = _Lexicon(sheet, name, question)
    tags, at = [], 0
    while at < len(said):
        for size in range(min(LONGEST_PHRASE, len(said) - at), 0, -1):
            if found := lexicon.look_up(said[at : at + size]):
                break
        if found or said[at] not in FILLERS:
            tags.append(found or Tag("unknown", said[at]))
            tags[-1].after = said[at - 1] if at else ""
        at += size
    return tags


class _Lexicon:
    def __init__(self, sheet: Sheet, name: str, question: str) -> None:
        self._sheet = sheet
        self._capitals = {word.lower() for word in re.findall(r"(?<=\s)[A-Z]{1,3}\b", question)} - {"i"}
        self._proper = {word.lower() for word in re.findall(r"(?<=\s)[A-Z][a-z]{2,3}\b", question)}
        self._file = words.key(name.rpartition("/")[2])
        self._names = {
            *words.name_words(f"{name} {sheet.title}"),
            *words.key(f"{name} {sheet.title}").split(),
        }
        self._has_times = any(each.cells.kind == "date" or "year" in each.words for each in sheet.columns)
        self._whole: dict[str, list[Column]] = defaultdict(list)
        self._partial: dict[str, list[Column]] = defaultdict(list)
        for column in sheet.columns:
            full = " ".join(words.name_words(column.title))
            for key in {full, words.key(column.title), " ".join(column.words)}:
                self._whole[key].append(column)
            for key in set(_short_forms(column)):
                self._partial[key].append(column)
        # A chart's first column has no header, but its title may say what it holds: "Sales by region".
        if (by := _BY.search(sheet.title)) and sheet.columns and sheet.columns[0].words == ["category"]:
            self._whole.setdefault(words.key(by[1]), [sheet.columns[0]])
        self._subjects = {each.words[0] for each in sheet.columns if len(each.words) > 1} & RECORDS

    def look_up(self, said: Sequence[str]) -> Tag | None:
        text, key = " ".join(said), " ".join(map(words.singular, said))
        columns = self._whole.get(key, [])
        if meaning := PHRASES.get(text):
            return Tag(meaning, text, columns[0] if len(columns) == 1 else None)  # a column may be "Total"
        if key == self._file:
            return Tag("name", text)
        if all(word in FILLERS for word in said) and text not in self._capitals and not columns:
            return None
        if key in ROWS and text != key:
            return Tag("rows", text)
        values = {each: each.index[key] for each in self._sheet.columns if key in each.index}
        if columns := columns or ([] if values else self._partial.get(key, [])):
            if len(columns) == 1:
                return Tag("column", text, columns[0])
            return Tag("rows" if key in self._subjects else "unknown", text)
        if found := _period(text) or _number(said):
            if not (values or self._has_times) and (found.span or found.months) and self._names >= set(said):
                return Tag("name", text)  # the worksheet "March", or the file "sales 2024"
            found.values = values
            return found
        if values:
            return Tag("value", text, values=values)
        return self._loosely(said, text, key)

    def _is_of_another_kind(self, noun: str) -> bool:
        """By the names of the file, the sheet and its first column. An amount may be had of any rows."""
        own = self._names.union(*(each.words for each in self._sheet.columns[:1]))
        kinds = [each for each in KINDS_OF_RECORD if each & own]
        is_of_a_kind = any(noun in each for each in KINDS_OF_RECORD[1:])
        return bool(kinds) and is_of_a_kind and not any(noun in each for each in kinds)

    def _loosely(self, said: Sequence[str], text: str, key: str) -> Tag | None:
        if said[0] in FILLERS or said[-1] in FILLERS or said[0] in PHRASES or said[-1] in PHRASES:
            return None
        if key in PERIODS:
            return Tag("unit", text, unit=key)
        if key in ROWS or key in self._subjects:
            return Tag("rows", text)
        if key in self._names:
            return Tag("name", text)
        if text in WITH_AMOUNTS or (key in RECORDS and not self._is_of_another_kind(key)):
            return Tag("record" if key in RECORDS else "verb", text)
        if len(said) > 4 or (len(key) < 4 and text not in self._proper) or text in FUNCTION_WORDS:
            return None
        values = {}
        for column in self._sheet.columns:
            holding = (
                each
                for k, some in column.index.items()
                if key in k and f" {key} " in f" {k} "
                for each in some
            )
            if found := list(dict.fromkeys(holding)):
                values[column] = found
        return Tag("value", text, values=values) if values else None


def _short_forms(column: Column) -> Iterator[str]:
    """Unit price is a price, Units sold are units and Order ID is an order, but Order value is no order."""
    title = column.words
    if len(title) < 2:
        return
    last = title[-1]
    if last == "date" and len(title) == 2:  # hired, ordered, shipped
        yield from (title[0] + ending for ending in ("d", "ed", f"{title[0][-1]}ed"))
    says_little = last in WITH_AMOUNTS - {"amount", "value", "score"} or CURRENCY.fullmatch(last.upper())
    if last in IDENTIFYING or last in ("by", "%") or says_little:
        title = title[:-1]
        yield " ".join(title)
    if title[:2] in (["number", "of"], ["no", "of"]) or not FUNCTION_WORDS.union(["per"]) & set(title):
        yield from (" ".join(title[start:]) for start in range(1, len(title)) if title[start] != "of")


def _number(said: Sequence[str]) -> Tag | None:
    text, unit, scale = " ".join(said), "", 1
    if len(said) > 1 and CURRENCY.fullmatch(said[0].upper()):
        unit, said = said[0].upper(), said[1:]
    elif len(said) > 1 and (said[-1] in ("%", "percent") or CURRENCY.fullmatch(said[-1].upper())):
        unit, said = said[-1].replace("percent", "%").upper(), said[:-1]
    if len(said) == 2 and said[1] in _SCALES:
        scale, said = _SCALES[said[1]], said[:1]
    if len(said) > 1 or not (said[0] in _SPELLED or re.fullmatch(r"-?[\d.,]+", said[0])):
        return None
    figure = str(_SPELLED.get(said[0], said[0]))
    value = number(figure, comma=False)
    value = number(figure, comma=True) if value is None else value
    return None if value is None else Tag("number", text, number=value * scale, unit=unit)


def _period(text: str) -> Tag | None:
    if re.fullmatch(_YEAR, text):
        year = int(text)
        return Tag("number", text, number=Decimal(year), span=(date(year, 1, 1), date(year + 1, 1, 1)))
    if found := re.fullmatch(rf"(?:({_MONTH})|q([1-4]))(?: (?:of )?({_YEAR}))?", text):
        months = [MONTHS[found[1]]] if found[1] else [3 * int(found[2]) - back for back in (2, 1, 0)]
        if not found[3]:
            return Tag("period", text, months=months)
        year = int(found[3])
        last = date(year, months[-1], calendar.monthrange(year, months[-1])[1])
        return Tag("period", text, span=(date(year, months[0], 1), last + timedelta(1)))
    try:
        if re.fullmatch(rf"{_YEAR}-\d\d-\d\d", text):
            day = date.fromisoformat(text)
        elif found := re.fullmatch(rf"{_DAY} ({_MONTH}) ({_YEAR})", text):
            day = date(int(found[3]), MONTHS[found[2]], int(found[1]))
        elif found := re.fullmatch(rf"({_MONTH}) {_DAY} ({_YEAR})", text):
            day = date(int(found[3]), MONTHS[found[1]], int(found[2]))
        else:
            return None
    except ValueError:
        return Tag("unknown", text)
    return Tag("period", text, span=(day, day + timedelta(1)))
