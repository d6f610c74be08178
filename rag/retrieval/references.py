"""Finds mentions of numbered parts, such as "clause 12.4(b)" or "Annex G"."""

import re
from dataclasses import dataclass

from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS, tokens

# Drafters use these for one another, and often head a clause with its bare number.
CLAUSE_WORDS = r"(?:sub-?)?(?:clause|section|paragraph)|article|art\.|rule|§|ziffer|artikel|cláusula|artículo"
NAMED_WORDS = r"annex|appendix|schedule|exhibit|attachment|chapter|note|item|anlage|anhang|annexe|anexo"
LABEL = r"\d{1,3}[A-Z]?(?:\.\d{1,3})*(?![\d,]\d|\d)|(?:[IVXL]{1,6}|[A-Z])(?:-\d+)?(?!\w)"

_ITEMS = r"(?P<items>(?: ?\([a-zA-Z\d]{1,4}\))*)"
_MENTION = re.compile(
    rf"(?<!\w)(?i:(?:{CLAUSE_WORDS})|(?P<word>{NAMED_WORDS}))s?(?:\s+|(?=\d))(?P<label>{LABEL}){_ITEMS}"
)
_BARE = re.compile(rf"(?<![\w.])(?P<word>)(?P<label>\d{{1,3}}(?:\.\d{{1,3}})*)(?=\([a-z]{{1,4}}\)){_ITEMS}")
_OF = re.compile(r"\s+(?:of|in|to) (?:the )?((?:[A-Z][\w-]* ?(?:and )?){1,6})")
_LAW = re.compile(r"\b(?:Act|Code|Regulations?|Directive|Statutes?)\b")
_ASKING_WORDS = word_set(
    "say says state states provide provides show read quote give tell explain mean cover contain require "
    "text wording full whole exactly please under contract agreement document lease"
)


@dataclass(frozen=True)
class Reference:
    word: str  # such as "annex"; empty for a clause, by whatever word
    label: str
    items: tuple[str, ...]  # ("b", "ii") for 12.4(b)(ii)
    of: str  # the document that it is said to be in, if any
    written: str


def references_in(text: str, is_question: bool = False) -> list[Reference]:
    """In a document, a mention that opens a line is the part's own heading."""
    found: dict[tuple[str, str, tuple[str, ...]], Reference] = {}
    for match in [*_MENTION.finditer(text), *(_BARE.finditer(text) if is_question else ())]:
        if not is_question and text[match.start() - 1 : match.start()] in ("", "\n"):
            continue
        of = owner[1].strip() if (owner := _OF.match(text, match.end())) else ""
        if not _LAW.search(of):
            key = (match["word"] or "").lower(), match["label"], tuple(re.findall(r"\w+", match["items"]))
            found.setdefault(key, Reference(*key, of, " ".join(match[0].split())))
    return list(found.values())


def asks_only_for_parts(question: str) -> bool:
    """As against a question about something in them: "According to Item 7, what was spent?"."""
    for reference in references_in(question, is_question=True):
        question = (
            " ".join(question.split()).replace(reference.written, " ").replace(reference.of or "  ", " ")
        )
    return set(tokens(question)) <= _ASKING_WORDS | FUNCTION_WORDS
