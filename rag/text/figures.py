"""Reads the dates, times and amounts of a text that is not in English."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rag.text.language import IDEOGRAPH, is_english, is_plainly_foreign, language_code
from rag.text.lexicon import HEDGES, NUMBER_WORDS, Lexicon, from_cldr, lexicon, word_at
from rag.text.units import SCALES, SHORT_SCALES, UNITS, Unit, any_of


class Day(NamedTuple):
    start: int
    end: int
    year: int | None
    readings: frozenset[tuple[int, int | None]]  # month and day


class Clock(NamedTuple):
    start: int
    end: int
    minutes: frozenset[int]


class Amount(NamedTuple):
    start: int
    end: int
    readings: tuple[tuple[float, float], ...]  # each a value and the worth of its last digit, likeliest first
    scale: float
    unit: Unit | None
    hedge: str | None = None
    negative: bool = False
    vague: bool = False


# Each sign becomes one other, so that places stay as they are.
_PLAIN = str.maketrans(
    "٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹０１２３４５６７８９٫٬،٪％．￥\u00a0\u202f\u2009’−",
    "0123456789" * 3 + ".,,%%.¥   '-",
)
_HAN_DIGITS = dict(zip("〇一二三四五六七八九", range(10), strict=True)) | {"零": 0, "两": 2, "兩": 2}
_HAN_STEPS = {"十": 10, "百": 100, "千": 1000}
_HAN = f"[{''.join(_HAN_DIGITS)}十]"
_COUNTED = re.compile("[个個名位次人家件种座条项]")

_NUMERIC_DATE = re.compile(
    r"(?<![\d.])(?:(?P<year>[12]\d{3})[-/](?P<month>[01]?\d)[-/](?P<day>[0-3]?\d)"
    r"|(?P<first>[0-3]?\d)(?P<sign>[./-])(?P<second>[0-3]?\d)(?P=sign)(?P<last>[12]\d{3}))(?!\d)"
)
_EASTERN_DATE = re.compile(
    rf"(?<!\d)(?:(?P<year>\d{{4}}|{_HAN}{{4}}) ?[年년] ?)?(?P<month>[01]?\d|{_HAN}{{1,2}}) ?[月월]"
    rf"(?: ?(?P<day>[0-3]?\d|{_HAN}{{1,3}}) ?[日号號일])?"
)
_DAY_BEFORE = re.compile(r"(?<![\d.,])([0-3]?\d)(?:\.|er|º|°|-?го)? ?(?:(?:de|di|of|من) )?$")
_DAY_AFTER = re.compile(r" ([0-3]?\d),(?= [12]\d{3})")
_YEAR_AFTER = re.compile(r"\.?,? (?:(?:del?|من عام|عام|سنة) )?([12]\d{3})(?!\d|[.,]\d)")
_WORD_START = re.compile(r"(?<![^\W\d_])[^\W\d_]")
_CLOCK = re.compile(
    r"(?P<late>下午|晚上|午後)?(?<![\d:.,])(?P<hour>[0-2]?\d)"
    r"(?:(?::|h|\.(?=\d\d Uhr))(?P<minute>[0-5]\d)(?!\d)(?: Uhr)?"
    r"| Uhr\b|[点時](?!間)(?:(?P<past>[0-5]?\d)分)?)"
)
_ERA = re.compile(
    r"(?<!\d)(?P<century>\d\d) ?世[纪紀] ?(?P<decade>\d0) ?年代"
    r"|(?<![\d.,])(?:(?<=años )|(?<=années )|(?=\d0(?:er\b|-[ех]| ?年代)))(?P<short>\d0)(?![\d%])"
    r"|(?:(?<=[Ss]iglo )|(?<=[Ss]éculo )|\b(?=[IVX]{1,5}(?:e siècle| век| в\.| secolo)))(?P<roman>[IVX]{1,5})"
)
_ROMAN = {"I": 1, "V": 5, "X": 10}

_COUNT_WORD = re.compile(any_of(NUMBER_WORDS), re.IGNORECASE)
_NUMBER = re.compile(
    r"(?P<minus>(?<![^\s(|])-)?(?P<percent>%|百分之)?"
    r"(?:(?P<currency>(?:US)?\$|[€£¥₹]|(?<![A-Z])(?:USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD)) ?\(?)?"
    r"(?:(?P<digits>[1-9]\d{0,2}(?:[ ']\d{3}(?!\d)){1,5}(?:[.,]\d+)?|\d+(?:[.,]\d+)*)"
    rf"|(?!十分(?![钟鐘]))(?P<han>{_HAN}(?:{_HAN}|[百千]){{0,8}})"
    rf"|(?<![^\W\d_])(?P<words>(?i:(?!(?:ein\w{{0,2}}|un[ae]?|uma?) {_COUNT_WORD.pattern})"
    rf"و?{_COUNT_WORD.pattern}"
    rf"(?:(?:und|en|-| y | et | e | و| )?{_COUNT_WORD.pattern}){{0,3}}))(?=mal\b|(?![^\W\d_])))"
)
_OTHER_MEANINGS = frozenset(["dos", "sei", "neuf", "dez", "due", "cent", "null", "otto", "один"])
_GAP = re.compile(r"\)?\.?[ -]?(?:de |d'|di |多|余)?")
_MARKED_SCALE = re.compile(r" ?(?:(?P<short>[kM]|bn)(?![^\W\d_])|(?P<thousand>T)(?=EUR|€))")
_HEDGE = re.compile(
    "(?:" + "|".join(rf"(?P<{kind}>{any_of(words.split(','))})" for kind, words in HEDGES.items()) + r") ?$",
    re.IGNORECASE,
)
# What no English text writes: other digits, "1.234,5", "1,5 %", "230.000 €", or "8. April".
_FOREIGN_FORM = re.compile(
    r"[٠-٩۰-۹０-９]|\d\.\d{3},\d|\d(?:,\d\d?|\.\d{3}) ?€|\d,\d\d? %|(?<![\d,.])\d{1,3} 000\b"
    r"|\b(?:in (?:Mio|Mrd|Tsd)|TEUR|en (?:millones|miles de|milliers))\b"
    r"|(?<![^\s(])\d\d?\. (?:Jan|Feb|Mär|Apr|Mai|Ju[nl]i|Aug|Sep|Okt|Nov|Dez)\w{0,6}(?: \d{4})?\.?$"
)
_AFTER_A_NUMBER = re.compile(
    rf"(?:\d|\b(?i:{any_of(set(NUMBER_WORDS) - _OTHER_MEANINGS)}) )\.? ?(?:de )?(?=[^\W\d_])"
)
_SCALE_HEADING = re.compile(
    r"(?:\b(?:[Ii]n|[Ee][nm]|[Вв]) |[(（]|, |[单單][位][:：] ?(?:人民币)?)(?=[^\W\d_])"
)


def is_foreign(text: str) -> bool:
    """Whether its figures are to be read by other rules than English ones."""
    if (english := is_english(text)) is not None:
        return not english
    if IDEOGRAPH.search(text) or _FOREIGN_FORM.search(text):
        return True
    return any(word_at(text, number.end(), _telling_words()) for number in _AFTER_A_NUMBER.finditer(text))


@cache
def _telling_words() -> dict[str, bool]:
    """After a number, these show that a text is not English. Short ones, such as "set" and "ago", do not."""
    words, english = lexicon(), from_cldr("en")
    known = dict.fromkeys([*UNITS, *SCALES, *english.months, *english.units, "mill", "mile", "mars"], True)
    every = {*words.months, *words.scales, *words.units}
    telling = {word for word in every if len(word) > 4 or not word.isascii()} | {"mio", "mrd", "tsd", "tage"}
    return {word: True for word in telling if not word_at(word, 0, known)}


def heading_scale(text: str) -> float:
    """What a heading such as "in Mio. €" makes a table's figures worth."""
    if "TEUR" in text or "T€" in text:
        return 1e3
    found = (word_at(text, each.end(), lexicon().scales) for each in _SCALE_HEADING.finditer(text))
    return next((each[0] for each in found if each and each[0] >= 1e3), 1.0)


