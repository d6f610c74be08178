"""Reads all the figures of a passage, once."""

from dataclasses import dataclass
from functools import partial

from rag.grounding.evidence import ClaimSearch
from rag.grounding.mentions import stated_scale
from rag.grounding.stated.cells import Table
from rag.grounding.stated.phrases import figures_in
from rag.grounding.stated.places import Place, in_prose
from rag.grounding.stated.vocabulary import naming
from rag.library.remembering import until_a_deletion
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.model import tables_in
from rag.text.figures import is_foreign
from rag.text.units import currencies_in


@dataclass(frozen=True)
class Page:
    document: str  # empty if its heading names none
    scale: float
    currencies: set[str]
    places: list[Place]


@partial(until_a_deletion, most=128)  # an answer's sentences are checked against the same passages
def page_of(passage: str) -> Page:
    pieces, foreign = ClaimSearch("", [passage]).pieces, is_foreign(passage)
    heading = next((piece.title.text for piece in pieces if piece.title), "")
    places = [x for table in tables_in(passage) for x in Table(table, passage, heading, foreign).places()]
    read = {place.span[0] for place in places}
    before = ""  # a sentence with no figure, which the next may go on from, or one that opens a list
    for piece in pieces:
        if piece.span.start not in read:
            figures = figures_in(piece.text, foreign=foreign or None)
            found = in_prose(figures, passage, piece.span[1:], f"{before} {piece.text}", naming(heading))
            places += found
            is_told = any(not each.is_label for each in found) and not piece.text.endswith(":")
            before = piece.text if not is_told else before if before.endswith(":") else ""
    document = heading.partition(SECTION_SEPARATOR)[0] if SECTION_SEPARATOR in heading else ""
    return Page(document, stated_scale(passage), currencies_in(passage), places)
