"""A row or a column that is absent must not get the one beside it."""

from itertools import pairwise

from rag.figures.looking_up import is_idle
from rag.figures.words import ASIDE, words_of
from rag.reading.tables.rows import has_cells, kind_of, split_cells
from rag.retrieval.glossary import needs_of
from rag.text.words import stems
from rag.tools.base import ToolResult
from rag.tools.focus import without_names
from rag.tools.quotes.asked import Asked
from rag.types import Evidence, Source

# A record may have a date for each of these events, and an amount for each of these parts.
_EVENTS = (
    "due deadline payable overdue",
    "paid pay payment settled",
    "delivered delivery deliveries arrive arrival received shipped shipment shipping dispatched",
    "expire expiry expiration end finish leave left until valid renew renewal closed completed resolved",
    "start begin began hired join opened",
    "born birth birthday dob",
    "cancelled canceled cancellation refunded",
)
_PARTS = ("vat tax gst", "discount", "deposit", "interest", "commission", "shipping postage freight")
_SENSES = {
    kind: [frozenset(stems(each.split())) for each in senses]
    for kind, senses in (("date", _EVENTS), ("number", _PARTS))
}


def lacked(question: str, column: str, cell: str, around: frozenset[str], is_numbered: bool) -> set[str]:
    """The stems that ask for another date or amount. A timetable's plain "Date" is that of any event."""
    said, name = set(stems(list(words_of(question)))), set(stems(list(words_of(column))))
    senses = _SENSES.get(kind_of(cell), [])
    wanted, own = [each for each in senses if each & said], [each for each in senses if each & name]
    if not (own or is_numbered) or any(each & (name if own else around) for each in wanted):
        return set()
    return said & frozenset().union(*wanted)


def unless_beside(asked: Asked, result: ToolResult) -> ToolResult:
    """Declines if all that is quoted is rows such as "Gross profit", for "operating profit"."""
    sources = {source.n: source for source in result.sources}
    quoted = [each for sentence in result.answer.sentences for each in sentence.evidence]
    if not quoted or not all(has_cells(each.text) and "\n" not in each.text for each in quoted):
        return result
    question = without_names(asked.context, asked.question)
    names = [_other_name(question, each, sources[each.n]) for each in quoted]
    if not all(names):
        return result
    nearest = list({each.n: sources[each.n] for each in quoted}.values())
    return asked.unsure(nearest, f"I found no row for “{names[0]}”.")


def _other_name(question: str, row: Evidence, source: Source) -> str:
    """The question's name for the row, if it has the label's noun after another word."""
    label = ASIDE.sub(" ", split_cells(row.text)[0])
    own, said = stems([x for x in words_of(label) if not is_idle(x)]), stems(list(words_of(question)))
    if len(own) < 2 or own[-2] in said:
        return ""
    lines = [{line.name for line in needs_of(each).lines} for each in (question, label)]
    if lines[0] & lines[1]:
        return ""
    # Other rows may have the word, but only a title, a header or a sub-heading says it of this one.
    above = [x for x in source.text[: row.start].split("\n") if not _has_figures(x)]
    around = stems(list(words_of(" ".join([source.document, source.section, *above, row.text]))))
    for before, noun in pairwise(words_of(question)):
        first, second = stems([before, noun])
        if second == own[-1] and before.isalpha() and not is_idle(before) and first not in around:
            return f"{before} {noun}"
    return ""


def _has_figures(line: str) -> bool:
    return has_cells(line) and any(kind_of(cell) == "number" for cell in split_cells(line))
