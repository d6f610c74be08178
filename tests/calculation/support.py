"""A small body of evidence to calculate with."""

from typing import cast

from rag.tools.base import ToolContext, Toolkit
from rag.types import LOCAL_USER, Passage
from tests.support.wire import Reply
from tests.support.wire_formats import tool_results

INCOME = """(in millions, except per share data) | 2026 | 2025 | 2023
Revenue | $17,606 | $15,785 | $11,171
Cost of revenue | 2,165 | 1,865 | 1,673
Operating income | 6,098 | 5,802 | 3,268
Other expense | (1,204) | (310) | 75
Net income | $4,756 | $5,217 | $2,951
Diluted net income per share | $10.10 | $10.02 | $6.00
Shares used to compute diluted net income per share | 471 | 481 | 492
Tax rate | 21% | 15.5% | 8%"""
BALANCE = """(in thousands) | 2026 | 2025
Inventories | $412,500 | $380,100
Receivables | 2,065,000 | 1,878,000"""
LEASE = (
    "The term ends on 30 June 2027. The Tenant must give ninety (90) days' notice. The deposit of €12,000 is "
    "due one month after 31 January 2027, and is repaid within ten business days. The rent is €2,450.50."
)
NEWS = "The group paid $1.2 billion for Lumen, which has 640 employees. Growth was 12.5%."
GERMAN = "Posten | Betrag\nMiete | 1.234,50 €\nStrom | 210,25 €"


def context_of(*texts: str) -> ToolContext:
    context = ToolContext(cast(Toolkit, None), LOCAL_USER, None, [])
    for n, text in enumerate(texts or (INCOME, BALANCE, LEASE, NEWS, GERMAN), 1):
        place = {
            "document_id": f"d{n}",
            "document": f"file{n}.pdf",
            "pages": [n],
            "section": "",
            "version": "v",
        }
        context.evidence.add(Passage(id=f"p{n}", text=text, start=0, end=len(text), **place))
    return context


def calculating(expression: str, label: str, sentence: str):
    """A scripted model that calculates, and then cites the result."""

    def reply(request):
        if not (results := tool_results(request)):
            return Reply(calls=[("calculate", {"expression": expression, "label": label})])
        return f"{sentence} {results[-1].rpartition('<source>')[2].split()[0]}."

    return reply
