"""Answers such as "Three months.", which assert something only together with their question."""

import re

from rag.grounding.evidence import Piece, Search
from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS, content_stems, tokens

_LONGEST = 6  # words
_VERBS = word_set("is are was were has have had do does did will can may must shall should")
_ASKING = re.compile(
    r"^(?:\w+ )?(?:how (?:many|much|long|often|old|far)|what|which|who|whom|when|where|how|why)\b(?:['’]s)?"
    r"(?: (?:is|are|was|were|do|does|did)\b)? ?",
    re.IGNORECASE,
)
_NEARLY_BEST = 0.75


def is_fragment(claim: str) -> bool:
    words = tokens(claim)
    return len(words) <= _LONGEST and _VERBS.isdisjoint(words)


def completed(fragment: str, question: str) -> str:
    """ "How long is the notice period?" and "Three months." give "the notice period: Three months." """
    return f"{_ASKING.sub('', question.strip()).rstrip('?. ')}: {fragment}"


def answering(fragment: str, search: Search) -> Piece | None:
    """The sentence that holds the fragment, if no other fits the question much better."""
    words = tokens(fragment)
    while len(words) > 1 and words[0] in FUNCTION_WORDS:
        words.pop(0)
    asked = search.stems.difference(content_stems(words))
    fit = {piece: search.share(search.held([piece]) & asked) for piece in search.ranked()}
    least = _NEARLY_BEST * max(fit.values(), default=0)
    phrase = f" {' '.join(words)} "
    return next((p for p in fit if fit[p] >= least > 0 and phrase in f" {' '.join(p.words)} "), None)
