"""A document's sentences, each with what is needed to read it alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.words import FUNCTION_WORDS
from rag.tools.quotes.clauses import is_a_tail, is_heading
from rag.tools.quotes.quote import Quote, quotes_in
from rag.types import Passage, Source

LONGEST_LEAD_IN = 200  # characters, from its end
LONGEST_LIST = 12  # items that a lead-in reaches
REACH_OF_A_HEADING = 6  # sentences, for one that runs into its paragraph

_MARK = re.compile(r"(?:\(?[A-Za-z]{1,4}\)|[A-Za-z]\.|\(?\d{1,2}\)|[-•*]|\d{1,2}(?:\.\d{1,2}){0,3}\.?) ")
_GOES_ON = (" or", " and", ",")
_NUMBERED_CLAUSE = re.compile(r"\d{1,2}\.\d")


@dataclass(frozen=True)
class Statement:
    quote: Quote
    heading: str = ""
    lead_in: Quote | None = None  # of the list that it is an item of
    rest: Quote | None = None  # on the next page

    @property
    def own(self) -> str:
        """Without its number, and with its end."""
        mark = _MARK.match(self.quote.text)
        text = self.quote.text[mark.end() if mark else 0 :]
        return f"{text} {self.rest.text}" if self.rest else text

    @property
    def text(self) -> str:
        return f"{self.lead_in.text[-LONGEST_LEAD_IN:]} {self.own}" if self.lead_in else self.own


def statements_in(passages: Iterable[Passage]) -> list[Statement]:
    """With table rows and without headings. The passages are in reading order."""
    found: list[Statement] = []
    lead_in, items = None, 0
    for quote, heading in _headed(passages):
        last = found[-1] if found else None
        if last and _runs_on(last, quote):
            found[-1] = replace(last, rest=quote)
            continue
        is_item = last and last.heading == heading and _is_an_item(quote, last)
        lead_in, items = (lead_in, items + 1) if is_item and items < LONGEST_LIST else (None, 0)
        found.append(Statement(quote, heading, lead_in))
        if quote.text.endswith(":") and not quote.said:
            lead_in, items = quote, 0
    return found


def _headed(passages: Iterable[Passage]) -> Iterator[tuple[Quote, str]]:
    section, heading, reach = "", "", 0
    for passage in passages:
        if passage.section != section:
            section, reach = passage.section, 0
        end, above = 0, section.rpartition(SECTION_SEPARATOR)[2]
        for quote in quotes_in(Source(**dict(passage) | {"n": 0})):
            skipped = passage.text[end : quote.start].strip().rpartition("\n")[2]
            end = quote.end
            if skipped.endswith(_GOES_ON):  # a list's short item, which was taken for a heading
                start = passage.text.rindex(skipped, 0, quote.start)
                yield Quote(quote.source, start, start + len(skipped)), heading if reach > 0 else above
                skipped = ""
            if skipped and "|" not in skipped and any(map(str.isalpha, skipped)):
                heading, reach = skipped, REACH_OF_A_HEADING
            if not quote.said and quote.text.strip("- ").isdigit():  # a page's number
                continue
            if not quote.said and is_heading(quote):
                heading, reach = quote.text, REACH_OF_A_HEADING
                continue
            yield quote, heading if reach > 0 else above
            reach -= 1


def _runs_on(last: Statement, quote: Quote) -> bool:
    is_open = not (last.quote.said or last.rest or last.quote.text.endswith(tuple(".:;!?")))
    breaks_off = last.quote.text.split()[-1] in FUNCTION_WORDS - {"and", "or"} and not _MARK.match(quote.text)
    return is_open and not quote.said and (is_a_tail(quote) or breaks_off)


def _is_an_item(quote: Quote, last: Statement) -> bool:
    if _NUMBERED_CLAUSE.match(quote.text) and not last.quote.text.endswith((":", ";", " or", " and")):
        return False
    return bool(_MARK.match(quote.text)) or last.quote.text.endswith((":", ";"))
