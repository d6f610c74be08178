"""Whether anything that was found bears on the question at all. docs/verification.md has the method."""

import re
from collections.abc import Sequence

from rag.text.keywords import query_terms, terms
from rag.text.language import FOREIGN_WORDS, IDEOGRAPH, is_english
from rag.text.words import FUNCTION_WORDS, tokens

# Weights beside the best cosine, which has 1.
LOGIT, COVERAGE, POINTS_AT_DOCUMENT, ABSENT_NAME = 0.02, 0.2, 0.15, -0.1
ENOUGH = 0.26
# Where no model knows the language. Pairs of ideographs often straddle two words, and so match less.
ENOUGH_WORDS, ENOUGH_PAIRS = 0.3, 0.2

_THE_DOCUMENT = re.compile(
    r"\b(?:the|this|these|my|our) (?:document|file|text|contract|agreement|report|paper|article|manual"
    r"|policy|letter|presentation|slide|book|study)s?\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:it|its|this|they|their|he|she)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<![.?!] )(?<!^)\b[A-Z][a-z]{2,}")


def is_relevant(question: str, texts: Sequence[str], cosine: float | None, logit: float | None) -> bool:
    """`texts` are the best passages; `cosine` and `logit` the best scores, of the models that ran."""
    if not texts:
        return False
    held = [set(terms(text)) for text in texts]
    shares = _shares(question, held)
    if max(shares) == 1:
        return True
    if cosine is None:
        return max(shares) >= (ENOUGH_PAIRS if IDEOGRAPH.search(question) else ENOUGH_WORDS)
    return strength(question, held, max(shares), cosine, logit) >= ENOUGH


def strength(
    question: str, held: Sequence[set[str]], share: float, cosine: float, logit: float | None
) -> float:
    known = set().union(*held)
    names = [name for name in _NAME.findall(question) if name.lower() not in FUNCTION_WORDS]
    if _PRONOUN.search(question) and len(terms(question)) <= 2:
        return cosine + POINTS_AT_DOCUMENT  # "How hot is it?" gives the cross-encoder nothing to go on
    return (
        cosine
        + LOGIT * (logit or 0)
        + COVERAGE * share
        + POINTS_AT_DOCUMENT * bool(_THE_DOCUMENT.search(question))
        + ABSENT_NAME * any(known.isdisjoint(query_terms(name)) for name in names)
    )


def _shares(question: str, held: Sequence[set[str]]) -> list[float]:
    """How much of the question's words each passage holds. Long words say more, and count more."""
    empty = FUNCTION_WORDS if is_english(question) is not False else FOREIGN_WORDS
    words = {word: query_terms(word) for word in tokens(question) if word not in empty}
    total = sum(map(len, words))
    if not total:
        return [1.0]  # "What is this?" asks about whatever there is
    return [
        sum(len(word) for word, stems in words.items() if not found.isdisjoint(stems)) / total
        for found in held
    ]
