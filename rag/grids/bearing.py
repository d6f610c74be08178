"""Whether a quote bears a value out."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from rag.errors import Unavailable
from rag.grids.locating import Located
from rag.grids.values import Amount, typed, values_in
from rag.grounding.mentions import stated_scale
from rag.grounding.questions import declarative, proposition
from rag.text.language import is_english
from rag.text.words import content_stems, tokens
from rag.tools.base import ToolContext
from rag.types import Column, Passage, Verdict

FEWEST_WORDS = 5  # of a clause; fewer are a heading
SHORT_CLAUSE = 25  # words
FAINT, LIKELY, SURE = 0.05, 0.5, 0.9  # the entailment model's belief
UNRELATED, REMOTE = -10.8, -9.9  # the reranker's scores; the second where no word of the question is quoted
LONGEST_VALUE = 200  # characters
_EXCEPTIONS = {"unless", "except", "without", "save"}


class Bearing(NamedTuple):
    value: str  # a figure as the document gives it
    verdict: Verdict
    doubt: str | None = None
    quote: int = 0  # the one that holds the value, since a model may quote a table's header first


def bearing(
    context: ToolContext, column: Column, value: str, quotes: Sequence[Located], passages: Sequence[Passage]
) -> Bearing:
    """`passages` are the document's, since a table's scale may stand before the one that is quoted."""
    text = "\n".join(each.text for each in quotes)
    if column.type == "date":
        return _first_supported([_of_date(column, value, each.text) for each in quotes])
    if column.type in ("number", "money"):
        found = [_of_amount(column, value, each.text, _scale(each, passages)) for each in quotes]
        return _first_supported(found)
    if column.type == "yes_no":
        return _of_yes_or_no(context, column, value, text)
    if len(value) > LONGEST_VALUE:
        return Bearing(value[: LONGEST_VALUE - 1] + "…", "unchecked", "The model gave no short value.")
    said, stated = _stems(value), _stems(text)
    # "Ohio law" repeats a word of the question, which the quote need not have.
    new = said - stated - (_stems(column.question) - _stems(value, names=True))
    if (said & stated and not new) or (not said and value.casefold() in text.casefold()):
        return Bearing(value, "supported")
    leaning = lean(context, text, claim_of(column, value))
    if leaning > LIKELY and _stems(value, digits=True) <= stated:
        return Bearing(value, "supported")
    if column.type == "text":
        return Bearing(value, "unsupported", "The quote does not seem to say this.")
    if rivals := [each for each in column.choices if _stems(each) and _stems(each) <= stated]:
        return Bearing(value, "unsupported", f"The quote speaks of “{rivals[0]}”.")
    return _unsettled(context, column, value, text, leaning)


def claim_of(column: Column, value: str) -> str:
    if column.type == "yes_no":
        return proposition(column.question) or f"There is {column.name}."
    return declarative(column.question, value) or f"{column.name}: {value}."


def lean(context: ToolContext, text: str, claim: str) -> float:
    """From 1, if the text surely affirms the claim, to -1, if it surely denies it."""
    found = context.kit.checker.infer(" ".join(text.split()), claim) if context.verify else None
    return math.exp(found.entailment) - math.exp(found.contradiction) if found else 0.0


def _of_yes_or_no(context: ToolContext, column: Column, value: str, text: str) -> Bearing:
    """The entailment model sees a denial in many a long clause with "not" or "unless", so that needs more."""
    words, affirms = tokens(text), lean(context, text, claim_of(column, value))
    if len(words) < FEWEST_WORDS and value not in words and not {"no", "not"} & set(words):
        return Bearing(value, "unsupported", "The quote is only a heading or a few words.")
    denies = affirms < -SURE and not _EXCEPTIONS & set(words)
    if affirms > LIKELY if value == "yes" else denies:
        return Bearing(value, "supported")
    if affirms > SURE or (denies and len(words) <= SHORT_CLAUSE):
        return Bearing(value, "contradicted", "The quote seems to say the opposite.")
    return _unsettled(context, column, value, text, affirms if value == "yes" else -affirms)


def _unsettled(context: ToolContext, column: Column, value: str, text: str, leaning: float) -> Bearing:
    """The small models miss much, so only a quote in which neither sees any bearing raises an alarm."""
    is_readable = False not in (is_english(text), is_english(column.question))
    is_open = context.verify and is_readable and leaning < FAINT
    asked = f"{column.name}. {column.question}"
    least = UNRELATED if _stems(asked) & _stems(text) else REMOTE
    with suppress(Unavailable):
        reranker = context.kit.encoders.reranker() if is_open else None
        if reranker and reranker.score(asked, [text])[0] < least:
            return Bearing(value, "unsupported", "The quote seems to be about something else.")
    return Bearing(value, "unchecked")


def _first_supported(found: Sequence[Bearing]) -> Bearing:
    places = (at for at, each in enumerate(found) if each.verdict == "supported")
    return found[place := next(places, 0)]._replace(quote=place)


def _of_date(column: Column, value: str, text: str) -> Bearing:
    found = values_in(column, text)
    for each in found:
        if each.value.startswith(value) or value in (each.doubt or ""):
            return Bearing(value, "supported", each.doubt)
    if len(value) == 4 and value in tokens(text):
        return Bearing(value, "supported")
    return _lacking(value, [each.value for each in found], "date")


def _of_amount(column: Column, value: str, text: str, scale: float) -> Bearing:
    given, plain = typed(column, value), values_in(column, text, 1)
    found = values_in(column, text, scale) if scale > 1 else values_in(column, text)
    # A table's scale is not for prose beside it, for counts, or for sums a share.
    line = text.rpartition("\n")[2]
    is_row = "|" in line or (": " in line and not line.endswith("."))
    is_exempt = not is_row or column.type == "number" or "per" in tokens(f"{line} {column.question}")
    for each in [*found, *(plain if is_exempt or _has_cents(given) else [])]:
        stated = typed(column, each.value)
        if isinstance(given, Amount) and isinstance(stated, Amount) and _is_same(given, stated):
            number = -abs(given.number) if stated.number < 0 else given.number
            unit = stated.unit if stated.currency else given.unit or stated.unit
            amount = Amount(number, unit, given.per or stated.per, stated.base)
            return Bearing(str(amount), "supported", each.doubt)
    return _lacking(value, [each.value for each in found], "sum" if column.type == "money" else "number")


def _has_cents(amount: object) -> bool:
    return isinstance(amount, Amount) and amount.number.as_tuple().exponent == -2


def _is_same(given: Amount, stated: Amount) -> bool:
    if given.per and stated.per and given.per != stated.per:
        return False
    if given.unit and stated.unit and given.unit != stated.unit:
        if given.currency and stated.currency:
            kin = {
                "$": "USD CAD AUD NZD HKD SGD TWD MXN",
                "¥": "JPY CNY",
                "Rs": "INR PKR",
                "kr": "SEK NOK DKK",
            }
            if given.unit not in kin.get(stated.unit, "") and stated.unit not in kin.get(given.unit, ""):
                return False
        elif given.measure[0] and stated.measure[0]:
            return given.measure == stated.measure
    return abs(given.number) == abs(stated.number)


def _lacking(value: str, others: Sequence[str], kind: str) -> Bearing:
    gives = f", but {', '.join(list(dict.fromkeys(others))[:3])}" if others else ""
    return Bearing(value, "unsupported", f"The quote does not give this {kind}{gives}.")


def _scale(quote: Located, passages: Sequence[Passage]) -> float:
    """The nearest that is stated above it, in its passage or on its page."""
    own = quote.sources[0]
    above = [each.text for each in passages if each.start < own.start and set(each.pages) & set(own.pages)]
    texts = [*reversed(own.text[: quote.quote.end].split("\n")), own.section, *reversed(above)]
    return next((scale for text in texts if (scale := stated_scale(text)) > 1), 1)


def _stems(text: str, names: bool = False, digits: bool = False) -> set[str]:
    words = [
        word
        for word in text.split()
        if (not names or word[0].isupper()) and (not digits or any(map(str.isdigit, word)))
    ]
    said = tokens(" ".join(words))
    return set(content_stems(said)) | {"not" for word in said if word in ("no", "not", "non", "never")}
