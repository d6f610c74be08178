"""The earlier year's figure that accounts give in brackets: "12 shops (2021: 9)"."""

import re

from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.cells.identifiers import LONGEST_QUESTION, reader_of
from rag.tools.quotes.quote import quotes_in

SURE = 2.0  # the reader's margin
MOST_READ = 6  # sentences
_YEAR = re.compile(r" (?:in|for|during) ((?:19|20)\d\d)\b")
_BRACKET = re.compile(r" \(((?:19|20)\d\d): ([^();:]{1,30})\)")
_FIGURE = re.compile(r"\d[\d,.]{0,20}")


def in_brackets(asked: Asked) -> ToolResult | None:
    """The reader finds the figure without the year, and the bracket that follows it has that year's."""
    years = _YEAR.findall(asked.question[:LONGEST_QUESTION])
    if len(years) != 1 or len(_FIGURE.findall(asked.question)) != 1:
        return None
    holding = [x for source in asked.hits for x in quotes_in(source) if f"({years[0]}: " in x.text]
    if not holding or not (reader := reader_of(asked)):
        return None
    found = []
    for quote in holding[:MOST_READ]:
        text = _BRACKET.sub(lambda each: " " * len(each[0]), quote.text)
        (span,) = reader.read(_YEAR.sub("", asked.question), [text])
        bracket = _BRACKET.search(quote.text, span.start)
        if bracket and bracket[1] == years[0] and span.margin > SURE:
            figures = list(_FIGURE.finditer(text, span.start, bracket.start()))
            if len(figures) == 1 and figures[0].start() < span.end:
                found.append((quote, bracket[2]))
    return asked.answered([found[0][0]], found[0][1]) if len(found) == 1 else None
