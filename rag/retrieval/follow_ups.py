"""Tells a follow-up from a change of topic, without a model."""

import re
from collections.abc import Sequence

from rag.text.keywords import terms
from rag.text.language import is_english
from rag.text.words import FUNCTION_WORDS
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
_CONTENT = rf"(?!(?:{'|'.join(sorted(FUNCTION_WORDS))})\b)\w[\w-]{{0,60}}"
_DETERMINER = r"(?:the|an?|any|each|every|all|some|no|my|our|your)"
_PARTICLE = r"(?:after|before|under|over|during|without|within|between|since|until|like|again|now|up|out)"
_WORD = rf"(?!{_PARTICLE}\b){_CONTENT}"
_AUXILIARY = (
    r"(?:(?:is|are|was|were|has|have|had|do|does|did|could|might|must|should|would)(?:n['’]t)?"
    r"|can(?:not|['’]t)?|won['’]t|may|shall|will)"
)
_AND_MORE = rf"(?= {_WORD} \w| (?:apply|exist|remain|matter)\b)"
_PLURAL = rf"{_WORD}(?<=[^sui]s)"
# A "that" which opens a clause points at nothing earlier. The words on both sides of it tell.
_OPENING_A_CLAUSE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # A verb or a subject follows: "a fee that is due", "the rent that the tenant pays", "that Acme has"
        rf"\b(?:{_WORD}|so|such) that(?= (?:{_AUXILIARY}|{_DETERMINER}|i|we|you|there) \w)",
        rf"\b{_WORD} that(?=(?: (?-i:[A-Z])\w+){{1,3}} {_AUXILIARY} \w)",
        # No singular noun follows: "the clause that limits", "the firm that signed", "say that pets"
        rf"\b{_WORD} that(?= (?:\w+ly )?(?:{_PLURAL}|{_WORD}(?<=\w[^e]ed))\b(?<!series))",
        # What has an object is a verb: "the main firm that built the bridge"
        rf"\b{_WORD} that(?= {_WORD} (?:the|an?|any) (?!(?:day|week|month|year)\b)\w)",
        # A noun goes before: "the firm that built", "anything that"
        rf"\b(?:{_DETERMINER} {_WORD}|(?:any|some|every|no)thing) that{_AND_MORE}",
        # Where the question already has its verb, a word in -s is a noun: "are there clauses that limit"
        rf"\b(?:{_AUXILIARY}|list|name|find|show)(?: (?!(?:if|wh\w+|unless)\b)\S+){{0,9}}?"
        rf" {_PLURAL} that{_AND_MORE}",
        # Something is reported: "say that Acme pays"
        rf"\b(?:says?|said|states?|stated|means?|claims?|confirms?|provided) that(?= {_WORD} \w)",
    )
]
_STANDS_FOR_A_CLAUSE = re.compile(
    r"\bit (?:is |was )?(?:true|correct|possible|likely|required|stated|the case) that(?= \w)", re.IGNORECASE
)
_ONLY_A_NAME = re.compile(
    rf"\W*(?:and (?:what|how) about|what about|how about|and)\b"
    rf"(?!.*\b(?:wh(?:at|o|en|ere|ich|y)|how|{_AUXILIARY})\b)",
    re.IGNORECASE,
)
_WHOLE_QUESTION = re.compile(
    r"(?:what|who|when|where|which|how \w+) (?:is|are|was|were) the \w", re.IGNORECASE
)
_THEY_DO = re.compile(r"\b(?:do|did|will) they(?= \w{2,20} (?:the|an?|my|our) \w)", re.IGNORECASE)
# A plural or a name, unless it is a place's.
_MAY_BE_THEY = re.compile(rf"\b(?i:{_PLURAL}|people|staff)\b|(?<=\w )[A-Z]\w")
_A_PLACE = re.compile(r"\b(?:at|in|near)(?: [A-Z][\w.]{0,30}){1,4}")
_FOREIGN_POINTS_BACK = re.compile(
    r"^\W*(?:und|y|et|e|и|а)\b|\b(?:er|sie|es|ihn|ihm|ihre?[nmrs]?|seine?[nmrs]?|dies\w*|davon|dazu|dort"
    r"|él|ella|ellos|eso|esto|sus?|il|elle|ils|cela|ça|он|она|оно|они|его|её|их|это\w*|هو|هي|هذا|هذه|ذلك)\b|[它他她这那其]",
    re.IGNORECASE,
)


def earlier_questions(history: Sequence[Turn]) -> list[str]:
    """The latest first."""
    asked = [turn.content for turn in reversed(history) if turn.role == "user" and turn.content.strip()]
    return asked[:MOST_EARLIER]


def leans_on_history(question: str) -> bool:
    """It points back at something, or says too little to stand alone."""
    if is_english(question) is False:
        return bool(_FOREIGN_POINTS_BACK.search(question)) or len(terms(question)) <= 2 * FEW_TERMS
    return points_back(question) or len(terms(question)) <= FEW_TERMS


def may_stand_alone(question: str) -> bool:
    """A short but whole question may follow on or open a new topic, which only its meaning can tell."""
    is_whole = bool(_WHOLE_QUESTION.match(question)) and not points_back(question)
    return is_whole or not leans_on_history(question)


def is_impersonal(question: str, history: Sequence[Turn]) -> bool:
    """As "Where do they sell the tickets?" is, after questions that have nobody for "they" to be."""
    if not _THEY_DO.search(question) or points_back(_THEY_DO.sub("do we", question)):
        return False
    earlier = earlier_questions(history)
    return not (earlier and _MAY_BE_THEY.search(_A_PLACE.sub("", _with_antecedents(earlier))))


def _with_antecedents(earlier: Sequence[str]) -> str:
    """The latest question, and those that it points back to."""
    last = next((at for at, each in enumerate(earlier) if not points_back(each)), len(earlier))
    return "\n".join(earlier[: last + 1])


def only_names_something(question: str) -> bool:
    """As "And the ferry?" does, which leaves what is asked to the question before it."""
    return bool(_ONLY_A_NAME.match(question))


def with_subject(question: str, history: Sequence[Turn]) -> str:
    """A follow-up, after the questions back to the last one that stood alone."""
    chain = [question]
    for earlier in earlier_questions(history)[:2]:
        if not leans_on_history(chain[0]):
            break
        chain.insert(0, earlier)
    return " ".join(chain)


def points_back(question: str) -> bool:
    question = _STANDS_FOR_A_CLAUSE.sub("true", question)
    opening = {found.end() for pattern in _OPENING_A_CLAUSE for found in pattern.finditer(question)}
    return any(word.end() not in opening for word in _POINTS_BACK.finditer(question))
