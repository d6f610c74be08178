"""Tells a follow-up from a change of topic, without a model."""

import re
from collections.abc import Sequence

from rag.language import is_english
from rag.retrieval.keywords import terms
from rag.types import Turn

MOST_EARLIER = 4
FEW_TERMS = 2

_POINTS_BACK = re.compile(
    r"^\W*(?:and|but|so|also|then|no|yes|ok(?:ay)?|what about|how about|i mean[t]?)\b"
    r"|\b(?:it|its|they|them|their|theirs|he|him|his|she|her|these|those|else|same|former|latter|ones?)\b"
    r"|\b(?:this|that)\b(?! (?:document|file|contract|agreement|report|paper)s?\b)"
    r"|(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )\bthere\W*$",
    re.IGNORECASE,
)
_WHOLE_QUESTION = re.compile(
    r"(?:what|who|when|where|which|how \w+) (?:is|are|was|were) the \w", re.IGNORECASE
)
_FOREIGN_POINTS_BACK = re.compile(
    r"^\W*(?:und|y|et|e|и|а)\b|\b(?:er|sie|es|ihn|ihm|ihre?[nmrs]?|seine?[nmrs]?|dies\w*|davon|dazu|dort"
    r"|él|ella|ellos|eso|esto|sus?|il|elle|ils|cela|ça|он|она|оно|они|его|её|их|это\w*|هو|هي|هذا|هذه|ذلك)\b|[它他她这那其]",
    re.IGNORECASE,
)


def earlier_questions(history: Sequence[Turn]) -> list[str]:
    """The latest first."""
    return [turn.content for turn in reversed(history) if turn.role == "user" and turn.content.strip()][
        :MOST_EARLIER
    ]


def leans_on_history(question: str) -> bool:
    """It points back at something, or says too little to stand alone."""
    if is_english(question) is False:
        return bool(_FOREIGN_POINTS_BACK.search(question)) or len(terms(question)) <= 2 * FEW_TERMS
    return bool(_POINTS_BACK.search(question)) or len(terms(question)) <= FEW_TERMS


def may_stand_alone(question: str) -> bool:
    """A short but whole question may follow on or open a new topic, which only its meaning can tell."""
    is_whole = bool(_WHOLE_QUESTION.match(question)) and not _POINTS_BACK.search(question)
    return is_whole or not leans_on_history(question)


def with_subject(question: str, history: Sequence[Turn]) -> str:
    """A follow-up, after the questions back to the last one that stood alone."""
    chain = [question]
    for earlier in earlier_questions(history)[:2]:
        if not leans_on_history(chain[0]):
            break
        chain.insert(0, earlier)
    return " ".join(chain)
