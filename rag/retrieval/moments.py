"""Notices that a question names a moment or a stretch of a recording."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rag.text.units import CARDINALS
from rag.text.wording import clock

BEFORE_SECONDS, AFTER_SECONDS = 3, 15  # what is said "at" a moment
MOST = 5

# "12:30 pm" is a time of day.
_CLOCK = r"(?<![\d:.])(?:\d{1,2}:)?\d{1,3}:[0-5]\d(?![\d:]| ?(?:[ap]\.?m\b|uhr\b|o.clock))"
_TO = r"(?: ?[-–] ?| (?:to|until|till|through|bis) )"
_WORD = "|".join(sorted(CARDINALS, key=len, reverse=True))
_COUNT = rf"(?:\d{{1,4}}|(?:{_WORD})(?:[- ](?:{_WORD}))?)"
TIMES = re.compile(
    rf"(?:\b(?:from|at|around|(?P<between>between)) )?(?:"
    rf"(?P<first>{_CLOCK})(?:(?:{_TO}|(?(between) and |(?!)))(?P<last>{_CLOCK}))?"
    rf"|\bminutes? (?P<minute>\d{{1,4}})\b(?:(?:{_TO}|(?(between) and |(?!)))(?P<until>\d{{1,4}})\b)?"
    rf"|\b(?:the )?(?P<end>first|opening|last|final) (?:(?P<count>{_COUNT}|half(?: an)?)[- ])?"
    r"(?P<unit>second|min|hour)(?:ute)?s?\b"
    rf"|\b(?:the )?(?P<mark>{_COUNT})(?:[- ]minute mark\b| minutes in(?=to\b|[?.,]|$)))",
    re.IGNORECASE,
)
_UNITS = {"second": 1, "min": 60, "hour": 3600}


class Stretch(NamedTuple):
    name: str  # such as "12:30" or "0:00–10:00"
    start: float
    end: float

    def holds(self, seconds: Sequence[float] | None) -> bool:
        """Whether any of that time is in it."""
        return bool(seconds and seconds[0] < self.end and self.start < seconds[1])


def named_times(question: str, length: float) -> list[Stretch]:
    """In a recording of `length` seconds. Nothing if that is 0, since "12:30" is then a time of day."""
    return [_stretch(found, length) for found in TIMES.finditer(question)][:MOST] if length else []


def _stretch(found: re.Match[str], length: float) -> Stretch:
    if found["end"]:
        size = _count(found["count"] or "1") * _UNITS[found["unit"].lower()]
        is_start = found["end"].lower() in ("first", "opening")
        return _between(0, min(size, length)) if is_start else _between(max(length - size, 0), length)
    if found["minute"]:
        start = int(found["minute"]) * 60
        return _between(start, int(found["until"]) * 60 if found["until"] else start + 60)
    moment = _count(found["mark"]) * 60 if found["mark"] else _seconds(found["first"])
    if found["last"]:
        return _between(moment, _seconds(found["last"]))
    return Stretch(clock(moment), moment - BEFORE_SECONDS, moment + AFTER_SECONDS)


def _between(*moments: float) -> Stretch:
    return Stretch(f"{clock(min(moments))}–{clock(max(moments))}", min(moments), max(moments))


def _seconds(written: str) -> float:
    return sum(int(part) * 60**power for power, part in enumerate(reversed(written.split(":"))))


def _count(written: str) -> float:
    if written.lower().startswith("half"):
        return 0.5
    return (
        int(written)
        if written.isdecimal()
        else sum(CARDINALS.get(x, 0) for x in re.split("[- ]", written.lower()))
    )