def figures_in(text: str) -> list[Day | Clock | Amount]:
    """No two overlap."""
    is_prose = "|" not in text and any(map(str.isalpha, text)) and is_plainly_foreign(text)
    words = lexicon(language_code(text) if is_prose else "")
    rest = text.translate(_PLAIN)
    found: list[Day | Clock | Amount] = []
    for read in (_numeric_days, _named_days, _clocks, _eras, _amounts):
        letters = list(rest)
        for each in read(rest, words):
            if "\0" not in letters[each.start : each.end]:
                found.append(each)
                letters[each.start : each.end] = "\0" * (each.end - each.start)
        rest = "".join(letters)
    return found


def _numeric_days(text: str, words: Lexicon) -> Iterator[Day | Amount]:
    for match in (*_NUMERIC_DATE.finditer(text), *_EASTERN_DATE.finditer(text)):
        parts = {name: _whole(value) for name, value in match.groupdict().items() if value and name != "sign"}
        readings: set[tuple[int, int | None]]
        if set(parts) == {"month"}:  # No date, as "in November" is none.
            yield Amount(*match.span(), ((parts["month"], 0.0),), 1.0, None, vague=True)
            continue
        if "month" in parts:
            readings = {(parts["month"], parts.get("day"))}
        else:
            readings = {(parts["second"], parts["first"])}
            if match["sign"] != ".":  # It may be copied from an American source.
                readings.add((parts["first"], parts["second"]))
        yield Day(*match.span(), parts.get("year") or parts.get("last"), frozenset(readings))


