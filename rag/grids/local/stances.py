"""Yes or no, of a document that is not a contract."""

import re

from rag.grids.local.document import Document
from rag.grids.local.outcomes import NEARLY, filled, not_found
from rag.grids.local.reports import is_a_report, is_current
from rag.grids.local.yes_or_no import LIKELY, NO_MODEL, NOT_SAID, SURELY, lean
from rag.grids.types import Cell
from rag.text.words import tokens

MOST_WEIGHED = 4  # statements, by the entailment model
ON_THE_POINT, NEAR = 0.5, 0.3  # shares of the question's words

_WE = re.compile(r"\b[Ww]e\b")
_DENIALS = frozenset(["not", "no", "never", "neither", "none"])


def by_stance(document: Document, question: str) -> Cell:
    """The entailment model takes any other subject for a contradiction, so a "no" needs a denial too."""
    near = [x for x in document.nearest(question) if is_current(document, question, x.statement)]
    yes, no = [], []
    for each in near[:MOST_WEIGHED]:
        text = _WE.sub("the company", each.statement.text) if is_a_report(document) else each.statement.text
        leaning = document.lean(text, question) if question.endswith(".") else lean(document, text, question)
        if leaning is None:
            is_near = each.share > ON_THE_POINT
            return not_found(document, [each.statement], NO_MODEL if is_near else None)
        if leaning.yes > LIKELY and (each.share > NEAR or each.fit > 0):
            yes.append((leaning.yes > SURELY and each.share > ON_THE_POINT, each.statement))
        elif leaning.no > LIKELY and each.share > NEAR and not _DENIALS.isdisjoint(tokens(text)):
            no.append((leaning.no > SURELY and each.share > ON_THE_POINT, each.statement))
    if found := [(sure, value, x) for value, own in (("no", no), ("yes", yes)) for sure, x in own]:
        found.sort(key=lambda each: not each[0])
        is_sure, value, _ = found[0]
        doubt = "The document seems to say both." if yes and no else None if is_sure else NOT_SAID
        return filled(value, [statement for *_, statement in found], doubt)
    close = [each.statement for each in near[:MOST_WEIGHED] if each.share > ON_THE_POINT or each.fit > 0]
    return not_found(
        document, close, NEARLY if close else None, "no" if document.is_whole and not close else None
    )
