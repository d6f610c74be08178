"""A whole clause, list, procedure, statement, slide, page, figure or mail that is asked for."""

from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote


def asked_unit(asked: Asked) -> ToolResult | None:
    return None


def widened(asked: Asked, quote: Quote) -> list[Quote]:
    """A sentence that answers, with what it cannot be understood without."""
    return [quote]
