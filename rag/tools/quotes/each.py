"""A question about each of several documents."""

from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked


def for_each_document(asked: Asked) -> ToolResult | None:
    return None
