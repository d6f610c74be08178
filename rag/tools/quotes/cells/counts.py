"""Ranks companies by a count that each report gives in its text, such as that of its employees."""

import re
from dataclasses import replace

from rag.figures.looking_up import is_idle
from rag.figures.request import request_of
from rag.retrieval.glossary import needs_of
from rag.tools.arithmetic.report import company_of
from rag.tools.base import ToolResult
from rag.tools.focus import kinds_of
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.finding import value_in
from rag.tools.search import MOST_REPORTS
from rag.tools.tables.phrases import PHRASES

_HEADCOUNT = "How many people are in the workforce?"
_COUNT = re.compile(r"(?:[a-z ]{1,20} )?(\d{1,3}(?:,\d{3}){0,3})(?: (?!thous|[mb]illion)[a-z -]{1,40})?")


def ranked(asked: Asked) -> ToolResult | None:
    """Only if every report gives a plain number."""
    context, request = asked.context, request_of(asked.question)
    ends = {PHRASES.get(word) for word in request.words} & {"max", "min"}
    asks_which = bool({"who", "whose", "company", "companies", "them", "firm"} & {*request.words})
    if len(ends) != 1 or request.years or not asks_which or not 1 < len(context.scope) <= MOST_REPORTS:
        return None
    reports = {
        company_of(context, each): each for each in context.scope if "report" in kinds_of(context, each)
    }
    words = (request.words[at] for at in request.unexplained())
    subject = " ".join(word for word in words if not (is_idle(word) or word in PHRASES))
    if len(reports) < 2 or len(subject.split()) != 1:
        return None
    is_headcount = needs_of(f"how many {subject}").topics == needs_of(_HEADCOUNT).topics
    counts = []
    for name, record in reports.items():
        found = value_in(context, record, _HEADCOUNT if is_headcount else f"How many {subject} are there?")
        if not (found and (count := _COUNT.fullmatch(found[1]))):
            return None
        quote = replace(found[0], source=context.evidence.add(found[0].source))
        counts.append((int(count[1].replace(",", "")), name, quote))
    counts.sort(key=lambda each: each[0], reverse="max" in ends)
    best = " and ".join(name for count, name, _ in counts if count == counts[0][0])
    return asked.answered([quote for _, _, quote in counts], f"{best}: {counts[0][0]:,}")