def _named_days(text: str, words: Lexicon) -> Iterator[Day]:
    for word in _WORD_START.finditer(text) if any(map(str.isdigit, text)) else ():
        start = word.start()
        if not (named := word_at(text, start, words.months)):
            continue
        month, end = named
        if text[start:end].lower() not in words.months and text[start:end].isascii():
            continue  # "maior" is no form of "maio"
        if text[end : end + 1] == "/" and (twin := word_at(text, end + 1, words.months)):
            end = twin[1]  # Arabic gives both of a month's names
        day = _DAY_BEFORE.search(text, max(start - 10, 0), start)
        if day:
            start = day.start()
        elif day := _DAY_AFTER.match(text, end):
            end = day.end()
        if year := _YEAR_AFTER.match(text, end):
            end = year.end()
        if day or year:
            yield Day(
                start, end, int(year[1]) if year else None, frozenset([(month, int(day[1]) if day else None)])
            )


def _clocks(text: str, words: Lexicon) -> Iterator[Clock]:
    for match in _CLOCK.finditer(text):
        hour, minute = int(match["hour"]), int(match["minute"] or match["past"] or 0)
        is_open = hour < 12 and match["hour"][0] != "0" and "Uhr" not in match[0]
        hours = {hour % 12 + 12} if match["late"] else {hour, hour + 12} if is_open else {hour}
        yield Clock(*match.span(), frozenset(each * 60 + minute for each in hours))


def _eras(text: str, words: Lexicon) -> Iterator[Amount]:
    """ "siglo XIX" is 19, and "20世纪80年代" is 1980."""
    for match in _ERA.finditer(text):
        if match["short"]:  # "the 70s" or "the 1970s"
            yield Amount(*match.span(), ((int(match[0]), 0.0), (1900 + int(match[0]), 0.0)), 1.0, None)
            continue
        if match["roman"]:
            signs = [_ROMAN[sign] for sign in match["roman"]]
            value = sum(-one if one < then else one for one, then in zip(signs, [*signs[1:], 0], strict=True))
        else:
            value = (int(match["century"]) - 1) * 100 + int(match["decade"])
        yield Amount(*match.span(), ((value, 0.0),), 1.0, None)


