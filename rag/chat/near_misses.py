"""Tells when the best quotes are on a question's subject, but plainly not its answer.

Only for `quotes`: a language model judges this for itself.
"""

import re
from collections.abc import Sequence

from rag.retrieval.naming import named_pages
from rag.retrieval.search import Found
from rag.text.words import tokens
from rag.tools.quotes import choose_quotes
from rag.types import Source

LONGEST_FACTUAL = 25  # words

_FACTUAL = re.compile(r"\b(?:what|which|who|whom|when|where|how m(?:any|uch))\b", re.IGNORECASE)
_YEAR = re.compile(r"1[1-9]\d\d|20\d\d")
_ASKS_FOR_A_NEGATIVE = {"not", "never"}
_CONDITIONS = {"if", "unless", "when"}
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:no|not|cannot|never|none|neither|nor|without|except\w*|exclu\w+|exempt\w*|unless|only|void"
    r"|prohibit\w*|forbid\w*|ban(?:s|ned)?|fail\w*|lack\w*|refus\w+|other than|non-?\w+|un\w+(?:ed|ble))\b",
    re.IGNORECASE,
)


def near_miss(question: str, found: Found, sources: Sequence[Source]) -> str | None:
    """Why the sources do not answer it, or None if they may."""
    words = tokens(question)
    if (
        found.asked_for
        or len(found.plans) > 1
        or len(words) > LONGEST_FACTUAL
        or not _FACTUAL.search(question)
    ):
        return None
    held = set(tokens(" ".join(f"{source.document} {source.section} {source.text}" for source in sources)))
    # Other numbers may be the user's own case: "the fee for 250 euros".
    absent = [word for word in words if _YEAR.fullmatch(word) and word not in held]
    if absent and not named_pages(question):
        return f"The nearest passages do not mention {absent[0]}."
    if _ASKS_FOR_A_NEGATIVE.intersection(words) and _CONDITIONS.isdisjoint(words[1:]):
        best = choose_quotes(question, sources, found.scorer, most=1)
        if not any(_NEGATIVE.search(f"{quote.source.section} {quote.text}") for quote in best):
            return "The nearest passages say what is so, but not what is not."
    return None
