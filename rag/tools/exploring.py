"""Ways to look around the documents: by exact words, by a part's name, and what there is at all."""

from collections.abc import Sequence

from rag.errors import InvalidInput
from rag.library.documents import to_passage
from rag.library.origins import provenance
from rag.retrieval.glossary import needs_of
from rag.retrieval.naming import find_named
from rag.retrieval.search import MAX_SIZE
from rag.text.wording import clock, count, page_word
from rag.tools.base import ToolContext
from rag.tools.figures import statements_of
from rag.tools.gathering.units import asked_for
from rag.tools.prompts import describe
from rag.tools.summaries.headings import headings_of
from rag.types import Passage
from storage.documents import DocumentRecord
from storage.passages import PassageRecord

MOST_SCANNED = 20_000  # passages; in more, the index picks those to look through
MOST_HEADINGS = 120


def document_called(scope: Sequence[DocumentRecord], name: str) -> DocumentRecord:
    """By its name, as a prompt shortens it, or by a part of it that no other has."""
    start, _, end = name.strip().casefold().partition("…")
    named = find_named(name, dict(enumerate(each.name for each in scope)))
    for fitting in (
        [each for each in scope if name in (each.name, each.id)],
        [each for each in scope if start in each.name.casefold() and each.name.casefold().endswith(end)],
        [scope[place] for place in named.contents] if named and not named.rest.strip(" .") else [],
    ):
        if len(fitting) == 1:
            return fitting[0]
    raise InvalidInput("Give the file name of one of the documents. The tool `list` has them.")


def with_words(context: ToolContext, words: str) -> tuple[list[Passage], bool]:
    """The passages that have them, in any letter case, and whether every passage was looked at."""
    wanted, search = " ".join(words.casefold().split()), context.kit.search
    if not wanted:
        raise InvalidInput("Give the words to find.")

    def has(text: str) -> bool:
        return wanted in " ".join(text.casefold().split())

    if sum(record.passages for record in context.scope) > MOST_SCANNED or len(context.scope) > MAX_SIZE:
        found = search.by_word(context.scope, words, MAX_SIZE)
        return [each for each in found if has(each.text)], False
    return [
        to_passage(passage, record)
        for record in context.scope
        for passage in search.passages_of(record)
        if has(passage.text)
    ], True


def part_of(context: ToolContext, record: DocumentRecord, name: str) -> Sequence[PassageRecord]:
    """A section by its title or number, a clause, a figure or a financial statement."""
    search, statements = context.kit.search, statements_of(context, record)
    for line in needs_of(name).lines:
        if not line.name and line.statement in statements:
            return statements[line.statement].passages
    for asked in (name, f"section {name}"):
        for unit in asked_for(asked, search.passages_of(record), search.provisions(record)):
            return unit.passages
    raise InvalidInput("There is no such section. The tool `outline` has the headings.")


def outline_of(context: ToolContext, record: DocumentRecord) -> Passage:
    """As deep as fits."""
    headings = headings_of(context.kit.library.reading(context.user, record.id))
    while len(headings) > MOST_HEADINGS and len(depths := {each.depth for each in headings}) > 1:
        headings = [each for each in headings if each.depth < max(depths)]
    lines = [
        f"{'  ' * (each.depth - 1)}{each.title[:100]}" + (f" (page {each.page})" if each.page else "")
        for each in headings[: 2 * MOST_HEADINGS]
    ]
    return _note_on(record, "Outline", "\n".join(lines) or "It has no headings.")


def entry_of(context: ToolContext, record: DocumentRecord) -> Passage:
    size = count(record.pages, page_word(record.name)) if record.pages else count(record.passages, "passage")
    size = f"{clock(record.seconds)} long" if record.seconds else size
    return _note_on(
        record, "What it is", f"{describe(record.name, context.kit.library.about(record))}; {size}."
    )


def _note_on(record: DocumentRecord, title: str, text: str) -> Passage:
    """It has no place in the document's text, so it starts and ends at 0."""
    return Passage(
        id=f"{record.id}-{title.lower().replace(' ', '-')}",
        document_id=record.id,
        document=record.name,
        pages=[],
        section=title,
        text=text,
        start=0,
        end=0,
        version=record.sha256,
        **provenance(record),
    )