def _amounts(text: str, words: Lexicon) -> Iterator[Amount]:
    place = 0
    while match := _NUMBER.search(text, place):
        readings, (scale, place) = _readings(match, words), _scale_at(text, match.end(), words)
        # 1亿2000万 is one number.
        while scale >= 1e4 and (more := _NUMBER.match(text, place)) and IDEOGRAPH.match(text, place - 1):
            smaller, place = _scale_at(text, more.end(), words)
            value, step = _readings(more, words)[0]
            readings, scale = ((readings[0][0] * scale / smaller + value, step),), smaller
        unit = UNITS.get("%" if match["percent"] else (match["currency"] or "").lower())
        gap = _GAP.match(text, place)[0]  # type: ignore[index]
        if (
            not unit
            and (scale > 1 or "." not in gap)
            and (named := word_at(text, place + len(gap), words.units))
        ):
            is_year = named[0] == UNITS["year"] and len(match[0]) == 4 and 1000 <= readings[0][0] <= 2100
            if not is_year:  # "в 2025 году"
                unit, place = named
        spelled = (match["words"] or match["han"] or "").lower()
        if spelled and not unit and scale == 1 and (readings[0][0] == 1 or spelled in _OTHER_MEANINGS):
            continue  # an article, or another word altogether
        is_count = bool(unit or scale > 1 or match["words"] or _COUNTED.match(text, place))
        vague = bool(spelled) and (not is_count or (scale == 1 and readings[0][0] <= (1 if unit else 2)))
        hedge = _hedge(text, match.start())
        yield Amount(match.start(), place, readings, scale, unit, hedge, bool(match["minus"]), vague)


def _hedge(text: str, place: int) -> str | None:
    match = _HEDGE.search(text, max(place - 20, 0), place)
    if not match or (text[match.start() - 1 : match.start()].isalpha() and not IDEOGRAPH.match(match[0])):
        return None
    return match.lastgroup


def _scale_at(text: str, place: int, words: Lexicon) -> tuple[float, int]:
    start = place + text.startswith((" ", "多"), place)
    if found := word_at(text, start, words.scales):
        unit = word_at(text, start, words.units)
        if unit and unit[1] >= found[1]:  # 千米 are kilometres, and "millas" miles
            return 1.0, place
        is_long = text.startswith("Billion", start)  # German; a small "billion" is left over from English
        return 1e12 if is_long else found[0], found[1]
    if marked := _MARKED_SCALE.match(text, place):
        return 1e3 if marked["thousand"] else SHORT_SCALES[marked["short"].lower()], marked.end()
    return 1.0, place


def _readings(match: re.Match[str], words: Lexicon) -> tuple[tuple[float, float], ...]:
    if match["han"]:
        return ((_whole(match["han"]), 0.0),)
    if match["words"]:
        total = 0
        for word in _COUNT_WORD.findall(re.sub("(?<=[^h])und(?!ici)", " ", match["words"])):
            value = NUMBER_WORDS.get(word.lower(), 0)
            total = (total or 1) * 100 if value == 100 else total + value
        return ((total, 0.0),)
    digits = match["digits"].replace(" ", "").replace("'", "")
    signs, parts = re.findall("[.,]", digits), re.split("[.,]", digits)
    grouped = (float("".join(parts)), 1.0)
    if not signs:
        return (grouped,)
    decimal = (float(f"{''.join(parts[:-1])}.{parts[-1]}"), 10.0 ** -len(parts[-1]))
    in_threes = len(parts[0]) <= 3 and parts[0][0] != "0" and all(len(part) == 3 for part in parts[1:])
    if len(set(signs)) > 1 or (len(signs) == 1 and not in_threes):
        return (decimal,)
    if not in_threes:  # A clause or version number: only its exact form fits.
        return ((float(parts[0] + "".join(part.zfill(3) for part in parts[1:])), 0.0),)
    if len(signs) > 1 or signs[0] == words.group:
        return (grouped,)
    # Nobody writes three noughts as decimals.
    return (
        (grouped,) if parts[1] == "000" else (decimal,) if signs[0] == words.decimal else (grouped, decimal)
    )


def _whole(number: str) -> int:
    """Of digits, or of Chinese numerals below ten thousand."""
    if number.isdecimal():
        return int(number)
    total = digits = 0
    for sign in number:
        if sign in _HAN_STEPS:
            total, digits = total + (digits or 1) * _HAN_STEPS[sign], 0
        else:
            digits = digits * 10 + _HAN_DIGITS[sign]
    return total + digits
