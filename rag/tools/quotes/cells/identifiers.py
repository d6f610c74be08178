"""What is named by its number, such as "INV-0137" or "locker 57", must never get a neighbour's answer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from rag.errors import Unavailable
from rag.figures.words import MONTHS, is_year
from rag.models.encoders.reader import Reader
from rag.reading.tables.model import tables_in
from rag.retrieval.provisions import references_in
from rag.text.sentences import sentence_spans
from rag.text.words import FUNCTION_WORDS, tokens
from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote
from rag.tools.tables.sheets import IDENTIFYING
from rag.tools.tables.words import singular
from rag.types import Source
from storage.records import Scope, once

LISTED = 5  # others of its kind, from which a text is a list of them
MOST_HOLDERS = 12  # passages
LONGEST_QUESTION = 300  # characters
_CODE = re.compile(
    r"(?<![\w/-])(?!(?:FY|CY|[QH]\d))[A-Z]{1,6}[-/]?\d{2,10}(?:[-/][A-Z\d]{1,10}){0,4}(?!\w)", re.I
)
_NUMBERED = re.compile(
    r"\b([^\W\d]{3,20}) (?:(?:number|no\.?|nr\.?) |#)?(\d{1,12}[a-z]?)(?![\w%]|[.,/:-]\d)", re.I
)


@dataclass(frozen=True)
class Identifier:
    said: str
    key: str  # as a table's cell has it
    noun: str = ""  # before a bare number

    def kin(self, text: str) -> list[re.Match[str]]:
        """Where the text names this one, or another of its kind."""
        if self.noun:
            return [each for each in _NUMBERED.finditer(text) if singular(each[1].lower()) == self.noun]
        return [each for each in _CODE.finditer(text) if _shape(each[0]) == _shape(self.key)]

    def is_at(self, found: re.Match[str]) -> bool:
        return _plain(found[2] if self.noun else found[0]) == _plain(self.key)

    def column_in(self, text: str) -> list[str]:
        """The cells under its noun, as in a column "Locker no."."""
        return [
            cell
            for table in (tables_in(text) if self.noun else ())
            for row in table.rows
            for name, cell in table.named_cells(row)
            if {singular(word) for word in tokens(name)} - IDENTIFYING == {self.noun} and name[-1] != "s"
        ]

    def is_in(self, text: str) -> bool:
        if not self.noun:
            return any(map(self.is_at, _CODE.finditer(text)))
        cells = (word for cell in self.column_in(text) for word in tokens(cell))
        return any(map(self.is_at, self.kin(text))) or _plain(self.key) in map(_plain, cells)


def _plain(key: str) -> str:
    return re.sub(r"[-/]", "", key.lower()).lstrip("0")


def _shape(code: str) -> str:
    return re.sub(r"[-/\d]", "", code.lower())


def identifiers_in(question: str) -> list[Identifier]:
    if len(question) > LONGEST_QUESTION:
        return []
    numbered = [
        Identifier(each[0], each[2], singular(noun))
        for each in _NUMBERED.finditer(question)
        if (noun := each[1].lower()) not in FUNCTION_WORDS | MONTHS
        and not (is_year(each[2]) or references_in(each[0], is_question=True))
    ]
    return [Identifier(each, each) for each in _CODE.findall(question)] + numbered


def holders(asked: Asked, identifier: Identifier) -> list[Source]:
    """The passages that have it, which the search may have missed."""
    context = asked.context
    found = context.kit.search.by_word(context.scope, identifier.said, MOST_HOLDERS)
    hits = [each for each in asked.sources if identifier.is_in(each.text)]
    return hits or [context.evidence.add(each) for each in found if identifier.is_in(each.text)]


def reader_of(asked: Asked) -> Reader | None:
    """If it cannot be had, the reading of prose says so."""
    with suppress(Unavailable):
        return asked.context.kit.encoders.reader()
    return None


@once
def _all_names(scope: Scope) -> str:
    return "\n".join(record.name.lower() for record in scope)


def unknown(asked: Asked) -> ToolResult | None:
    """Not here, if the passages have others of its kind and no document has this one."""
    absent = []
    for each in (named := identifiers_in(asked.question)):
        others = {x[0].lower() for hit in asked.hits for x in each.kin(hit.text)}
        column = [cell for hit in asked.hits for cell in each.column_in(hit.text)]
        is_key = len(set(column)) > max(1, len(column) / 2) and all(cell[:1].isdigit() for cell in column)
        is_name = each.key.lower() in _all_names(asked.context.scope)
        has_kin = is_key or len(others) >= (LISTED if each.noun else 1)
        if has_kin and not (is_name and not each.noun) and not holders(asked, each):
            absent.append(f"“{each.said}” is in none of the documents, though others like it are.")
    return asked.absent(*absent) if named and len(absent) == len(named) else None


def in_a_list(asked: Asked) -> ToolResult | None:
    """In a text with an entry for each, only its own entry is read."""
    own = identifiers_in(asked.question)
    named = own or identifiers_in(asked.found.plans[0].earlier)[-1:]
    if len(named) != 1:
        return None
    (identifier,) = named
    if max((len({x[0] for x in identifier.kin(hit.text)}) for hit in asked.hits), default=0) < LISTED:
        return None
    entries = [entry for each in holders(asked, identifier) for entry in _entries(each, identifier)]
    if not entries or not (reader := reader_of(asked)):
        return None
    question = asked.question if own else f"{identifier.said}: {asked.question}"
    earlier = identifiers_in(asked.found.plans[0].earlier)
    if earlier and not set(tokens(question)) - FUNCTION_WORDS - set(tokens(identifier.said)):
        question = asked.found.plans[0].earlier.replace(earlier[0].said, identifier.said)  # "And locker 58?"
    spans = reader.read(question, [each.raw for each in entries])
    span, entry = max(zip(spans, entries, strict=True), key=lambda pair: pair[0].margin)
    if span.margin < 0:
        return asked.unsure([entry.source])
    return asked.answered([entry], entry.raw[span.start : span.end])


def _entries(source: Source, identifier: Identifier) -> Iterator[Quote]:
    """From a sentence that names it, up to the next that names another or to the end of the paragraph."""
    text, start, end = source.text, None, 0
    for first, last in sentence_spans(text):
        kin = identifier.kin(text[first:last])
        is_own = any(map(identifier.is_at, kin))
        is_heading = start is not None and text[start:end][-1] not in ".!?"
        if start is not None and (kin or ("\n" in text[end:first] and not is_heading)):
            yield Quote(source, start, end)
            start = None
        start, end = first if is_own else start, last
    if start is not None:
        yield Quote(source, start, end)
