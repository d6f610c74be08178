"""Answers without a language model: a short value and the words that it stands in, or "not here"."""

from rag.tools.base import ToolResult
from rag.tools.quotes import cells, prose, units
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.cells.neighbours import unless_beside
from rag.tools.quotes.layout import NOTICE, as_answer
from rag.tools.quotes.prose import choose_quotes
from rag.tools.quotes.quote import Quote, quotes_in
from rag.tools.quotes.silence import unless_silent

__all__ = ["NOTICE", "Asked", "Quote", "answer", "as_answer", "choose_quotes", "quotes_in"]


def answer(asked: Asked) -> ToolResult:
    return (
        units.asked_unit(asked)
        or cells.looked_up(asked)
        or unless_silent(asked, unless_beside(asked, prose.read(asked)))
    )
