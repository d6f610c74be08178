"""Whether a short answer is plainly not the kind of value that was asked for: a term, for a price."""

import re

from rag.grounding.mentions import Date, Mention, Quantity, Time, mentions
from rag.text.language import word_set
from rag.text.units import CURRENCIES
from rag.text.words import FUNCTION_WORDS, tokens

# A question's opening, and the kinds that cannot answer it. "How much notice" asks for no sum.
_RULED_OUT = [
    (re.compile(opening, re.IGNORECASE), kinds)
    for opening, kinds in (
        (r"how much (?:is|are|was|were) .{0,60}\b(?:fee|cost|price|charge|fine|rent)s?\b", {"date", "term"}),
        (r"how much (?:do|does|did|will|would) .{0,80}\b(?:cost|pay|charge|owe)\b", {"date", "term"}),
        (
            r"what(?: is|'s| was| are) the (?:\w+ )?(?:fee|cost|price|charge)s?(?: for| of|\W*$)",
            {"date", "term"},
        ),
        (r"how long\b", {"money"}),
        (r"who\b", {"date", "term", "money"}),
    )
]
_BOUNDS = word_set("within after before until least most every per")


def is_of_another_kind(question: str, value: str) -> bool:
    """Only a bare value is judged: "two months' rent" is a sum."""
    found, rest = mentions(value), value
    for each in found:
        rest = rest.replace(each.text, " ", 1)
    if not found or not set(tokens(rest)) <= FUNCTION_WORDS | _BOUNDS:
        return False
    kinds = set(map(_kind, found))
    return any(opening.match(question.strip()) and kinds <= wrong for opening, wrong in _RULED_OUT)


def _kind(mention: Mention) -> str:
    if isinstance(mention, Date | Time):
        return "date"
    dimension = mention.unit.dimension if isinstance(mention, Quantity) and mention.unit else ""
    if dimension in CURRENCIES:
        return "money"
    return "term" if dimension in ("time", "months", "working time") else ""
