"""Dates as documents print them, given as 2027-03-31, or as 2027-03 or 2027 where no more is certain."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

_MONTH_NAMES = (
    "january jan januar janvier enero gennaio januari janeiro",
    "february feb februar février febrero febbraio februari fevereiro",
    "march mar märz mars marzo maart março",
    "april apr avril abril aprile",
    "may mai mayo maggio mei maio",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet julio luglio julho",
    "august aug août agosto augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
MONTH, _YEAR = rf"(?:{'|'.join(_MONTHS)})\b\.?", r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"\b(?:(?:(?P<day>\d\d?) ?(?:st|nd|rd|th|er|\.)?(?: day)?(?: of| de)?[ -])?(?P<month>{MONTH})"
    rf"(?: ?(?P<later_day>\d\d?)(?:st|nd|rd|th)?\b)?(?: ?,| de| of)?[ -]?(?P<year>{_YEAR})"
    rf"|(?P<iso>{_YEAR}[-/年]\d\d?[-/月]\d\d?)"
    rf"|(?<![./])(?P<figures>\d\d?/\d\d?/(?:{_YEAR}|\d\d)|\d\d?[.-]\d\d?[.-]{_YEAR}))(?!\d)",
    re.IGNORECASE,
)
_LAST_CENTURY = 70  # a year of two digits from here on


class Dated(NamedTuple):
    date: str
    start: int
    end: int
    either: tuple[str, ...] = ()  # the two days that 03/04/2027 may be


def dates_in(text: str) -> Iterator[Dated]:
    for match in _DATE.finditer(text):
        try:
            one, *other = _readings(match)
        except (ValueError, KeyError):  # 31 February, or a letter that only folds to a month's
            continue
        yield Dated(one[:4], *match.span(), (one, *other)) if other else Dated(one, *match.span())


def first_date(text: str) -> str | None:
    return next((found.date for found in dates_in(text)), None)


def date_after(label: re.Pattern[str], text: str, within: int = 30) -> str | None:
    """The first date that starts so many characters at most after such a label."""
    for match in label.finditer(text):
        found = next(dates_in(" ".join(text[match.end() : match.end() + within + 40].split())), None)
        if found and found.start <= within:
            return found.date
    return None


def _readings(match: re.Match[str]) -> list[str]:
    if match["month"]:
        year, month = int(match["year"]), _MONTHS[match["month"].lower().rstrip(".")]
        day = match["later_day"] or match["day"]
        return [date(year, month, int(day)).isoformat() if day else f"{year}-{month:02}"]
    if match["iso"]:
        return [date(*map(int, re.findall(r"\d+", match["iso"]))).isoformat()]
    first, second, year = map(int, re.findall(r"\d+", match["figures"]))
    if year < 100:
        year += 1900 if year >= _LAST_CENTURY else 2000
    if "." in match["figures"] or first > 12 or first == second:
        return [date(year, second, first).isoformat()]
    if second > 12:
        return [date(year, first, second).isoformat()]
    if not (first and second):  # 00/03/2027
        return [str(year)]
    return [date(year, first, second).isoformat(), date(year, second, first).isoformat()]
