"""Dates, and the periods between them."""

import calendar
from datetime import date, timedelta
from decimal import Decimal

from rag.errors import InvalidInput
from rag.figures.amounts import Amount

DAY = 86_400  # seconds, in which `UNITS` measures time
MOST_DAYS = 100_000
NO_HOLIDAYS = "Business days are Monday to Friday: public holidays are not known."


def written(day: date) -> str:
    return f"{day.day} {calendar.month_name[day.month]} {day.year}"


def shifted(day: date, period: Amount, notes: list[str]) -> date:
    if not period.measure or period.dimension not in ("time", "working time", "months"):
        raise InvalidInput(f"Say whether {period.shown()} is days, business days, weeks, months or years.")
    count = period.value * Decimal(str(period.measure.size)) / (DAY if period.dimension == "time" else 1)
    if count != count.to_integral_value() or abs(count) > MOST_DAYS:
        raise InvalidInput(f"A date moves by whole days or months, {MOST_DAYS:,} at most.")
    try:
        if period.dimension == "time":
            return day + timedelta(int(count))
        if period.dimension == "months":
            return _months_on(day, int(count), notes)
        notes.append(NO_HOLIDAYS)
        step = timedelta(1 if count > 0 else -1)
        for _ in range(abs(int(count))):
            day += step
            while day.weekday() > calendar.FRIDAY:
                day += step
        return day
    except (OverflowError, ValueError):
        raise InvalidInput("That date is out of range.") from None


def _months_on(day: date, months: int, notes: list[str]) -> date:
    """The same day of the month, or the last if it has no such day."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    last = date(year, month + 1, calendar.monthrange(year, month + 1)[1])
    if day.day < last.day and (day + timedelta(1)).day == 1:
        notes.append(f"Counted from month end to month end, it would be {written(last)}.")
    return last.replace(day=min(day.day, last.day))


def days_between(first: date, last: date) -> Amount:
    return Amount(Decimal((last - first).days), unit="day")


def business_days_between(first: date, last: date, notes: list[str]) -> Amount:
    """After the earlier date, up to and including the later."""
    notes.append(NO_HOLIDAYS)
    first, last = sorted((first, last))
    weeks, rest = divmod((last - first).days, 7)
    more = sum((first.weekday() + ahead) % 7 <= calendar.FRIDAY for ahead in range(1, rest + 1))
    return Amount(Decimal(5 * weeks + more), unit="business day")


def months_between(first: date, last: date, notes: list[str]) -> Amount:
    """Whole months."""
    first, last = sorted((first, last))
    months = (last.year - first.year) * 12 + last.month - first.month
    months -= _months_on(first, months, []) > last
    if rest := (last - _months_on(first, months, [])).days:
        notes.append(f"Whole months are counted. Days left over: {rest}.")
    return Amount(Decimal(months), unit="month")
