"""A table's cell or row that is asked for."""

from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.cells import comparatives, counts, figures, identifiers, records


def looked_up(asked: Asked) -> ToolResult | None:
    return (
        identifiers.unknown(asked)
        or figures.of_a_period(asked)
        or comparatives.in_brackets(asked)
        or counts.ranked(asked)
        or records.field(asked)
        or records.row(asked)
        or identifiers.in_a_list(asked)
    )
