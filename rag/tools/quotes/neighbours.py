"""Whether a sentence gives another thing's value: maternity leave, where paternity leave is asked for."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from rag.errors import Unavailable
from rag.text.keywords import terms
from rag.text.words import FUNCTION_WORDS
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.candidates import Candidate
from rag.tools.quotes.mentions import Wording, whole
from rag.tools.quotes.parts import Attempt

DISPUTED = -2.0  # the belief, in logits, that is left of such an answer
RIVAL = 0.9  # the checker's belief that two words cannot both be meant
MOST_SWAPS = 2
_WORD = re.compile(r"(?<!\bhow )\b[^\W\d_]{2,40}", re.IGNORECASE)


def doubted(asked: Asked, attempt: Attempt, candidate: Candidate, belief: float) -> float:
    """What is left of the belief. The checker is asked only if the passage lacks a word of the question."""
    quote, question = candidate.quote, attempt.question
    if belief < 0 or not (missing := Wording(question, attempt.sources).missing(whole(quote.source))):
        return belief
    swapped = list(_swaps(question, quote.text, missing))[:MOST_SWAPS]
    try:
        checker = asked.context.kit.encoders.checker(download=False) if swapped else None
    except Unavailable:  # an answer does not wait for its download
        checker = None
    if checker is None:
        return belief
    for each in checker.infer([(quote.text, other) for other in swapped]):
        # A row's label is a term of art, so there only a synonym will do.
        if math.exp(each.contradiction) >= RIVAL or (quote.said and math.exp(each.entailment) < 1 / 2):
            return DISPUTED
    return belief


def _swaps(question: str, sentence: str, missing: set[str]) -> Iterator[str]:
    """The sentence with a missing word of the question where it has another before the same next word."""
    own = set(terms(question))
    for word, head in _pairs(question):
        if word[0].lower() in missing:
            for other, same in _pairs(sentence):
                if terms(same[0]) == terms(head[0]) and own.isdisjoint(terms(other[0])):
                    yield f"{sentence[: other.start()]}{word[0]}{sentence[other.end() :]}"


def _pairs(text: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    for one, two in pairwise(_WORD.finditer(text)):
        is_joined = text[one.end() : two.start()] in (" ", "-")
        if is_joined and FUNCTION_WORDS.isdisjoint((one[0].lower(), two[0].lower())):
            yield one, two
