"""Takes a column's short value out of the statements that were found for it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import zip_longest
from typing import NamedTuple

from rag.errors import InvalidInput
from rag.figures import amounts
from rag.figures.dates import shifted
from rag.grids.bearing import claim_of
from rag.grids.local.document import LONGEST_READ, Document, Leaning
from rag.grids.local.statements import Statement
from rag.grids.local.yes_or_no import LIKELY, SURELY
from rag.grids.values import Amount, Found, typed, values_in
from rag.text.keywords import terms
from rag.text.words import FUNCTION_WORDS
from rag.types import Column

MOST_READ = 3  # statements
SURE_MARGIN, LEAST_MARGIN = 0.0, -6.0  # the reader's
AS_GOOD = 1.0  # a rival that is so little behind makes a value unsure
PLACE_COST = 3.0  # in the reader's margin, for each likelier statement
MOST_CHOICES = 8  # that the entailment model weighs

_HOW_LONG = re.compile(r"\b(?:long|period|term|duration|notice|days|weeks|months|years|deadline)\b", re.I)
_STARTS = re.compile(r"\b(?:commenc|begin|start|from|as of|effective(?! until| through))[^,;]{0,45}$", re.I)
_ENDS = re.compile(r"\b(?:until|through|to|end(?:s|ing)?|expir\w{1,5}|terminat\w{1,3})\b[^,;]{0,30}$", re.I)
_NAMED_PERIOD = re.compile(
    r"\b(?:(?P<year>(?:annual|yearly) (?:periods|terms)|year[ -](?:to|by)[ -]year)"
    r"|monthly (?:periods|terms)|month[ -](?:to|by)[ -]month)\b",
    re.IGNORECASE,
)
_CHANGED_FROM = re.compile(
    r"\b(?:increas|decreas|reduc|rais|lower|chang|amend|extend|shorten)\w{1,3}\b"
    r"[^.;]{0,60}\bfrom (?:\w{1,9} )?$",
    re.I,
)
_REPLACED = re.compile(
    r"\b(?:replaced|substituted|superseded|(?:changed|amended|increased|reduced) to)\b", re.I
)
_AMENDS = re.compile(r"\b(?:amends|supersedes|replaces|instead of|rather than)\b", re.I)


class Picked(NamedTuple):
    value: str
    statement: Statement
    doubt: str | None = None


def pick(document: Document, column: Column, question: str, statements: Sequence[Statement]) -> Picked | None:
    """The statements are in order of likelihood."""
    statements = statements[:MOST_READ]
    if column.type == "choice":
        return _choice(document, column, statements)
    if column.type == "text":
        return _span(document, question, statements)
    held = [(each, found) for each in statements for found in _candidates(column, question, each)]
    return _likeliest(document, question, statements, held)


def end_of_term(document: Document, column: Column, statements: Sequence[Statement]) -> Picked | None:
    """The day that it names, or else its length after its start."""
    for each in statements[:MOST_READ]:
        days = _in_force(each.text, values_in(column, each.text))
        before = [each.text[max(day.start - 60, 0) : day.start] for day in days]
        if ends := [day for day, words in zip(days, before, strict=True) if _ENDS.search(words)]:
            return Picked(ends[0].value, each, ends[0].doubt)
        starts = [day.value for day, words in zip(days, before, strict=True) if _STARTS.search(words)]
        start = next(iter(starts), document.about.date or "")
        lengths = _candidates(column.model_copy(update={"type": "number"}), "How long?", each)
        if length := next((x for x in lengths if x.value.endswith(("year", "years", "months"))), None):
            with suppress(ValueError, InvalidInput):  # only its year is known
                number, *_, unit = length.value.split()
                period = amounts.Amount(Decimal(number), unit=unit.removesuffix("s"))
                end = shifted(date.fromisoformat(start), period, [])
                return Picked(end.isoformat(), each, f"Worked out as {length.value} from {start}.")
    return None


def _candidates(column: Column, question: str, statement: Statement) -> list[Found]:
    found = _in_force(statement.text, values_in(column, statement.text))
    if column.type != "number" or not _HOW_LONG.search(question):
        return found
    for named in _NAMED_PERIOD.finditer(statement.text):
        found.append(Found("1 year" if named["year"] else "1 month", *named.span()))
    sizes = (typed(column, each.value) for each in found)
    return [x for x, y in zip(found, sizes, strict=True) if isinstance(y, Amount) and y.measure[0] == "time"]


def _in_force(text: str, values: list[Found]) -> list[Found]:
    """Without one that the sentence replaces, or that is of a document which it amends."""
    kept: list[Found] = []
    for each, following in zip_longest(values, values[1:]):
        before = text[max(each.start - 120, 0) : each.start]
        between = text[each.end : following.start if following else None]
        is_replaced = following and (
            (_CHANGED_FROM.search(before) and " to " in between[-60:]) or _REPLACED.search(between[:80])
        )
        if not (is_replaced or (kept and _AMENDS.search(before))):
            kept.append(each)
    return kept


def _likeliest(
    document: Document, question: str, statements: Sequence[Statement], held: list[tuple[Statement, Found]]
) -> Picked | None:
    if len({found.value for _, found in held}) <= 1:
        return Picked(held[0][1].value, held[0][0], held[0][1].doubt) if held else None
    reader = document.context.kit.encoders.reader() if document.is_english else None
    scored = []
    for place, statement in enumerate(statements):
        own = [found for each, found in held if each is statement]
        spans = [(found.start, found.end) for found in own]
        margins = reader.margins(question, statement.text, spans) if reader and own else [0.0] * len(own)
        scored += [(x - PLACE_COST * place, statement, y) for x, y in zip(margins, own, strict=True)]
    best, statement, found = max(scored, key=lambda each: each[0])
    rivals = [
        other.value for score, _, other in scored if score > best - AS_GOOD and other.value != found.value
    ]
    return Picked(found.value, statement, f"It may be {rivals[0]} instead." if rivals else found.doubt)


def _span(document: Document, question: str, statements: Sequence[Statement]) -> Picked | None:
    if not (reader := document.context.kit.encoders.reader()):
        return None
    asked, found = set(terms(question)), []
    for place, statement in enumerate(statements):
        text = statement.text[: 2 * LONGEST_READ]
        (span,) = reader.read(question, [text])
        words = text[span.start : span.end].strip(" ,.;:").split()
        while words and words[0].lower() in FUNCTION_WORDS - {"us"}:
            words.pop(0)
        if span.margin >= LEAST_MARGIN and set(terms(value := " ".join(words))) - asked:
            doubt = None if span.margin >= SURE_MARGIN else "Check that these words of the quote answer it."
            found.append((span.margin - 2 * PLACE_COST * place, Picked(value, statement, doubt)))
            if not doubt:
                break
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _choice(document: Document, column: Column, statements: Sequence[Statement]) -> Picked | None:
    for statement in statements:
        said = set(terms(statement.text))
        named = [each for each in column.choices if (own := set(terms(each))) and own <= said]
        weighed = [
            (document.lean(statement.text, claim_of(column, each)) or Leaning(), each)
            for each in (named or column.choices)[:MOST_CHOICES]
        ]
        (best, value), *others = sorted(weighed, key=lambda pair: pair[0].no - pair[0].yes)
        rivals = [each for leaning, each in others if leaning.yes > LIKELY or named]
        if (named and best.no < LIKELY) or best.yes > LIKELY:
            doubt = f"It may be {rivals[0]} instead." if rivals else None
            return Picked(value, statement, doubt if named else doubt or "The quote does not use this word.")
    return None


def is_plainly_chosen(document: Document, column: Column, picked: Picked) -> bool:
    """A choice may be named in passing."""
    leaning = document.lean(picked.statement.text, claim_of(column, picked.value))
    return bool(leaning and leaning.yes > SURELY)
