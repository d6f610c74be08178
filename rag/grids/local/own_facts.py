"""Cells on what a document is, such as its parties or its date, which were worked out when it was read."""

import re
from collections.abc import Sequence

from rag.grids.local.document import Document
from rag.grids.local.outcomes import filled
from rag.grids.local.statements import Statement
from rag.grids.types import Cell
from rag.library.about.dates import dates_in
from rag.library.about.parties import parties_of
from rag.retrieval.glossary import phrase_of
from rag.tools.focus.profiles import kind_noun, words_of
from rag.tools.quotes import Quote
from rag.types import Column, Passage, Source

_WHO = frozenset(phrase_of("who what which whom parties party counterparty signed signatories between names"))
_PARTY = _WHO - frozenset(phrase_of("who what which whom names"))
_WHEN = frozenset(phrase_of("what when date dated made sent"))
_STARTS = re.compile(r"\b(?:begin|start|commenc|move in)", re.IGNORECASE)
_MADE = re.compile(r"\b(?:made|dated?|entered|signed|as of|between)\b", re.IGNORECASE)

ONLY_A_START = "This is the day on which it starts. No other date was found for it."


def own_fact(document: Document, column: Column) -> Cell | None:
    if column.type == "text" and asks_for_parties(column.question):
        return _parties(document)
    return own_date(document, column) if (words := _own_words(column.question)) and words <= _WHEN else None


def asks_for_parties(question: str) -> bool:
    words = _own_words(question)
    return words <= _WHO and not words.isdisjoint(_PARTY)


def own_date(document: Document, column: Column) -> Cell | None:
    """Cited to the first sentence that gives it."""
    if column.type not in ("date", "text") or not (date := document.about.date):
        return None
    for statement in document.statements if document.is_whole else ():
        for found in dates_in(statement.text):
            if found.date == date:
                doubt = f"It may be {' or '.join(found.either)}." if found.either else None
                is_a_start = _STARTS.search(statement.text) and not _MADE.search(statement.text)
                return filled(date, [statement], doubt or (ONLY_A_START if is_a_start else None))
    return None


def _own_words(question: str) -> set[str]:
    """Without "the agreement" and the like."""
    return set(phrase_of(" ".join(word for word in words_of(question) if not kind_noun(word))))


def _parties(document: Document) -> Cell | None:
    if document.about.kind not in ("contract", "court filing") or not (names := parties_of(document.about)):
        return None
    return named(document, names, "Only one party was found." if len(names) == 1 else None)


def named(document: Document, names: Sequence[str], doubt: str | None = None) -> Cell | None:
    """Cited to the first passage that has most of them."""
    patterns = [r"\s+".join(map(re.escape, name.split())) for name in names]

    def places(passage: Passage) -> list[tuple[int, int]]:
        found = (re.search(x, passage.text) or re.search(x, passage.text, re.IGNORECASE) for x in patterns)
        return [each.span() for each in found if each]

    passage = max(document.passages, key=lambda each: len(places(each)), default=None)
    if not (passage and (spans := places(passage))):
        return None
    quote = Quote(Source(**dict(passage), n=0), min(spans)[0], max(spans)[1])
    return filled("", [Statement(quote)], doubt).model_copy(update={"value": "; ".join(names)})
