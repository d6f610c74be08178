"""Turns a model's replies into cells, and says which a person should look at."""

from collections.abc import Sequence

from rag.errors import InvalidInput
from rag.grids.bearing import SURE, bearing, claim_of, lean
from rag.grids.locating import Shown
from rag.grids.prompting import Reply
from rag.grids.types import Cell
from rag.grids.values import normalised
from rag.text.wording import page_word
from rag.text.words import content_stems, tokens
from rag.tools.base import ToolContext
from rag.types import Column, Passage

LONGEST_DOUBT = 300  # characters
MOST_SOURCES = 4
# What models write for an empty value.
_BLANKS = {"", "null", "none", "n/a", "unknown", "not found", "not stated", "not specified", "not mentioned"}


def cell_from(
    context: ToolContext, column: Column, reply: Reply | str, shown: Shown, passages: Sequence[Passage]
) -> Cell:
    """Of one call. `passages` are the whole document's."""
    if isinstance(reply, str):
        return Cell(state="failed", reason=reply)
    quotes = [found for quote in reply.quotes if (found := shown.locate(quote))]
    cell = Cell(state="not_found", sources=_distinct([x for each in quotes for x in each.sources]))
    cell.quote = quotes[0].quote if quotes else None
    doubt = "" if reply.doubt.lower().strip(".") in (*_BLANKS, "no") else reply.doubt[:LONGEST_DOUBT]
    said = reply.value.lower().strip(".")
    is_no = column.type == "yes_no" and said == "no"
    if not said or (not reply.quotes and (said in _BLANKS or is_no)):
        return doubted(cell, doubt)
    try:
        value = normalised(column, reply.value)
    except InvalidInput as error:
        if said in _BLANKS:
            return doubted(cell, doubt)
        reason = f"The model's answer does not fit this column. {error.message} {doubt}".strip()
        return Cell(state="failed", sources=cell.sources, reason=reason)
    cell.state = "filled"
    if not quotes:
        cell.value, cell.verdict = value, "unsupported"
        fault = "The model's quote is not in the document." if reply.quotes else "The model gave no quote."
        return doubted(cell, fault, doubt)
    cell.value, cell.verdict, lack, place = bearing(context, column, value, quotes, passages)
    cell.quote, cell.sources = quotes[place].quote, _distinct([*quotes[place].sources, *cell.sources])
    if len(quotes) < len(reply.quotes):
        cell.verdict, lack = "unsupported", lack or "One of the model's quotes is not in the document."
    return doubted(cell, lack, doubt)


def merged(column: Column, cells: Sequence[Cell]) -> Cell:
    """Of the calls that each read a part, in order."""
    failed = next((each for each in cells if each.state == "failed"), None)
    if not (filled := [each for each in cells if each.state == "filled"]):
        return failed or max(cells, key=lambda each: (each.unsure, bool(each.sources)))
    best = min(filled, key=lambda each: (not each.quote, each.value == "no", each.unsure))
    others = [each for each in filled if each is not best and each.quote]
    rivals = [each for each in others if not _agree(column, best, each)]
    if rivals:
        other = rivals[-1].sources[0]
        where = (
            f"{page_word(other.document).capitalize()} {other.pages[0]}" if other.pages else "Another part"
        )
        where = f"The part at {other.time}" if other.time else where
        best.sources = _distinct([best.sources[0], other, *best.sources])
        return doubted(best, f"{where} gives “{rivals[-1].value}”.", rivals[-1].reason)
    best.sources = _distinct([*best.sources, *(each.sources[0] for each in others)])
    return doubted(best, "The model gave no answer for another part of the document." if failed else None)


def seconded(context: ToolContext, column: Column, cell: Cell, local: Cell) -> Cell:
    """A small model's answer is sure only if the local models, reading for themselves, come to it too."""
    if cell.unsure or cell.state == "failed":
        return cell
    is_there = local.state == "filled"
    if cell.state == "not_found":
        if not is_there or local.value == "no":
            return cell
        cell.sources, cell.quote = local.sources, local.quote
        return doubted(cell, "The model found nothing, but this passage may answer it.")
    if is_there and _agree(column, cell, local) and cell.sources[0].id in {each.id for each in local.sources}:
        return cell
    is_stated = cell.verdict == "supported" and column.type != "yes_no" and not is_there
    if is_stated and cell.quote and lean(context, cell.quote.text, claim_of(column, cell.value or "")) > SURE:
        return cell
    cell.verdict = "unchecked"
    other = f"gives “{local.value}”" if is_there and not _agree(column, cell, local) else "did not confirm it"
    return doubted(cell, f"A small model gave this, and a second reading {other}.")


def doubted(cell: Cell, *reasons: str | None) -> Cell:
    if reason := " ".join(filter(None, [cell.reason, *reasons])):
        cell.unsure, cell.reason = True, reason
    return cell


def _agree(column: Column, one: Cell, other: Cell) -> bool:
    """ "Ohio" and "the State of Ohio" do."""
    if column.type != "text" or one.value == other.value:
        return one.value == other.value
    fewer, more = sorted((set(content_stems(tokens(each.value or ""))) for each in (one, other)), key=len)
    return bool(fewer) and fewer <= more and len(more) <= 2 * len(fewer) + 1


def _distinct(passages: Sequence[Passage]) -> list[Passage]:
    return list({each.id: each for each in passages}.values())[:MOST_SOURCES]
