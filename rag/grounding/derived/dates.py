"""Recomputes the time between two dates, and the date at which a period ends."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from rag.errors import InvalidInput
from rag.figures.amounts import Amount
from rag.figures.dates import DAY, shifted, written
from rag.grounding.derived.case import Case
from rag.grounding.derived.clauses import TELLING
from rag.grounding.evidence import EvidencePiece, Span
from rag.grounding.findings import Finding
from rag.grounding.mentions import Date, Mention, Quantity, mentions
from rag.text.words import stems_of

_UNITS = {"time": ("day", DAY), "months": ("month", 1), "working time": ("business day", 1)}
_RELATION = re.compile(
    r" (?:(?P<later>after|later|late|from)|(?P<earlier>before|earlier|early|ahead|prior))\b"
)
_BETWEEN = re.compile(
    r"\b(?:apart|between|took|last(?:s|ed)|ran|runs|from"
    r"|until|through|gap|delay\w{0,2}|postponed|moved|pushed)\b"
)
_ENDS = re.compile(
    r"\b(?:end(?:s|ed|ing)?|expir\w{1,5}|until|through|runs? (?:out|to)"
    r"|laps\w{1,3}|renew\w{0,3}|due|after|later|by)\b"
)
_NOTICE = re.compile(r"\b(?:notice|before|prior|earlier|deadline|latest)\b")
_WORDS = stems_of("after later before earlier apart counting counted")
_MOST_PIECES = 6
_A_LEAP_YEAR = 2000  # stands for a year that nobody gives


class Held(NamedTuple):
    """A date or a period that the sources give."""

    mention: Mention
    spans: tuple[Span, ...]


def date_findings(case: Case) -> Iterator[Finding]:
    own = [each for each in case.mentions if isinstance(each, Date) or _is_period(each)]
    held = [Held(x, found.evidence) for x in own if case.is_stated(x) and (found := case.finding_on(x))]
    for said in (each for each in own if not case.is_stated(each)):
        if isinstance(said, Date):
            yield from _end_date(case, said, held)
        elif isinstance(said, Quantity):
            yield from _duration(case, said, held)


def _is_period(said: Mention) -> bool:
    return isinstance(said, Quantity) and said.unit is not None and said.unit.dimension in _UNITS


def _days(said: Mention, year: int | None = None) -> list[date]:
    """Each of its readings."""
    found = []
    if isinstance(said, Date):
        for month, day in sorted(said.readings, key=str):
            with suppress(ValueError):
                found.append(date(said.year or year or _A_LEAP_YEAR, month, day or 0))
    return found


def _moved(day: date, period: Mention, way: int) -> date | None:
    if not (isinstance(period, Quantity) and period.unit):
        return None
    name, size = _UNITS[period.unit.dimension]
    with suppress(InvalidInput):
        return shifted(day, Amount(Decimal(way * period.written * period.unit.size / size), unit=name), [])
    return None


def _in(pieces: Sequence[EvidencePiece]) -> list[Held]:
    return [
        Held(x, (each.span,))
        for each in pieces
        for x in mentions(each.text)
        if isinstance(x, Date) or _is_period(x)
    ]


def _beside(case: Case) -> list[Held]:
    """What the claims next to it and the question give, and the sources bear out."""
    texts = [*case.context.after[:1], *case.context.before[-1:], case.context.question]
    others = [case.solve(x) for x in texts if any(isinstance(m, Date) or _is_period(m) for m in mentions(x))]
    return [
        Held(x, found.evidence)
        for each in others
        for x in each.mentions
        if each.is_stated(x) and (found := each.finding_on(x))
    ]


def _duration(case: Case, said: Quantity, held: Sequence[Held]) -> Iterator[Finding]:
    relation = _RELATION.match(case.claim, said.end)
    if not (relation or _BETWEEN.search(case.claim)):
        return
    own = [each for each in held if isinstance(each.mention, Date)]
    dates = own if own[1:] else [*own, *(x for x in _beside(case) if isinstance(x.mention, Date))]
    pairs = [(a, b) for a in own or dates for b in dates if a is not b]
    if relation and not own[1:]:  # the other date is in a passage on the same matter
        read = {piece.span.passage for piece in case.search.ranked()[:_MOST_PIECES]}
        others = _in([piece for piece in case.search.pieces if piece.span.passage in read])
        pairs += [(a, b) for a in own or dates for b in others if isinstance(b.mention, Date)]
    ways = (1, -1) if not relation or own[1:] else (1,) if relation["later"] else (-1,)
    gaps = []
    for one, other in pairs:
        year = getattr(one.mention, "year", None) or getattr(other.mention, "year", None)
        spans = (*one.spans, *other.spans)
        for end, start in ((a, b) for a in _days(one.mention, year) for b in _days(other.mention, year)):
            days = abs((end - start).days)
            gaps.append((days, f"{other.mention.text} to {one.mention.text} = {days} days", spans))
            if any(_is_apart(start, end, said, way, not relation) for way in ways):
                words = stems_of(said.text) | _WORDS & case.search.stems
                side = "after" if end > start else "before"
                prose = f"{one.mention.text} is {said.text} {side} {other.mention.text}."
                yield Finding(said.start, said.end, "supported", spans, None, gaps[-1][1], words, prose)
                return
    if len(own) == 2 and len({days for days, *_ in gaps}) == 1:
        reason = f"The dates give {gaps[-1][1]}, not {said.text}."
        yield Finding(said.start, said.end, "unsupported", gaps[-1][2], reason, gaps[-1][1])


def _is_apart(start: date, end: date, said: Quantity, way: int, may_include_both: bool) -> bool:
    if not (moved := _moved(start, said, way)) or not said.unit:
        return False
    unit = abs((moved - start).days) / (said.written or 1)
    slack = unit / 2 if said.hedge else unit / 10 if unit > 7 else 0
    off = (end - moved).days * way
    if said.hedge in ("least", "most"):
        return 0 <= off * (1 if said.hedge == "least" else -1) <= unit
    return abs(off) <= slack or (may_include_both and off == -1)


def _end_date(case: Case, said: Date, held: Sequence[Held]) -> Iterator[Finding]:
    """A term that starts on 1 May ends on 30 April or on 1 May, as it is counted."""
    wording = f"{case.claim} {case.context.question}"
    ways = [1] * bool(_ENDS.search(wording)) + [-1] * bool(_NOTICE.search(wording))
    if not ways:
        return
    given = [*held, *_beside(case)]
    found = _in(case.search.ranked()[:_MOST_PIECES])
    starts = [x for x in given if isinstance(x.mention, Date)] or [
        x for x in found if isinstance(x.mention, Date)
    ]
    terms = [x for x in given if _is_period(x.mention)] or [x for x in found if _is_period(x.mention)]
    for start, term, way in ((a, b, way) for a in starts for b in terms for way in ways):
        for day in _days(start.mention, said.year):
            if not (moved := _moved(day, term.mention, way)):
                continue
            is_long = abs((moved - day).days) > 27
            for end in [moved, *[moved - timedelta(1)] * is_long]:
                if said.year in (None, end.year) and not said.readings.isdisjoint(
                    [(end.month, end.day), (end.month, None)]
                ):
                    working = (
                        f"{start.mention.text} {'+' if way > 0 else '−'} {term.mention.text} = {written(end)}"
                    )
                    side = "after" if way > 0 else "before"
                    prose = f"{term.mention.text} {side} {start.mention.text} is {said.text}."
                    if way > 0:
                        prose += f" The period ends on {said.text}."
                    words = stems_of(said.text) | (_WORDS | TELLING) & case.search.stems
                    yield Finding(
                        said.start,
                        said.end,
                        "supported",
                        (*start.spans, *term.spans),
                        None,
                        working,
                        words,
                        prose,
                    )
                    return
