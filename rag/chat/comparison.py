"""Reads a request to compare documents: on what, and which of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.retrieval.naming import find_named
from rag.text.keywords import terms
from storage.documents import DocumentRecord

MOST_TOPICS = 4
MOST_GAPS = 20  # words such as "in", from the end, that are tried as the start of the documents' names
FEW_DOCUMENTS = 12  # among so few, "Compare the notice periods" can only mean all of them

_KINDS = (
    r"(?:document|file|contract|agreement|lease|nda|report|paper|polic(?:y|ie)|offer|proposal|quote|bid"
    r"|filing|letter|invoice|cv|stud(?:y|ie)|article|version|draft|manual)"
)
_THEM = (
    rf"(?:(?:each|every) (?:one )?(?:of (?:the|these|my|our) )?(?:\w+ )?{_KINDS}s?"
    rf"|(?:(?:all|both) (?:of )?)?(?:the |these |those |my |our )?(?:\w+ )?{_KINDS}s|all of them|them all)"
)
_WHERE = re.compile(r" (?:in|across|between|among|of|for|under|from) ", re.IGNORECASE)
_LEADS = re.compile(
    r"(?:(?:please|can you|could you) )*(?:compare|contrast|(?:make|give me) a (?:table|comparison) of"
    r"|what(?: is|'s| are) the differences? (?:in|between|of)"
    r"|how do(?:es)?(?=.* (?:differ|compare|vary)\b))\s+",
    re.IGNORECASE,
)
_ASKS = re.compile(r"(?:what|which|who)(?: is| are| was| were|'s)\s+|(?:list|show|give)(?: me)?\s+", re.I)
_DOCUMENTS_FIRST = re.compile(
    rf"(?P<where>{_THEM}|.+ and .{{1,300}}?) (?:on|by|regarding|in terms of|with (?:respect|regard) to)"
    r" (?P<topic>.+)",
    re.I,
)
_DIFFER = re.compile(r" (?:differ|compare|vary)\b", re.IGNORECASE)
_AND = re.compile(r",? (?:and|vs\.?|versus|with) |, ", re.IGNORECASE)
_ARTICLE = re.compile(r"^(?:the|their|its) ", re.IGNORECASE)


@dataclass(frozen=True)
class ComparisonRequest:
    topics: list[str]  # empty if the request gives none
    documents: list[DocumentRecord]


def read_comparison(
    question: str, scope: Sequence[DocumentRecord], is_chosen: bool
) -> ComparisonRequest | None:
    text = " ".join(question.split()).rstrip("?.! ")
    if not is_chosen and (len(scope) < 2 or len(text) > 300):
        return None
    if lead := _LEADS.match(text):
        text = _DIFFER.sub("", text[lead.end() :])
        if (first := _DOCUMENTS_FIRST.fullmatch(text)) and (documents := _documents(first["where"], scope)):
            return ComparisonRequest(_topics(first["topic"]), documents)
    for gap in reversed(list(_WHERE.finditer(text))[-MOST_GAPS:]):
        topic, where = text[: gap.start()], text[gap.end() :]
        if (lead or is_chosen or _is_each_of_them(where, scope)) and (documents := _documents(where, scope)):
            return ComparisonRequest(_topics(topic), documents)
    if lead and (documents := _documents(text, scope)):
        return ComparisonRequest([], documents)
    is_plain = (
        re.search(r"(?i)\b(?:compare|contrast)\s+$", lead[0] if lead else "")
        and len(scope) <= FEW_DOCUMENTS
        and not re.search(r" (?:and|to|with|vs|versus)\b|\d", text)
    )
    return ComparisonRequest(_topics(text), list(scope)) if is_chosen or is_plain else None


def _is_each_of_them(words: str, scope: Sequence[DocumentRecord]) -> bool:
    """In "the fee for each invoice", the invoices need not be the documents."""
    if not re.fullmatch(rf"(?=each|every){_THEM}", words, re.IGNORECASE):
        return False
    kind = words.split()[-1].lower().removesuffix("s")
    is_said = " of " in words or kind in ("document", "file")
    return (
        is_said
        or sum(kind in record.name.lower() for record in scope) > 1
        or (kind in ("contract", "agreement") and len(scope) <= FEW_DOCUMENTS)
    )


def _documents(words: str, scope: Sequence[DocumentRecord]) -> list[DocumentRecord]:
    if re.fullmatch(_THEM, words, re.IGNORECASE):
        return list(scope)
    names = dict(enumerate(record.name for record in scope))
    named = [find_named(piece, names) for piece in _AND.split(words)]
    places = {place for each in named if each and len(each.contents) == 1 for place in each.contents}
    return [scope[place] for place in sorted(places)] if len(places) == len(named) > 1 else []


def _topics(words: str) -> list[str]:
    if asks := _ASKS.match(words):
        words = words[asks.end() :]
    topics = [_ARTICLE.sub("", topic) for topic in _AND.split(words) if terms(topic)]
    return topics if len(topics) <= MOST_TOPICS else [words]
