"""A table's cell or row that is asked for."""

from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked


def looked_up(asked: Asked) -> ToolResult | None:
    return None
